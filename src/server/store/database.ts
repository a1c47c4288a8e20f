import { Database, SQLiteError } from "bun:sqlite";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { type BunSQLiteDatabase, drizzle } from "drizzle-orm/bun-sqlite";
import { migrate } from "drizzle-orm/bun-sqlite/migrator";
import { readMigrationFiles } from "drizzle-orm/migrator";
import { YardError } from "../../protocol/errors.ts";

export type Db = BunSQLiteDatabase & { $client: Database };

/** SQLite waits on the thread that also relays keystrokes, so a running server gives up on a lock almost at once. */
const RUNNING_BUSY_MS = 20;
const OPENING_BUSY_MS = 2000;

export function openDatabase(path: string, migrationsFolder: string): Db {
  let client: Database | undefined;
  try {
    client = new Database(path, { create: true, strict: true });
    client.run(`PRAGMA busy_timeout = ${OPENING_BUSY_MS}`);
    const db = drizzle({ client, casing: "snake_case" });
    upgrade(db, path, migrationsFolder);
    chmodSync(path, 0o600);
    client.run("PRAGMA journal_mode = WAL");
    client.run("PRAGMA synchronous = NORMAL");
    // Foreign keys are enabled after migrating: a migration that rebuilds a table would cascade its deletion to the
    // children.
    client.run("PRAGMA foreign_keys = ON");
    client.run(`PRAGMA busy_timeout = ${RUNNING_BUSY_MS}`);
    return db;
  } catch (error) {
    client?.close();
    throw storageError(error, path) ?? error;
  }
}

/** Throws if `openDatabase` would refuse it. Changes nothing, so a server may have it open. */
export function checkDatabase(path: string, migrationsFolder: string): void {
  if (!existsSync(path)) return;
  try {
    using client = new Database(path, { readonly: true });
    client.run(`PRAGMA busy_timeout = ${OPENING_BUSY_MS}`);
    formatsOf(client, path, migrationsFolder);
  } catch (error) {
    throw storageError(error, path) ?? error;
  }
}

/** Throws for a database that is newer than this yard. */
function formatsOf(client: Database, path: string, migrationsFolder: string): { known: number; applied: number } {
  const known = readMigrationFiles({ migrationsFolder }).length;
  const applied = countApplied(client);
  if (applied > known) {
    throw new YardError(
      "storage_unavailable",
      `${path} was written by a newer yard (format ${applied}; this one knows ${known}). It is untouched: upgrade yard.`,
    );
  }
  return { known, applied };
}

function upgrade(db: Db, path: string, migrationsFolder: string): void {
  const client = db.$client;
  const { known, applied } = formatsOf(client, path, migrationsFolder);
  if (applied === known) return;
  if (applied > 0) {
    const backup = `${path}.format-${applied}.bak`;
    if (existsSync(backup)) rmSync(backup);
    client.run("VACUUM INTO ?", [backup]);
  }
  migrate(db, { migrationsFolder });
}

function countApplied(client: Database): number {
  if (!client.query("SELECT 1 FROM sqlite_master WHERE name = '__drizzle_migrations'").get()) return 0;
  return client.query<{ count: number }, []>("SELECT count(*) AS count FROM __drizzle_migrations").get()?.count ?? 0;
}

const CAUSES: [RegExp, string][] = [
  [/BUSY|LOCKED/, "is locked by another program. Close that program and try again"],
  [/FULL/, "cannot grow because the disk is full. Free some space and try again"],
  [/CORRUPT|NOTADB/, "is corrupt. Stop the server, then restore a backup or move the file away to start afresh"],
  [/READONLY|PERM/, "is not writable. Check its owner and mode"],
  [/CANTOPEN/, "cannot be opened. Check its owner and mode, the free disk space and the limit on open files"],
  [/IOERR/, "could not be read or written. Check that the disk is healthy and not full"],
];

/** A full disk, a lock or a damaged file, as an error for the user. Null for any other error. */
export function storageError(error: unknown, path: string): YardError | null {
  if (!(error instanceof Error)) return null;
  if (!(error instanceof SQLiteError)) return storageError(error.cause, path);
  const cause = CAUSES.find(([code]) => code.test(error.code ?? ""))?.[1];
  return cause
    ? new YardError("storage_unavailable", `The database ${path} ${cause}. Running terminals are not affected.`)
    : null;
}
