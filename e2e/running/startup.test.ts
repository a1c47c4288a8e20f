import { expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { postLink } from "../support/cookies.ts";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { Machine, startYard, Yard } from "../support/yard.ts";

test("the binary serves pages and a shell with nothing on PATH, and prints a link that logs in", async () => {
  await using yard = await startYard({ env: { PATH: "/nowhere" } });
  const [link] = await yard.server.prints(/http:\S+\/login\/\S+/);
  const login = await postLink(link);
  const page = await fetch(yard.url, { headers: { cookie: login.headers.getSetCookie()[0].split(";")[0] } });
  const script = /src="([^"]+\.js)"/.exec(await page.text())[1];

  expect(page.status).toBe(200);
  expect((await fetch(`${yard.url}/${script}`)).headers.get("content-type")).toContain("javascript");
  expect((await (await yard.newShell()).exec("echo $((6 * 7))")).output).toBe("42\n");
  expect(statSync(yard.home).mode & 0o777).toBe(0o700);
});

test("the server listens on loopback alone", async () => {
  await using yard = await startYard();
  const port = yard.port.toString(16).toUpperCase().padStart(4, "0");
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) =>
      Bun.file(`/proc/net/${name}`)
        .text()
        .catch(() => ""),
    ),
  );
  const listening = [...tables.join("").matchAll(new RegExp(`(\\w+):${port} 0+:0000 0A`, "g"))];

  expect(listening.map(([, address]) => address)).toEqual(["0100007F"]);
});

test("a second server for the same home is refused, and the first is unharmed", async () => {
  await using yard = await startYard();
  const second = await yard.cli(["serve", "--port", "0"]);

  expect(second.exitCode).not.toBe(0);
  expect(second.stderr).toContain("already running");
  expect((await yard.client.status()).serverPid).toBe(yard.server.process.pid);
});

test("a taken port is named, and leaves no host behind", async () => {
  await using yard = await startYard();
  await using other = new Machine();
  const { exitCode, stderr } = await other.cli(["serve", "--port", String(yard.port)]);

  expect(exitCode).not.toBe(0);
  expect(stderr).toContain(`Port ${yard.port} is already in use`);
  expect(existsSync(join(other.home, "host.pid"))).toBe(false);
});

test("sockets left by a crash of everything do not stop the next start", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const pids = await yard.hostProcesses();
  await yard.killServer();
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await until(() => !pids.some(alive));
  expect((await yard.cli(["status", "--json"])).exitCode).not.toBe(0);

  await yard.startServer();

  expect((await shell.get()).state).toBe("interrupted");
  expect((await (await yard.newShell()).exec("echo again")).output).toBe("again\n");
});

test.each([
  ["very long", join("deep".repeat(30), "er".repeat(60))],
  ["spaced and accented", "état du: dépôt #1"],
])("a %s YARD_HOME works", async (_kind, name) => {
  await using outer = new Machine();
  await using yard = await startYard({ env: { YARD_HOME: join(outer.dir, name) } });
  const shell = await yard.newShell();
  await yard.killAndRestartServer();

  expect((await yard.cli(["exec", shell.id, "--", "echo", "here"])).stdout).toBe("here\n");
});

test("a YARD_HOME that cannot be made is named", async () => {
  await using machine = new Machine();
  writeFileSync(join(machine.dir, "file"), "");
  const home = join(machine.dir, "file", "state");
  const { exitCode, stderr } = await machine.cli(["serve", "--port", "0"], { env: { YARD_HOME: home } });

  expect(exitCode).not.toBe(0);
  expect(stderr).toContain(`Cannot use ${home} as YARD_HOME`);
});

test("a YARD_HOME that others can enter is made private", async () => {
  await using yard = new Yard();
  mkdirSync(yard.home);
  chmodSync(yard.home, 0o777);
  await yard.startServer();

  expect(statSync(yard.home).mode & 0o777).toBe(0o700);
});

test("a missing shell is named, and the terminal is recorded as failed", async () => {
  await using yard = await startYard({ env: { SHELL_BIN: "/nowhere/fancy-shell" } });
  const { status, body } = await yard.api("POST", "/terminals", { kind: "shell" });

  expect([status, body.error.code]).toEqual([422, "launch_failed"]);
  expect(body.error.message).toContain("fancy-shell");
  expect((await yard.client.terminals.list({})).items.map(({ state }) => state)).toEqual(["failed"]);
});

test("the binary ignores the .env and bunfig.toml of the directory it starts in", async () => {
  await using yard = new Yard({ enableShell: false });
  writeFileSync(join(yard.workspace, ".env"), "ENABLE_TERMINAL_SHELL=true\n");
  writeFileSync(join(yard.workspace, "bunfig.toml"), 'preload = ["./preload.js"]\n');
  writeFileSync(join(yard.workspace, "preload.js"), 'require("fs").writeFileSync("ran", "")');
  await yard.startServer();
  const { status, body } = await yard.api("POST", "/terminals", { kind: "shell" });

  expect([status, body.error.code]).toEqual([403, "terminals_disabled"]);
  expect(existsSync(join(yard.workspace, "ran"))).toBe(false);
});

test("`stop` leaves terminals running, and `stop --all` leaves nothing", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  const host = await yard.hostPid();

  expect((await yard.cli(["stop"])).exitCode).toBe(0);
  expect(await yard.server.process.exited).toBe(0);
  await yard.startServer();
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);

  expect((await yard.cli(["stop", "--all"])).exitCode).toBe(0);
  expect([host, shell.pid, yard.server.process.pid].filter(alive)).toEqual([]);
  await yard.startServer();
  expect((await shell.get()).state).toBe("terminated");
});

test("a server restarted without --enable-shell gives no way into the terminals that still run", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await yard.killServer();
  yard.options.enableShell = false;
  await yard.startServer();

  await expect(shell.exec("true")).rejects.toMatchObject({ code: "terminals_disabled" });
  await expect(shell.screen()).rejects.toMatchObject({ code: "terminals_disabled" });
  expect((await shell.close()).state).toBe("terminated");
});
