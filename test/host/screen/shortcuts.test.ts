import { expect, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { stateOf, viewer, watchedScreen } from "./state.ts";
import { anyOutput, cutUp, noise, plainOutput, seeds } from "./streams.ts";

function recorded(size) {
  const events = [];
  const record = (name) => (value) => events.push([name, value]);
  const names = ["reply", "title", "cwd", "mark", "alert"];
  return { events, screen: watchedScreen(size, Object.fromEntries(names.map((name) => [name, record(name)]))) };
}

/** Returns whether any rows were skipped. */
function expectSameAsParsingEveryByte(seed, random, size, bytes, longestWrite) {
  const quick = recorded(size);
  for (let chunk of cutUp(random, bytes, longestWrite)) {
    const deadline = random.chance(0.2) ? 0 : Infinity;
    while (chunk.length > 0) chunk = chunk.subarray(quick.screen.write(chunk, deadline));
    if (random.chance(0.02)) quick.screen.read({ lines: 1, format: "text" });
  }
  const stock = viewer(size);
  let bells = 0;
  stock.terminal.onBell(() => bells++);
  stock.write(bytes);
  // Writes this small are never held back.
  const slow = recorded(size);
  for (const chunk of cutUp(random, bytes, 20)) slow.screen.write(chunk);

  expect({ seed, ...stateOf(quick.screen) }).toEqual({ seed, ...stateOf(stock) });
  expect({ seed, events: quick.events }).toEqual({ seed, events: slow.events });
  expect(quick.events.filter(([, value]) => value.kind === "bell").length).toBe(bells);
  expect(quick.screen.offset).toBe(bytes.length);
  return quick.screen.top < slow.screen.top;
}

function anySize({ int }) {
  return { cols: 2 + int(60), rows: 2 + int(6), scrollback: int(30) };
}

test("skipping a flood leaves the screen, history, modes and alerts of parsing every byte", () => {
  const skipped = seeds(200).filter((seed) => {
    const random = seeded(seed);
    const parts = [0, 1].flatMap(() => [anyOutput(random, random.int(30)), plainOutput(random, random.int(1500))]);
    return expectSameAsParsingEveryByte(seed, random, anySize(random), Buffer.concat(parts), 1200);
  });
  expect(skipped.length).toBeGreaterThan(seeds(200).length / 3);
}, 600_000);

test("drawing straight into rows leaves the same screen as xterm's parser", () => {
  for (const seed of seeds(500)) {
    const random = seeded(seed);
    expectSameAsParsingEveryByte(seed, random, anySize(random), anyOutput(random, 150), 200);
  }
}, 600_000);

test("a flood with stray control bytes leaves the same screen as parsing every byte", () => {
  for (const seed of seeds(200)) {
    const random = seeded(seed);
    const bytes = plainOutput(random, 1500);
    for (let stray = 0; stray < 3; stray++) noise(random, 1 + random.int(6)).copy(bytes, random.int(bytes.length));
    expectSameAsParsingEveryByte(seed, random, anySize(random), bytes, 1200);
  }
}, 600_000);

test("an attribute set before a long flood still applies after it", () => {
  const screen = watchedScreen({ cols: 80, rows: 24, scrollback: 100 });
  screen.write(Buffer.from(`\x1b[1m${"\x1b[32mline\x1b[39m\r\n".repeat(200_000)}end`));
  expect(screen.read({ lines: 1, format: "ansi" }).text).toBe("\x1b[0;1mend\x1b[0m");
  expect(screen.top).toBeLessThan(1000);
});
