import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { commit, GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { connectMcp } from "../support/mcp.ts";
import { until } from "../support/poll.ts";
import { addTrustedProject } from "../support/projects.ts";
import { renew } from "../support/renewal.ts";
import { BINARY, startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
let count = 0;

/** Goes on until the test writes its exit code into the file `go`. */
const SETUP =
  'echo "installing for $PORT with $(cat .env)"; until [ -s go ]; do sleep 0.05; done; cp parrot tool; exit $(cat go; rm go)';
const TEARDOWN = 'echo "$PORT" > "$YARD_PROJECT_DIR/torn-down"; [ ! -e go ]';
const STEPS = { copy: [".env"], setup: ["sh", "-c", SETUP], teardown: ["sh", "-c", TEARDOWN], ports: ["PORT"] };

async function newProject(worktree = STEPS, on = yard) {
  const { id, path } = await addTrustedProject(on, `shop ${count++}`, {
    "yard.toml": Bun.TOML.stringify({
      worktree,
      agents: { parrot: { command: ["./parrot"] }, tool: { command: ["./tool"] } },
    }),
    parrot: '#!/bin/sh\nwhile IFS= read -r line; do echo "heard: $line"; done',
    ".gitignore": ".env\ngo\ntool\ntorn-down\n",
    ".env": "KEY=1",
  });
  return {
    id,
    path,
    launch: (branch, launch = {}) => on.newShell({ project: id, branch, ...launch }),
    worktree: async (branch) => (await on.client.worktrees.list(id)).items.find((each) => each.branch === branch),
    finishSetup: (branch, code = 0) => writeFiles(`${path}.worktrees/${branch}`, { go: String(code) }),
    cli: (...args) => on.cli(args, { cwd: path }),
  };
}

const agent = (provider) => ({ kind: "agent", provider });

beforeAll(async () => {
  yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
});
afterAll(() => yard[Symbol.asyncDispose]());

test("a launch waits for set-up, and so do send, exec, wait and viewers", async () => {
  const project = await newProject();
  const tool = await project.launch("task", agent("tool"));
  const shell = await project.launch("task");
  const { setup, setupTerminal, ports, base } = await project.worktree("task");
  expect({ setup, base }).toEqual({ setup: "running", base: "main" });
  for (const { created } of [tool, shell]) {
    expect(created).toMatchObject({ state: "starting", pid: null, branch: "task", waitsFor: setupTerminal });
  }
  using watcher = await yard.attach(setupTerminal);
  await watcher.until(() => watcher.text.includes(`installing for ${ports.PORT} with KEY=1`), "the set-up's output");

  using viewer = yard.dial(shell.id, { watch: true });
  const sent = yard.client.terminals.send("task", {
    text: "early",
    wait: { match: "heard: early", timeoutMs: 60_000 },
  });
  const executed = shell.exec('echo "port $PORT"');
  expect(await tool.wait({ quietMs: 1, timeoutMs: 200 })).toMatchObject({ reason: "timeout" });
  await expect(shell.exec("touch late", { timeoutMs: 50 })).rejects.toMatchObject({ code: "busy" });
  await expect(yard.client.worktrees.setUp(project.id, "task")).rejects.toMatchObject({ code: "busy" });
  expect(await tool.screen()).toContain(setupTerminal);

  project.finishSetup("task");
  expect(await sent).toMatchObject({ reason: "match" });
  expect(await executed).toMatchObject({ output: `port ${ports.PORT}\n` });
  await viewer.until(() => viewer.text.includes(`port ${ports.PORT}`), "the shell's output");
  expect((await shell.exec("ls late")).exitCode).not.toBe(0);
  expect(await project.worktree("task")).toMatchObject({ setup: "ok", setupError: null });
  expect((await tool.get()).waitsFor).toBeUndefined();
});

test("a set-up, the launch that waits for it and a message for that all outlast a renewal of the host", async () => {
  const project = await newProject();
  const tool = await project.launch("task", agent("parrot"));
  const sent = tool.send("early", { wait: { match: "heard: early", timeoutMs: 60_000 } });
  await tool.screen();

  await renew(yard);

  expect(await tool.get()).toMatchObject({ state: "starting", waitsFor: tool.created.waitsFor });
  expect((await project.worktree("task")).setup).toBe("running");
  project.finishSetup("task");
  expect(await sent).toMatchObject({ reason: "match" });
  expect(await project.worktree("task")).toMatchObject({ setup: "ok", setupError: null });
});

test("an agent that a failed set-up kept from starting gets its first prompt when it is started again", async () => {
  const agents = { own: { command: ["sh", "-c", 'echo "asked: $0"; read -r line'] } };
  const manifest = Bun.TOML.stringify({ worktree: { setup: ["sh", "-c", "test -e ~/mended"] }, agents });
  const { id } = await addTrustedProject(yard, "unready", { "yard.toml": manifest });
  const first = await yard.newShell({ ...agent("own"), project: id, branch: "task", prompt: "Fix the login" });
  await until(async () => (await first.get()).state === "failed");
  writeFiles(yard.userHome, { mended: "" });

  const again = await yard.client.terminals.resume(first.id);
  const waited = await yard.client.terminals.wait(again.id, { match: "asked: .*\\n" });
  expect(waited.text).toContain("asked: Fix the login");
});

test("when set-up fails, launches fail with the reason, and the worktree stays for another try", async () => {
  const project = await newProject();
  const first = await project.launch("task", agent("parrot"));
  using viewer = yard.dial(first.id);
  const sent = first.send("never").catch((error) => error);
  project.finishSetup("task", 3);
  const reason = expect.stringMatching(/set-up of task failed with exit code 3.*yard worktree setup task/);
  expect(await first.wait({ status: "done" })).toMatchObject({ reason: "exit", outcome: "failed", text: reason });
  expect(await sent).toMatchObject({ code: "terminal_ended", message: reason });
  expect(await viewer.frame("exit")).toMatchObject({ state: "failed" });
  expect(await first.get()).toMatchObject({ state: "failed", failure: reason });
  expect(await project.worktree("task")).toMatchObject({ setup: "failed", setupError: reason });
  expect((await project.launch("task")).created.state).toBe("running");

  project.finishSetup("task", 4);
  const second = await project.launch("task", agent("parrot"));
  expect((await second.wait({ exit: true })).text).toContain("exit code 4");
  project.finishSetup("task", 5);
  expect(await project.cli("worktree", "setup", "task")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("exit code 5"),
  });
  project.finishSetup("task");
  expect(await project.cli("worktree", "setup", "task")).toMatchObject({ exitCode: 0 });
  expect((await project.launch("task", agent("tool"))).created.state).toBe("running");
});

test("a launch that waits outlives the server, counts towards the limit, and can be closed", async () => {
  await using small = await startYard({ args: ["--max-terminals", "2"] });
  const project = await newProject(STEPS, small);
  const [kept, closed] = await Promise.all([project.launch("kept"), project.launch("closed")]);
  await expect(project.launch("third")).rejects.toMatchObject({ code: "limit_reached" });
  expect(git(project.path, "branch", "--list", "third")).toBe("");
  await small.killAndRestartServer();

  expect(await closed.close()).toMatchObject({ state: "terminated" });
  for (const branch of ["kept", "closed"]) project.finishSetup(branch);
  expect((await kept.exec("git branch --show-current")).output).toBe("kept\n");
  await until(async () => (await project.worktree("closed")).setup === "ok");
  expect(await closed.get()).toMatchObject({ state: "terminated", pid: null });

  const { ports } = await project.worktree("kept");
  await project.launch("cut");
  await small.killHost();
  await until(async () => (await project.worktree("cut")).setupError?.includes("interrupted"));
  expect(await project.worktree("kept")).toMatchObject({ ports, setup: "ok" });
});

test("a refused launch leaves no worktree, branch or terminal, and runs no set-up", async () => {
  const marking = await newProject({ setup: ["sh", "-c", "touch ~/set-up"] });
  const escalating = await newProject({ setup: ["sudo", "true"] });
  const changed = await newProject({ ports: ["PORT"] });
  writeFiles(changed.path, { "yard.toml": '[worktree]\nsetup = ["sh", "-c", "touch ~/set-up"]' });
  git(marking.path, "branch", "older");
  for (const [project, branch, launch, code] of [
    [marking, "oops", agent("cladue"), "not_found"],
    [marking, "older", { cwd: ".." }, "outside_workspace"],
    [escalating, "oops", {}, "launch_denied"],
    [changed, "oops", {}, "untrusted_project"],
  ]) {
    const branches = git(project.path, "branch");
    await expect(project.launch(branch, launch)).rejects.toMatchObject({ code });
    expect([git(project.path, "branch"), existsSync(`${project.path}.worktrees`)]).toEqual([branches, false]);
    expect((await yard.client.terminals.list({ project: project.id })).items).toEqual([]);
  }
  expect(existsSync(join(yard.userHome, "set-up"))).toBe(false);
});

test("a branch's name finds its agent, but not its shell or one of two agents", async () => {
  const project = await newProject({});
  await project.launch("fix/named");
  const find = () => yard.client.terminals.get("fix/named");
  await expect(find()).rejects.toMatchObject({ code: "not_found" });
  const { id } = await project.launch("fix/named", agent("parrot"));
  expect((await find()).id).toBe(id);
  await project.launch("fix/named", agent("parrot"));
  await expect(find()).rejects.toMatchObject({ code: "conflict", message: expect.stringContaining(id) });
});

test("removal closes, tears down and deletes in one step, or does nothing at all", async () => {
  const project = await newProject({ ...STEPS, setup: undefined });
  const shell = await project.launch("task", { name: "dev server" });
  const { path, ports } = await project.worktree("task");
  const tornDown = join(project.path, "torn-down");
  commit(path, { work: "" });
  expect(await yard.client.worktrees.removal(project.id, "task")).toMatchObject({
    ignored: [".env"],
    terminals: [{ id: shell.id, name: "dev server" }],
    teardown: expect.stringContaining("torn-down"),
  });
  const remove = (...flags) => project.cli("worktree", "remove", "task", ...flags);
  expect((await remove()).stderr).toMatch(/terminal is still live.*dev server.*--close/);
  expect(await remove("--close", "--delete-branch")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("not merged"),
  });
  expect([(await shell.get()).state, existsSync(tornDown)]).toEqual(["running", false]);

  expect(await project.cli("worktree", "merge", "task")).toMatchObject({ exitCode: 0 });
  writeFiles(path, { go: "" });
  expect((await remove("--close", "--delete-branch")).stderr).toMatch(/teardown failed \(exit code 1\)/);
  expect([(await shell.get()).state, readFileSync(tornDown, "utf8")]).toEqual(["terminated", `${ports.PORT}\n`]);
  expect(await remove("--delete-branch", "--no-teardown")).toMatchObject({ exitCode: 0 });
  expect([existsSync(path), git(project.path, "branch")]).toEqual([false, "* main"]);

  const { items } = await yard.client.audit.list({});
  expect(
    items.filter(({ action, detail }) => action.startsWith("worktree.") && detail.project === project.id),
  ).toMatchObject([
    { summary: expect.stringContaining("removed the worktree of task, and the branch, from") },
    { summary: expect.stringContaining("merged task into main") },
    { action: "worktree.created" },
  ]);
});

