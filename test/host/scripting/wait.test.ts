import { beforeAll, expect, test } from "bun:test";
import { compilePattern } from "../../../src/host/scripting/pattern.ts";
import { rig } from "../terminal/rig.ts";

beforeAll(() => compilePattern("loaded before the clock is faked"));

const paint = (...lines) => `\x1b[H${lines.map((line) => `${line}\x1b[K`).join("\r\n")}\x1b[J`;

/** Sends with a wait, has the program print `echo` before Enter and each answer after it, and returns the outcomes. */
async function converse(t, request, echo, ...answers) {
  const sent = t.send(request);
  await t.clock.advance(10);
  await t.print(echo);
  await t.clock.advance(200);
  const reasons = [];
  for (const answer of answers) {
    await t.print(answer);
    await t.clock.advance(50);
    reasons.push(sent.value?.reason);
  }
  return { reasons, text: sent.value?.text };
}

test("old output, the prompt and the echo do not match; the same words as an answer do", async () => {
  const t = rig();
  await t.print("DONE\r\nDONE> ");
  const outcome = await converse(t, { text: "DONE", wait: { match: "DONE" } }, "DONE", "\r\n", "DONE\r\n");
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "DONE\n" });
});

test("an echo that is late, repainted, or shown again behind a prompt is still echo", async () => {
  const t = rig();
  await t.print("db: ");
  const request = { text: "select 'hit'", wait: { match: "hit" } };
  const answers = ["sel", "\rdb: select 'hit'\r\n", ">>> select 'hit'      12:00\r\n", "hit\r\n"];
  expect(await converse(t, request, "", ...answers)).toEqual({
    reasons: [undefined, undefined, undefined, "match"],
    text: "hit\n",
  });
});

test.each([
  ["prints lines", "> ", "say hi\r\n", "hi\r\n"],
  ["paints", `\x1b[?1049h${paint("> ")}`, paint("> say hi", "> "), paint("> say hi", "hi", "> ")],
])("a wait that was open before a send skips its echo, in a program that %s", async (_, start, echo, answer) => {
  const t = rig();
  await t.print(start);
  const waited = t.wait({ match: "hi" });
  await t.clock.advance();
  await converse(t, { text: "say hi" }, echo);
  expect(waited.value).toBeUndefined();
  await t.print(answer);
  await t.clock.advance(50);
  expect(waited.value.text.trim()).toBe("hi");
});

test("a program that does not echo may quote the message in its answer", async () => {
  const outcome = await converse(rig(), { text: "hello", wait: { match: "hello" } }, "", "got: hello\r\n");
  expect(outcome).toEqual({ reasons: ["match"], text: "got: hello\n" });
});

test("the kernel's echo is cut out of the program's own line", async () => {
  const t = rig({ kind: "shell" });
  t.pty.mode = { canonical: true, echo: true, maxLineBytes: 4095 };
  const outcome = await converse(t, { text: "stop", wait: { match: "stop" } }, "tick stop\r\n", "", "stopped\r\n");
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "tick \nstopped\n" });
});

test("in a full-screen program only new lines count, however old ones move", async () => {
  const t = rig();
  await t.print(`\x1b[?1049h${paint("› first", "• OK", "", "│ > │")}`);
  const text = "please answer OK and nothing else\nOK?";
  const echo = ["› please answer OK and", "  nothing else", "  OK?"];
  const outcome = await converse(
    t,
    { text, wait: { match: "OK" } },
    paint("› first", "• OK", "", "│ > please answer OK and nothing else │", "│   OK? │"),
    paint("", "› first", "• OK", ...echo, "Working", "│ > │"),
    paint("› first", "• OK", ...echo, "• OK", "│ > │"),
  );
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "• OK" });
});

