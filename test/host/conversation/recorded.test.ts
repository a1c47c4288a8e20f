/** The orders in which reports and screens can come, played with recorded screens and a fake clock. */
import { expect, test } from "bun:test";
import { RETRY_PROMPT } from "../../../src/common/prompts/check.ts";
import { claude } from "../../../src/host/agents/claude.ts";
import { codex } from "../../../src/host/agents/codex.ts";
import { gemini } from "../../../src/host/agents/gemini.ts";
import { opencode } from "../../../src/host/agents/opencode.ts";
import { recording } from "../agents/recordings.ts";
import { rig } from "../terminal/rig.ts";

function play(provider, options = {}) {
  const { cols, rows } = recording(`${provider.name}-fresh`);
  const t = rig({ provider, reports: true, cols, rows, ...options });
  return Object.assign(t, {
    async show(moment, ms = 1000) {
      const { title, data } = recording(`${provider.name}-${moment}`);
      await t.print(`\x1bc${data}\x1b]0;${title}\x07`);
      await t.clock.advance(ms);
    },
    report: (report) => t.watchers.report(report),
    facts: () => t.terminal.describe(),
    reply: () => t.watchers.tracker.last.reply,
    /** A hook of Claude Code's. One that asks resolves to what it prints, and can be ended. */
    hook(hook_event_name, fields = {}) {
      const payload = { hook_event_name, session_id: "s", prompt_id: "p1", ...fields };
      const ended = new AbortController();
      const line = {
        request: crypto.randomUUID(),
        hungUp: ended.signal,
        output: (answer) => claude.decide(payload, answer),
      };
      return Object.assign(t.watchers.report(claude.report(payload), line) ?? {}, { end: () => ended.abort() });
    },
    notify(message, reply, fields = { client: "codex-tui", "thread-id": "main" }) {
      const said = { "input-messages": [message], "last-assistant-message": reply, "turn-id": crypto.randomUUID() };
      t.report(codex.report({ type: "agent-turn-complete", ...said, ...fields }));
    },
    submit: (message) => t.watchers.submitted({ message }),
  });
}

const bash = (command, more) => ({ tool_name: "Bash", tool_input: { command }, ...more });

async function claudeAtWork(options) {
  const t = play(claude, options);
  await t.show("fresh");
  t.hook("UserPromptSubmit", { prompt: "slowly say third" });
  await t.show("working");
  return t;
}

test("a request is a question at once, and its answer goes to its own hook, not to the dialog on the screen", async () => {
  const t = await claudeAtWork();
  const tail = `echo ${"x".repeat(60)}`;
  const removal = t.hook("PermissionRequest", bash(`rm -rf data && ${tail}`, { agent_id: "a" }));
  const touch = t.hook("PermissionRequest", bash(`touch ok && ${tail}`, { agent_id: "b" }));
  await t.show("approval");
  const { question } = t.facts();
  expect(question).toMatchObject({
    kind: "permission",
    truncated: false,
    text: expect.stringContaining("rm -rf data"),
  });
  t.answer({ question: question.id, choice: "deny" });
  expect((await removal).hookSpecificOutput.decision).toMatchObject({ behavior: "deny", interrupt: false });
  await t.clock.advance();
  expect(t.facts().question.text).toContain("touch ok");
  t.answer({ question: t.facts().question.id, choice: "allow" });
  expect((await touch).hookSpecificOutput.decision).toEqual({ behavior: "allow" });
  expect(t.written()).toEqual([]);
});

test("a key in the terminal lets the hook go with no answer, so that a late denial cannot stop what was approved", async () => {
  const t = await claudeAtWork();
  const asked = t.hook("PermissionRequest", bash("touch never.txt"));
  await t.show("approval");
  const { id } = t.facts().question;
  t.attach().type("\r");
  expect(await asked).toBeUndefined();
  const late = t.answer({ question: id, choice: "deny", force: true });
  await t.clock.advance();
  expect(late.error.code).toBe("conflict");
});

