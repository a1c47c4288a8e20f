import { expect, test } from "bun:test";
import { AddProject } from "../../../src/protocol/project.ts";
import { Send } from "../../../src/protocol/scripting.ts";
import { CreateShare } from "../../../src/protocol/team.ts";
import { CreateTerminal } from "../../../src/protocol/terminal.ts";
import { parseInput } from "../../../src/server/verbs/input.ts";

test.each([
  [{ path: "" }, "The path must not be empty.", AddProject],
  [{ path: 7, name: " " }, "The path must be text. The name must not be empty.", AddProject],
  [{}, "`access` is missing.", CreateShare],
  [{ access: "own" }, "`access` must be one of watch, drive.", CreateShare],
  [{ kind: "x" }, "The kind must be one of shell, service, database, agent, action.", CreateTerminal],
  [{ kind: "shell", cols: 501 }, "`cols` must be at most 500.", CreateTerminal],
  [{ kind: "shell", command: "id" }, "The request must not have `command`.", CreateTerminal],
  [{}, "Give either text or keys.", Send],
  [[], "The request must be an object.", Send],
])("the input %j is refused with the sentence: %s", (input, sentence, schema) => {
  expect(() => parseInput(schema, input)).toThrow(sentence);
});
