import { Database } from "bun:sqlite";
import { afterAll, beforeAll, expect, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchBrowser, openDevice } from "../support/browser.ts";
import { connectMcp } from "../support/mcp.ts";
import { button, gone, opened } from "../support/pages.ts";
import { until } from "../support/poll.ts";
import { alive, signal } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { FIRST_RELEASE } from "../support/release.ts";
import { BINARY, Shell, startYard, type Yard } from "../support/yard.ts";

const FILES = {
  "yard.toml": `[agents.helper]
command = ["sh", "helper.sh"]
model = ["--llm={model}"]
resume = ["--resume", "{session}"]

[agents.forgetful]
command = ["sh", "helper.sh"]

[agents.late]
command = ["./late"]

[actions.once]
command = ["true"]
risk = "interactive"
`,
  // Each line that it reads becomes its session id.
  "helper.sh": `echo "started with [$*]"; yard notify idle
while read -r line; do
  if [ "$line" = work ]; then yard notify working; else yard notify done --session="$line"; fi
done`,
  "src/keep": "",
};

let yard: Yard;
let project: Awaited<ReturnType<typeof addTrustedProject>>;

beforeAll(async () => {
  yard = await startYard();
  project = await addTrustedProject(yard, "café shop", FILES);
});
afterAll(() => yard[Symbol.asyncDispose]());

const resume = async (id: string, input = {}) => new Shell(yard, await yard.client.terminals.resume(id, input));

async function agentWith(session: string, input = {}) {
  const agent = await yard.newShell({ kind: "agent", provider: "helper", project: project.id, ...input });
  await agent.shows("started with");
  await agent.send(session);
  await until(async () => (await agent.get()).session === session);
  return agent;
}

test("after a crash nothing restarts, yard ls offers what was lost, and --all brings it back as it was", async () => {
  const { terminals, shares } = yard.client;
  const place = { project: project.id, branch: "task", cwd: "src" };
  const shell = await yard.newShell({ name: "build ü", shell: "zsh", keep: true, ...place });
  await terminals.update(shell.id, { sharing: "drive" });
  await shares.create(shell.id, { access: "watch" });
  const agent = await agentWith("chat-1", { model: "big", prompt: "first-prompt" });
  const [unwanted, closed] = [await yard.newShell({ name: "unwanted" }), await yard.newShell({ name: "closed" })];
  await closed.close();

  await yard.crashAndRestart();

  const listed = await yard.cli(["ls"]);
  expect(listed.stdout).toMatch(/build ü +shell zsh +interrupted/);
  expect(listed.stdout).not.toMatch(/closed|running/);
  expect(listed.stderr).toContain("3 terminals were interrupted. `yard resume --all`");
  expect((await yard.cli(["resume", "unwanted", "--dismiss"])).stdout).toBe("No longer offered: unwanted.\n");

  const { items, refused } = JSON.parse((await yard.cli(["resume", "--all", "--json"])).stdout);
  expect(refused).toEqual([]);
  const { name, cwd, worktree } = shell.created;
  expect(items).toMatchObject([
    { resumedFrom: shell.id, name, cwd, worktree, branch: "task", shell: "zsh", keep: true, sharing: "drive" },
    { resumedFrom: agent.id, name: "helper-1", named: false, model: "big", session: "chat-1", sharing: "private" },
  ]);
  expect((await shares.list(items[0].id, {})).items).toEqual([]);
  await new Shell(yard, items[1]).shows("started with [--llm=big --resume chat-1]");
  expect(await shell.get()).toMatchObject({ state: "interrupted", resumedAs: items[0].id, offered: false });
  expect((await yard.cli(["ls"])).stdout).not.toContain("interrupted");
  expect(await yard.cli(["resume", "--all"])).toMatchObject({ stdout: "", exitCode: 0 });
  expect((await yard.client.audit.list({ terminal: items[0].id })).items[0].summary).toEndWith("resumed build ü.");
  expect((await resume(unwanted.id)).created.name).toBe("unwanted");

  // It has reported no session since, and still has its conversation.
  await yard.crashAndRestart();
  await (await resume("helper-1")).shows("started with [--llm=big --resume chat-1]");
  await terminals.dismiss({});
  using db = new Database(join(yard.home, "yard.db"), { readonly: true });
  expect(JSON.stringify(db.query("select * from terminals").all())).not.toContain("first-prompt");
});

