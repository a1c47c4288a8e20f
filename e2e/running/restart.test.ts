import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { allItems, createClient } from "../../src/client/index.ts";
import { postLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { writeSettings } from "../support/settings.ts";
import { BINARY, Machine, startYard, Yard } from "../support/yard.ts";

const limitOf = async (yard: Yard, name = "local") =>
  (await yard.client.hosts.list({})).items.find((host) => host.name === name).maxTerminals;

test.concurrent("start returns with a link that logs in, leaves none in its log, and does nothing twice", async () => {
  await using yard = new Yard();
  const start = (...args: string[]) => yard.cli(["start", "--port", "0", ...args]);

  const both = await Promise.all([start(), start()]);

  expect(both.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
  expect(both.filter(({ stdout }) => stdout.includes("already running"))).toHaveLength(1);
  const login = await postLink(/http:\S+\/login\/\S+/.exec(both[0].stdout)[0]);
  expect(login.headers.getSetCookie()).not.toEqual([]);
  expect(readFileSync(join(yard.home, "server.log"), "utf8")).not.toContain("/login/");
  await expect(yard.newShell()).rejects.toMatchObject({ code: "terminals_disabled" });
  expect(await start("--enable-shell")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("`yard restart --enable-shell`"),
  });

  const { url } = await yard.client.status();
  expect((await yard.cli(["restart", "--enable-shell"])).exitCode).toBe(0);
  expect((await (await yard.newShell()).exec("pwd")).output).toBe(`${yard.workspace}\n`);
  expect((await yard.client.status()).url).toBe(url);

  await using other = new Machine();
  const taken = await other.cli(["start", "--port", new URL(url).port]);
  expect([taken.exitCode, taken.stderr]).toEqual([1, expect.stringMatching(/^yard: Port \d+ is already in use/)]);
});

test.concurrent("restart keeps the pid, the flags and the shells, reads the file again, and harms nothing when it cannot", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const restart = (...args: string[]) => yard.cli(["restart", ...args], { cwd: "/" });
  using taken = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });

  writeSettings(yard, "\nmax_terminals = many");
  expect(await restart()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/line 2.*\nNothing was restarted/),
  });
  writeSettings(yard, 'max_terminals = 9\npublic_url = "https://yard.example"');
  expect((await restart("--port", String(taken.port))).stderr).toMatch(/already in use.*\nNothing was restarted/);
  expect((await restart("--insecure")).stderr).toContain("is for a remote host");
  expect((await yard.client.status()).publicUrl).toBeNull();

  expect((await restart()).exitCode).toBe(0);
  expect(await yard.client.status()).toMatchObject({
    serverPid: yard.server.process.pid,
    url: yard.url,
    publicUrl: "https://yard.example",
  });
  expect(await limitOf(yard)).toBe(100);
  const restarted = restart("--unset", "max-terminals");
  const failures = new Set<string>();
  await until(async () => (await limitOf(yard).catch((error) => failures.add(error.message))) === 9);
  expect([...failures].join()).not.toContain("No yard server is running");
  await restarted;
  expect(await limitOf(yard)).toBe(9);
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  expect((await yard.newShell()).created.cwd).toBe(yard.workspace);
  expect(await yard.server.end()).toBe(0);
});

test.concurrent("restarts that overlap keep the server's pid, and sends and uploads ride through them", async () => {
  await using yard = await startYard();
  const [typed, dropped] = [await yard.newShell(), await yard.newShell()];
  let controller = await dropped.attach();
  const { terminals } = createClient({ url: yard.url, token: yard.token });
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const request = { method: "POST", body: readable, headers: { authorization: `Bearer ${yard.token}` } };
  const slow = fetch(`${yard.url}/api/v1/terminals/${dropped.id}/uploads?name=slow`, request);
  await writer.write(Buffer.from("one "));
  const checks = () =>
    readFileSync(`/proc/${yard.server.process.pid}/task/${yard.server.process.pid}/children`, "utf8");
  const atRest = checks();

  let restarting = true;
  const restarts = Promise.all([1, 2, 3].map(() => yard.cli(["restart"]))).finally(() => (restarting = false));
  // The new executable has been tried, and only the upload holds the restart back.
  await until(() => checks() !== atRest);
  await until(() => checks() === atRest);
  await writer.write(Buffer.from("two"));
  await writer.close();
  expect(readFileSync((await (await slow).json()).path, "utf8")).toBe("one two");
  let count = 0;
  while (restarting) {
    await terminals.send(typed.id, { text: `n=$((n + 1))` });
    // As a page does, which keeps its control.
    if (controller.ended) controller = await until(() => dropped.attach());
    await terminals.upload(dropped.id, { name: "quick", data: String(++count) });
  }

  expect((await restarts).map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
  expect((await yard.client.status()).serverPid).toBe(yard.server.process.pid);
  expect((await typed.exec("echo $n")).output).toBe(`${count}\n`);
});

test.concurrent("a client that a server has answered waits for it through a slow restart", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const { terminals } = createClient({ url: yard.url, token: yard.token });
  await terminals.exec(shell.id, { command: "n=7" });
  await yard.killServer();
  const stranger = createClient({ url: yard.url, token: yard.token });
  await Bun.sleep(100);
  const waiting = terminals.exec(shell.id, { command: "echo $n" }).catch((error) => error);
  await expect(stranger.terminals.exec(shell.id, { command: "true" })).rejects.toThrow("connection refused");
  await yard.startServer();
  expect(await waiting).toMatchObject({ output: "7\n" });
});

