import { expect, test } from "bun:test";
import { z } from "zod";
import { AttachQuery, ClientFrame } from "../../../src/protocol/frames.ts";
import { MAX_BODY_VALUES } from "../../../src/protocol/limits.ts";
import { ROUTES } from "../../../src/protocol/routes.ts";

/** The places in a schema that take any number of items or fields, or more than a body may hold. */
function unbounded(schema, name) {
  const walk = (node, path) => {
    if (typeof node !== "object" || node === null) return [];
    const open = node.type === "array" || (node.type === "object" && node.additionalProperties);
    const bounded = (node.maxItems ?? node.maxProperties) < MAX_BODY_VALUES;
    const inside = Object.entries(node).flatMap(([key, child]) => walk(child, `${path}.${key}`));
    return open && !bounded ? [path, ...inside] : inside;
  };
  return walk(z.toJSONSchema(schema, { io: "input" }), name);
}

test("every list in a request or a viewer's frame has a limit", () => {
  const inputs = Object.entries(ROUTES).flatMap(([verb, { body, query }]) =>
    [body, query].filter(Boolean).map((schema) => [verb, schema]),
  );
  inputs.push(["attach", AttachQuery], ["frame", ClientFrame]);
  expect(inputs.length).toBeGreaterThan(30);
  expect(inputs.flatMap(([name, schema]) => unbounded(schema, name))).toEqual([]);
});

test.each([
  ["in a union", z.object({ a: z.union([z.string(), z.array(z.string())]).optional() })],
  ["in a bounded list", z.array(z.array(z.number())).max(3)],
  ["before a transform", z.array(z.string()).transform(String)],
  ["of fields", z.record(z.string(), z.string())],
  ["of unknown fields", z.looseObject({})],
])("the walk finds an unbounded list %s", (_where, schema) => {
  expect(unbounded(schema, "")).toHaveLength(1);
});
