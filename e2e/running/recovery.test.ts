import { expect, test } from "bun:test";
import { until } from "../support/poll.ts";
import { alive, signal } from "../support/processes.ts";
import { startYard } from "../support/yard.ts";

/** Longer than the 8 s of silence after which a server gives up on a link. */
const SUSPENDED_MS = 10_000;

test.concurrent("when the local host is killed, its terminals become interrupted and the same server opens new ones", async () => {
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

test.concurrent("a suspended local host is reported unreachable, is not replaced, and still has its shell when it continues", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await shell.exec("KEPT=yes");
  const host = await yard.hostPid();
  signal(host, "SIGSTOP");
  const suspendedAt = performance.now();
  try {
    await yard.killAndRestartServer();
    // `until` tries again after a throw, so the answers are collected in it and checked after it.
    const answers: unknown[] = [];
    await until(async () => {
      answers.push(await yard.client.status().catch((error) => error));
      return performance.now() - suspendedAt > SUSPENDED_MS;
    });
    for (const answer of answers) expect(answer).toMatchObject({ hostPid: host, hostReachable: false });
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

test.concurrent("a shell that exits while the server is down has its exit code recorded when the server starts again", async () => {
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
