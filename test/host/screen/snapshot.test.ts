import { expect, test } from "bun:test";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal as StockTerminal } from "@xterm/headless/lib-headless/xterm-headless.mjs";
import { seeded } from "../../../e2e/support/random.ts";
import { XTERM_RESET } from "../../../src/common/xterm/guards.ts";
import { Screen } from "../../../src/host/screen/screen.ts";
import { stateOf, viewer, watchedScreen } from "./state.ts";
import { anyOutput, noise, seeds } from "./streams.ts";

const SIZE = { cols: 40, rows: 6, scrollback: 50 };

function anySize({ int }) {
  return { cols: 2 + int(18), rows: 2 + int(6), scrollback: int(12) };
}

function joinLate(screen, size, into = viewer({ ...size, cols: screen.cols, rows: screen.rows })) {
  into.write(screen.snapshot());
  return into;
}

function expectSame(seed, actual, expected) {
  expect({ seed, ...stateOf(actual) }).toEqual({ seed, ...stateOf(expected) });
}

test.each([
  ["escape sequences", (random) => anyOutput(random, 10 + random.int(120)), 1000],
  ["noise", (random) => noise(random, 400), 200],
])(
  "%s cut at any byte: a snapshot and the rest equal the uninterrupted terminal",
  (_, generate, rounds) => {
    for (const seed of seeds(rounds)) {
      const random = seeded(seed);
      const size = anySize(random);
      const bytes = generate(random);
      const cut = random.int(bytes.length + 1);
      const screen = watchedScreen(size);
      screen.write(bytes.subarray(0, cut));
      const late = joinLate(screen, size);
      const uninterrupted = viewer(size);
      uninterrupted.write(bytes.subarray(0, cut));
      expectSame(seed, late, uninterrupted);

      late.write(bytes.subarray(screen.offset - screen.pendingBytes));
      uninterrupted.write(bytes.subarray(cut));
      expectSame(seed, late, uninterrupted);
    }
  },
  600_000,
);

test("a viewer that joined by snapshot stays the same as the host through resizes", () => {
  for (const seed of seeds(400)) {
    const random = seeded(seed);
    const size = anySize(random);
    const screen = watchedScreen(size);
    let late = null;
    for (let step = 0; step < 4; step++) {
      const bytes = Buffer.concat([anyOutput(random, 30), Buffer.from("\x18")]);
      const { cols, rows } = anySize(random);
      for (const side of [screen, late]) {
        side?.write(bytes);
        side?.resize(cols, rows);
      }
      if (late) expectSame(seed, late, screen);
      if (step % 2 === 0) late = joinLate(screen, size);
    }
  }
}, 600_000);

test("a snapshot works in an xterm without yard's guards, and asks it nothing", () => {
  for (const seed of seeds(300)) {
    const random = seeded(seed);
    const size = anySize(random);
    const screen = watchedScreen(size);
    screen.write(Buffer.concat([anyOutput(random, 80), Buffer.from("\x18")]));
    // Its limit counts rows, not lines.
    const options = { ...size, scrollback: 10_000, allowProposedApi: true, windowOptions: { pushTitle: true } };
    const stock = new StockTerminal(options);
    stock.loadAddon(new Unicode11Addon());
    stock.unicode.activeVersion = "11";
    const answers = [];
    stock.onData((answer) => answers.push(answer));
    expectSame(seed, joinLate(screen, size, viewer(size, stock)), screen);
    expect(answers).toEqual([]);
  }
}, 600_000);

test("XTERM_RESET makes a used terminal as good as a fresh one", () => {
  for (const seed of seeds(100)) {
    const random = seeded(seed);
    const bytes = anyOutput(random, 100);
    const used = viewer(SIZE);
    used.write(bytes.subarray(0, random.int(bytes.length)));
    used.write(XTERM_RESET);
    expectSame(seed, used, viewer(SIZE));
  }
}, 600_000);

test("prompts and their exit codes are marked again, on their rows, after a rewrap too", () => {
  const screen = new Screen(SIZE);
  const mark = (payload) => `\x1b]133;${payload}\x07`;
  const run = (output, code) => `${mark("A;secret=1")}$ run\r\n${mark("C")}${output}\r\n${mark(`D;${code}`)}`;
  screen.write(Buffer.from(`${run("x".repeat(35), 0)}${run("no", 2)}${mark("A")}$ `));
  screen.resize(20, 6);

  const marks = [];
  const late = new Screen(
    { ...SIZE, cols: 20 },
    { mark: ({ kind, params }) => marks.push([late.top + late.cursor.row, kind, ...params].join(" ")) },
  );
  late.write(Buffer.from(screen.snapshot()));
  expect(marks).toEqual(["0 A", "0 C", "0 D 0", "3 A", "3 C", "3 D 2", "5 A"]);
});
