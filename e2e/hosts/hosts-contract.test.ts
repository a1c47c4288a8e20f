/** What a terminal does must not depend on which kind of host it runs on. */
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { type Machine, startYard, type Yard } from "../support/yard.ts";

let yard: Yard;
const machines: Record<string, Machine> = {};
beforeAll(async () => {
  yard = await startYard();
  machines.local = yard;
  machines.remote = (await yard.addHost("remote")).machine;
});
afterAll(() => yard[Symbol.asyncDispose]());

describe.each(["local", "remote"])("on the %s host", (host) => {
  const open = (input = {}) => yard.newShell({ host, ...input });

  test("a shell starts in that host's workspace and environment, and keeps its state between commands", async () => {
    const shell = await open();
    const { workspace, userHome } = machines[host];

    expect(shell.created).toMatchObject({ state: "running", cwd: workspace, hostName: host });
    await shell.exec("cd; WORD=héllo");
    expect(await shell.exec('echo "$PWD $WORD ${YARD_HOST_TOKEN-no token}"; (exit 3)')).toMatchObject({
      output: `${userHome} héllo no token\n`,
      exitCode: 3,
    });
    expect((await shell.get()).cwd).toBe(userHome);
  });

  test("send waits for the answer, and screen and search find it", async () => {
    const shell = await open();
    const { reason, text } = await shell.send(`echo ${host}-$((6 * 7))`, { wait: { match: "-42$" } });

    expect([reason, text.split("\n")[0]]).toEqual(["match", `${host}-42`]);
    expect(await shell.screen()).toContain(`${host}-42`);
    expect((await yard.client.search({ q: `${host}-42` })).items).toMatchObject([{ terminal: shell.id }]);
  });

  test("a controller types and resizes, and an observer only watches", async () => {
    const shell = await open();
    using controller = await shell.attach();
    using observer = await shell.attach();
    controller.send({ type: "resize", cols: 101, rows: 31 });
    observer.send({ type: "resize", cols: 40, rows: 10 });
    expect((await observer.frame("error")).code).toBe("not_controller");
    controller.type("stty size\r");

    await observer.sees("31 101");
    expect(await observer.frame("resize")).toMatchObject({ cols: 101, rows: 31 });
  });

  test("a viewer that returns gets exactly the bytes that it missed", async () => {
    const shell = await open();
    await shell.exec("true");
    using stayed = await shell.attach();
    using left = await shell.attach();
    left.socket.close();
    await left.closed;
    await shell.exec("seq 1000");
    using back = await shell.attach({ offset: left.offset });
    await shell.close();
    await Promise.all([stayed.closed, back.closed]);

    expect(await back.frame("resume")).toEqual({ type: "resume", offset: left.offset });
    expect(back.text).toContain("\r\n1000\r\n");
    expect(stayed.text).toEndWith(back.text);
    expect(back.offset).toBe(stayed.offset);
  });

  test("a typist that returns replaces its old socket, keeps control and is told how much input arrived", async () => {
    const shell = await open();
    using first = await shell.attach({ typist: "same" });
    first.type("echo é");
    await first.sees("echo é");

    using second = await shell.attach({ typist: "same" });
    using stranger = await shell.attach({ typist: "other" });

    expect((await first.closed).code).toBe(1013);
    expect(await second.frame("ready")).toMatchObject({ role: "controller", typed: 7 });
    expect(await stranger.frame("ready")).toMatchObject({ role: "observer", typed: 0 });
  });

  test("a snapshot of a full history arrives whole", async () => {
    const shell = await open();
    await shell.exec("seq -f '%0100g' 4000");
    using viewer = await shell.attach();

    expect((await viewer.frame("snapshot")).data.match(/\d{100}/g).map(Number)).toEqual(
      Array.from({ length: 4000 }, (_, n) => n + 1),
    );
  });

  test("megabytes go in and out byte for byte", async () => {
    const shell = await open();
    const data = Buffer.from(crypto.getRandomValues(new Uint8Array(2 * 1024 * 1024)));
    const chunks = [];
    await shell.send(`stty raw -echo; echo GO$?; head -c ${data.length} > copy; cat copy; exit`, {
      wait: { match: "GO0" },
    });
    using viewer = await shell.attach({ onData: (bytes) => chunks.push(bytes) });
    // Random bytes hold queries, whose answers would be input too: so the program reads all before it prints any.
    for (let at = 0; at < data.length; at += 65536) viewer.type(data.subarray(at, at + 65536));
    await viewer.frame("exit");

    expect(Buffer.concat(chunks).includes(data)).toBe(true);
  });

  test("an exit is reported after the last byte, and the screen stays readable", async () => {
    const shell = await open();
    using viewer = await shell.attach();
    viewer.type("echo last-$((1 + 1)); kill -9 $$\r");

    expect(await viewer.frame("exit")).toEqual({ type: "exit", state: "exited", exitCode: null, signal: "SIGKILL" });
    expect(viewer.text).toContain("last-2");
    expect(await shell.screen()).toContain("last-2");
    await expect(shell.send("true")).rejects.toMatchObject({ code: "terminal_ended" });
  });

  test("an uploaded file lands on that host, and closing removes it and every process", async () => {
    const shell = await open();
    const job = Number((await shell.exec("sleep 999 & echo job $!")).output.match(/job (\d+)/)[1]);
    using viewer = await shell.attach();
    const data = crypto.getRandomValues(new Uint8Array(1024 * 1024));
    const { path } = await yard.client.terminals.upload(shell.id, { name: "my picture.png", data });

    expect(readFileSync(path).equals(data)).toBe(true);
    await viewer.sees("picture.png");
    expect((await shell.close()).state).toBe("terminated");
    expect([alive(shell.pid), alive(job), existsSync(path)]).toEqual([false, false, false]);
  });

  test("a project is trusted, and its agent, action and database start in a new worktree", async () => {
    const path = join(machines[host].dir, `shop on ${host}`);
    mkdirSync(path);
    writeFileSync(
      join(path, "yard.toml"),
      `[agents.echo]\ncommand = ["cat"]\n[actions.where]\ncommand = ["pwd"]\nrisk = "interactive"\n[databases.main]\nclient = "sqlite3"\n`,
    );
    await Bun.$`git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first`.cwd(
      path,
    );
    const project = await yard.client.projects.add({ path, host });
    await expect(open({ project: project.id })).rejects.toMatchObject({ code: "untrusted_project" });
    await yard.client.projects.trust(project.id, { manifestHash: project.manifestHash });
    const worktree = await yard.client.worktrees.create(project.id, { branch: "fix/cart" });
    const place = { project: project.id, worktree: worktree.id };

    const agent = await yard.newShell({ kind: "agent", provider: "echo", ...place });
    const action = await yard.newShell({ kind: "action", action: "where", ...place });
    const database = await yard.newShell({ kind: "database", database: "main", ...place });

    expect(agent.created).toMatchObject({ hostName: host, cwd: worktree.path, branch: "fix/cart", provider: "echo" });
    await action.shows(worktree.path);
    await database.shows("sqlite>");
    expect((await database.send("select 6 * 7;", { wait: { match: "42" } })).reason).toBe("match");
    await expect(yard.client.worktrees.remove(project.id, "fix/cart")).rejects.toMatchObject({ code: "conflict" });
    await Promise.all([agent.close(), database.close(), until(async () => (await action.get()).endedAt)]);
    expect((await yard.client.worktrees.remove(project.id, "fix/cart")).id).toBe(worktree.id);
  });
});
