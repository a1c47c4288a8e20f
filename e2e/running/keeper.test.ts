/** What outlives a crash of the host. */
import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GITCONFIG } from "../../test/host/git/task.ts";
import { git, writeFiles } from "../../test/host/launch/files.ts";
import { startAgentWorld, TURN_OVER } from "../support/agent-world.ts";
import { describeNeeding } from "../support/needs.ts";
import { until } from "../support/poll.ts";
import { alive, hostUnder, signal } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { otherBuild, renew, tryRenewal } from "../support/renewal.ts";
import { startYard } from "../support/yard.ts";

/** Ends a process as a fault of its own would, and leaves no core. */
const FAULT = "SIGALRM";
/** Prints how many bytes wait in a terminal's input. */
const UNREAD = `import fcntl, os, sys, termios
print(int.from_bytes(fcntl.ioctl(os.open(sys.argv[1], os.O_NOCTTY), termios.FIONREAD, bytes(4)), sys.byteorder))`;

test("a shell keeps its pid, screen, size, marks and offsets, and a viewer's keys are typed once", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const { keeperPid } = await yard.client.status();
  await shell.exec("seq -f 'line %g of a long history' 3000; cd /tmp");
  using viewer = await shell.attach({ typist: "one" });
  viewer.send({ type: "resize", cols: 90, rows: 20 });
  viewer.type("echo half");
  const before = await shell.shows("echo half").then(() => shell.screen({ lines: 4000 }));

  await yard.crashHost();

  expect(await shell.screen({ lines: 4000 })).toBe(before);
  expect(await shell.get()).toMatchObject({ state: "running", pid: shell.pid, cols: 90, rows: 20, cwd: "/tmp" });
  using again = await shell.attach({ typist: "one", offset: viewer.offset });
  expect(again.frames.slice(0, 2)).toMatchObject([{ type: "ready", typed: 9, role: "controller" }, { type: "resume" }]);
  again.type("-done\r");
  await shell.shows(/^half-done$/m);
  expect(await shell.exec("echo $$; (exit 3)", { force: true })).toMatchObject({
    output: `${shell.pid}\n`,
    exitCode: 3,
  });
  expect(await yard.client.status()).toMatchObject({ keeperPid });
  expect((await yard.client.audit.list({})).items.map(({ action }) => action)).toContain("host.recovered");
  expect(await shell.close()).toMatchObject({ state: "terminated" });
  expect(alive(shell.pid)).toBe(false);
});

test("calls under way go on, an exit meanwhile keeps its code, and a key is not carried out again", async () => {
  await using yard = await startYard();
  const [running, exiting, keyed] = [await yard.newShell(), await yard.newShell(), await yard.newShell()];
  const host = await yard.hostPid();
  const once = () => yard.client.terminals.exec(keyed.id, { command: "echo ran >> count" }, { idempotencyKey: "k" });
  await once();
  const outlives = `echo armed$?; while kill -0 ${host} 2>/dev/null; do sleep 0.01; done`;
  const executed = running.exec(`${outlives}; echo after; (exit 4)`);
  const exited = exiting.send(`${outlives}; echo bye; exit 7`, { wait: { exit: true } });
  await Promise.all([running.shows("armed0"), exiting.shows("armed0")]);

  await yard.crashHost();

  expect(await executed).toMatchObject({ output: "armed0\nafter\n", exitCode: 4 });
  expect(await exited).toMatchObject({ reason: "exit", text: expect.stringContaining("bye") });
  await yard.killAndRestartServer();
  await yard.crashHost();
  await once();
  expect(readFileSync(join(yard.workspace, "count"), "utf8")).toBe("ran\n");
  expect(await exiting.get()).toMatchObject({ state: "exited", exitCode: 7 });
  expect(await exiting.screen()).toContain("bye");
});

test("a send that is cut off in mid-typing says so, and is not typed again", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.send("stty raw -echo; echo deaf$?; head -c 1 >/dev/null; echo begun$?; sleep 600");
  await shell.shows("deaf0");
  const sent = shell.send("x".repeat(900_000), { force: true }).catch((error) => error);
  await shell.shows("begun0");
  await yard.crashHost();
  expect((await sent).message).toContain("may have been typed, whole or in part");
});

