/** The questions that are made of what Claude Code's hooks send. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { permission } from "../../../src/host/agents/claude-requests.ts";
import { readSchema } from "../../../src/host/agents/forms.ts";

const asked = (tool_input) => permission({ tool_name: "Bash", tool_input }, false).ask.text;

test("no part of a command can pass for a field of its own", () => {
  const text = fc
    .array(fc.constantFrom("touch a", "\n", "\r", "\u2028", "description: ", "│ "))
    .map((parts) => parts.join(""));
  const property = fc.property(text, fc.option(text, { nil: undefined }), (rest, description) => {
    const shown = asked({ command: `touch a${rest}`, ...(description !== undefined && { description }) });
    expect(shown.match(/^description:/gm) ?? []).toHaveLength(description === undefined ? 0 : 1);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a character that would reorder a command's line is spelt out", () => {
  expect(asked({ command: "echo \u202e; rm -r data" })).toEndWith("echo \\u202e; rm -r data");
});

test("a form's bounds are shown, and a value beyond them is refused", () => {
  const properties = {
    n: { type: "integer", minimum: 1, maximum: 5 },
    name: { type: "string", maxLength: 3 },
    tags: { type: "array", items: { enum: ["a", "b"] }, maxItems: 1 },
  };
  const { fields, content } = readSchema({ properties });

  expect(fields.map(({ text }) => text)).toEqual([
    "n (at least 1, at most 5)",
    "name (at most 3 characters)",
    "tags (at most 1)",
  ]);
  expect(content({ n: "5", name: "Zoë", tags: ["2"] })).toEqual({ n: 5, name: "Zoë", tags: ["b"] });
  for (const values of [{ n: "9" }, { n: "0" }, { name: "long" }, { tags: ["1", "2"] }])
    expect(() => content(values)).toThrow("Nothing was answered");
});
