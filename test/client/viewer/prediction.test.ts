/** Typing through a slow line, on a fake clock, into models of programs. e2e/terminals/prediction.test.ts has the real ones. */
import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { Prediction } from "../../../src/client/viewer/prediction.ts";
import { createEmulator } from "../../../src/common/xterm/emulator.ts";
import { coreOf } from "../../../src/common/xterm/internals.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const ERASE = "\x7f";
const wait = (ms) => jest.advanceTimersByTime(ms);

/** `program` gets each key and a way to print. Each way takes `oneWayMs()`, in order. */
function connect(program, oneWayMs = () => 75, prompt = "$ ") {
  const terminal = createEmulator({ cols: 40, rows: 5, scrollback: 3 });
  const guesses = [];
  const prediction = new Prediction(terminal, {
    changed: () => prediction.guess && guesses.push(prediction.guess),
    paused() {},
  });
  const direction = (arrive) => {
    const queue = [];
    let lastAt = 0;
    return (data) => {
      queue.push(data);
      lastAt = Math.max(lastAt, performance.now() + oneWayMs());
      setTimeout(() => arrive(queue.shift()), lastAt - performance.now());
    };
  };
  const draw = (text) => {
    coreOf(terminal)._inputHandler.parse(text);
    prediction.drawn();
  };
  const print = direction(draw);
  const send = direction((key) => program(key, print));
  draw(prompt);
  return {
    prediction,
    guesses,
    print,
    type(keys, gapMs = () => 30) {
      for (const key of keys) {
        prediction.typed(Buffer.from(key));
        send(key);
        wait(gapMs());
      }
    },
    /** The cursor's row as the user sees it. */
    seen() {
      const { active } = terminal.buffer;
      const row = active.getLine(active.baseY + active.cursorY).translateToString(false);
      const { col = 0, text = "", rest = "" } = prediction.guess ?? {};
      return (row.slice(0, col) + text + rest + row.slice(col + text.length + rest.length)).trimEnd();
    },
  };
}

/** A line editor. With `redraws`, it prints the whole line anew in two writes, as zsh's highlighting does. */
function editor({ redraws = false, after = "" } = {}) {
  let line = "";
  return (key, print) => {
    if (key === "\r") {
      line = "";
      return print("\r\n$ ");
    }
    const erased = key === ERASE && line !== "";
    line = key === ERASE ? line.slice(0, -1) : line + key;
    if (redraws) print("\r");
    const echo = redraws ? `$ ${line}` : key !== ERASE ? key : erased ? "\b" : "";
    print(`${echo}${after}\x1b[K${"\b".repeat(after.length)}`);
  };
}

test("after one echo, keys and Backspace show at once, and Enter starts again from nothing", () => {
  const line = connect(editor());
  line.type("gi");
  expect(line.seen()).toBe("$");
  wait(200);
  line.type(`t sx${ERASE}`, () => 0);
  expect([line.seen(), line.prediction.guess.text]).toEqual(["$ git s", "t s"]);
  wait(200);
  line.type(ERASE.repeat(9), () => 0);
  expect(line.seen()).toBe("$");
  wait(1000);
  line.type("l", () => 200);
  line.type("s\rpw", () => 0);
  expect(line.seen()).toBe("$ ls");
  wait(200);
  expect([line.seen(), line.prediction.guess]).toEqual(["$ pw", undefined]);
});

test("in the middle of a line, the text after the cursor makes way", () => {
  const line = connect(editor({ after: "-end" }), undefined, "$ -end\b\b\b\b");
  line.type("a", () => 200);
  line.type("bc", () => 0);
  expect(line.seen()).toBe("$ abc-end");
});

test("someone who never pauses gets guesses too, also after a key that was a command", () => {
  const line = connect((key, print) => key !== "i" && print(key), undefined, "");
  line.type("ihello, wor", () => 60);
  line.type("ld", () => 0);
  expect(line.seen()).toBe("hello, world");
});

test("nothing is guessed on a quick line, or for keys that only move the cursor", () => {
  const quick = connect(editor(), () => 5);
  quick.type("hello world");
  const vim = connect((_key, print) => print("\x1b[C"), undefined, "llllll\r");
  vim.type("llllx", () => 200);
  expect([quick.guesses, vim.guesses]).toEqual([[], []]);
});

test("a guess that is never echoed is withdrawn, and no other follows it", () => {
  const line = connect((key, print) => key === "a" && print(key));
  line.type("a", () => 200);
  line.type("b", () => 1000);
  line.type("c", () => 0);
  expect(line.seen()).toBe("$ a");
});

const SEEDS = Array.from({ length: 200 }, (_, seed) => seed);

test("whatever the timing, the row ends as typed and without a guess, and under one guess in 500 is wrong", () => {
  let [guessed, wrong] = [0, 0];
  for (const seed of SEEDS) {
    const { int, pick, chance } = seeded(seed);
    const baseMs = 30 + int(300);
    const line = connect(editor({ redraws: chance(0.5) }), () => baseMs + int(baseMs));
    const states = new Set(["$"]);
    let typed = "";
    for (let count = 0; count < 60; count++) {
      const key = typed.length > 25 ? "\r" : pick([..."abcdefghé.-", ERASE, ERASE, "\r"]);
      typed = key === "\r" ? "" : key === ERASE ? typed.slice(0, -1) : typed + key;
      states.add(`$ ${typed}`.trimEnd());
      line.type(key, () => (chance(0.1) ? 1500 : int(200)));
      if (line.prediction.guess) guessed++;
      if (!states.has(line.seen())) wrong++;
    }
    wait(10_000);
    expect([line.seen(), line.prediction.guess], `seed ${seed}`).toEqual([`$ ${typed}`.trimEnd(), undefined]);
  }
  expect(guessed).toBeGreaterThan(SEEDS.length * 10);
  // After a stall, a run of equal letters can be miscounted.
  expect(wrong).toBeLessThan(guessed / 500);
});

test("a password is never guessed: with or without a prompt or a mask, typed early or late, starting as the command ended", () => {
  let guessed = 0;
  for (const seed of SEEDS) {
    const { int, pick, chance } = seeded(seed);
    const [prompt, mask] = [pick(["", "Password: ", "$ ", "p"]), pick(["", "", "*"])];
    const command = pick(["read -s p", "read -s pass", "su", "p"]);
    const shell = editor();
    let secret = false;
    const baseMs = 30 + int(300);
    const line = connect(
      (key, print) => {
        if (secret) return print(mask);
        secret = key === "\r";
        return secret ? print(`\r\n${prompt}`) : shell(key, print);
      },
      () => baseMs + (chance(0.1) ? int(1500) : int(20)),
    );
    const gapMs = () => pick([0, 20, 100, 100, 400, 900]);
    line.type(`${command}\r${pick(["", "p", "pass", "su", "*", "**"])}XYZXYZXYZ`, gapMs);
    wait(10_000);
    expect(line.guesses.map(({ text }) => text).join(), `seed ${seed}`).not.toMatch(/[XYZ*]/);
    guessed += line.guesses.length;
  }
  expect(guessed).toBeGreaterThan(SEEDS.length / 2);
});

test("a prompt that follows on the same line, without Enter, ends the guessing", () => {
  const line = connect((key, print) => (key === "y" ? print("y Password: ") : key === "a" && print(key)));
  line.type("ay", () => 200);
  line.type("XYZ", () => 200);
  expect(line.guesses.map(({ text }) => text)).toEqual(["y"]);
});
