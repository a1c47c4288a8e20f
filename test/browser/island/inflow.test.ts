import { expect, test } from "bun:test";
import { Terminal } from "@xterm/headless";
import { seeded } from "../../../e2e/support/random.ts";
import { Inflow } from "../../../src/browser/island/inflow.ts";
import { guardXterm } from "../../../src/common/xterm/guards.ts";

const SIZE = { cols: 12, rows: 5, scrollback: 30 };
const LINES = [
  "y\r\n",
  "12\r\n",
  "\r\n",
  "a\n",
  "日本語\r\n",
  "a\tb\r\n",
  "a line that wraps twice over\r\n",
  "e\u0301\rx\r\n",
];
const BETWEEN = [
  "\x1b[31m",
  "\x1b[44m",
  "\x1b[m",
  "\x1b[H",
  "\x1b[2;4r",
  "\x1b[r",
  "\x1b[?1049h",
  "\x1b[?1049l",
  "\x1b7",
  "\x1b8",
].concat(["\x1b[", "\x1b[3", "\x1b]2;", "\x07", "\x1b[?7l", "\x1b[?7h", "\x1b(0", "\x1b(B", "\u009b32m", "©"]);

function createEmulator() {
  const term = new Terminal({ ...SIZE, allowProposedApi: true, logLevel: "off" });
  guardXterm(term);
  return term;
}

function stateOf(term) {
  const cellsOf = (line) =>
    Array.from({ length: SIZE.cols }, (_, x) => {
      const cell = line.getCell(x);
      return `${cell.getChars()}/${cell.getFgColor()}/${cell.getBgColor()}`;
    }).join() + line.isWrapped;
  return [term.buffer.normal, term.buffer.active].map((buffer) => ({
    cursor: [buffer.type, buffer.cursorX, buffer.cursorY],
    lines: Array.from({ length: buffer.length }, (_, y) => cellsOf(buffer.getLine(y))),
  }));
}

test("dropping what would scroll away leaves the same screen and history as drawing every byte", async () => {
  const scrolls = { plain: 0, quick: 0 };
  const run = async (seed) => {
    const { int: below, pick } = seeded(seed);
    const [plain, quick] = [createEmulator(), createEmulator()];
    plain.onScroll(() => scrolls.plain++);
    quick.onScroll(() => scrolls.quick++);
    const inflow = new Inflow(quick);

    for (let round = 0; round < 4; round++) {
      const flood = Array.from({ length: below(2000) }, () => pick(LINES)).join("");
      const bytes = Buffer.from(pick(BETWEEN) + pick(BETWEEN) + flood + (below(2) ? pick(BETWEEN) : ""));
      plain.write(bytes);
      for (let at = 0, size = 1 + below(20); at < bytes.length; at += size, size = 1 + below(9000)) {
        const taken = new Promise((resolve) => inflow.output(bytes.subarray(at, at + size), resolve));
        if (below(3)) await taken;
      }
      await Promise.all([plain, inflow].map((target) => new Promise((resolve) => target.write("", resolve))));
      expect(stateOf(quick)).toEqual(stateOf(plain));
    }
  };
  for (let seed = 1; seed <= 40; seed++) await run(seed);
  expect(scrolls.quick).toBeLessThan(scrolls.plain * 0.9);
});

test("the end of a flood is drawn even if nothing follows it", async () => {
  const term = createEmulator();
  new Inflow(term).output(Buffer.from(`${"y\r\n".repeat(1000)}end`), () => {});
  await new Promise((resolve) => term.onLineFeed(resolve));
  expect(term.buffer.active.getLine(term.buffer.active.length - 1).translateToString(true)).toBe("end");
});