test("a subagent's hook is let go when someone takes the keyboard, since its dialog is not drawn until then", async () => {
  const t = await claudeAtWork();
  const asked = t.hook("PermissionRequest", bash("touch never.txt", { agent_id: "a" }));
  t.attach().ask("take");
  expect(await asked).toBeUndefined();
  await t.show("approval", 2000);
  expect(t.facts().question.text).toContain("Do you want to proceed?");
});

test("a request that another hook has approved, or whose hook has ended, is no question", async () => {
  const t = await claudeAtWork({ contested: true });
  t.hook("PermissionRequest", bash("touch ok.txt"));
  await t.show("approval", 100);
  await t.show("working", 2000);
  const write = t.hook("PermissionRequest", {
    tool_name: "Write",
    tool_input: { file_path: "deploy.sh", content: "a\nb" },
  });
  expect(t.facts().question).toBeNull();
  await t.show("approval");
  expect(t.facts().question.text).toBe("Claude wants to use Write:\n\nfile_path: deploy.sh\n\ncontent:\n│ a\n│ b");
  write.end();
  expect(t.facts().question).toBeNull();
});

test("a reported end counts only when the screen is at rest, and a later report replaces it", async () => {
  const t = await claudeAtWork();
  t.hook("Stop", { last_assistant_message: "early" });
  await t.clock.advance(60_000);
  expect(t.status()).toBe("working");
  t.hook("Stop", { last_assistant_message: "final" });
  await t.show("replied", 20);
  expect([t.status(), t.reply().text]).toEqual(["done", "final"]);
});

test("a turn stays open while a subagent works in the background", async () => {
  const t = await claudeAtWork();
  t.hook("Stop", { last_assistant_message: "started it", background_tasks: [{ id: "a", type: "subagent" }] });
  await t.show("replied", 60_000);
  expect(t.status()).toBe("working");
  t.hook("UserPromptSubmit", { prompt_id: "p2", prompt: "<task-notification>\n<task-id>a</task-id>" });
  t.hook("Stop", {
    prompt_id: "p2",
    last_assistant_message: "all done",
    background_tasks: [{ id: "b", type: "shell" }],
  });
  await t.clock.advance(1000);
  expect(t.status()).toBe("done");
  expect(t.watchers.transcript.items).toMatchObject([{ message: "slowly say third", reply: { text: "all done" } }]);
});

test("a report that follows the screen is waited for, and without one the reply is the screen's", async () => {
  for (const reported of [true, false]) {
    const t = play(codex);
    await t.show("fresh");
    await t.show("working");
    await t.show("replied", 2000);
    expect(t.status()).toBe("working");
    if (reported) t.notify("hello", "**exact**");
    else await t.clock.advance(4000);
    expect(t.reply()).toMatchObject(
      reported ? { text: "**exact**", source: "agent" } : { text: "answer-second", source: "screen" },
    );
  }
});

test.each([true, false])("a rest on a message is never done, however long (reports: %p)", async (reports) => {
  const t = play(codex, { reports });
  await t.show("fresh");
  t.submit("slowly say third");
  await t.show("working");
  const { screen } = t.terminal;
  const { row } = screen.linesFrom(screen.top).find(({ text }) => text.includes("to interrupt"));
  await t.print(`\x1b7\x1b[${row - screen.top + 1}H\x1b[2K\x1b8\x1b]0;at rest\x07`);
  await t.clock.advance(31_000);
  expect(t.status()).toBe("working");
  await t.clock.advance(3_600_000);
  expect(t.facts()).toMatchObject({ status: "needs_input", question: { choices: [] } });
  await t.show("working");
  expect(t.status()).toBe("working");
});