test("an answer equal to one that has scrolled away is new", async () => {
  const t = rig();
  await t.print(`\x1b[?1049h${paint("› one", "OK", "› two", "OK", ">")}`);
  const request = { text: "three", wait: { match: "^OK$" } };
  const answers = [paint("› two", "OK", "› three", ">"), paint("› two", "OK", "› three", "OK", ">")];
  expect((await converse(t, request, "", ...answers)).reasons).toEqual([undefined, "match"]);
});

test("an answer is new even when every exchange on the screen had the same one", async () => {
  const t = rig();
  await t.print(`\x1b[?1049h${paint("header", "› again", "OK", "› again", "OK", "box", "footer")}`);
  const request = { text: "once more", wait: { match: "OK" } };
  const asked = ["OK pinned", "OK", "› once more"];
  const answers = [paint(...asked, "box", "footer"), paint(...asked, "OK", "box", "footer")];
  expect((await converse(t, request, "", ...answers)).reasons).toEqual([undefined, "match"]);
});

test("old lines that a program scrolls back to are not news", async () => {
  const t = rig();
  const history = Array.from({ length: 12 }, (_, n) => `line ${n}`);
  await t.print(`\x1b[?1049h${paint(...history.slice(2))}`);
  const answers = [paint(...history), paint(...history, "line 12")];
  const outcome = await converse(t, { text: "more", wait: { match: "line" } }, "", ...answers);
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "line 12" });
});

test.each([
  ["filler", Array(10).fill("~"), ["hi", "there"]],
  ["text", Array.from({ length: 10 }, (_, n) => `line ${n}`), ["hi"]],
])("what an editor shows above its old %s is news", async (_, below, typed) => {
  const t = rig();
  await t.print(`\x1b[?1049h${paint("", ...below)}`);
  const outcome = await converse(t, { keys: ["p"], wait: { match: "^hi" } }, "", paint(...typed, ...below));
  expect(outcome).toEqual({ reasons: ["match"], text: typed.join("\n") });
});

test("a line editor that moves the cursor up still gives its answer and its next prompt", async () => {
  const t = rig();
  await t.print("> 6*7\r\n42\r\n> ");
  const preview = "6*7\r\n42\x1b[6G\x1b[1A";
  const outcome = await converse(t, { text: "6*7", wait: { match: "^> $" } }, preview, "\r\n\x1b[2K42\r\n", "> ");
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "42\n> " });
});

test("a line that is changed cell by cell is read whole", async () => {
  const t = rig();
  await t.print(paint("build: waiting"));
  const waited = t.wait({ match: "^build: passing$" });
  await t.clock.advance();
  await t.print("\x1b[1;8Hp\x1b[1;10Hss");
  await t.clock.advance(50);
  expect(waited.value).toMatchObject({ reason: "match", text: "build: passing" });
});

test("leaving the alternate screen does not make the old screen news", async () => {
  const t = rig();
  await t.print(`old DONE\r\n\x1b[?1049h${paint("editor")}`);
  const outcome = await converse(t, { keys: ["q"], wait: { match: "DONE" } }, "", "\x1b[?1049l", "new DONE\r\n");
  expect(outcome).toEqual({ reasons: [undefined, "match"], text: "new DONE\n" });
});

test.each([
  ["plain", ""],
  ["after painting", "\x1b[H\x1b[2J"],
])("a match is not missed in a flood (%s)", async (_, start) => {
  const t = rig();
  const waited = t.wait({ match: "^needle$" });
  await t.clock.advance();
  const hay = "hay\r\n".repeat(60_000);
  await t.print(`${start}${hay}needle\r\n${hay.repeat(4)}`);
  expect(waited.value.reason).toBe("match");
  expect(waited.value.text).toContain("hay\nneedle\n");
});

test("half a line does not match as a whole one, but a prompt does", async () => {
  const t = rig();
  const [number, prompt] = [t.wait({ match: "^15$" }), t.wait({ match: "^>>> $" })];
  await t.clock.advance();
  await t.print("15");
  await t.print("0\r\n>>> ");
  await t.clock.advance(100);
  expect([number.value, prompt.value.reason]).toEqual([undefined, "match"]);
});

