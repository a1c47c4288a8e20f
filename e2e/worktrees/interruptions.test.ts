/** Steps on worktrees that meet a restart, a stop, a shortage or an agent at work. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { commit, stateOf } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { until } from "../support/poll.ts";
import { alive, signal } from "../support/processes.ts";
import { taskProject } from "../support/tasks.ts";
import { startYard, type Yard } from "../support/yard.ts";

const COPIES = [{ ".gitignore": ".env\ninstalled\n", ".env": "KEY=1" }, { copy: [".env"] }] as const;

let shared: Yard;
beforeAll(async () => {
  shared = await startYard();
});
afterAll(() => shared[Symbol.asyncDispose]());

/** Shell code that stands still until `open`. `reached` gives the pid of the git that ran it. */
function gate({ dir }: Yard) {
  const [reached, go] = [join(dir, "reached"), join(dir, "go")];
  return {
    code: `echo $PPID > '${reached}'; while [ -e '${reached}' -a ! -e '${go}' ]; do sleep 0.02; done`,
    reached: () => until(() => Number(readFileSync(reached, "utf8"))),
    open: () => writeFiles(dir, { go: "" }),
  };
}

async function heldMerge(yard: Yard) {
  const project = await taskProject(yard, { own: "" });
  commit((await project.task("w")).path, { a: "a" });
  commit(project.path, { b: "b" });
  const held = gate(yard);
  writeFiles(project.path, { own: "staged", ".git/hooks/pre-merge-commit": `#!/bin/sh\n${held.code}` });
  git(project.path, "add", "own");
  const merging = yard.cli(["worktree", "merge", "w", "-p", project.id, "--json"]);
  await held.reached();
  return { ...project, held, merging };
}

const merges = async (yard: Yard) =>
  (await yard.client.audit.list()).items.filter(({ action }) => action === "worktree.merged").length;

test.concurrent("a merge that meets a restart gives its result, and is audited once", async () => {
  await using yard = await startYard();
  const { path, held, merging } = await heldMerge(yard);
  const restarting = yard.start(["restart"]);
  await restarting.prints(/The server .* now runs/);
  held.open();

  const { exitCode, stdout } = await merging;
  expect([exitCode, JSON.parse(stdout).commit]).toEqual([0, git(path, "rev-parse", "main")]);
  expect(await restarting.process.exited).toBe(0);
  expect(await merges(yard)).toBe(1);
});

test.concurrent("stop --all in a merge's hook leaves the checkout as it was, and the merge is whole afterwards", async () => {
  await using yard = await startYard();
  const { id, path, held, merging } = await heldMerge(yard);
  const before = stateOf(path).slice(0, 3);

  expect((await yard.cli(["stop", "--all"])).exitCode).toBe(0);
  expect(stateOf(path).slice(0, 3)).toEqual(before);
  held.open();
  await yard.startServer();
  await merging;

  await yard.client.worktrees.merge(id, "w", {}).catch(({ code }) => expect(code).toBe("conflict"));
  expect([git(path, "show", "main:a"), git(path, "status", "--short")]).toEqual(["a", "M  own"]);
  expect(git(path, "branch", "--format=%(refname:short)")).not.toContain("merging");
});

test.concurrent.each(["the server's end", "a power cut"])(
  "a launch whose checkout met %s is completed by the next",
  async (what) => {
    await using yard = await startYard();
    const [files, steps] = COPIES;
    const worktree = { ...steps, setup: ["touch", "installed"] };
    const project = await taskProject(
      yard,
      { ...files, ".gitattributes": "m filter=slow", m: "", z: "" },
      { worktree },
    );
    git(project.path, "branch", "release");
    commit(project.path, { later: "" });
    const held = gate(yard);
    git(project.path, "config", "filter.slow.smudge", `${held.code}; cat`);
    const launch = () =>
      yard.cli(["new", "--agent", "listener", "-p", project.id, "-b", "w", "--from", "release", "--json"]);
    const cut = launch();
    const checkout = await held.reached();
    if (what === "the server's end") {
      await yard.killAndRestartServer();
    } else {
      await yard.crashAndRestart();
      if (alive(checkout)) signal(checkout, "SIGKILL");
    }
    held.open();
    await cut;

    const { stdout, stderr } = await launch();
    const { id } = JSON.parse(stdout);
    expect(id, stderr).toBeString();
    await until(async () => (await yard.client.terminals.get(id)).state === "running");
    const { cwd } = await yard.client.terminals.get(id);
    expect(readdirSync(cwd)).toEqual(expect.arrayContaining([".env", "installed", "z"]));
    expect(await yard.client.worktrees.changes(project.id, "w")).toMatchObject({ base: "release", changed: 0 });
  },
);

test.concurrent("without descriptors, a list of worktrees is whole or an error", async () => {
  await using yard = await startYard();
  const project = await taskProject(yard);
  await project.task("w");
  const host = await yard.hostPid();
  const limit = (count) => Bun.$`prlimit --pid ${host} --nofile=${count}:`;
  const list = () =>
    yard.client.worktrees.list(project.id).then(
      ({ items }) => items.length,
      () => "refused",
    );
  const open = readdirSync(`/proc/${host}/fd`).length;
  const answers = new Set();
  for (const count of [3, open, open + 2, open + 4, open + 6, 1024]) {
    await limit(count);
    answers.add(await list());
  }
  expect([...answers]).toEqual(["refused", 2]);
});

test("nothing is merged or pushed while the agent is in mid-turn", async () => {
  const project = await taskProject(shared, { "listener.sh": "yard notify idle; read -r _; yard notify working; cat" });
  await project.task("w", { half: "" });
  await (await project.agent("w", "worker")).send("go", { wait: { status: "working" } });
  const { merge, push } = shared.client.worktrees;
  for (const step of [merge, push])
    await expect(step(project.id, "w", { message: "m" })).rejects.toMatchObject({ code: "busy" });
  expect(await merge(project.id, "w", { message: "m", force: true })).toMatchObject({ base: "main" });
});

test("prune keeps a merged worktree whose copied file was edited", async () => {
  const project = await taskProject(shared, COPIES[0], { worktree: COPIES[1] });
  const { path } = await project.task("w", { a: "", ".env": "KEY=2" });
  await shared.client.worktrees.merge(project.id, "w", { message: "m" });
  expect(await shared.client.worktrees.prune(project.id, {})).toMatchObject({ removed: [] });
  expect(readFileSync(join(path, ".env"), "utf8")).toBe("KEY=2");
});

test.each(["lives", "has exited"])("removal ends a server that was detached by an agent that %s", async (what) => {
  const detaches = "setsid -w sh -c 'nohup sleep 60 >/dev/null 2>&1 & echo $! > ~/job'; yard notify idle; read -r _";
  const project = await taskProject(shared, { "listener.sh": detaches });
  const { path } = await project.task("w");
  const agent = await project.agent("w", "server");
  const job = Number(readFileSync(join(shared.userHome, "job"), "utf8"));
  rmSync(join(shared.userHome, "job"));
  if (what === "has exited") await agent.send("bye", { wait: { exit: true } });

  await shared.client.worktrees.remove(project.id, "w", { close: true });

  const outlived = alive(job);
  await agent.close();
  expect([existsSync(path), outlived]).toEqual([false, false]);
});