test("a screen that cannot be had whole says what is lost", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("echo first; seq -f %0500.0f 4000");
  await yard.crashHost();
  const { items } = await yard.client.search({ q: "the host crashed" });
  const whole = (await yard.client.search({ q: "first" })).items.length > 0;
  // The screen is saved again two seconds after a flood, which a slow machine may have let pass.
  expect(items.length).toBe(whole ? 0 : 1);
  expect(await shell.screen()).toContain("0004000");
});

test("an upgrade that crashes, at once or soon after, falls back to the executable before it", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const running = async () => readlinkSync(`/proc/${await yard.hostPid()}/exe`);
  const broken = join(yard.dir, "broken");
  writeFileSync(broken, `#!/bin/sh\n[ "$1" = --check-renewal ] && exec '${yard.binary}' "$@"\nexit 9\n`);
  chmodSync(broken, 0o755);
  expect(await tryRenewal(yard, broken)).toMatchObject({
    outcome: "refused",
    reason: expect.stringContaining("exited with code 9"),
  });
  await yard.hostReachable();

  await renew(yard, await otherBuild());
  await until(async () => (await yard.client.status()).hostOutdated);
  await yard.crashHost(FAULT);
  expect(await running()).toBe(yard.binary);
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
});

test("a crash loop stops, and says why", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const [keeper] = await yard.hostProcesses();
  for (let strikes = 0; alive(keeper); strikes++) {
    expect(strikes).toBeLessThan(5);
    await yard.crashHost(FAULT);
  }
  expect(await shell.get()).toMatchObject({ state: "interrupted", offered: true });
  await yard.server.prints(/crashed 5 times in a row.*SIGALRM/);
  expect((await yard.cli(["audit"])).stdout).toMatch(/host\.failed.*SIGALRM\.$/m);
  expect(readFileSync(join(yard.home, "host.log"), "utf8")).toMatch(/crashed 5 times in a row.*SIGALRM/);

  await yard.cli(["stop", "--all"]);
  await yard.startServer();
  expect((await yard.cli(["audit"])).stdout.match(/host\.failed/g)).toHaveLength(1);
});

/** A job that only SIGKILL ends. */
async function stubbornJob(shell) {
  const { output } = await shell.exec("(trap '' HUP TERM; exec sleep 600) & echo job $!");
  return Number(/job (\d+)/.exec(output)[1]);
}

test("a close or a stop that meets a crash still ends every job, and removes the uploads", async () => {
  await using yard = await startYard();
  const [closed, stopped] = [await yard.newShell(), await yard.newShell()];
  const jobs = [await stubbornJob(closed), await stubbornJob(stopped)];
  const { path } = (await yard.api("POST", `/terminals/${stopped.id}/uploads?name=a&insert=0`, "text")).body;
  expect(existsSync(path)).toBe(true);

  const closing = closed.close();
  await until(() => !alive(closed.pid));
  await yard.crashHost();
  await closing;
  expect(jobs.map(alive)).toEqual([false, true]);

  signal(await yard.hostPid(), "SIGKILL");
  expect((await yard.cli(["stop", "--all"])).exitCode).toBe(0);
  expect([alive(jobs[1]), existsSync(path)]).toEqual([false, false]);
});

test("a merge that meets a crash in its check is made once, and that check is ended", async () => {
  await using yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const check = ["sh", "-c", "test -e ~/first || { echo $$ > ~/first; sleep 600; }"];
  const { id } = await addTrustedProject(yard, "shop", { "yard.toml": Bun.TOML.stringify({ worktree: { check } }) });
  writeFiles((await yard.client.worktrees.create(id, { branch: "w" })).path, { a: "a" });
  const merging = yard.client.worktrees.merge(id, "w", { message: "m" });
  const first = await until(() => Number(readFileSync(join(yard.userHome, "first"), "utf8")));

  await yard.crashHost();

  expect(await merging).toMatchObject({ branch: "w", base: "main" });
  await until(() => !alive(first));
});