test("an agent that was stopped in mid-turn says so, until it is given another", async () => {
  const [busy, resting] = [await agentWith("chat-busy"), await agentWith("chat-resting")];
  await busy.send("work");
  await until(async () => (await busy.get()).status === "working");

  await yard.cli(["stop", "--all"]);
  await yard.startServer();
  const [again, calm] = [await resume(busy.id), await resume(resting.id)];

  expect([again.created.warning, calm.created.warning]).toEqual([expect.stringContaining("was cut off"), undefined]);
  await until(async () => (await again.get()).cutOff);
  expect((await yard.cli(["ls"])).stdout).toMatch(new RegExp(`${again.id} .* cut off`));
  await again.send("work");
  await until(async () => (await again.get()).status === "working");
  await again.send(["x", "Enter"], { wait: { status: "done" } });
  expect((await yard.client.terminals.markSeen(again.id)).cutOff).toBeUndefined();
  await yard.client.terminals.dismiss({});
});

test("ls lists an end that nobody has seen, and not a result that was waited for", async () => {
  const run = () => yard.newShell({ kind: "action", action: "once", project: project.id });
  const [unseen, collected, agent] = [await run(), await run(), await agentWith("chat-4")];
  await collected.wait({ exit: true });
  signal(agent.pid, "SIGKILL");
  await agent.wait({ exit: true });
  await until(async () => (await unseen.get()).state === "exited");

  const { stdout } = await yard.cli(["ls"]);
  expect([unseen, collected, agent].map(({ id }) => stdout.includes(id))).toEqual([true, false, true]);
});

test("a failure stays listed after its host has gone, until it is seen, opened or resumed", async () => {
  const agents = [];
  for (const session of ["early", "marked", "opened", "resumed"]) agents.push(await agentWith(session));
  const [early, marked, opened, resumed] = agents;
  for (const { pid } of agents) signal(pid, "SIGKILL");
  for (const agent of agents) await agent.wait({ exit: true });
  await yard.client.terminals.markSeen(early.id);
  async function listed() {
    const { stdout } = await yard.cli(["ls"]);
    return agents.map(({ id }) => stdout.includes(id));
  }

  await yard.cli(["stop", "--all"]);
  await yard.startServer();
  expect(await listed()).toEqual([false, true, true, true]);

  await yard.client.terminals.markSeen(marked.id);
  using _ = await opened.attach();
  await (await resume(resumed.id)).close();
  await yard.killAndRestartServer();
  expect(await listed()).toEqual([false, false, false, false]);
  await yard.client.terminals.dismiss({});
});

test("many requests at once resume a terminal once, and a running one is not resumed", async () => {
  const action = await yard.newShell({ kind: "action", action: "once", project: project.id });
  const shell = await yard.newShell();
  await expect(resume(shell.id)).rejects.toMatchObject({ code: "conflict" });
  await shell.close();
  const answers = await Promise.all([1, 2, 3].map(() => yard.api("POST", `/terminals/${shell.id}/resume`)));
  expect(answers.map(({ body }) => body.id)).toEqual(Array(3).fill((await shell.get()).resumedAs));

  await action.wait({ exit: true });
  const again = await resume(action.id);
  await again.wait({ exit: true });
  expect((await action.get()).status).toBe("idle");
  await expect(resume(action.id)).rejects.toMatchObject({ message: expect.stringContaining(again.id) });
});

test("a session id is never read as an option, and an agent that starts anew says so", async () => {
  const dashed = await agentWith("--yolo");
  const forgetful = await agentWith("chat-2", { provider: "forgetful" });
  await Promise.all([dashed.close(), forgetful.close()]);

  expect(await yard.cli(["resume", dashed.id])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/as an option.*--fresh/),
  });
  const { stdout } = await yard.cli(["resume", dashed.id, "--fresh", "--json"]);
  await new Shell(yard, JSON.parse(stdout)).shows("started with []");
  const anew = await resume(forgetful.id);
  expect(anew.created.warning).toContain('starts a new conversation: add resume = ["--resume"');
  await anew.shows("started with []");
});

test("a lost worktree, directory, trust or project is named, and nothing starts in another place", async () => {
  const own = await addTrustedProject(yard, "doomed", FILES);
  const start = async (input) => {
    const shell = await yard.newShell({ project: own.id, ...input });
    return shell.close();
  };
  const refusal = ({ id }) => yard.api("POST", `/terminals/${id}/resume`).then(({ body }) => body.error?.message);
  const [removed, deleted] = [await start({ branch: "removed" }), await start({ branch: "deleted" })];
  const [inner, agent] = [await start({ cwd: "src" }), await start({ kind: "agent", provider: "helper" })];
  const before = (await yard.client.terminals.list({})).items.length;

  await yard.client.worktrees.remove(own.id, "removed");
  rmSync(deleted.cwd, { recursive: true });
  rmSync(inner.cwd, { recursive: true });
  expect(await refusal(removed)).toMatch(/^The worktree of .* is gone .* on removed\.$/);
  expect(await refusal(deleted)).toMatch(/^The worktree of .* is gone/);
  expect(await refusal(inner)).toContain(inner.cwd);
  writeFileSync(join(own.path, "yard.toml"), `${FILES["yard.toml"]}# changed\n`);
  expect(await refusal(agent)).toContain("has changed since it was trusted");
  await yard.client.projects.reject(own.id);
  expect(await refusal(inner)).toContain("not been trusted");
  await yard.client.projects.remove(own.id);
  expect(await refusal(inner)).toContain("has been removed");
  expect((await yard.client.terminals.list({})).items).toHaveLength(before);
});

