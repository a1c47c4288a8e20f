/** The orders in which reports and screens can come, played with recorded screens and a fake clock. */
import { expect, test } from "bun:test";
import { XTERM_RESET } from "../../../src/common/xterm/guards.ts";
import { claude } from "../../../src/host/agents/claude.ts";
import { codex } from "../../../src/host/agents/codex.ts";
import { rig } from "../terminal/rig.ts";
import { recording } from "./recordings.ts";

function play(provider, options = {}) {
  const { cols, rows } = recording(`${provider.name}-fresh`);
  const t = rig({ provider, reports: true, cols, rows, ...options });
  return Object.assign(t, {
    async show(moment, ms = 1000) {
      const { title, data } = recording(`${provider.name}-${moment}`);
      await t.print(`${XTERM_RESET}${data}\x1b]0;${title}\x07`);
      await t.clock.advance(ms);
    },
    report: (report) => t.terminal.watchers.report(report),
    facts: () => t.terminal.describe(),
    reply: () => t.terminal.watchers.tracker.last.reply,
  });
}

test("a question counts only once its dialog is drawn and takes keys", async () => {
  const t = play(claude);
  await t.show("fresh");
  t.report({ type: "began" });
  await t.show("working");
  t.report({ type: "asking", detail: "touch never.txt" });
  await t.clock.advance(5000);
  expect(t.facts()).toMatchObject({ status: "working", question: null });
  await t.show("approval", 300);
  expect(t.status()).toBe("working");
  await t.clock.advance(300);
  expect(t.facts()).toMatchObject({ status: "needs_input", question: { text: expect.stringContaining("never.txt") } });
});

test("a reported end counts only when the screen is at rest, and a later report replaces it", async () => {
  const t = play(claude);
  await t.show("fresh");
  await t.show("working");
  t.report({ type: "finished", reply: "early" });
  await t.clock.advance(60_000);
  expect(t.status()).toBe("working");
  t.report({ type: "finished", reply: "final", continued: true });
  await t.show("replied");
  expect([t.status(), t.reply().text]).toEqual(["done", "final"]);
});

test("a turn stays open while a subagent works in the background", async () => {
  const t = play(claude);
  await t.show("fresh");
  await t.show("working");
  const hook = { hook_event_name: "Stop", session_id: "s", last_assistant_message: "started it" };
  t.report(claude.report({ ...hook, background_tasks: [{ type: "subagent" }] }));
  await t.show("replied", 60_000);
  expect(t.status()).toBe("working");
  t.report(claude.report({ ...hook, last_assistant_message: "all done", background_tasks: [{ type: "shell" }] }));
  await t.clock.advance(1000);
  expect([t.status(), t.reply().text]).toEqual(["done", "all done"]);
});

test("a report that follows the screen is waited for, and without one the reply is the screen's", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.show("working");
  await t.show("replied", 2000);
  expect(t.status()).toBe("working");
  t.report({ type: "finished", reply: "**exact**" });
  await t.clock.advance();
  expect(t.reply()).toEqual({ text: "**exact**", source: "agent", truncated: false });

  await t.show("working");
  await t.show("replied", 6000);
  expect(t.reply()).toEqual({ text: "answer-second", source: "screen", truncated: false });
});

test.each([true, false])("a long lull before a reply does not end the turn (reports: %p)", async (reports) => {
  const t = play(codex, { reports });
  await t.show("fresh");
  t.terminal.watchers.agent.expect("slowly say third");
  await t.show("working");
  const { screen } = t.terminal;
  const { row } = screen.linesFrom(screen.top).find(({ text }) => text.includes("to interrupt"));
  await t.print(`\x1b7\x1b[${row - screen.top + 1}H\x1b[2K\x1b8\x1b]0;at rest\x07`);
  await t.clock.advance(20_000);
  expect(t.status()).toBe("working");
  await t.show("replied");
  // A report is waited for before the screen is believed.
  if (reports) await t.clock.advance(6000);
  expect(t.reply()).toMatchObject({ text: "answer-second", source: "screen" });
});