test("a merge that a power cut stops in its hook is not done, and the audit trail says that it was cut off", async () => {
  await using yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const { id, path } = await addTrustedProject(yard, "shop", { "yard.toml": "" });
  writeFiles((await yard.client.worktrees.create(id, { branch: "w" })).path, { a: "a" });
  writeFiles(path, { ".git/hooks/pre-merge-commit": "#!/bin/sh\necho $$ > ~/hook; exec sleep 600" });
  void yard.api("POST", `/projects/${id}/worktrees/w/merge`, { message: "m" }).catch(() => {});
  const hook = await until(() => Number(readFileSync(join(yard.userHome, "hook"), "utf8")));

  await yard.crashAndRestart();
  if (alive(hook)) signal(hook, "SIGKILL");

  const audited = async () =>
    (await yard.client.audit.list()).items.find(({ action }) => action === "worktree.cut_off");
  expect((await until(audited)).detail).toMatchObject({ asked: "merge", worktree: "w" });
  expect(existsSync(join(path, "a"))).toBe(false);
});

test("a merge whose git outlives the host is waited for, and made once", async () => {
  await using yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const { id, path } = await addTrustedProject(yard, "shop", { "yard.toml": "" });
  writeFiles((await yard.client.worktrees.create(id, { branch: "w" })).path, { a: "a" });
  const reached = join(yard.dir, "reached");
  const hook = `#!/bin/sh\n[ "$1" = prepared ] && grep -q refs/heads/main && mkdir '${reached}' 2>&- && sleep 4; exit 0`;
  writeFiles(path, { ".git/hooks/reference-transaction": hook });
  const merging = yard.client.worktrees.merge(id, "w", { message: "m" });
  await until(() => existsSync(reached));

  await yard.crashHost();

  expect((await merging).commit).toBe(git(path, "rev-parse", "main"));
  expect(await yard.client.worktrees.changes(id, "w")).toMatchObject({ merged: true });
});

test.each(["a stop", "a power cut"])("a merge that is writing the base's files at %s is finished", async (what) => {
  await using yard = await startYard();
  writeFiles(yard.userHome, { ".gitconfig": GITCONFIG });
  const files = { "yard.toml": "", ".gitattributes": "m filter=slow", a: "old", gone: "", own: "" };
  const { id, path } = await addTrustedProject(yard, "shop", files);
  const task = await yard.client.worktrees.create(id, { branch: "w" });
  writeFiles(task.path, { a: "new", m: "m", z: "z" });
  git(task.path, "rm", "gone");
  writeFiles(path, { own: "staged" });
  git(path, "add", "own");
  const [reached, go] = [join(yard.dir, "reached"), join(yard.dir, "go")];
  const waits = `echo $PPID > '${reached}'; until test -e '${go}'; do sleep 0.05; done; echo downloaded >&2`;
  git(path, "config", "filter.slow.smudge", `${waits}; cat`);
  git(path, "config", "filter.slow.clean", "cat");
  git(path, "config", "filter.slow.required", "true");
  void yard.client.worktrees.merge(id, "w", { message: "m" }).catch(() => {});
  const mover = await until(() => Number(readFileSync(reached, "utf8")));

  const processes = await yard.hostProcesses();
  await yard.killServer();
  for (const pid of what === "a stop" ? processes : [...processes, mover]) signal(pid, "SIGKILL");
  await until(() => !processes.some(alive));
  writeFileSync(go, "");
  await until(() => !alive(mover));
  if (what === "a power cut") await yard.startServer();

  await until(() => git(path, "log", "-1", "--format=%s") === "m");
  expect(git(path, "status", "--short")).toBe("M  own");
  if (what === "a stop") await yard.startServer();
  await until(async () => (await yard.client.audit.list()).items.some(({ action }) => action === "worktree.merged"));
});

test("a host goes on without its keeper, and gains another as it renews", async () => {
  await using yard = await startYard();
  const [adopted, kept] = [await yard.newShell(), await yard.newShell()];
  await yard.crashHost();
  const [keeper, host] = await yard.hostProcesses();
  signal(keeper, "SIGKILL");
  await until(async () => (await yard.client.status()).keeperPid === null);
  // Nobody is left who could collect its exit code.
  expect((await yard.cli(["send", adopted.id, "exit 3", "--exit", "--check"])).exitCode).toBe(1);

  await renew(yard);
  await until(async () => (await yard.client.status()).keeperPid === host);
  await yard.crashHost();
  expect((await kept.exec("echo $$")).output).toBe(`${kept.pid}\n`);
});

