import { z } from "zod";
import { ERROR_STATUS } from "../../protocol/errors.ts";
import { AttachQuery } from "../../protocol/frames.ts";
import { ForwardQuery } from "../../protocol/ports.ts";
import { API_PREFIX, ROUTES, type Route } from "../../protocol/routes.ts";
import { Health } from "../../protocol/server.ts";
import { Problem } from "../../protocol/task.ts";
import { VERSION } from "../../protocol/version.ts";

const ErrorBody = z.object({
  error: z.object({
    code: z.enum(Object.keys(ERROR_STATUS)),
    message: z.string(),
    problem: Problem.optional(),
    missing: z.object({ noun: z.string(), ref: z.string() }).optional(),
  }),
});

type Described = Omit<Route, "returns"> & Partial<Route>;

const EVENT_STREAM = { 200: { description: "Server-sent events", content: { "text/event-stream": {} } } };

/** The routes that are no verb, each with what sets it apart. */
const OTHERS: Record<string, [Described, object]> = {
  health: [{ at: "GET /health", summary: "Say that the server is up", returns: Health }, { security: [] }],
  openapi: [{ at: "GET /openapi.json", summary: "This document", returns: z.looseObject({}) }, { security: [] }],
  probeSocket: [
    { at: "GET /health/socket", summary: "Test that WebSockets get through: sends `ok` and closes" },
    { security: [], responses: { 101: { description: "A WebSocket" } } },
  ],
  probeStream: [
    { at: "GET /health/stream", summary: "Test that event streams get through: sends one event at once" },
    { security: [], responses: EVENT_STREAM },
  ],
  link: [
    { at: "GET /link", summary: "The link that `yard host join` opens, with a host's token" },
    { responses: { 101: { description: "A WebSocket" } } },
  ],
  events: [
    { at: "GET /events", summary: "Follow terminal, status, host and project changes" },
    { responses: EVENT_STREAM },
  ],
  forward: [
    { at: "GET /terminals/:id/forward", summary: "Carry TCP connections to a terminal's port", query: ForwardQuery },
    { responses: { 101: { description: "The WebSocket that `yard forward` opens" } } },
  ],
  attach: [
    { at: "GET /terminals/:id/attach", summary: "View or drive a terminal over a WebSocket", query: AttachQuery },
    { responses: { 101: { description: "Binary frames are PTY bytes; text frames are JSON with a `type`" } } },
  ],
};

const KEY_PARAMETER = {
  name: "Idempotency-Key",
  in: "header",
  description: "A repeat within 10 minutes gets the first result and does nothing",
  schema: { type: "string" },
};

const UPLOAD = { requestBody: { required: true, content: { "application/octet-stream": {} } } };

export function openApiDocument(base: string): object {
  const paths: Record<string, Record<string, object>> = {};
  const verbs = Object.entries(ROUTES).map(
    ([verb, route]) => [verb, [route, verb === "upload" ? UPLOAD : {}]] as const,
  );
  for (const [operationId, [route, extra]] of [...verbs, ...Object.entries(OTHERS)]) {
    const [method = "", path = ""] = route.at.split(" ");
    const key = API_PREFIX + path.replace(/:(\w+)/g, "{$1}");
    paths[key] = { ...paths[key], [method.toLowerCase()]: { operationId, ...operation(route), ...extra } };
  }
  return {
    openapi: "3.1.0",
    info: { title: "yard", version: VERSION },
    // Each path starts with a slash of its own.
    servers: [{ url: base.replace(/(?<=.)\/$/, "") }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
      responses: { Error: { description: "A refusal or a fault", content: json(ErrorBody, "output") } },
    },
  };
}

function operation({ at, summary, query, body, returns, creates, keyed }: Described): object {
  const inPath = [...at.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    description: "An id or a name",
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query ? schemaOf(query, "input") : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  return {
    summary,
    parameters: [...inPath, ...inQuery, ...(keyed ? [KEY_PARAMETER] : [])],
    requestBody: body && { required: true, content: json(body, "input") },
    responses: {
      [creates ? 201 : 200]: returns && { description: creates ? "Created" : "OK", content: json(returns, "output") },
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

function json(schema: z.ZodType, io: "input" | "output"): object {
  return { "application/json": { schema: schemaOf(schema, io) } };
}

function schemaOf(schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}
