/** A task's turns of fate, with an agent that runs each message as a shell command. */
import { afterEach, beforeEach, expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { writeSettings } from "../support/settings.ts";
import { startYard, type Yard } from "../support/yard.ts";

const turn = 'yard notify working; sh -c "$line"; echo Done. | yard notify done --reply -';
const doer = {
  command: [
    "sh",
    "-c",
    `yard notify idle --session s; line=$1; [ -n "$line" ] && { ${turn}; }; while read -r line; do ${turn}; done`,
    "sh",
  ],
  resume: ["", "{session}"],
};

let yard: Yard;
beforeEach(async () => {
  yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
});
afterEach(() => yard[Symbol.asyncDispose]());

async function shop(worktree = { check: ["true"] }) {
  const manifest = Bun.TOML.stringify({ worktree, agents: { doer, rival: doer } });
  const { id, path } = await addTrustedProject(yard, "shop", { "yard.toml": manifest });
  const add = (prompt, more) => yard.client.tasks.add({ project: id, provider: "doer", prompt, ...more });
  const settled = async (task) => yard.client.tasks.wait((await task).id, { timeoutMs: 30_000 });
  return { id, path, add, settled, cli: (...args) => yard.cli(args, { cwd: path }) };
}

test("a check that hangs is ended, and says so", async () => {
  const { add, settled } = await shop({ check: ["sleep", "600"], check_timeout: "1s" });
  expect(await settled(add("touch a"))).toMatchObject({ need: "check", reason: expect.stringContaining("hung") });
});

test("what cannot be queued is refused when it is added", async () => {
  const { add, path } = await shop();
  await expect(add("x".repeat(2 ** 20 + 1))).rejects.toMatchObject({ code: "too_large" });
  await expect(add("x", { after: "nothing" })).rejects.toMatchObject({ code: "not_found" });
  await expect(add("x", { branch: "self", after: "self" })).rejects.toThrow("itself");
  await expect(add("x", { provider: "nobody" })).rejects.toThrow("nobody");
  writeFiles(path, { "yard.toml": '[worktree]\ncheck = ["false"]\n' });
  writeSettings(yard, '[agents.own]\ncommand = ["cat"]\n');
  await expect(add("x", { provider: "own" })).rejects.toMatchObject({ code: "untrusted_project" });
  expect((await yard.client.tasks.list()).items).toEqual([]);
});

test("after a reboot the queue waits for one press, and a ready task's agent wakes at a message", async () => {
  const { add, settled, cli } = await shop();
  await cli("config", "max_working", "1");
  const ready = await settled(add("touch a"));
  const gate = join(yard.dir, "gate");
  const waiting = [await add(`touch b; test -e ${gate} || sleep 600`), await add("touch c")];
  await until(async () => (await yard.client.tasks.get(waiting[0].id)).state === "working");
  await yard.cli(["stop", "--all"]);
  writeFiles(yard.dir, { gate: "" });
  await yard.startServer();
  for (const { id } of waiting) await until(async () => (await yard.client.tasks.get(id)).state === "needs_you");

  await cli("task", "retry", waiting[1].branch);
  expect((await settled(waiting[1])).state).toBe("ready");
  expect((await cli("send", ready.branch, "--wait", "touch more")).stdout).toBe("Done.\n");
});

test("two attempts at one brief are both ready, and a true pair must be merged in order", async () => {
  const { id, add, settled, cli } = await shop();
  const attempts = [await settled(add("echo $$ > a")), await settled(add("echo $$ > a", { provider: "rival" }))];
  const other = await add("echo other > a");
  await until(async () => (await yard.client.tasks.get(other.id)).need === "together");
  for (const task of attempts) expect((await yard.client.tasks.get(task.id)).state).toBe("ready");
  await expect(yard.client.tasks.retry(other.id)).rejects.toThrow(`Merge ${attempts[0].branch} first`);
  await yard.client.worktrees.merge(id, attempts[0].branch, { message: "first" });
  await until(async () => !(await yard.client.tasks.get(other.id)).reason.includes("Merge that first"));
  expect((await cli("task", "show", other.branch)).stdout).toMatch(/Next:? +yard task retry/);
  await until(() => yard.client.tasks.retry(other.id));
});

test("undo leaves what was done since the turn, and `run` keeps its arguments", async () => {
  const { add, settled, cli } = await shop();
  const { branch } = await settled(add("echo turn > agents"));
  const folder = (await cli("worktree", "path", branch)).stdout.trim();
  await cli("run", branch, "--", "touch", "by hand", "loose");
  git(folder, "add", "by hand");
  git(folder, "commit", "-m", "mine");

  expect((await cli("undo", branch)).exitCode).toBe(0);
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(["by hand", "loose"]));
  expect([existsSync(join(folder, "agents")), git(folder, "log", "-1", "--format=%s")]).toEqual([false, "mine"]);
  await cli("undo", branch);
  writeFiles(folder, { agents: "edited\n" });
  expect((await cli("undo", branch)).stderr).toContain("agents has changed since");
});