test("a launch that failed is started again where it was asked to", async () => {
  const { path } = await yard.client.worktrees.create(project.id, { branch: "no-agent" });
  const launch = { kind: "agent", provider: "late", project: project.id, worktree: "no-agent", name: "late" };
  await expect(yard.newShell(launch)).rejects.toMatchObject({ code: "launch_failed" });
  await expect(resume("late")).rejects.toMatchObject({ code: "launch_failed" });
  writeFileSync(join(path, "late"), "#!/bin/sh\ncat", { mode: 0o755 });
  expect((await resume("late")).created.cwd).toBe(path);
});

test("MCP resumes an agent, and by default no shell", async () => {
  const [agent, shell] = [await agentWith("chat-3"), await yard.newShell()];
  await Promise.all([agent.close(), shell.close()]);
  await using mcp = await connectMcp(yard, yard.binary);
  expect(await mcp.call("terminals_resume", { terminal: agent.id })).toMatchObject({ resumedFrom: agent.id });
  expect((await mcp.attempt("terminals_resume", { terminal: shell.id })).error).toStartWith("not_found");
});

test.concurrent("the overview offers what was interrupted, and an ended terminal's page starts it again", async () => {
  await using yard = await startYard();
  const [lost, unwanted, closed] = [await yard.newShell(), await yard.newShell(), await yard.newShell()];
  await closed.close();
  await yard.crashAndRestart();
  await using browser = await launchBrowser();
  await using page = await openDevice(browser, await yard.loginLink());

  await button(page, "Dismiss shell-2").press("Enter");
  await until(async () => !(await unwanted.get()).offered);
  await button(page, "Resume all").press("Enter");
  await gone(page.locator("#interrupted"));
  await page.goto(`${yard.url}/terminals/${closed.id}`);
  await opened(page, () => button(page.locator(".resume-panel"), "Start again").click());

  const { items } = await yard.client.terminals.list({ state: "live" });
  expect(items.map(({ resumedFrom }) => resumedFrom)).toEqual([closed.id, lost.id]);
});

test.concurrent("an orderly shutdown is offered too, so is `stop --all`, and the limit holds", async () => {
  await using yard = await startYard();
  const [first, second] = [await yard.newShell(), await yard.newShell()];
  const host = await yard.hostPid();
  signal(host, "SIGTERM");
  await until(() => !alive(host));
  await yard.cli(["stop", "--all"]);
  await yard.startServer(["--max-terminals", "1"]);

  const { stdout, stderr, exitCode } = await yard.cli(["resume", "--all"]);
  expect(stdout).toContain("shell-1 runs again");
  expect([stderr, exitCode]).toEqual([expect.stringMatching(/shell-2 .* was not resumed. 1 of 1 terminals/), 6]);
  expect([(await first.get()).offered, (await second.get()).offered]).toEqual([false, true]);

  await yard.cli(["stop", "--all"]);
  await yard.startServer();
  const { items } = await yard.client.terminals.list({ offered: true });
  expect(items).toMatchObject([{ resumedFrom: first.id }, { id: second.id }]);
  expect((await yard.newShell()).created.name).toBe("shell-3");
});

test.concurrent("what the first release recorded as interrupted comes back in its place, an agent with a new conversation", async () => {
  await using yard = await startYard({ binary: FIRST_RELEASE.binary });
  const files = { ...FILES, "yard.toml": '[agents.helper]\ncommand = ["sh", "helper.sh"]\n' };
  const { id, path } = await addTrustedProject(yard, "old", files);
  await yard.newShell({ name: "old shell", project: id, cwd: "src", shell: "fish" });
  const agent = await yard.newShell({ kind: "agent", provider: "helper", project: id, prompt: "first-prompt" });
  await yard.killHost();
  await until(async () => (await agent.get()).state === "interrupted");
  await yard.cli(["stop", "--all"]);
  yard.binary = BINARY;
  await yard.startServer();

  const { items } = await yard.client.terminals.resumeAll({});
  expect(items).toMatchObject([
    { name: "old shell", cwd: join(path, "src"), shell: "fish" },
    { name: "helper-1", warning: expect.stringContaining("starts a new conversation") },
  ]);
  await new Shell(yard, items[1]).shows("started with []");
});
