import { expect, test } from "bun:test";
import { closeSync } from "node:fs";
import { until } from "../../../e2e/support/poll.ts";
import { seeded } from "../../../e2e/support/random.ts";
import { readState, writeState } from "../../../src/host/keeper/state-file.ts";
import { openMemoryFile } from "../../../src/host/pty/exec.ts";
import { SavedResident } from "../../../src/host/residents.ts";
import { RING_BYTES } from "../../../src/protocol/limits.ts";
import { anyOutput, cutUp, seeds } from "../screen/streams.ts";
import { rig } from "./rig.ts";

const MARKS = { shell: "bash", secret: "s", loaders: { bash: "", zsh: "", fish: "" } };
const mark = (kind) => `\x1b]133;${kind};yard=s\x1b\\`;

/** The same terminal in a host's next program. */
function renewed({ terminal, clock, save }) {
  const fd = openMemoryFile();
  writeState(fd, save());
  terminal.outputSaver.forget();
  const saved = SavedResident.pick({ terminal: true, scripts: true }).parse(readState(fd));
  closeSync(fd);
  return rig({ saved, time: clock.time });
}

function factsOf({ terminal }) {
  const { screen, scriptContext } = terminal;
  const { question, attentionAt, ...described } = terminal.describe();
  const text = screen.read({ lines: 1000, format: "ansi" });
  return {
    described,
    asks: question?.text,
    called: attentionAt !== undefined,
    text,
    modes: screen.modes,
    top: screen.top,
    prompt: scriptContext.prompt.save(),
  };
}

test("a terminal that is renewed at any byte ends up as one that never was, and answers each query once", async () => {
  for (const seed of seeds(60)) {
    const random = seeded(seed);
    const options = { kind: "shell", marks: MARKS, cols: 4 + random.int(30), rows: 2 + random.int(6), scrollback: 20 };
    const pieces = ["A", "B", "C", "D;3"].flatMap((kind) => [
      anyOutput(random, 8),
      Buffer.from(`\x18${mark(kind)}\x1b[6n`),
    ]);
    const steady = rig(options);
    let moved = rig(options);
    const replies = [];
    for (const chunk of cutUp(random, Buffer.concat(pieces), 12)) {
      for (const side of [steady, moved]) await side.print(chunk);
      const pauseMs = random.chance(0.1) ? 1500 : 0;
      if (pauseMs) for (const side of [steady, moved]) await side.clock.advance(pauseMs);
      const roll = random.int(5);
      if (roll === 0) moved.terminal.outputSaver.save();
      else if (roll === 1) {
        replies.push(...moved.written());
        moved = renewed(moved);
      }
    }
    expect({ seed, ...factsOf(moved), replies: [...replies, ...moved.written()] }).toEqual({
      seed,
      ...factsOf(steady),
      replies: steady.written(),
    });
  }
}, 120_000);

test("a ring that has wrapped keeps its offsets, and a screen saved before it wrapped is saved again", async () => {
  const before = rig();
  before.terminal.outputSaver.save();
  for (let line = 0; line < 12; line++) await before.print(`${"x".repeat(RING_BYTES / 10)}\r\n${line}\r\n`);
  const { outputBytes } = before.terminal.describe();
  const offset = outputBytes - RING_BYTES;

  const after = renewed(before);

  expect(after.attach(undefined, { offset }).output()).toBe(before.attach(undefined, { offset }).output());
  expect(after.attach(undefined, { offset: offset - 1 }).frames("snapshot")).toMatchObject([{ offset: outputBytes }]);
  expect(after.terminal.screen.snapshot()).toBe(before.terminal.screen.snapshot());
});

test("output waits in order for a long history to be drawn, and is not taken for silence meanwhile", async () => {
  const before = rig({ scrollback: 2000 });
  await before.print(Array.from({ length: 2000 }, (_, line) => `${Bun.hash(String(line))}\r\n`).join(""));
  const after = renewed(before);
  await after.clock.advance(1000);

  for (const side of [before, after]) await side.print("more");

  const { output } = after.terminal.scriptContext;
  expect(output.lastAt).toBe(after.clock.time);
  await until(() => after.clock.advance().then(() => output.ring.end === before.terminal.describe().outputBytes));
  expect(after.terminal.screen.snapshot()).toBe(before.terminal.screen.snapshot());
});

test("output that a slow controller holds back is not lost, nor is the exit behind it", async () => {
  const before = rig();
  before.attach(undefined, { room: 0 });
  await before.print("x".repeat(100_000));
  await before.print("last words");
  before.exit(7);
  expect(before.terminal.live).toBe(true);

  const after = renewed(before);
  await after.clock.advance();

  expect(after.terminal.describe()).toMatchObject({ state: "exited", exitCode: 7, outputBytes: 100_010 });
});

test("a question keeps its id, and what may be sent to it", async () => {
  const before = rig();
  await before.print("Continue? [y/N] ");
  await before.clock.advance(3000);

  const after = renewed(before);
  const [refused, taken] = [after.send({ text: "perhaps" }), after.send({ text: "yes" })];

  expect(after.terminal.describe().question).toEqual(before.terminal.describe().question ?? "a question");
  await after.clock.advance(3000);
  expect([refused.error?.code, taken.error, after.written()[0]]).toEqual(["awaiting_answer", undefined, "yes"]);
});
