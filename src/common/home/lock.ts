/**
 * Locks that the kernel frees when their process ends, however it ends. They are SQLite's own locks on an empty file,
 * which behave alike on every platform and are not passed on to child processes.
 */
import { Database } from "bun:sqlite";
import { identityOf } from "./files.ts";

/** How long to wait for a lock. Another process that is only testing it lets go within this time. */
const CONTEND_MS = 500;

/** Keeps held locks from the garbage collector, which would free them. */
const held = new Set<Database>();

/** Holds the lock until this process ends. False if another process holds it. */
export function takeLock(path: string): boolean {
  const lock = tryLock(path, CONTEND_MS);
  if (lock) held.add(lock);
  return lock !== null;
}

/**
 * For a lock that this process holds now. The function takes it again if its file has been deleted or replaced, and
 * throws while another process has the new one.
 */
export function lockKeeper(path: string): () => void {
  const own = new Set([identityOf(path)].filter(Boolean));
  return () => {
    if (own.has(identityOf(path))) return;
    const lock = tryLock(path, 0);
    if (!lock) throw new Error(`another process has taken ${path}`);
    held.add(lock);
    own.add(identityOf(path));
  };
}

export function isLocked(path: string): boolean {
  const lock = tryLock(path, 0);
  lock?.close();
  return lock === null;
}

function tryLock(path: string, waitMs: number): Database | null {
  const lock = new Database(path, { create: true });
  try {
    lock.run(`PRAGMA busy_timeout = ${waitMs}`);
    lock.run("PRAGMA journal_mode = MEMORY");
    lock.run("BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code === "SQLITE_BUSY") return null;
    throw error;
  }
}
