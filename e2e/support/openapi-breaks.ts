/** Compares two OpenAPI documents for what would break a client of the earlier one. */
import { type Direction, type Schema, schemaBreaks } from "./schema-breaks.ts";

interface Message {
  $ref?: string;
  required?: boolean;
  content?: Record<string, { schema?: Schema }>;
}

interface Operation {
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Message;
  responses: Record<string, Message>;
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components?: { responses?: Record<string, Message> };
}

/** One line for each break, starting with its route. */
export function openApiBreaks(released: OpenApi, today: OpenApi): string[] {
  const kept = operations(today);
  return [...operations(released)].flatMap(([route, old]) => {
    const now = kept.get(route);
    return now ? operationBreaks(old, now, route) : [`${route}: is gone`];
  });
}

/** By method and path, with shared responses put in place. */
function operations({ paths, components }: OpenApi): Map<string, Operation> {
  const all = new Map<string, Operation>();
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const responses = Object.entries(operation.responses).map(([status, response]) => [
        status,
        response.$ref ? components.responses[response.$ref.replace("#/components/responses/", "")] : response,
      ]);
      all.set(`${method.toUpperCase()} ${path}`, { ...operation, responses: Object.fromEntries(responses) });
    }
  }
  return all;
}

function operationBreaks(old: Operation, now: Operation, route: string): string[] {
  const breaks = schemaBreaks(parametersOf(old), parametersOf(now), "request", `${route} parameters`);
  if (old.requestBody) breaks.push(...messageBreaks(old.requestBody, now.requestBody, "request", `${route} body`));
  if (now.requestBody?.required && !old.requestBody?.required) breaks.push(`${route} body: is now required`);
  for (const [status, response] of Object.entries(old.responses)) {
    breaks.push(...messageBreaks(response, now.responses[status], "response", `${route} ${status}`));
  }
  return breaks;
}

/** As the fields of one object, so that the rules for fields apply to them. */
function parametersOf({ parameters = [] }: Operation): Schema {
  const key = (parameter: { name: string; in: string }) => `${parameter.in}.${parameter.name}`;
  return {
    type: "object",
    properties: Object.fromEntries(parameters.map((parameter) => [key(parameter), parameter.schema])),
    required: parameters.filter(({ required }) => required).map(key),
  };
}

function messageBreaks(old: Message, now: Message | undefined, direction: Direction, at: string): string[] {
  if (!now) return [`${at}: is gone`];
  return Object.entries(old.content ?? {}).flatMap(([type, { schema = {} }]) => {
    const kept = now.content?.[type];
    return kept ? schemaBreaks(schema, kept.schema ?? {}, direction, at) : [`${at}: ${type} is gone`];
  });
}
