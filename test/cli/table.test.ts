import { expect, test } from "bun:test";
import { safeColoured } from "../../src/cli/output.ts";
import { formatTable } from "../../src/cli/table.ts";

const columns = { NAME: (row: string[]) => row[0] ?? null, EMPTY: () => null, NOTE: (row: string[]) => row[1] ?? null };

function table(rows: string[][], room = Number.POSITIVE_INFINITY) {
  return Bun.stripANSI(formatTable(rows, columns, room)).split("\n");
}

test("columns line up by the cells that text takes, and empty ones are left out", () => {
  expect(table([["日本語", "wide"], ["e\u0301", "accent"], ["plain"]])).toEqual([
    "NAME    NOTE",
    "日本語  wide",
    "e\u0301       accent",
    "plain   -",
  ]);
});

test("a narrow window cuts names at the end and paths at the start, but no final prose", () => {
  const prose = "word ".repeat(10).trim();
  const [, first, second] = table(
    [
      ["語".repeat(40), `/${"x".repeat(40)}/shop`],
      ["id", prose],
    ],
    42,
  );
  expect(first).toBe(`${"語".repeat(9)}…   …${"x".repeat(14)}/shop`);
  expect(second).toEndWith(prose);
});

test("control characters are spelled out, apart from colours where they were asked for", () => {
  expect(table([["a\x1b[2J\nb\u202e"]])[1]).toBe("a\\u001b[2J\\u000ab\\u202e");
  expect(safeColoured("\x1b[1;31mred\x1b[6n\r\n")).toBe("\x1b[1;31mred\\u001b[6n\\u000d\n");
});
