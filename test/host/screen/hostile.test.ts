import { afterEach, beforeEach, expect, spyOn, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { coreOf } from "../../../src/common/xterm/internals.ts";
import { stateOf, viewer, watchedScreen } from "./state.ts";

const SIZE = { cols: 80, rows: 24, scrollback: 200 };
const HUGE = 2_000_000_000;

let spies = [];
beforeEach(() => {
  spies = ["log", "warn", "error"].map((level) => spyOn(console, level));
});
afterEach(() => {
  const calls = spies.flatMap((spy) => spy.mock.calls);
  for (const spy of spies) spy.mockRestore();
  expect(calls).toEqual([]);
});

/** Without the guards these run for hours or exhaust memory, so finishing at all is the test of their cost. */
function survive(output) {
  const bytes = Buffer.from(output);
  const screen = watchedScreen(SIZE);
  screen.write(bytes);
  const snapshot = screen.snapshot();
  const browser = viewer(SIZE);
  browser.write(bytes);
  expect(stateOf(screen)).toEqual(stateOf(browser));
  screen.write(Buffer.from("\x18\x1bcalive"));
  expect(screen.read({ lines: 1, format: "text" }).text).toBe("alive");
  return snapshot;
}

test.each([..."LMSTb@PXIZ", " @", " A", "'}", "'~"])(
  "a screen survives a CSI with a huge count and the final %j",
  (final) => {
    survive(`one\r\ntwo\x1b[${HUGE}${final}`.repeat(20));
  },
);

test.each(["]2;", "]8;;", "]52;c;", "]133;A;", "P$q", "Pq", "_", "["])(
  "an endless %j sequence leaves a small snapshot",
  (opener) => {
    const endless = `before\x1b${opener}${"1".repeat(500_000)}`;
    expect(survive(endless).length).toBeLessThan(20_000);
    expect(survive(`${endless}m\x1b\\after`).length).toBeLessThan(1000);
  },
);

test("endless combining marks leave a small snapshot, even when REP repeats them", () => {
  expect(survive(`e${"\u0301".repeat(200_000)}\x1b[${HUGE}b`).length).toBeLessThan(5000);
});

test("endless pushes of the title leave a small snapshot", () => {
  expect(survive("\x1b]2;title\x07\x1b[22t".repeat(20_000)).length).toBeLessThan(1000);
});

test("of endless links, the oldest are forgotten and the newest stays in the snapshot", () => {
  const browser = viewer(SIZE);
  const links = Array.from({ length: 40_000 }, (_, index) => `\x1b]8;;https://a.test/${index}\x07x\r`).join("");
  browser.write(links);
  expect(coreOf(browser.terminal)._oscLinkService.getLinkData(1)).toBeUndefined();
  expect(survive(links)).toContain("https://a.test/39999");
});

test("long links in alternate cells do not blow up a snapshot", () => {
  const link = (name) => `\x1b]8;;https://${name.repeat(8000)}\x07`;
  const column = (x) => Array.from({ length: 24 }, (_, y) => `\x1b[${y + 1};${x + 1}Hx`).join("");
  const output = Array.from({ length: 80 }, (_, x) => link(x % 2 ? "a" : "b") + column(x)).join("");
  expect(survive(output).length).toBeLessThan(4_000_000);
});

test("a megabyte of random bytes leaves the same screen in the host and the browser", () => {
  const { int } = seeded(1);
  survive(Uint8Array.from({ length: 1_000_000 }, () => int(256)));
});

test("erasing up to the last cell of the screen works, though it throws in xterm itself", () => {
  expect(survive("text\x1b[24;80H\x1b[1J")).not.toContain("text");
});

test("a character cut after a 0x80 byte reaches the browser's screen", () => {
  const browser = viewer(SIZE);
  for (const byte of Buffer.from("—😀\u{10000}")) browser.write(Uint8Array.of(byte));
  expect(browser.terminal.buffer.active.getLine(0).translateToString(true)).toBe("—😀\u{10000}");
});

test("past its deadline, a write stops after one costly command", () => {
  const screen = watchedScreen(SIZE);
  expect(screen.write(Buffer.from("\x1b[2J".repeat(1000)), 0)).toBe(4);
  expect(screen.offset).toBe(4);
});

test("a flood with no line ends is drawn as it comes rather than kept", () => {
  const screen = watchedScreen(SIZE);
  let drawnBytes = 0;
  screen.terminal.onScroll(() => (drawnBytes += SIZE.cols));
  for (let count = 0; count < 300; count++) screen.write(Buffer.alloc(4096, "x"));
  expect(screen.offset - drawnBytes).toBeLessThan(100_000);
  expect(screen.top).toBe((300 * 4096) / 80 - 24);
});