test.each([claude, codex])(
  "a message whose Enter $name has yet to read is not given up as not taken",
  async (provider) => {
    const t = play(provider);
    await t.show("draft");
    t.pty.unread = 1;
    t.submit("half typed");
    await t.clock.advance(59_000);
    t.pty.unread = 0;
    await t.clock.advance(2000);
    expect(t.facts().turn.ending).toBeNull();
    await t.clock.advance(20_000);
    expect(t.facts().turn.ending).toBe("not_taken");
  },
);

test.each([
  ["Claude Code, which has announced it", claude, true],
  ["Claude Code", claude, false],
  ["Codex", codex, false],
])("a message is not called untaken while %s is kept from drawing", async (_, provider, announced) => {
  const t = play(provider);
  await t.show("draft");
  t.pty.stalled = true;
  t.submit("half typed");
  if (announced) t.hook("UserPromptSubmit", { prompt: "half typed" });
  await t.clock.advance(60_000);
  expect(t.facts().turn.ending).toBeNull();
  await t.clock.advance(600_000);
  expect(t.facts().turn.ending).toBe("unknown");
});

test("an announced message that has yet to leave the box is not one that a hook has put back", async () => {
  const t = play(claude);
  await t.show("draft");
  t.submit("half typed");
  t.hook("UserPromptSubmit", { prompt: "half typed" });
  await t.clock.advance(2000);
  expect(t.facts().turn.ending).toBeNull();
  await t.show("working");
  await t.show("draft");
  expect(t.facts().turn.ending).toBe("not_taken");
});

test("a host that was held up judges no message by the screen that it last read", async () => {
  const t = play(codex);
  await t.show("draft");
  t.submit("half typed");
  t.clock.time += 30_000;
  await t.clock.advance();
  expect(t.facts().turn.ending).toBeNull();
  await t.clock.advance(20_000);
  expect(t.facts().turn.ending).toBe("not_taken");
});

test("a first prompt is submitted, though its agent stalls for a minute before it shows it", async () => {
  const t = play(claude, { prompt: { text: "half typed", inArguments: false } });
  await t.show("fresh");
  t.pty.stalled = true;
  await t.clock.advance(60_000);
  t.pty.stalled = false;
  await t.show("draft");
  expect([t.written().at(-1), t.facts().turn.ending]).toEqual(["\r", null]);
});

test("an agent that stalls in the middle of its first screen is not taken for one that yard cannot read", async () => {
  const t = play(claude);
  t.pty.stalled = true;
  await t.print("Loading");
  await t.clock.advance(60_000);
  expect(t.facts()).toMatchObject({ agent: "claude" });
  expect(t.watchers.tracker.state).toBe("starting");
});

test("a message that Codex would draw like the one that it works on is not queued behind it", async () => {
  const t = play(codex);
  await t.show("fresh");
  t.submit("slowly say third");
  await t.show("working");
  t.send({ text: "# slowly *say* third" });
  await t.clock.advance(5000);
  expect(t.written()).toEqual([]);
});

/** Codex at rest, with these lines above its input box. */
async function drawCodex(t, lines) {
  await t.print(`\x1bc${lines.join("\r\n")}\r\n\r\n\r\n› \x1b7\r\n\r\n  mock default\x1b8`);
  await t.clock.advance(20_000);
}

const TALL = Array.from({ length: 20 }, (_, at) => `  step ${at} of the plan`);
const BRIEF = `# Mend the cart\n\n1. Add an item\n2. Pay\n${TALL.join("\n")}`;

test("the end of a tall message is not taken for the end of a tall reply", async () => {
  const t = play(codex);
  await t.show("fresh");
  t.submit(BRIEF);
  await drawCodex(t, TALL);
  expect(t.facts().turn.ending).toBeNull();
  await drawCodex(t, [...TALL, "", "• Mended."]);
  expect(t.reply().text).toBe("Mended.");
});