test("since counts from an earlier offset, without the echo of the send that gave it", async () => {
  const t = rig();
  await t.print("old\r\n> ");
  const sent = t.send({ text: "say hi" });
  await t.clock.advance(200);
  await t.print("say hi\r\nhi\r\n");
  await t.clock.advance(200);
  const waits = [sent.value.offset, 0, 1, 999].map((since) => t.wait({ match: "hi", since }));
  await t.clock.advance();
  expect(waits.map(({ value, error }) => value?.text ?? error.code)).toEqual([
    "hi\n",
    "old\nhi\n",
    "ld\nhi\n",
    "invalid_request",
  ]);
});

test("a wait says why it ended", async () => {
  const t = rig();
  const waits = [{ quietMs: 500, timeoutMs: 1000 }, { quietMs: 500 }, { exit: true }, { match: "never" }].map(
    (request) => t.wait(request),
  );
  for (let turn = 0; turn < 12; turn++) {
    await t.clock.advance(100);
    await t.print("\r|");
  }
  await t.clock.advance(500);
  t.exit();
  await t.clock.advance();
  expect(waits.map(({ value }) => value.reason)).toEqual(["timeout", "quiet", "exit", "exit"]);
});

test("a pattern that would backtrack for ever just fails, and one RE2 lacks is refused", async () => {
  const t = rig();
  const [endless, refused] = [t.wait({ match: "^(a+)+$", timeoutMs: 100 }), t.wait({ match: "a(?=b)" })];
  await t.clock.advance();
  await t.print(`${"a".repeat(5000)}!\r\n`);
  await t.clock.advance(100);
  expect([endless.value.reason, refused.error.code]).toEqual(["timeout", "invalid_request"]);
});

test.each([
  ["(?<!not )ready", "not ready", "all ready"],
  ["(?<=code )\\d+$", "line 7", "code 7"],
  ["^(?<word>[a-z]+)\\u00e9", "cafe", "café"],
])("%s means what it does in JavaScript", async (source, miss, hit) => {
  const pattern = await compilePattern(source);
  expect([pattern.test(`\n${miss}\n`), pattern.test(`\n${hit}\n`)]).toEqual([false, true]);
});

test("a pattern that is slow even without backtracking is refused", async () => {
  const t = rig();
  const waited = t.wait({ match: "[01]*1[01]{900}2" });
  await t.clock.advance();
  await t.print(`2${Array.from({ length: 5000 }, (_, n) => n.toString(2)).join("")}`);
  expect(waited.error.message).toContain("takes too long");
});

test("a caller that hangs up frees its wait", async () => {
  const t = rig();
  const caller = new AbortController();
  const waited = t.wait({ match: "never" }, caller.signal);
  await t.clock.advance();
  caller.abort();
  await t.clock.advance();
  expect([waited.error.name, t.clock.timers.size]).toEqual(["AbortError", 0]);
});

test("a status from before the send does not end its wait, and the answer is drawn before it ends", async () => {
  const t = rig();
  const report = (status) => `\x1b]7420;status;${status}\x07`;
  await t.print(report("done"));
  const answers = ["\r\n", report("working"), report("done"), "the answer\r\n", "", "", ""];
  const { reasons, text } = await converse(t, { text: "go", wait: { status: "done" } }, "go", ...answers);
  expect([reasons[2], reasons.at(-1), text]).toEqual([undefined, "status", "the answer\n"]);
});

test("only whole frames are read, unless one never ends", async () => {
  const t = rig();
  await t.print(`\x1b[?2026h${paint("frame 1")}`);
  const read = t.read();
  await t.print(`\r\nframe 1\x1b[?2026l\x1b[?2026h${paint("frame 2")}`);
  expect(read.value.text).toBe("frame 1\nframe 1");
  const stuck = t.read();
  await t.clock.advance(1000);
  expect(stuck.value.text).toBe("frame 2");
});
