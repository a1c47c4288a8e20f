import { heapStats } from "bun:jsc";
import { expect, test } from "bun:test";
import { Terminal as StockTerminal } from "@xterm/headless/lib-headless/xterm-headless.mjs";
import * as fc from "fast-check";
import { seeded } from "../../../e2e/support/random.ts";
import { finish } from "../../../src/common/slices/slices.ts";
import { historyRules } from "../../../src/common/xterm/guards.ts";
import { coreOf } from "../../../src/common/xterm/internals.ts";
import { Lines } from "../../../src/common/xterm/lines.ts";
import { snapshotOf } from "../../../src/common/xterm/snapshot.ts";
import { Screen } from "../../../src/host/screen/screen.ts";
import { stateOf, viewer, watchedScreen } from "./state.ts";
import { anyOutput, plainOutput, printedLine, seeds } from "./streams.ts";

const ALL = 1_000_000;
const textOf = (screen) => screen.read({ lines: ALL, format: "text" }).text;

/** Reads a viewer's rows of cells as the host reads its packed ones. */
function linesOf({ terminal }) {
  return new Lines(coreOf(terminal)._bufferService.buffers.normal, terminal.cols, terminal.rows);
}

test("packed history reads, searches and snapshots the same as rows of cells, through resizes and rests", () => {
  for (const seed of seeds(25)) {
    const random = seeded(seed);
    const { int, chance, pick } = random;
    const size = { cols: 2 + int(40), rows: 2 + int(8), scrollback: 100 + int(300) };
    const packed = watchedScreen(size);
    const cells = viewer(size);
    for (let step = 0; step < 6; step++) {
      const ordinary = Buffer.from("\x18\x1b[?1049l\x1b[r\x1b[999H");
      const bytes = Buffer.concat([anyOutput(random, 20), ordinary, plainOutput(random, int(1200)), ordinary]);
      const grid = chance(0.6) ? [2 + int(40), 2 + int(8)] : null;
      for (const side of [packed, cells]) {
        side.write(bytes);
        if (grid) side.resize(...grid);
      }
      if (chance(0.5)) packed.compress();
    }

    const lines = linesOf(cells);
    const word = pick(["漢字", "WORD A", "e\u0301", "9 ", "😀"]);
    const redrawn = (snapshot) => {
      const late = viewer({ ...size, cols: packed.cols, rows: packed.rows, scrollback: ALL });
      late.write(snapshot);
      return stateOf(late).normal.rows;
    };
    expect({
      seed,
      state: stateOf(packed),
      text: textOf(packed),
      ansi: packed.read({ lines: ALL, format: "ansi" }).text,
      found: packed.search(word, ALL),
      redrawn: redrawn(packed.snapshot()),
    }).toEqual({
      seed,
      state: stateOf(cells),
      text: finish(lines.tail(ALL, "text")).text,
      ansi: finish(lines.tail(ALL, "ansi")).text,
      found: lines.search(word, ALL).map(({ row, text }) => ({ line: row, text })),
      redrawn: redrawn(
        finish(snapshotOf(cells.terminal, coreOf(cells.terminal)._bufferService.buffers.normal, new Map(), Infinity)),
      ),
    });
  }
}, 600_000);

test("any sequence of resizes keeps the text of a full history, in the host and in a viewer", () => {
  for (const seed of seeds(60)) {
    const random = seeded(seed);
    const { int } = random;
    const size = { cols: 2 + int(80), rows: 2 + int(30), scrollback: 20 + int(200) };
    const output = Buffer.from(Array.from({ length: size.scrollback + 60 }, () => printedLine(random)).join("\r\n"));
    const [host, browser] = [new Screen(size), viewer(size)];
    for (const side of [host, browser]) side.write(output);
    const text = textOf(host);
    expect(text.split("\n").length).toBeGreaterThanOrEqual(size.scrollback);

    for (let step = 0; step < 8; step++) {
      const grid = [2 + int(80), 2 + int(30)];
      for (const side of [host, browser]) side.resize(...grid);
      const now = { host: textOf(host), browser: finish(linesOf(browser).tail(ALL, "text")).text };
      expect({ seed, step, ...now }).toEqual({ seed, step, host: text, browser: text });
    }
  }
}, 600_000);

test("the limit counts lines as they were printed, however many rows they take", () => {
  const lines = Array.from({ length: 300 }, (_, index) => `${index} ${"x".repeat(95)}`);
  const screen = new Screen({ cols: 10, rows: 10, scrollback: 100 });
  screen.write(Buffer.from(lines.join("\r\n")));
  expect(textOf(screen)).toBe(lines.slice(-101).join("\n"));
});

test("narrowing keeps the cursor's own line whole, and output goes on at its end", () => {
  const screen = new Screen({ cols: 120, rows: 5, scrollback: 10 });
  screen.write(Buffer.from("a".repeat(100)));
  screen.resize(45, 5);
  screen.write(Buffer.from("b"));
  screen.resize(120, 5);
  expect(textOf(screen)).toBe(`${"a".repeat(100)}b`);
});

test("a line without end keeps its newest part in the host, and a viewer has at least that", () => {
  const size = { cols: 80, rows: 5, scrollback: 10 };
  const output = Buffer.from(Array.from({ length: 10_000 }, (_, index) => index).join());
  const [host, browser] = [new Screen(size), viewer(size)];
  for (const side of [host, browser]) side.write(output);
  expect(textOf(host).length).toBeWithin(5000, 10_000);
  expect(textOf(host)).toEndWith(",9998,9999");
  expect(finish(linesOf(browser).tail(ALL, "text")).text).toEndWith(textOf(host));
});