test.each([
  ["a rate limit", ["• Ran tests", "", "■ exceeded retry limit, last status: 429"]],
  ["an error whose mark has left the screen", Array(9).fill("the server said 429 and")],
])("below the heading that Codex has pinned, %s ends the turn", async (_, lines) => {
  const t = play(codex);
  await t.show("fresh");
  t.submit(BRIEF);
  await drawCodex(t, ["› # Mend the cart 1. Add an item 2. Pay st…", ...lines]);
  expect(t.facts().turn).toMatchObject({ ending: "failed", cause: "rate_limit" });
});

test.each([
  [
    claude,
    {
      hook_event_name: "StopFailure",
      session_id: "s",
      prompt_id: "p1",
      error: "server_error",
      last_assistant_message: "API Error: 529",
    },
  ],
  [opencode, { type: "finished", turn: "p1", failed: true, reply: "Overloaded" }],
  [opencode, { type: "finished", turn: "p1", failed: true, reply: "Sorry", status: 529 }],
])("an overload is known by its words or its status (%#)", async (provider, payload) => {
  const t = await claudeAtWork();
  t.report(provider.report(payload));
  await t.show("failed");
  expect(t.facts().turn).toMatchObject({ ending: "failed", cause: "overloaded" });
});

test("Gemini CLI, which drops a message that failed, gets it again with a retry", async () => {
  const t = play(gemini);
  await t.show("fresh", 6000);
  t.submit("break down");
  await t.show("failed");
  t.send({ text: RETRY_PROMPT, from: "yard" });
  await t.clock.advance(100);
  expect(t.written().join("")).toMatch(/cut off.*\n\nbreak down/);
});

test.each([
  ["rest", ["", "", "          ? for shortcuts"], "replied"],
  ["no status row", ["", ""], null],
  [
    "a command that waits",
    ["│ 200 hidden │", "╰────────────╯", "", "", " ! Shell awaiting input (Tab to focus)"],
    null,
  ],
  ["a command with nothing after it", ["│ 200 hidden │", "╰────────────╯", "", "", "          ? for shortcuts"], null],
])(
  "after a resize, Gemini CLI's busy title gives way only to a screen that shows rest: %s",
  async (_, rows, ending) => {
    const t = play(gemini);
    await t.show("fresh", 6000);
    t.submit("slowly say third");
    await t.show("working");
    t.watchers.touched("resize");
    const lines = [" > slowly say third", "", "✦ Let me look.", ...rows, "─────", " >   Type your message"];
    await t.print(`\x1bc${lines.join("\r\n")}\x1b]0;✦  Working…\x07`);
    await t.clock.advance(4000);
    expect(t.status()).toBe("working");
    await t.clock.advance(60_000);
    expect(t.facts().turn.ending).toBe(ending);
  },
);

test("a turn that ends after the one queued behind it does not replace that one's result", async () => {
  const t = play(codex);
  await t.show("fresh");
  t.submit("slowly say third");
  await t.show("working");
  t.submit("and this");
  t.notify("and this", "Second.");
  await t.print("\x1b]0;at rest\x07");
  await drawCodex(t, ["› and this", "", "• Second."]);
  expect([t.facts().ending, t.reply()?.text]).toEqual(["replied", "Second."]);
});

test("a message that differs from the one that Codex works on only in its line breaks is not queued either", async () => {
  const t = play(codex);
  await t.show("fresh");
  t.submit("Steps: 1. slowly");
  await t.show("working");
  t.send({ text: "Steps:\n1. slowly" });
  await t.clock.advance(5000);
  expect(t.written()).toEqual([]);
});

test("a stalled Codex gets no second Enter for a dialog that it may have closed", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.show("approval");
  t.answer({ question: t.facts().question.id, choice: "allow" });
  await t.clock.advance();
  t.pty.unread = 1;
  await t.clock.advance(30_000);
  expect(t.facts().question).toBeNull();

  // It has read the key, and has not drawn since.
  t.pty.unread = 0;
  await t.clock.advance(10_000);
  const again = t.answer({ question: t.facts().question.id, choice: "allow" });
  await t.clock.advance(10_000);
  expect(again.error.message).toContain("nothing was picked");
  expect(t.written().filter((text) => text === "\r")).toHaveLength(1);
});

