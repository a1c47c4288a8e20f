import { expect, test } from "bun:test";
import { describeQuestion, readAnswer } from "../../src/cli/questions.ts";

const options = (...labels) => labels.map((label, at) => ({ id: String(at + 1), label, description: "" }));
const checks = { id: "q1", text: "Which checks?", multiple: true, free: true, options: options("Lint", "Unit", "E2E") };
const store = { id: "q2", text: "Which store?", multiple: false, free: true, options: options("Files", "Redis") };
const note = { id: "a=b", text: "Note", multiple: false, free: true, optional: true, options: [] };
const form = (...fields) => ({ id: "q", kind: "form", text: "", choices: [], fields });

test.each([
  [[checks], ["1,3"], [], { values: { q1: ["1", "3"] } }],
  [[checks], ["2"], [], { values: { q1: ["2"] } }],
  [[checks], ["deny"], [], { choice: "deny" }],
  [[checks, store], ["1, 2", "2"], [], { values: { q1: ["1", "2"], q2: ["2"] } }],
  [[checks, store], ["1"], ["q1=None, they are slow"], { values: { q1: "None, they are slow", q2: ["1"] } }],
  [[checks, store], [], ["q1=1,3", "q2=7"], { values: { q1: ["1", "3"], q2: "7" } }],
  [[note], [], ["a=b=1,2"], { values: { "a=b": "1,2" } }],
])("a command line fills in a form: %#", (fields, words, pairs, answer) => {
  expect(readAnswer(form(...fields), words, pairs)).toEqual(answer);
});

test("no part of an answer is dropped in silence", () => {
  expect(() => readAnswer(form(checks), ["1", "3"], [])).toThrow("with commas");
  expect(() => readAnswer(form(checks), [], ["q1=1", "q1=3"])).toThrow("twice");
  expect(() => readAnswer(form(checks), [], ["Lint"])).toThrow("FIELD=TEXT");
  expect(() => readAnswer(form(), ["allow"], ["q1=1"])).toThrow("no form");
});

test("a form is printed with its fields' ids and no control character, and a cut question says so", () => {
  const field = { ...store, options: options("Files\x1b[2J") };
  expect(describeQuestion({ ...form(field), text: "Which store?" })).toBe(
    "q2: Which store?  (one of these, or your own text)\n  1: Files\\u001b[2J",
  );
  expect(describeQuestion({ ...form(), text: "rm -rf", truncated: true })).toContain("not the whole question");
});
