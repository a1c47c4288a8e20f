import { expect, test } from "bun:test";
import { seeded } from "../../../e2e/support/random.ts";
import { encodeKey } from "../../../src/host/scripting/keys.ts";
import { SUBMIT_GAP_MS } from "../../../src/protocol/limits.ts";
import { OWNER, rig } from "../terminal/rig.ts";

test.each([
  ["a\r\nb\tc", "\x1b[?2004h", "\x1b[200~a\nb\tc\x1b[201~", true],
  ["a\nb", "", "a\nb", false],
  ["long ".repeat(50), "\x1b[?2004h", "long ".repeat(50), false],
  ["one line", "\x1b[?2004h", "one line", false],
])(
  "text is framed only for a program that asked, and only when it needs it (%#)",
  async (text, modes, bytes, pasted) => {
    const t = rig();
    await t.print(modes);
    const sent = t.send({ text });
    await t.clock.advance(2000);
    expect(t.written()).toEqual([bytes, "\r"]);
    expect(sent.value).toEqual({ offset: modes.length, pasted });
  },
);

test.each(["a\x1b[201~b", "a\x9b201~", "a\rb", "\x03", "\0"])("the text %j is refused whole", async (text) => {
  const t = rig();
  const sent = t.send({ text });
  await t.clock.advance(1000);
  expect(sent.error).toMatchObject({ code: "invalid_request", message: expect.stringContaining("keys") });
  expect(t.written()).toEqual([]);
});

test("Enter is timed from when the program has read the text", async () => {
  const t = rig();
  const { promise, resolve } = Promise.withResolvers();
  Object.assign(t.pty, { taken: promise, unread: 5 });
  t.send({ text: "hello" });
  await t.clock.advance(1000);
  resolve();
  await t.clock.advance(1000);
  t.pty.unread = 0;
  await t.clock.advance(1000);
  expect(t.pty.writes[1]).toEqual({ text: "\r", at: 2000 + SUBMIT_GAP_MS });
});

test("in a program that edits its own input, Enter is timed from when the text shows", async () => {
  const t = rig();
  await t.print("\x1b[?2004hhello there\r\n");
  t.send({ text: "hello there" });
  await t.print("hello");
  await t.clock.advance(400);
  await t.print(" there");
  await t.clock.advance(1000);
  expect(t.pty.writes[1]).toEqual({ text: "\r", at: 400 + SUBMIT_GAP_MS });
});

test("sends and keystrokes never interleave, while replies to queries pass", async () => {
  const t = rig({ kind: "action" });
  const viewer = t.attach();
  t.send({ text: "first" });
  t.send({ text: "second", force: true });
  await t.clock.advance(10);
  viewer.type("k");
  await t.print("\x1b[5n");
  await t.clock.advance(1000);
  expect(t.written()).toEqual(["first", "\x1b[0n", "\r", "second", "\r", "k"]);
});

test("a queued send is dropped when its caller hangs up, and the queue is bounded", async () => {
  const t = rig();
  const caller = new AbortController();
  const text = "x".repeat(2 ** 20);
  t.send({ text: "first" });
  const sends = [1, 2, 3, 4].map(() => t.send({ text }, OWNER, caller.signal));
  await t.clock.advance();
  expect(sends.map(({ error }) => error?.code)).toEqual([undefined, undefined, undefined, "busy"]);
  caller.abort();
  await t.clock.advance(1000);
  expect(t.written()).toEqual(["first", "\r"]);
});

test("a line that the kernel would cut is refused, also when it comes in parts", async () => {
  const t = rig({ kind: "shell" });
  t.pty.mode = { canonical: true, echo: true, maxLineBytes: 4095 };
  const sends = [{ text: "é".repeat(2048) }, { text: "a".repeat(3000), submit: false }, { text: "b".repeat(3000) }];
  const outcomes = sends.map((request) => t.send(request));
  await t.clock.advance(2000);
  expect(outcomes.map(({ error }) => error?.code)).toEqual(["too_large", undefined, "too_large"]);
  expect(t.written()).toEqual(["a".repeat(3000)]);
});