test("a terminal that has wandered into a worktree keeps it, and nobody closes another's by removing it", async () => {
  const member = await yard.addUser("member");
  const host = await yard.addHost("theirs", { owner: member.id });
  const { id, manifestHash } = await member.client.projects.add({ host: host.id, path: (await newProject({})).path });
  await member.client.projects.trust(id, { manifestHash });
  const { path } = await member.client.worktrees.create(id, { branch: "task" });
  await (await yard.newShell({ host: host.id })).exec(`cd '${path}'`);
  expect(await member.client.worktrees.removal(id, "task")).toMatchObject({ terminals: [], otherTerminals: 1 });
  await expect(member.client.worktrees.remove(id, `${path}/`, { close: true })).rejects.toMatchObject({
    message: expect.stringContaining("may not close"),
  });
});

test("prune removes what is merged, and leaves what is new, unmerged, dirty or in use", async () => {
  const project = await newProject({});
  const folders = {};
  for (const branch of ["new", "unmerged", "merged", "dirty", "busy"]) {
    folders[branch] = (await yard.client.worktrees.create(project.id, { branch })).path;
    if (branch !== "new") commit(folders[branch], { [branch]: "" });
    if (!["new", "unmerged"].includes(branch)) await yard.client.worktrees.merge(project.id, branch, { squash: true });
  }
  writeFiles(folders.dirty, { more: "" });
  await project.launch("busy");
  const left = () => Object.keys(folders).filter((branch) => existsSync(folders[branch]));

  expect((await project.cli("worktree", "prune", "--merged", "--dry-run")).stdout).toBe(
    `Would remove ${folders.merged}.\n`,
  );
  expect(await project.cli("worktree", "prune", "--merged")).toMatchObject({
    stdout: `Removed ${folders.merged}.\n`,
    stderr: expect.stringMatching(/^Kept busy: A terminal/),
  });
  expect(left()).toEqual(["new", "unmerged", "dirty", "busy"]);
});

