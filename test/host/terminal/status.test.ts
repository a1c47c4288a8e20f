import { expect, test } from "bun:test";
import { rig } from "./rig.ts";

const MARKS = { shell: "bash", secret: "s" };
const mark = (body) => `\x1b]133;${body};yard=s\x07`;
const PROMPT = `${mark("A")}$ ${mark("B")}`;
const report = (status) => `\x1b]7420;status;${status}\x07`;
const title = (text) => `\x1b]0;${text}\x07`;

/** Plays steps (output, `{type}`, or milliseconds) with a hidden controller, and returns the status after each. */
async function statuses(t, ...steps) {
  const viewer = t.attach();
  viewer.say({ type: "visibility", visible: false });
  const seen = [];
  for (const step of steps) {
    if (typeof step === "number") await t.clock.advance(step);
    else if (typeof step === "string") await t.print(step);
    else viewer.type(step.type);
    seen.push(t.status());
  }
  return seen.join(" ");
}

test("without better evidence, output is work and silence ends it; an echo is neither", async () => {
  const steps = ["banner", 2000, { type: "a" }, "a", { type: "\r" }, "answer", 2000, { type: "b" }];
  expect(await statuses(rig(), ...steps)).toBe("working idle idle idle working working done idle");
});

test("a set-up that falls silent is still at work", async () => {
  expect(await statuses(rig({ kind: "action", batch: true }), "installing", 60_000)).toBe("working working");
});

test("a shell's command works while silent, unless it waits for keys", async () => {
  const t = rig({ kind: "shell", marks: MARKS });
  t.pty.mode.canonical = true;
  const command = [PROMPT, mark("C"), 60_000, `\x1b]133;D;0\x07`, mark("D;0") + PROMPT];
  expect(await statuses(t, ...command)).toBe("idle working working working done");
  t.pty.mode.canonical = false;
  expect(await statuses(t, mark("C"), 2000)).toBe("working done");
});

test.each(["\x07", "\x1b]9;look\x07", "\x1b]777;notify;a;b\x07"])("%j asks for input until it comes", async (alert) => {
  const steps = [alert, "more", 9000, { type: "\x1b[A" }, { type: "y" }];
  expect(await statuses(rig(), ...steps)).toBe("needs_input needs_input needs_input needs_input working");
});

test("progress and the bell of a failed completion are no alerts", async () => {
  const t = rig({ kind: "shell", marks: MARKS });
  expect(await statuses(t, PROMPT, "\x1b]9;4;1;50\x07", { type: "\t" }, "\x07")).toBe("idle idle idle idle");
});

test("a report outranks silence, output, bells and the end of its command", async () => {
  const steps = [report("working"), 60_000, report("done"), "repaint\x07", 9000];
  expect(await statuses(rig(), ...steps)).toBe("working working done done done");
  const shell = rig({ kind: "shell", marks: MARKS });
  const notify = PROMPT + mark("C") + report("needs_input") + mark("D;0") + PROMPT;
  expect(await statuses(shell, notify, { type: "l" })).toBe("needs_input idle");
});

test("an agent's title tells work, questions and the end of a turn", async () => {
  const steps = [title("⠋ shop"), 9000, title("[ ! ] Action Required"), title("[ . ] Action Required"), { type: "y" }];
  const end = [title("⠙ shop"), `\x1b]9;reply\x07${title("shop")}`, 300];
  expect(await statuses(rig(), ...steps, ...end)).toBe(
    "working working needs_input needs_input working working working done",
  );
});

test("a question from a hook stands whichever way the title turns, and a refusal ends by silence", async () => {
  const steps = [title("◐ task"), title("✳ task"), report("needs_input"), 300, title("◐ task"), { type: "\x1b" }, 2000];
  expect(await statuses(rig(), ...steps)).toBe("working working needs_input needs_input needs_input working done");
});

test("an agent that falls silent on a question needs input", async () => {
  const steps = ["Trust this folder?\r\nEnter to confirm", 2000, { type: "\r" }, "\r\n> ", 2000];
  expect(await statuses(rig(), ...steps)).toBe("working needs_input working working done");
});

test("an agent started with a prompt works until it has answered, through the lulls of its start-up", async () => {
  const steps = [9000, report("idle"), 5000, report("working"), 9000, report("done")];
  expect(await statuses(rig({ prompt: { text: "hello", inArguments: true } }), ...steps)).toBe(
    `${"working ".repeat(5)}done`,
  );
  expect(await statuses(rig({ prompt: { text: "hello", inArguments: true } }), "an answer", 2000)).toBe("working done");
});

test("done lasts until someone looks", async () => {
  const t = rig();
  await t.print(report("done"));
  expect(t.events.at(-1).terminal.status).toBe("done");
  t.attach();
  expect(t.status()).toBe("idle");
  const waited = t.wait({ status: "done" });
  await t.clock.advance();
  await t.print(report("done"));
  await t.clock.advance(200);
  expect([t.status(), waited.value.reason]).toEqual(["idle", "status"]);
});
