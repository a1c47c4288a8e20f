import { expect, test } from "bun:test";
import { anchorAt, locate, messageOf } from "../../../src/browser/review/comments.ts";
import { parseLines } from "../../../src/browser/review/lines.ts";

const added = (...texts) => parseLines(`@@ -0,0 +1,${texts.length} @@\n${texts.map((text) => `+${text}\n`).join("")}`);
const secondBrace = anchorAt(added("a", "}", "b", "}"), [3, 3]);

test.each([
  ["stays where it is", ["a", "}", "b", "}"], [3, 3]],
  ["follows its line, though another now has its number", ["x", "y", "a", "}", "b", "}"], [5, 5]],
  ["is lost when its line is gone", ["a", "b"], null],
  ["is lost rather than guessed among lines that read alike", ["b", "}", "x", "y", "b", "}"], null],
])("a comment %s", (_what, texts, range) => {
  expect(locate(added(...texts), secondBrace)).toEqual(range);
});

test("the message says when a comment's lines have changed, and quotes only the start of many", () => {
  const lines = added(...Array.from({ length: 14 }, (_, at) => `l${at}`));
  const [, long, whole] = messageOf([
    { path: "b\n.ts", text: " Split it. ", anchor: null },
    { path: "a.ts", text: "Why?", anchor: anchorAt(lines, [0, 13]), outdated: true },
  ]).split(/\n\n/);
  expect(long).toStartWith("a.ts:1-14 (changed since this was written)\n> +l0\n");
  expect(long).toEndWith("> +l11\n> … and 2 more\nWhy?");
  expect(whole).toBe("b␊.ts\nSplit it.");
});