test("keys follow the cursor mode, Escape stands alone, and one bad name sends nothing", async () => {
  const t = rig();
  await t.print("\x1b[?1h");
  const bad = t.send({ keys: ["a", "Entr"] });
  t.send({ keys: ["Up", "Escape", ":"] });
  await t.clock.advance(1000);
  expect(bad.error.message).toContain('"Entr" is not a key');
  expect(t.written()).toEqual(["\x1bOA", "\x1b", ":"]);
  expect(t.pty.writes[2].at).toBeGreaterThan(t.pty.writes[1].at);
});

test("an ended terminal refuses a send and still gives its screen", async () => {
  const t = rig();
  await t.print("goodbye");
  t.exit();
  const [sent, read] = [t.send({ text: "x" }), t.read()];
  await t.clock.advance();
  expect([sent.error.code, read.value.text]).toEqual(["terminal_ended", "goodbye"]);
});

test("key names give xterm's bytes", () => {
  const keys = {
    ...{ Enter: "\r", "S-Enter": "\x1b\r", tab: "\t", "S-Tab": "\x1b[Z", BTab: "\x1b[Z", Backspace: "\x7f" },
    ...{ "C-c": "\x03", "Ctrl+C": "\x03", "^D": "\x04", "C-Space": "\0", "C-[": "\x1b", "M-x": "\x1bx" },
    ...{ "C-M-a": "\x1b\x01", "S-a": "A", Up: "\x1b[A", "C-Left": "\x1b[1;5D", End: "\x1b[F", "M--": "\x1b-" },
    ...{ F1: "\x1bOP", "S-F1": "\x1b[1;2P", F5: "\x1b[15~", F12: "\x1b[24~", "C-Delete": "\x1b[3;5~" },
    ...{ "-": "-", "^": "^", C: "C", é: "é", "😀": "😀" },
  };
  expect(Object.keys(keys).map((name) => encodeKey(name, false))).toEqual(Object.values(keys));
});

test("any key name gives one key's bytes or a refusal", () => {
  const pieces = [..."aZ1-+^[ é😀\x1b\n\0", "\ud800", "C-", "M-", "S-", "Ctrl+", "Up", "F", "Enter", "constructor"];
  const oneKey = /^\x1b?(?:[\s\S]|\[(?:\d+(?:;\d)?)?[A-Z~]|O[A-Z])$/u;
  const below = seeded(7420).int;
  const outcomes = new Set();
  for (let round = 0; round < 20_000; round++) {
    const name = Array.from({ length: 1 + below(4) }, () => pieces[below(pieces.length)]).join("");
    try {
      outcomes.add(oneKey.test(encodeKey(name, round % 2 === 0)) ? "key" : name);
    } catch (error) {
      outcomes.add(error.code);
    }
  }
  expect([...outcomes].sort()).toEqual(["invalid_request", "key"]);
});

test("a prompt that is redrawn in front of typed text does not make that text part of it", async () => {
  const t = rig({ kind: "shell", marks: { shell: "fish", secret: "s" } });
  const prompt = "\r$ \x1b]133;B;yard=s\x07";
  await t.print(`\x1b]133;A;yard=s\x07${prompt}`);
  t.send({ text: "draft", submit: false });
  await t.clock.advance(10);
  await t.print(`draft${prompt}`);
  const refused = t.exec("true");
  await t.clock.advance(1000);
  await t.print("\x1b[K");
  t.exec("true");
  await t.clock.advance(1000);
  expect([refused.error?.code, t.written()]).toEqual(["busy", ["draft", " true", "\r"]]);
});

test("lines are framed for a shell that asks for pastes just after its prompt", async () => {
  const t = rig({ kind: "shell", marks: { shell: "zsh", secret: "s" } });
  await t.print("\x1b]133;A;yard=s\x07% \x1b]133;B;yard=s\x07");
  t.send({ text: "a\nb" });
  await t.clock.advance(20);
  await t.print("\x1b[?2004h");
  expect(t.written()).toEqual(["\x1b[200~a\nb\x1b[201~", "\r"]);
});