test("a message that is submitted while the agent spins for its own reasons still gets its reply", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.print("\x1b]0;⠋ connecting\x07");
  await t.clock.advance(100);
  t.terminal.watchers.agent.expect("say first");
  await t.print("\x1b]0;at rest\x07");
  await t.clock.advance(2000);
  expect(t.status()).toBe("working");
  t.report({ type: "finished", reply: "first" });
  await t.show("replied");
  expect(t.reply()).toMatchObject({ text: "first", source: "agent" });
});

test("Codex's thread that writes the title is no turn", () => {
  const notified = (message) =>
    codex.report({
      type: "agent-turn-complete",
      "thread-id": "t",
      "input-messages": [message],
      "last-assistant-message": "x",
    });
  expect(notified("Generate a concise, single-line task title of at most 36 characters")).toBeNull();
  expect(notified("Generate a report")).toMatchObject({ type: "finished", reply: "x", session: "t" });
});

test("an agent started with a prompt works until it has answered, through the lulls of its start-up", async () => {
  const t = play(codex, { prompted: true });
  await t.show("fresh", 9000);
  expect(t.status()).toBe("working");
  await t.show("working");
  t.report({ type: "finished", reply: "first" });
  await t.show("replied");
  expect(t.facts()).toMatchObject({ status: "done", outcome: "ok" });
});

test("a key retires the question, and a dialog that outlasts it comes back under a new id", async () => {
  const t = play(codex);
  await t.show("approval");
  const { id, text } = t.facts().question;
  const viewer = t.attach();
  viewer.type("\x1b[B");
  expect(t.facts().question.id).toBe(id);
  viewer.type("q");
  await t.clock.advance(1000);
  expect(t.facts().question).toBeNull();
  await t.clock.advance(3000);
  expect(t.facts().question).toMatchObject({ text, id: expect.not.stringContaining(id) });
});

test("one character at a dialog is a hotkey, and gets no Enter", async () => {
  const t = play(claude);
  await t.show("approval");
  t.send({ text: "n" });
  await t.clock.advance(2000);
  expect(t.written()).toEqual(["n"]);
});

test.each(["", "\n"])("the blank text %j is refused at a dialog, where its Enter would approve", async (text) => {
  const t = play(claude);
  for (const settledMs of [30, 2000]) {
    await t.show("approval", settledMs);
    const sent = t.send({ text });
    await t.clock.advance(1);
    expect([sent.error?.code, t.written()]).toEqual(["awaiting_answer", []]);
  }
});

test("a dialog that opens between a message and its Enter gets no Enter", async () => {
  const t = play(claude);
  await t.show("fresh");
  await t.show("working");
  const sent = t.send({ text: "Stop" });
  await t.clock.advance(10);
  await t.show("approval", 3000);
  expect(t.written()).toEqual(["\x1b[200~Stop\x1b[201~"]);
  expect(sent.error).toMatchObject({ code: "awaiting_answer", message: expect.stringContaining("was not submitted") });
});

test("a message that the agent leaves in its box fails, after one Enter", async () => {
  const t = play(claude);
  await t.show("fresh");
  const sent = t.send({ text: "half typed" });
  await t.clock.advance(10);
  await t.show("draft", 30_000);
  expect(t.written().slice(1)).toEqual(["\r"]);
  expect(sent.error).toMatchObject({ code: "busy", message: expect.stringContaining("did not take the message") });
});

test("a message that runs out of time while the agent works says so, and is never typed", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.show("working");
  const sent = t.send({ text: "next", wait: { status: "done", timeoutMs: 2000 } });
  await t.clock.advance(3000);
  expect(sent.error).toMatchObject({
    code: "busy",
    message: expect.stringMatching(/still working.*Nothing was typed/),
  });
  await t.show("replied", 10_000);
  expect(t.written()).toEqual([]);
});

test("a version whose screen yard cannot read still has its status and replies from its reports", async () => {
  const t = play(claude);
  await t.print("A new look\r\n> ");
  await t.clock.advance(8000);
  expect(t.facts()).toMatchObject({ status: "idle", agent: null });
  t.report({ type: "began" });
  t.report({ type: "asking", detail: "rm -r build" });
  const sent = t.send({ text: "Stop" });
  await t.clock.advance();
  expect(sent.error.code).toBe("awaiting_answer");
  t.report({ type: "finished", reply: "exact" });
  expect([t.status(), t.reply().text]).toEqual(["done", "exact"]);
});
