import { expect, test } from "bun:test";
import { copyFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { until } from "./support/poll.ts";
import { alive, signal } from "./support/processes.ts";
import { BINARY, Machine, startYard } from "./support/yard.ts";

test.concurrent("a killed host's terminals are interrupted, and new ones open under the same server", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  using viewer = await shell.attach();

  await yard.killHost();

  expect((await viewer.closed).code).toBe(1013);
  expect((await (await yard.newShell()).exec("echo fresh")).output).toBe("fresh\n");
  expect(await shell.get()).toMatchObject({ state: "interrupted", exitCode: null });
  await expect(shell.send("true")).rejects.toMatchObject({ code: "terminal_ended" });
  using late = await shell.attach();
  expect(await late.frame("exit")).toMatchObject({ state: "interrupted", exitCode: null });
  expect((await yard.client.status()).serverPid).toBe(yard.server.process.pid);
});

test.concurrent("a suspended host is unreachable, not dead, and comes back whole", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("KEPT=yes");
  const host = await yard.hostPid();
  signal(host, "SIGSTOP");
  const suspendedAt = performance.now();
  try {
    await yard.killAndRestartServer();
    await until(async () => {
      expect(await yard.client.status()).toMatchObject({ hostPid: host, hostReachable: false });
      return performance.now() - suspendedAt > 10_000;
    });
    expect(await shell.get()).toMatchObject({ state: "running", reachable: false });
    expect((await yard.api("POST", "/terminals", { kind: "shell" })).body.error.code).toBe("host_unreachable");
    expect((await yard.dial(shell.id).closed).code).toBe(1013);
  } finally {
    signal(host, "SIGCONT");
  }

  await until(async () => (await shell.get()).reachable);
  expect(await yard.hostPid()).toBe(host);
  expect((await shell.exec("echo $$ $KEPT")).output).toBe(`${shell.pid} yes\n`);
});

test.concurrent("an exit while no server runs is recorded by the next one", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("mkfifo go");
  await shell.send("read < go; exit 7");
  await yard.killServer();
  await Bun.$`echo > go`.cwd(yard.workspace);
  await until(() => !alive(shell.pid));
  await yard.startServer();

  await until(async () => (await shell.get()).state === "exited");
  expect((await shell.get()).exitCode).toBe(7);
  expect((await yard.client.audit.list({ terminal: shell.id })).items.map(({ action }) => action)).toContain(
    "terminal.exited",
  );
});

test("replacing the binary keeps terminals alive, and status says how to renew the host", async () => {
  await using shelf = new Machine();
  const installed = join(shelf.dir, "yard");
  const build = `import { compile } from "./scripts/build.ts"; await compile({ outfile: process.argv[1], build: "earlier" });`;
  await Bun.$`${process.execPath} -e ${build} ${installed}`.cwd(join(import.meta.dir, ".."));
  await using yard = await startYard({ binary: installed });
  const shell = await yard.newShell();
  expect((await yard.client.status()).hostOutdated).toBe(false);

  copyFileSync(BINARY, `${installed}.new`);
  renameSync(`${installed}.new`, installed);
  await yard.cli(["stop"]);
  await yard.startServer();

  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
  const { stdout, stderr } = await yard.cli(["status"]);
  expect(stdout + stderr).toMatch(/older[\s\S]*stop --all/);
  await yard.cli(["stop", "--all"]);
  await yard.startServer();
  expect((await yard.client.status()).hostOutdated).toBe(false);
}, 120_000);