test.each([
  ["lines within the limit", 20, "line\r\n".repeat(24), false],
  ["one line more", 20, "line\r\n".repeat(25), true],
  ["a full history that was cleared", 20, `${"line\r\n".repeat(99)}\x1b[3J`, false],
  [
    "more than a snapshot holds",
    5000,
    `${"\x1b[1;3;9;38;2;100;100;100;48;2;200;200;200ma\x1b[mb".repeat(40)}\r\n`.repeat(3200),
    true,
  ],
])("after %s, a viewer that joins knows whether older text is missing", (_, scrollback, output, missing) => {
  const size = { cols: 80, rows: 5, scrollback };
  const screen = new Screen(size);
  screen.write(Buffer.from(output));
  const late = viewer(size);
  late.write(screen.snapshot());
  expect(historyRules(late.terminal).cut).toBe(missing);
});

test("a preview shows the screen of the snapshot that follows it", () => {
  for (const seed of seeds(40)) {
    const random = seeded(seed);
    const size = { cols: 2 + random.int(18), rows: 2 + random.int(6), scrollback: 200 };
    const screen = new Screen(size);
    screen.write(Buffer.concat([Buffer.from("line\r\n".repeat(150)), anyOutput(random, 40), Buffer.from("\x18")]));
    const [early, whole] = [screen.preview() ?? screen.snapshot(), screen.snapshot()].map((data) => {
      const late = viewer(size);
      late.write(data);
      const state = stateOf(late);
      return { seed, ...state, normal: state.normal.rows.slice(-size.rows) };
    });
    expect(early).toEqual(whole);
  }
});

test("the memory of a history follows its text, also at two columns", () => {
  const used = () => {
    Bun.gc(true);
    return heapStats().heapSize;
  };
  const output = Buffer.from(Array.from({ length: 100_000 }, (_, index) => `${index} ${"x".repeat(70)}\r\n`).join(""));
  const before = used();
  const screen = new Screen({ cols: 120, rows: 30, scrollback: 100_000 });
  screen.write(output);
  screen.resize(2, 30);
  expect(used() - before).toBeLessThan(4 * output.length);
  expect(screen.search("50000 x", 9)).toHaveLength(1);
});

test("after a full row and any sequences, the next letter lands where it does in stock xterm.js", () => {
  const size = { cols: 10, rows: 4, scrollback: 0 };
  const commands = [..."@ABCDEFGHILMPSTXZ`abdefgmnrsu", " @", " A", "'}", "'~", "!p"];
  const modes = [1, 6, 7, 25, 45, 47, 1047, 1048, 1049, 2004, 2026];
  const sequences = [
    ...commands.flatMap((final) => ["", 2].map((count) => `\x1b[${count}${final}`)),
    ...["J", "K"].flatMap((final) => ["", "?"].flatMap((only) => [0, 1, 2, 3].map((n) => `\x1b[${only}${n}${final}`))),
    ...modes.flatMap((mode) => [`\x1b[?${mode}h`, `\x1b[?${mode}l`]),
    ...["7", "8", "D", "E", "H", "M", "#8", "(0", "]8;;x\x07", "]133;A\x07", "[4h"].map((rest) => `\x1b${rest}`),
    ...["\x07", "\b", "\t", "\n", "\r", "\u0301"],
  ];
  const landing = ({ terminal, write }, text) => {
    write(text);
    const { cursorX, cursorY, type } = terminal.buffer.active;
    return { cursorX, cursorY, type };
  };
  const agrees = (row, chosen) => {
    const text = `\r\n${row}${chosen.join("")}Z`;
    const stock = viewer(size, new StockTerminal({ ...size, allowProposedApi: true }));
    expect({ text, ...landing(viewer(size), text) }).toEqual({ text, ...landing(stock, text) });
  };
  const rows = ["0123456789", "01234567漢"];
  for (const row of rows) for (const sequence of sequences) agrees(row, [sequence]);
  // Stock xterm.js restores a saved cursor and repeats a character in ways that are faults of their own.
  const some = fc.array(fc.constantFrom(...sequences.filter((each) => !/b$|\u0301/.test(each))), { maxLength: 3 });
  fc.assert(fc.property(fc.constantFrom(...rows), some, agrees), { seed: 1, numRuns: seeds(300).length });
});

test.each([
  ["that fills its last row", "someone@somewhere:~/projects/shop$ ".padStart(36), "\r\n"],
  ["of two lines", "~/projects/shop on main.\r\n$", ""],
])("a shell that redraws a prompt %s after widening erases no output", (_, prompt, forcedWrap) => {
  const size = { cols: 120, rows: 30, scrollback: 100 };
  const output = Array.from({ length: 40 }, (_, index) => `${index}\r\n`).join("");
  const host = new Screen(size);
  host.write(Buffer.from(`${output}\x1b]133;A\x07`));
  host.resize(2, 30);
  host.write(Buffer.from(prompt + forcedWrap));
  const late = viewer({ ...size, cols: 2 });
  late.write(host.snapshot());
  const promptRows = Math.floor(prompt.replace("\r\n", "").length / 2);
  for (const side of [host, late]) {
    side.resize(120, 30);
    side.write(Buffer.from(`\r\x1b[${promptRows}A\x1b[J${prompt}`));
  }
  const whole = (output + prompt).replaceAll("\r", "").trimEnd();
  expect([textOf(host), finish(linesOf(late).tail(ALL, "text")).text]).toEqual([whole, whole]);
});
