/**
 * Where the snapshots of a look are kept, since looking writes nothing into the repository: a git object folder in
 * YARD_HOME for each repository, which borrows the repository's objects. It is a cache. A version that has gone from it
 * can still be merged, but no longer compared with another.
 */
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { MAX_SNAPSHOT_STORE_BYTES, VERSION_KEPT_MS } from "../../protocol/limits.ts";
import type { Repository } from "./repository.ts";

/** Also the age below which an object stays whatever the store's size: a look may be using it. */
const SWEEP_EVERY_MS = 5 * 60_000;
let sweptAt = Number.NEGATIVE_INFINITY;

/** A name for the repository in YARD_HOME. */
export function repositoryKey({ commonDir }: Repository): string {
  return Bun.SHA256.hash(commonDir, "hex").slice(0, 12);
}

export async function snapshotStore(homeDir: string, repository: Repository): Promise<string> {
  const root = join(homeDir, "snapshots");
  const store = join(root, repositoryKey(repository));
  await mkdir(store, { recursive: true, mode: 0o700 });
  if (performance.now() - sweptAt > SWEEP_EVERY_MS) {
    sweptAt = performance.now();
    void sweep(root).catch(() => {});
  }
  return store;
}

/** Drops the objects that were used longest ago. git renews an object's time whenever it would write it again. */
export async function sweep(root: string, maxBytes = MAX_SNAPSHOT_STORE_BYTES): Promise<void> {
  const objects: { path: string; usedAt: number; bytes: number }[] = [];
  for (const entry of await readdir(root, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    const stats = entry.isFile() && (await stat(path).catch(() => null));
    if (stats) objects.push({ path, usedAt: stats.mtimeMs, bytes: stats.size });
  }
  let kept = 0;
  for (const { path, usedAt, bytes } of objects.sort((a, b) => b.usedAt - a.usedAt)) {
    kept += bytes;
    const age = Date.now() - usedAt;
    if (age < SWEEP_EVERY_MS || (age < VERSION_KEPT_MS && kept <= maxBytes)) continue;
    const now = await stat(path).catch(() => null);
    if (now?.mtimeMs === usedAt) await rm(path, { force: true });
  }
}
