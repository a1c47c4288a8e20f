import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Project } from "../../src/client/index.ts";
import { startPostgres } from "../support/postgres.ts";
import { Running } from "../support/processes.ts";
import { addTrustedProject } from "../support/projects.ts";
import { startYard, type Yard } from "../support/yard.ts";

let dir: string;
let yard: Yard;
let project: Project;
const servers = [];

async function serve(argv, ready) {
  const server = new Running(argv, { cwd: dir, env: { PATH: process.env.PATH } });
  servers.push(server);
  await server.prints(ready);
}

async function query(database, prompt, text, match) {
  const terminal = await yard.newShell({ kind: "database", database, project: project.id });
  expect(terminal.created).toMatchObject({ kind: "database", database, cwd: project.path });
  await terminal.shows(prompt);
  return terminal.send(text, { wait: { match } });
}

beforeAll(async () => {
  dir = mkdtempSync(join(tmpdir(), "yard-data-"));
  chmodSync(dir, 0o777);
  yard = await startYard();
  const databases = {
    file: { client: "sqlite3", args: ["my café.db"] },
    main: { client: "psql", args: ["-h", dir, "-U", "shop", "postgres"] },
    cache: { client: "redis-cli", args: ["-s", join(dir, "redis.sock")] },
  };
  project = await addTrustedProject(yard, "shop", { "yard.toml": Bun.TOML.stringify({ databases }) });
});

afterAll(async () => {
  await yard?.[Symbol.asyncDispose]();
  await Promise.all(servers.map((server) => server.end()));
  rmSync(dir, { recursive: true, force: true });
});

test.concurrent("sqlite3 answers a query, on a file in the project", async () => {
  const { text } = await query("file", "sqlite>", "create table t as select 6 * 7 n; select n from t;", "42");
  expect(text).toContain("42");
  expect(existsSync(join(project.path, "my café.db"))).toBe(true);
});

test.concurrent("psql answers a query", async () => {
  servers.push(await startPostgres(dir));
  const { text } = await query("main", "postgres=#", "select current_user || 6 * 7;", "1 row");
  expect(text).toContain("shop42");
});

test.concurrent("redis-cli answers a query", async () => {
  const options = ["--port", "0", "--unixsocket", join(dir, "redis.sock"), "--save", ""];
  await serve(["redis-server", ...options], /ready to accept connections/i);
  const { text } = await query("cache", "redis.sock>", "incrby visits 42", "\\(integer\\) \\d+");
  expect(text).toContain("(integer) 42");
});
