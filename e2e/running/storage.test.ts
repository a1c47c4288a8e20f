import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/poll.ts";
import { alive } from "../support/processes.ts";
import { startYard, type Yard } from "../support/yard.ts";

const databaseOf = (yard: Yard) => join(yard.home, "yard.db");

/** Sets the server's soft limit on file size: past it, its writes fail as on a full disk. */
const limitFiles = (yard: Yard, bytes: string) => Bun.$`prlimit --pid ${yard.server.process.pid} --fsize=${bytes}:`;

test("a locked database gives a clear error, terminals go on, and what happened is recorded afterwards", async () => {
  await using yard = await startYard();
  const [shell, brief] = [await yard.newShell(), await yard.newShell()];
  using lock = new Database(databaseOf(yard));
  lock.run("PRAGMA busy_timeout = 5000; BEGIN EXCLUSIVE");

  const { status, body } = await yard.api("POST", "/terminals", { kind: "shell" });
  expect([status, body.error.code]).toEqual([503, "storage_unavailable"]);
  expect(body.error.message).toContain("locked");
  using viewer = await shell.attach();
  viewer.type("echo still-$((1 + 1))\r");
  await viewer.sees("still-2");
  await brief.send("exit 3", { wait: { exit: true } });

  lock.run("ROLLBACK");
  const stored = await until(() => lock.query("SELECT exit_code FROM terminals WHERE state = 'exited'").get());
  expect(stored).toEqual({ exit_code: 3 });
  expect((await yard.newShell()).created.state).toBe("running");
});

test("a disk that takes no more gives a clear error, and terminals go on", async () => {
  // An ignored SIGXFSZ is inherited, and turns the limit into a failed write.
  await using yard = await startYard({ wrap: ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"] });
  const shell = await yard.newShell();
  await limitFiles(yard, "0");

  const { status, body } = await yard.api("POST", "/terminals", { kind: "shell" });
  expect([status, body.error.code]).toEqual([503, "storage_unavailable"]);
  expect(body.error.message).toMatch(/disk.*full/);
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);

  await limitFiles(yard, "unlimited");
  expect((await yard.newShell()).created.state).toBe("running");
});

test("a corrupt database is refused untouched, and a fresh one adopts the terminals that still run", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  await yard.server.end();
  const garbage = "not a database ".repeat(1000);
  writeFileSync(databaseOf(yard), garbage);

  const { exitCode, stderr } = await yard.cli(["serve", "--port", "0"]);
  expect(exitCode).not.toBe(0);
  expect(stderr).toContain(`${databaseOf(yard)} is corrupt`);
  expect(readFileSync(databaseOf(yard), "utf8")).toBe(garbage);

  rmSync(databaseOf(yard));
  await yard.startServer();
  expect((await shell.exec("echo $$")).output).toBe(`${shell.pid}\n`);
});

test("a database that goes corrupt under a running server leaves viewers alone, and the server can be stopped", async () => {
  await using yard = await startYard();
  const shell = await yard.newShell();
  using viewer = await shell.attach();
  for (const path of ["", "-wal", "-shm"].map((ending) => databaseOf(yard) + ending)) {
    writeFileSync(path, Buffer.alloc(statSync(path).size, "A"), { flag: "r+" });
  }

  expect((await yard.api("GET", "/terminals")).body.error.code).toBe("storage_unavailable");
  viewer.type("cd /; echo still-$((1 + 1))\r");
  await viewer.sees("still-2");
  expect((await yard.cli(["stop"])).exitCode).toBe(0);
  expect([await yard.server.process.exited, alive(shell.pid)]).toEqual([0, true]);
});

test("a database from a newer yard is refused untouched", async () => {
  await using yard = await startYard();
  await yard.server.end();
  const database = new Database(databaseOf(yard));
  database.run("INSERT INTO __drizzle_migrations (hash, created_at) VALUES ('later', 9999999999999)");
  database.close();
  const before = readFileSync(databaseOf(yard));

  const { exitCode, stderr } = await yard.cli(["serve", "--port", "0"]);

  expect(exitCode).not.toBe(0);
  expect(stderr).toContain("written by a newer yard");
  expect(readFileSync(databaseOf(yard)).equals(before)).toBe(true);
});

test("the audit trail is pruned by age at start, and keeps what is newer", async () => {
  await using yard = await startYard({ args: ["--audit-retention", "1d"] });
  const [old, recent] = [await yard.newShell(), await yard.newShell()];
  await yard.server.end();
  const database = new Database(databaseOf(yard));
  database.run("UPDATE audit SET at = at - 2 * 86400000 WHERE terminal_id = ?", [old.id]);
  database.close();
  await yard.startServer();

  expect((await yard.client.audit.list({ terminal: old.id })).items).toEqual([]);
  expect((await yard.client.audit.list({ terminal: recent.id })).items).toMatchObject([
    { action: "terminal.created", detail: { pid: recent.pid, kind: "shell" } },
  ]);
});
