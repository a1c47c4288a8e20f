import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { alive, hostUnder, signal } from "../support/processes.ts";
import { Machine, type Shell, startYard, type Yard } from "../support/yard.ts";

function remove(yard: Yard, ...names: string[]): void {
  for (const name of names) rmSync(join(yard.home, name), { recursive: true, maxRetries: 3 });
}

const expectSame = async (shell: Shell) => expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);

test.concurrent("deleted sockets, locks and the whole of YARD_HOME are made again, with every record", async () => {
  await using yard = await startYard({ env: { PATH: "/usr/bin:/bin" } });
  const shell = await yard.newShell({ name: "mine" });
  const host = await yard.hostPid();

  for (const names of [
    ["yard.sock", "host.sock", "run"],
    ["server.lock", "host.lock", "host.pid"],
    ["yard.db"],
    ["."],
  ]) {
    remove(yard, ...names);
    expect((await yard.cli(["exec", "mine", "--", "echo", "here"])).stdout).toBe("here\n");
    expect((await yard.cli(["serve", "--port", "0"])).stderr).toContain("already running");
    await until(() => existsSync(join(yard.home, "yard.db")));
    await yard.client.terminals.update("mine", { sharing: "watch" });
    await yard.killAndRestartServer();
    expect(await yard.hostPid()).toBe(host);
  }

  expect((await yard.cli(["restart"])).exitCode).toBe(0);
  await yard.killAndRestartServer();
  expect(await yard.hostPid()).toBe(host);
  expect((await yard.api("GET", "/terminals/mine")).body).toMatchObject({ state: "running", sharing: "watch" });
  remove(yard, "bin", "reports");
  await until(async () => (await shell.exec("yard notify done")).exitCode === 0);
  remove(yard, "bin");
  expect((await (await yard.newShell()).exec("yard --version")).exitCode).toBe(0);
  await yard.cli(["stop", "--all"]);
  expect([host, shell.pid].filter(alive)).toEqual([]);
});

test.concurrent("a suspended host whose YARD_HOME is deleted is named, and no second one starts", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const host = await yard.hostPid();
  await yard.killServer();
  signal(host, "SIGSTOP");
  try {
    remove(yard, ".");
    await yard.startServer();
    expect((await yard.cli(["status"])).stdout).toContain(`runs as pid ${host}, but ${yard.home}/host.sock is missing`);
    await expect(yard.newShell()).rejects.toThrow(`kill -CONT ${host}`);
  } finally {
    signal(host, "SIGCONT");
  }
  await yard.hostReachable();
  await expectSame(shell);
});

test.concurrent("uploads work after the temp directory is cleaned, and one that loses its server leaves nothing", async () => {
  await using outer = new Machine();
  const temp = join(outer.dir, "tmp");
  await using yard = await startYard({ env: { TMPDIR: temp } });
  const shell = await yard.newShell();
  using _controller = await shell.attach();
  const files = () => readdirSync(temp, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".txt"));
  const upload = async () =>
    Bun.file((await yard.client.terminals.upload(shell.id, { name: "a.txt", data: "whole" })).path).text();
  const begin = () => {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    void writer.write(Buffer.from("start"));
    const options = { method: "POST", body: readable, headers: { authorization: `Bearer ${yard.token}` } };
    return {
      writer,
      response: fetch(`${yard.url}/api/v1/terminals/${shell.id}/uploads?name=half.txt`, options).catch(() => null),
    };
  };

  expect(await upload()).toBe("whole");
  rmSync(temp, { recursive: true });
  expect(await upload()).toBe("whole");

  const cleaned = begin();
  rmSync(join(temp, await until(() => files().find((path) => path.endsWith("half.txt")))));
  await cleaned.writer.close();
  expect((await cleaned.response).ok).toBe(false);

  begin();
  await until(() => files().length === 2);
  await yard.killServer();
  await until(() => files().length === 1);
  expect(files()[0]).toEndWith("a.txt");
});

test.concurrent("a second process with a paused host's token ends nothing, also across a server restart", async () => {
  await using yard = await startYard();
  const { token, running } = await yard.addHost("far");
  const shell = await yard.newShell({ host: "far" });
  await using twin = new Machine();
  signal(hostUnder(running.process.pid), "SIGSTOP");
  try {
    await yard.killAndRestartServer();
    const second = twin.start(["host", "join", yard.url], { YARD_HOST_TOKEN: token });
    await second.prints(new RegExp(`Joined|pid ${running.process.pid} here`));

    expect(await shell.get()).toMatchObject({ state: "running", reachable: false });
    await expect(shell.close()).rejects.toMatchObject({ code: "host_unreachable" });
  } finally {
    signal(hostUnder(running.process.pid), "SIGCONT");
  }
  await yard.hostReachable("far");
  await expectSame(shell);

  await running.end("SIGKILL");
  await until(async () => (await shell.get()).state === "interrupted");
});

test.concurrent("a terminal gets the login of the CLI that opened it, else that of the newest server", async () => {
  await using yard = await startYard({ env: { SSH_AUTH_SOCK: "/first", DISPLAY: ":1" } });
  const outside = { SSH_AUTH_SOCK: undefined, DISPLAY: undefined };
  const loginOf = async (id: string) =>
    (await yard.client.terminals.exec(id, 'echo "$SSH_AUTH_SOCK|$DISPLAY"')).output.trim();
  const opened = async (env: object) =>
    loginOf((await yard.cli(["new"], { env: { ...outside, ...env } })).stdout.trim());

  expect(await opened({ SSH_AUTH_SOCK: "/é &=+" })).toBe("/é &=+|");
  expect(await opened({})).toBe("/first|:1");
  expect(await opened({ SSH_AUTH_SOCK: "/far", YARD_URL: yard.url, YARD_TOKEN: yard.token })).toBe("/first|:1");
  const headers = { "yard-login-variables": "DISPLAY=:9" };
  expect(await loginOf((await yard.api("POST", "/terminals", { kind: "shell" }, { headers })).body.id)).toBe(
    "/first|:1",
  );

  Object.assign(yard.env, outside, { SSH_AUTH_SOCK: "/second" });
  await yard.killAndRestartServer();
  expect(await loginOf((await yard.newShell()).id)).toBe("/second|");
  await yard.cli(["restart"], { env: { SSH_AUTH_SOCK: "/third", DISPLAY: ":3" } });
  expect(await loginOf((await yard.newShell()).id)).toBe("/third|:3");
});
