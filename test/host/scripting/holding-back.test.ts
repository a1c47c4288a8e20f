/** When a script may not type, or may type no longer. */
import { afterAll, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../../e2e/support/poll.ts";
import { systemClock } from "../../../src/host/terminal/clock.ts";
import { TYPING_GUARD_MS } from "../../../src/protocol/limits.ts";
import { Send } from "../../../src/protocol/scripting.ts";
import { OWNER, startHost } from "../support.ts";
import { startUpFiles } from "./shell-setups.ts";

const h = await startHost({ files: startUpFiles() });
afterAll(() => h[Symbol.asyncDispose]());

describe.each(["bash", "zsh", "fish", "sh"])("in %s", (name) => {
  async function shellWithPerson() {
    let skippedMs = 0;
    const clock = { ...systemClock, now: () => systemClock.now() + skippedMs };
    const host = await startHost({ files: startUpFiles(), clock });
    const shell = await host.open(name);
    const run = async (text, rest) => (await shell.send({ text, wait: { match: "^ran.*\\n" }, ...rest })).text;
    await run("echo ran first");
    await shell.wait({ quietMs: 300 });
    const person = shell.attach();
    const lastLine = () => shell.screen({ lines: 1 });
    async function typeAndLeave(keys, shown = keys.trim()) {
      person.type(keys);
      await until(async () => (await lastLine()).includes(shown));
      skippedMs += 10 * TYPING_GUARD_MS;
    }
    return { shell, run, lastLine, typeAndLeave, [Symbol.asyncDispose]: () => host[Symbol.asyncDispose]() };
  }

  test.concurrent("a person's half-typed line blocks text until it is cleared or forced", async () => {
    await using t = await shellWithPerson();
    const blocked = { code: "controlled", message: expect.stringContaining("half-typed") };
    await t.typeAndLeave("echo half");
    await expect(t.run("echo ran script")).rejects.toMatchObject(blocked);
    await t.shell.send({ keys: ["C-u"] });
    await until(async () => !(await t.lastLine()).includes("half"));
    expect(await t.run("echo ran script")).toMatch(/^ran script$/m);

    await t.typeAndLeave("echo ran ");
    await expect(t.run("forced")).rejects.toMatchObject(blocked);
    expect(await t.run("forced", { force: true })).toMatch(/^ran forced$/m);
  });

  test.concurrent("neither a line that a person erased nor a script's own text is an obstacle", async () => {
    await using t = await shellWithPerson();
    await t.typeAndLeave("é!");
    await t.typeAndLeave("\x7f\x7f", "");
    await until(async () => !(await t.lastLine()).includes("é"));
    await t.shell.send({ text: "echo ran ", submit: false });
    expect(await t.run("whole")).toMatch(/^ran whole$/m);
  });
});

/** A program that reads nothing until `release`, which resolves to all that it then gets. */
async function deafProgram(modes = "") {
  const shell = await h.open("bash");
  const file = join(h.workspace, shell.id);
  const text = `stty raw -echo; printf '${modes}ready'; until [ -e ${file}.go ]; do sleep 0.1; done; cat > ${file}`;
  await shell.send({ text, wait: { match: "ready" } });
  const send = (request, signal) =>
    h.call("send", { terminal: shell.id, actor: OWNER, request: Send.parse(request) }, signal);
  async function release() {
    writeFileSync(file, "");
    writeFileSync(`${file}.go`, "");
    await shell.send({ keys: ["¶"] });
    const got = () => readFileSync(file, "utf8");
    return (await until(() => got().endsWith("¶") && got())).slice(0, -1);
  }
  return { shell, send, release };
}

const FLOOD = "x".repeat(200_000);
const BRIEFLY = { quietMs: 1, timeoutMs: 200 };

test.concurrent("calls queued behind unread input end at their deadline or hang-up, and never type", async () => {
  const { shell, send, release } = await deafProgram();
  const first = send({ text: FLOOD, submit: false });
  await shell.wait({ quietMs: 300 });
  const caller = new AbortController();
  const hungUp = send({ text: "hung up" }, caller.signal).catch((error) => error.name);
  const late = await Promise.allSettled([
    send({ text: "late", wait: BRIEFLY }),
    shell.exec("late", { timeoutMs: 200 }),
  ]);
  for (const { reason } of late)
    expect(reason).toMatchObject({ code: "busy", message: expect.stringContaining("Nothing was typed") });
  caller.abort();
  expect(await hungUp).toBe("AbortError");
  expect((await release()) === FLOOD).toBe(true);
  await first;
});

test.concurrent("a send that gives up part way says how far it got, ends its paste and presses no Enter", async () => {
  const { send, release } = await deafProgram("\\e[?2004h");
  const { code, message } = await send({ text: `${FLOOD}\nend`, wait: BRIEFLY }).catch((error) => error);
  const typed = Number(/first (\d+) bytes/.exec(message)?.[1]);
  expect([code, await release()]).toEqual(["busy", `${`\x1b[200~${FLOOD}`.slice(0, typed)}\x1b[201~`]);
});

test.concurrent("Enter is not pressed after the deadline for text that the program has not read", async () => {
  const { send, release } = await deafProgram();
  await expect(send({ text: "short", wait: BRIEFLY })).rejects.toThrow("did not read its input");
  expect(await release()).toBe("short");
});

test.concurrent("exec keeps its deadline while the shell's start-up files hang", async () => {
  await using own = await startHost({ files: startUpFiles({ bash: "sleep 999" }) });
  const refused = (await own.open("bash")).exec("true", { timeoutMs: 200 });
  await expect(refused).rejects.toThrow("not ready for more input within 1s");
});