/** Has the host run this shell code before each git command. */
async function beforeGit(code) {
  writeFiles(yard.userHome, {
    ".profile": 'PATH="$HOME/slow:$PATH"',
    "slow/git": `#!/bin/sh\n${code}; exec '${Bun.which("git")}' "$@"`,
  });
  chmodSync(join(yard.userHome, "slow/git"), 0o755);
  await yard.cli(["restart"]);
}

test("a launch that the server's death cuts off is made again, once", async () => {
  // The host records the files just before it starts this agent.
  const [reached, gate, log] = ["reached", "gate", "log"].map((name) => join(yard.dir, name));
  await beforeGit(`case "$*" in *write-tree*) touch ${reached}; until [ -e ${gate} ]; do sleep 0.05; done; esac`);
  const { add, settled } = await shop();
  const task = await add(`touch a; echo ran >> ${log}`);
  await until(() => existsSync(reached));
  await yard.killAndRestartServer();
  writeFiles(yard.dir, { gate: "" });
  expect([(await settled(task)).state, await Bun.file(log).text()]).toEqual(["ready", "ran\n"]);
  expect((await yard.client.terminals.resumeAll({})).items).toEqual([]);
});

test("a first turn that is quicker than git has its checkpoint, as has the next", async () => {
  await beforeGit("sleep 0.05");
  const { id, add, settled, cli } = await shop({});
  const { branch } = await settled(add("echo turn > first"));
  await cli("send", branch, "--wait", "echo turn > second");
  expect((await yard.client.worktrees.checkpoints(id, branch)).items).toMatchObject([{ changed: 1 }, { changed: 1 }]);
});

test("interrupting `run` ends its command and its shell", async () => {
  const { id, add, settled } = await shop();
  const { branch } = await settled(add("echo turn > agents"));
  const running = yard.start(["run", "-p", id, branch, "--", "echo began$?; sleep 100"]);
  const shell = await until(async () =>
    (await yard.client.terminals.list({})).items.find(({ kind, status }) => kind === "shell" && status === "working"),
  );
  await running.end("SIGINT");
  expect([running.process.signalCode, (await yard.client.terminals.get(shell.id)).state]).toEqual([
    "SIGINT",
    "terminated",
  ]);
});

test("a brief with colours and any line ends gets a plain title and plain line ends", async () => {
  const { add } = await shop();
  const { id } = await add("\x1b[32mMend it\x1b[0m\r\n\rnow\r\n");
  expect(await yard.client.tasks.get(id)).toMatchObject({
    title: "Mend it",
    prompt: expect.stringContaining("\n\nnow\n"),
  });
});

test("an agent that has rested long is not parked again before it has taken the message that wakes it", async () => {
  await beforeGit("sleep 0.05");
  const { add, settled, cli } = await shop();
  const { branch, terminal } = await settled(add("touch a"));
  await cli("config", "park_after", "1s");
  await until(async () => (await yard.client.terminals.get(terminal)).parked);
  // By then the queue may try to park it again.
  await Bun.sleep(3000);
  await yard.client.terminals.send(terminal, { text: "touch woken" });
  await until(async () => (await yard.client.tasks.get(branch)).changes.changed === 2);
});

test("a task keeps its last reply through a restart of the server", async () => {
  const { add, settled } = await shop();
  const { id } = await settled(add("touch a"));
  await yard.killAndRestartServer();
  await until(async () => (await yard.client.tasks.get(id)).reply?.text.trim() === "Done.");
});

test("of two tasks that were discarded under one name, the earlier can be restored too", async () => {
  const { add, settled, cli } = await shop();
  for (const file of ["first", "second"]) {
    await settled(add(`touch ${file}`, { branch: "twice" }));
    await cli("task", "discard", "twice");
  }
  const restore = async (name) => {
    await cli("worktree", "restore", name);
    return readdirSync((await cli("worktree", "path", name)).stdout.trim());
  };
  expect(await restore("twice")).toContain("second");
  const [earlier] = /twice-\d+/.exec((await cli("worktree", "restore", "twice")).stderr);
  expect(await restore(earlier)).toContain("first");
});

test("discarding a task says so if it leaves a branch that was there before", async () => {
  const { add, settled, cli, path } = await shop();
  git(path, "branch", "old");
  await settled(add("touch a", { branch: "old" }));
  expect((await cli("task", "discard", "old")).stdout).toContain("its worktree stay");
});
