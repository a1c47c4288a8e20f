import { expect, test } from "bun:test";
import { openApiBreaks } from "../../e2e/support/openapi-breaks.ts";

const json = (schema) => ({ content: { "application/json": { schema } } });
const object = (properties, required = []) => ({ type: "object", properties, required });

/** A small document in the server's own style, with its parts named so that a test can change one. */
function sample() {
  const shell = object(
    { kind: { type: "string", const: "shell" }, cols: { type: "integer", minimum: 2, maximum: 500 } },
    ["kind"],
  );
  const agent = object({ kind: { type: "string", const: "agent" }, prompt: { type: "string" } }, ["kind"]);
  const launch = { oneOf: [shell, agent] };
  const terminal = object(
    {
      id: { type: "string" },
      state: { type: "string", enum: ["running", "exited"] },
      exit: { anyOf: [object({ code: { type: "number" } }), { type: "null" }] },
      detail: { type: "object", additionalProperties: { type: ["string", "number"] } },
    },
    ["id"],
  );
  const error = object({ code: { type: "string", enum: ["busy", "not_found"] } });
  const state = { name: "state", in: "query", required: false, schema: { type: "string", enum: ["live", "ended"] } };
  const get = { parameters: [state], responses: { 200: json({ type: "array", items: terminal }) } };
  const post = {
    requestBody: { required: true, ...json(launch) },
    responses: { 201: {}, default: { $ref: "#/components/responses/Error" } },
  };
  const paths = { "/t": { get, post } };
  const document = { paths, components: { responses: { Error: json(error) } } };
  return { document, paths, get, post, state, launch, shell, agent, terminal, error };
}

function breaksAfter(change) {
  const today = sample();
  change(today);
  return openApiBreaks(sample().document, today.document);
}

// biome-ignore format: a table reads best with one row to a line
const BREAKS = [
  ["a removed path", (s) => delete s.paths["/t"], "GET /t: is gone", "POST /t: is gone"],
  ["a removed method", (s) => delete s.paths["/t"].post, "POST /t: is gone"],
  ["a removed parameter", (s) => s.get.parameters.pop(), "GET /t parameters.query.state: is gone"],
  ["a parameter moved to a header", (s) => (s.state.in = "header"), "GET /t parameters.query.state: is gone"],
  ["a parameter's removed value", (s) => s.state.schema.enum.pop(), "GET /t parameters.query.state: value ended is gone"],
  ["a parameter made required", (s) => (s.state.required = true), "GET /t parameters.query.state: is now required"],
  ["a new required parameter", (s) => s.get.parameters.push({ ...s.state, name: "q", required: true }), "GET /t parameters.query.q: is now required"],
  ["a removed body", (s) => delete s.post.requestBody, "POST /t body: is gone"],
  ["a new required body", (s) => (s.get.requestBody = { required: true }), "GET /t body: is now required"],
  ["a removed media type", (s) => (s.post.requestBody.content = {}), "POST /t body: application/json is gone"],
  ["a removed request field", (s) => delete s.agent.properties.prompt, "POST /t body.prompt: is gone"],
  ["a request field made required", (s) => s.agent.required.push("prompt"), "POST /t body.prompt: is now required"],
  ["a new required request field", (s) => s.shell.required.push("rows"), "POST /t body.rows: is now required"],
  ["a removed member of a union", (s) => s.launch.oneOf.pop(), "POST /t body.kind: value agent is gone", "POST /t body.prompt: is gone"],
  ["a request field's changed type", (s) => (s.agent.properties.prompt.type = "array"), "POST /t body.prompt: type string is gone"],
  ["free text narrowed to a list", (s) => (s.agent.properties.prompt.enum = ["hi"]), "POST /t body.prompt: now takes only listed values"],
  ["a raised minimum", (s) => (s.shell.properties.cols.minimum = 3), "POST /t body.cols: minimum is now 3"],
  ["a new maximum", (s) => (s.agent.properties.prompt.maxLength = 9), "POST /t body.prompt: maxLength is now 9"],
  ["a removed status code", (s) => delete s.post.responses[201], "POST /t 201: is gone"],
  ["a removed response field", (s) => delete s.terminal.properties.id, "GET /t 200[].id: is gone"],
  ["a field removed from a nullable object", (s) => delete s.terminal.properties.exit.anyOf[0].properties.code, "GET /t 200[].exit.code: is gone"],
  ["a response's removed value", (s) => s.terminal.properties.state.enum.pop(), "GET /t 200[].state: value exited is gone"],
  ["a response field made optional", (s) => s.terminal.required.pop(), "GET /t 200[].id: may now be absent"],
  ["a response field made nullable", (s) => (s.terminal.properties.id.type = ["string", "null"]), "GET /t 200[].id: may now be of type null"],
  ["a type removed from a record's values", (s) => s.terminal.properties.detail.additionalProperties.type.pop(), "GET /t 200[].detail.*: type number is gone"],
  ["a removed error code", (s) => s.error.properties.code.enum.pop(), "POST /t default.code: value not_found is gone"],
];

for (const [what, change, ...lines] of BREAKS) {
  test(`the OpenAPI comparison reports ${what}`, () => expect(breaksAfter(change)).toEqual(lines));
}

test("the OpenAPI comparison accepts additions, looser requests and a reordered union", () => {
  const breaks = breaksAfter(({ paths, get, state, launch, shell, agent, terminal, error }) => {
    paths["/new"] = { get };
    get.parameters.push({ ...state, name: "kind" });
    launch.oneOf = [object({ kind: { type: "string", const: "action" } }, ["kind"]), agent, shell];
    agent.properties.model = { type: "string" };
    shell.properties.cols = { type: ["number", "null"], maximum: 1000 };
    shell.required = [];
    terminal.properties.outcome = { type: "string" };
    terminal.required.push("outcome", "state");
    error.properties.code.enum.push("host_outdated");
  });

  expect(breaks).toEqual([]);
});

test("the OpenAPI comparison refuses a schema reference rather than passing it unread", () => {
  expect(() => breaksAfter((s) => (s.agent.properties.prompt = { $ref: "#/$defs/Prompt" }))).toThrow("#/$defs/Prompt");
});
