import { expect, test } from "bun:test";
import { compilePattern } from "../../../src/host/scripting/pattern.ts";

test.each([
  ["wide ranges, ignoring case", `(?i)[${"B-\uffff".repeat(1000)}]`, "narrower ranges"],
  ["such ranges as escapes", `(?i:${String.raw`[\x{42}-\x{1e900}]`.repeat(200)})`, "narrower ranges"],
  ["many repeats", "a{1000}".repeat(500), "smaller repeat counts"],
  ["a repeated group", `(${"ab".repeat(1000)}){1000}`, "smaller repeat counts"],
  ["many Unicode classes", String.raw`\pL`.repeat(1000), "fewer"],
])("a pattern with %s is refused before it is compiled", async (_what, source, advice) => {
  const { code, message } = await compilePattern(source).catch((error) => error);
  expect([code, message]).toEqual(["invalid_request", expect.stringContaining("too long to compile")]);
  expect(message).toContain(advice);
});

test.each([
  ["(?i)error|fail(ed|ure)", "FAILED"],
  ["(?i)[а-я一-龥]+ ok", "ГОТОВО OK"],
  [String.raw`(?i)[^\x00-\x7f]`, "é"],
  [String.raw`^\p{Lu}\p{Ll}+ [0-9a-f]{40}$`, `Commit ${"a".repeat(40)}`],
  [String.raw`\(x{2}\)[{(]{1,3}`, "(xx){("],
])("the pattern %s is taken", async (source, text) => {
  expect((await compilePattern(source)).test(text)).toBe(true);
});