test.concurrent("the documented upgrade command replaces a running server and host, also from inside a terminal", async () => {
  await using yard = new Yard();
  const installed = join(yard.userHome, ".local/bin/yard");
  await Bun.$`mkdir -p ${dirname(installed)} dist && cp ${BINARY} ${installed} && ln -s ${BINARY} dist/yard`.cwd(
    yard.workspace,
  );
  yard.binary = installed;
  await yard.cli(["start", "--enable-shell", "--port", "0"]);
  const shell = await yard.newShell();
  const before = await yard.client.status();
  const [command] = /^cp dist.*$/m.exec(readFileSync(join(import.meta.dir, "../../docs/reference/running.md"), "utf8"));

  await shell.send(`${command}; echo "code $?" > result`);

  expect(await until(() => readFileSync(join(yard.workspace, "result"), "utf8"))).toBe("code 0\n");
  expect(await yard.client.status()).toMatchObject({ serverPid: before.serverPid, hostPid: before.hostPid });
  for (const pid of [before.serverPid, before.hostPid]) expect(readlinkSync(`/proc/${pid}/exe`)).toBe(installed);
  await shell.shows("is renewed");
});

test.concurrent("on a remote host's machine, restart renews that host and starts no server", async () => {
  await using yard = await startYard();
  const far = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });

  expect((await far.machine.cli(["restart", "--port", "1"])).stderr).toContain("is for a server");
  expect((await far.machine.cli(["restart", "--workspace", "missing"])).stderr).toContain("carries on as it was");
  expect(await far.machine.cli(["restart", "--max-terminals", "3"], { env: { DISPLAY: ":7" } })).toMatchObject({
    exitCode: 0,
    stdout: `The host (pid ${far.running.process.pid}) is renewed. Its terminals carry on.\n`,
  });
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  expect((await (await yard.newShell({ host: "far" })).exec("echo $DISPLAY")).output).toBe(":7\n");
  expect(await limitOf(yard, "far")).toBe(3);

  expect(existsSync(join(far.machine.home, "yard.db"))).toBe(false);
});

test.concurrent("a server and a remote host whose directory was deleted restart, once given another workspace", async () => {
  await using yard = await startYard();
  const { machine } = await yard.addHost("far");

  for (const [host, each] of Object.entries({ far: machine, local: yard })) {
    const shell = await yard.newShell({ host });
    rmdirSync(each.workspace);
    using _ = { [Symbol.dispose]: () => mkdirSync(each.workspace) };
    const restart = (...args: string[]) => each.cli(["restart", ...args], { cwd: each.userHome });

    expect((await restart()).stderr).toContain(`The workspace ${each.workspace} is not a directory`);
    expect((await restart("--workspace", ".")).exitCode).toBe(0);

    expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
    expect((await yard.newShell({ host })).created.cwd).toBe(each.userHome);
  }
});

test("calls that cannot be repeated are made once through restarts, over the socket", async () => {
  await using yard = await startYard();
  let restarting = true;
  let made = 0;
  const callers = [1, 2, 3].map(async () => {
    for (; restarting; made++) await yard.client.tokens.create({ name: "busy" });
  });
  const failures = Promise.allSettled(callers);
  for (const _ of [1, 2]) expect((await yard.cli(["restart"])).exitCode).toBe(0);
  restarting = false;

  expect((await failures).flatMap(({ reason }) => reason?.message ?? [])).toEqual([]);
  const tokens = await allItems((cursor) => yard.client.tokens.list({ cursor, limit: 1000 }));
  expect(tokens.filter(({ name }) => name === "busy")).toHaveLength(made);
});
