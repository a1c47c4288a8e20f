/** Which branch a checkout is on, read from its files: pages ask too often for a git process each time. */

import { readFile, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { HostParams, HostResult } from "../../protocol/host.ts";

/** What HEAD holds in a repository that keeps its refs in a reftable. */
const REFTABLE_STUB = ".invalid";

/** `path` is the project's folder in that worktree. */
export function worktreeId(path: string): string {
  return `w${Bun.SHA256.hash(path, "hex").slice(0, 9)}`;
}

/** Not simply the nearest repository, which may be a submodule. */
function worktreeAround(directory: string, id: string): string | undefined {
  if (worktreeId(directory) === id) return directory;
  return dirname(directory) === directory ? undefined : worktreeAround(dirname(directory), id);
}

export async function gitDirAbove(directory: string): Promise<string | undefined> {
  const link = join(directory, ".git");
  const found = await stat(link).catch(() => null);
  if (found?.isDirectory()) return link;
  if (found?.isFile()) return resolve(directory, (await textOf(link)).replace(/^gitdir: /, ""));
  return dirname(directory) === directory ? undefined : gitDirAbove(dirname(directory));
}

/** Empty unless it is a small regular file: a FIFO would block, and a device never end. */
export async function textOf(path: string): Promise<string> {
  const found = await stat(path).catch(() => null);
  return found?.isFile() && found.size < 8192 ? (await readFile(path, "utf8").catch(() => "")).trimEnd() : "";
}

/** Null for a detached HEAD, and undefined when the files do not say. During a rebase, the branch being rebased. */
async function branchAt(directory: string): Promise<string | null | undefined> {
  const gitDir = await gitDirAbove(directory);
  if (!gitDir) return undefined;
  const [head, ...rebased] = await Promise.all(
    ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"].map((name) => textOf(join(gitDir, name))),
  );
  const branch = /refs\/heads\/(.+)/.exec([head, ...rebased].join("\n"))?.[1] ?? null;
  return !head || branch === REFTABLE_STUB ? undefined : branch;
}

/** By worktree id. Those that cannot be read are left out. */
export async function branchesOf(checkouts: HostParams["branches"]["checkouts"]): Promise<HostResult<"branches">> {
  const branches: HostResult<"branches"> = {};
  const reading = checkouts.map(async ({ id, inside }) => {
    const folder = worktreeAround(inside, id);
    const branch = folder && (await branchAt(folder));
    if (branch !== undefined) branches[id] = branch;
  });
  await Promise.all(reading);
  return branches;
}