test("the reply to an earlier message, still on the screen, is not that of a message that was not taken", async () => {
  const t = play(claude);
  t.hook("SessionStart");
  await t.show("replied");
  t.submit("/checkout is slow");
  await t.clock.advance(2000);
  expect(t.facts()).toMatchObject({ status: "done", outcome: null, ending: "not_taken" });
  expect(t.reply()).toBeNull();
});

test("a message that is submitted while the agent spins for its own reasons still gets its reply", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.print("\x1b]0;⠋ connecting\x07");
  await t.clock.advance(100);
  t.submit("say first");
  await t.print("\x1b]0;at rest\x07");
  await t.clock.advance(2000);
  expect(t.status()).toBe("working");
  t.notify("a subagent's task", "the child's", { "thread-id": "child" });
  t.notify("say first", "first");
  await t.show("replied");
  expect([t.reply().text, t.facts().session]).toEqual(["first", "main"]);
});

test("a screen that yard cannot read, in mid-turn, needs input", async () => {
  const t = play(codex);
  await t.show("fresh");
  t.submit("say first");
  await t.print(`\x1b[2J\x1b[HA new kind of dialog\x1b]0;at rest\x07`);
  await t.clock.advance(5000);
  expect(t.facts()).toMatchObject({
    status: "needs_input",
    question: { text: "A new kind of dialog", choices: [], truncated: true },
  });
});

test("Codex's thread that writes the title is no turn", () => {
  const notified = (message) =>
    codex.report({
      type: "agent-turn-complete",
      "thread-id": "t",
      client: "codex-tui",
      "input-messages": [message],
      "last-assistant-message": "x",
    });
  expect(notified("Generate a concise, single-line task title of at most 36 characters")).toMatchObject({
    doubtful: true,
  });
  expect(notified("Generate a report")).toMatchObject({ type: "finished", reply: "x", session: "t", doubtful: false });
});

test("a first prompt waits out the agent's start and its question about the folder, and is then typed once", async () => {
  const t = play(codex, { prompt: { text: "half typed", inArguments: false } });
  await t.show("trust", 60_000);
  expect([t.status(), t.written()]).toEqual(["needs_input", []]);
  await t.show("fresh", 300);
  await t.show("draft", 300);
  await t.show("working");
  expect([t.status(), t.written()]).toEqual(["working", ["\x1b[200~half typed\x1b[201~", "\r"]]);
  t.notify("half typed", "first");
  await t.show("replied");
  expect(t.facts()).toMatchObject({ status: "done", outcome: "ok", ending: "replied" });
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

test.each(["", "\n", "2", "p"])("the text %j is refused at a dialog, where it would approve", async (text) => {
  const t = play(claude);
  for (const settledMs of [30, 2000]) {
    await t.show("approval", settledMs);
    const sent = t.send({ text });
    await t.clock.advance(600);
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
  expect(sent.error).toMatchObject({
    code: "busy",
    message: expect.stringMatching(/did not take the message.*keybindings/),
  });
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
  t.hook("PermissionRequest", bash("rm -r build"));
  const sent = t.send({ text: "Stop" });
  await t.clock.advance();
  expect(sent.error.code).toBe("awaiting_answer");
  t.report({ type: "finished", reply: "exact" });
  expect([t.status(), t.reply().text]).toEqual(["done", "exact"]);
});

test("a spinner before Codex's first message is no turn, and does not get that message's reply from the screen", async () => {
  const t = play(codex);
  await t.show("fresh");
  await t.show("working", 100);
  t.submit("one that has scrolled away");
  t.notify("one that has scrolled away", "Reported");
  await t.show("replied", 10_000);
  expect(t.reply()).toMatchObject({ text: "Reported", source: "agent" });
});