test("changes can be read from inside a worktree, as a patch that applies, and by an agent over MCP", async () => {
  const project = await newProject({});
  const { path } = await yard.client.worktrees.create(project.id, { branch: "task" });
  writeFiles(path, { "README.md": "hello\r\n\x1b[2J\n", "src/new é.ts": "1\n" });
  const inside = async (...args) => (await yard.cli(args, { cwd: join(path, "src") })).stdout;
  expect(await inside("diff", "--stat")).toEndWith("2 files, +3 −1, 0 ahead of main, 0 behind, dirty\n");
  expect(await inside("worktree", "ls")).toMatch(/task +main +\+3 −1 .* dirty/);
  writeFiles(yard.dir, { patch: await inside("diff") });
  git(project.path, "apply", join(yard.dir, "patch"));
  expect(readFileSync(join(project.path, "README.md"), "utf8")).toBe("hello\r\n\x1b[2J\n");

  await using mcp = await connectMcp(yard, BINARY);
  expect(await mcp.call("worktrees_changes", { project: project.id, worktree: "task", path: "src" })).toMatchObject({
    files: [{ path: "README.md" }, { path: "src/new é.ts", status: "added" }],
    text: expect.stringMatching(/^diff --git a\/src\/new é.ts.*\+1\n$/s),
  });
});

test.each(["bash", "zsh", "fish"])("in %s, a worktree's Compose name applies only inside it", async (name) => {
  writeFiles(yard.userHome, { ".zshrc": "" });
  const project = await newProject({});
  const shell = await project.launch("task", { shell: name });
  const { id, path } = await project.worktree("task");
  const nameAfter = async (command) =>
    (await shell.exec(`${command} >/dev/null; printenv COMPOSE_PROJECT_NAME`)).output;
  expect(await nameAfter("mkdir -p src ../task-2; ln -s ~ out; cd src")).toEndWith(`-${id}\n`);
  expect(await nameAfter(`cd '${project.path}'`)).toBe("");
  expect(await nameAfter(`pushd '${path}'`)).toEndWith(`-${id}\n`);
  expect(await nameAfter("cd ../task-2")).toBe("");
  expect(await nameAfter("cd ../task/out")).toBe("");
  expect(await nameAfter(`export COMPOSE_PROJECT_NAME=mine; cd '${path}'; cd /`)).toBe("mine\n");
});