test("a remote host comes back as itself", async () => {
  await using yard = await startYard();
  const { running } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });
  await shell.exec("echo before");
  const host = hostUnder(running.process.pid);
  signal(host, "SIGKILL");
  await running.prints(/killed by SIGKILL/);
  await until(() => shell.screen().catch(() => null));
  expect(await shell.screen()).toContain("before");
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  await running.end();
  expect([running.process.exitCode, alive(shell.pid)]).toEqual([0, false]);
});

describeNeeding("network namespaces", "agents under a host that crashes", () => {
  test.each(["claude", "codex"])("a message that was cut off in %s's box gives way to the next", async (provider) => {
    await using world = await startAgentWorld([provider]);
    const agent = await world.start(provider);
    await world.ask(agent, "say first");
    // Stopped, it shows nothing of the paste, and so yard holds back its Enter.
    const group = (await Bun.$`pgrep -g ${agent.pid}`.text()).trim().split("\n").map(Number);
    for (const pid of group) signal(pid, "SIGSTOP");
    const cut = agent.send("say cut").catch((error) => error.message);
    await until(async () => (await Bun.$`python3 -c ${UNREAD} /proc/${agent.pid}/fd/0`.text()).trim() !== "0");
    await world.yard.crashHost();
    for (const pid of group) signal(pid, "SIGCONT");
    expect(await cut).toContain("may have been typed");
    await agent.shows("say cut");

    expect(await world.ask(agent, "say next")).toMatchObject({ reply: { text: "answer-next" } });
    expect(world.heard()).toEqual(["say first", "say next"]);
  });

  test("a wait and a question outlast a host that its keeper is slow to start", async () => {
    await using world = await startAgentWorld(["claude"]);
    const { yard } = world;
    const [agent, shell] = [await world.start("claude"), await yard.newShell()];
    const { question } = await world.ask(agent, "run `touch ran`");
    const waited = shell.send("echo armed$?; read; echo over$?", { wait: { match: "over0" } }).catch((error) => error);
    await shell.shows("armed0");
    const [keeper, host] = await yard.hostProcesses();
    {
      signal(keeper, "SIGSTOP");
      using _ = { [Symbol.dispose]: () => signal(keeper, "SIGCONT") };
      signal(host, "SIGKILL");
      // The server takes 4 s to say so.
      await until(async () => !(await yard.client.status()).hostReachable);
      const stopped = performance.now();
      await until(() => performance.now() - stopped > 2000);
    }
    await yard.hostReachable();

    await shell.send(["Enter"]);
    expect(await waited).toMatchObject({ reason: "match" });
    await agent.wait({ exit: true, timeoutMs: 3000 });
    expect((await agent.get()).question).toEqual(question);
    expect(await world.answer(agent, question, "allow")).toMatchObject({ reply: { text: "answer-ran" } });
  });

  test.each(["claude", "codex"])("%s keeps its turn, its question and its conversation", async (provider) => {
    await using world = await startAgentWorld([provider]);
    const { yard } = world;
    const agent = await world.start(provider);
    await world.ask(agent, "say first");
    world.hold();
    const held = agent.send("slowly say second", { wait: TURN_OVER });
    await until(() => world.heard().includes("slowly say second"));
    await yard.crashHost();
    expect(await agent.get()).toMatchObject({ status: "working", pid: agent.pid });
    world.release();
    expect(await held).toMatchObject({ ending: "replied", reply: { text: "answer-second", source: "agent" } });

    const { question } = await world.ask(agent, "run `echo once >> ran`");
    await yard.crashHost();
    expect((await agent.get()).question).toEqual(question);
    expect(await world.answer(agent, question, "allow")).toMatchObject({ reply: { text: "answer-ran" } });
    expect(readFileSync(join(world.project.path, "ran"), "utf8")).toBe("once\n");
    const { items } = await yard.client.terminals.conversation(agent.id);
    expect(items.map(({ reply }) => reply.text)).toEqual(["answer-first", "answer-second", "answer-ran"]);
  });
});
