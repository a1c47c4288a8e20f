import { expect, test } from "bun:test";
import { createPatch } from "diff";
import { anchorAt, carry, messageOf } from "../../../src/browser/review/comments.ts";
import { parseLines } from "../../../src/browser/review/lines.ts";

const added = (...texts) => parseLines(`@@ -0,0 +1,${texts.length} @@\n${texts.map((text) => `+${text}\n`).join("")}`);
const numbered = (texts) => texts.map((text) => `${text}\n`).join("");

test.each([
  ["stays where it is", ["a", "}", "b", "}", "c"], 4, undefined],
  ["follows its line, though another now has its number", ["x", "y", "a", "}", "b", "}"], 6, undefined],
  ["keeps to its line when that changes, and not to one that reads as it did", ["a", "}", "b", "};"], 4, "changed"],
])("a comment %s", (_what, texts, first, doubt) => {
  const before = ["a", "}", "b", "}"];
  const patch = createPatch("f", numbered(before), numbered(texts));
  const comment = { path: "f", anchor: anchorAt(added(...before), [3, 3]) };
  const placed = carry(comment, { path: "g", hunks: patch.slice(patch.indexOf("@@")) });
  expect([placed.path, placed.anchor.first, placed.doubt]).toEqual(["g", first, doubt]);
});

test("the message says when a comment's lines have changed, and quotes only the start of many", () => {
  const lines = added(...Array.from({ length: 14 }, (_, at) => `l${at}`));
  const [, long, whole] = messageOf([
    { path: "b\n.ts", text: " Split it. ", anchor: null },
    { path: "a.ts", text: "Why?", anchor: anchorAt(lines, [0, 13]), doubt: "changed" },
  ]).split(/\n\n/);
  expect(long).toStartWith("a.ts:1-14 (changed since this was written)\n> +l0\n");
  expect(long).toEndWith("> +l11\n> … and 2 more\nWhy?");
  expect(whole).toBe("b␊.ts\nSplit it.");
});
