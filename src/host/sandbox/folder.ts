/**
 * What a sandbox keeps on the disk.
 *
 * Its folder lies in its worktree's git directory, and marks the worktree for good. Only `git` in that folder can be
 * reached from inside. Its home, with the caches and the agent's conversations, lies in YARD_HOME.
 */
import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { runChild } from "../../common/programs/run.ts";

const MAX_SMALL_FILE_BYTES = 1024 * 1024;
const DELETE_DEADLINE_MS = 15 * 60_000;

export function sandboxFolder(gitDir: string): string {
  return join(gitDir, "yard-sandbox");
}

/** For a file whose last name a sandbox could have replaced. Null unless it is a small regular file. */
export function readPlainFile(path: string): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(fd);
    return stats.isFile() && stats.size <= MAX_SMALL_FILE_BYTES ? readFileSync(fd, "utf8") : null;
  } catch {
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** The top of the sandboxed worktree that holds this path. The outermost comes first, so no file of the sandbox's is read. */
export function sandboxAround(path: string): string | undefined {
  if (process.platform !== "linux" || dirname(path) === path) return undefined;
  const outer = sandboxAround(dirname(path));
  if (outer || !existsSync(join(path, ".git"))) return outer;
  const gitDir = /^gitdir: (.+)/.exec(readPlainFile(join(path, ".git")) ?? "")?.[1];
  return gitDir && existsSync(sandboxFolder(resolve(path, gitDir))) ? path : undefined;
}

/** Holds `home`, and a folder in `run` for each program that runs. */
export function lodgingOf(homeDir: string, folder: string): string {
  return join(homeDir, "sandboxes", Bun.SHA256.hash(folder, "hex").slice(0, 12));
}

export async function makeLodging(homeDir: string, folder: string): Promise<string> {
  const lodging = lodgingOf(homeDir, folder);
  if (await mkdir(join(lodging, "home"), { recursive: true, mode: 0o700 }))
    await writeFile(join(lodging, "of"), folder);
  return lodging;
}

/** Deletes the homes of the sandboxes that are gone, however they went. */
export async function sweepLodgings(homeDir: string): Promise<void> {
  const parent = join(homeDir, "sandboxes");
  for (const name of await readdir(parent).catch(() => [])) {
    const folder = await readFile(join(parent, name, "of"), "utf8").catch(() => null);
    if (folder && !existsSync(folder)) await deleteTree(join(parent, name));
  }
}

/** Go, for one, leaves folders that cannot be written to. chmod follows no symlink that it meets. */
async function makeDeletable(path: string): Promise<void> {
  const options = { cwd: "/", env: { PATH: process.env.PATH ?? "" }, deadlineMs: DELETE_DEADLINE_MS };
  await runChild(["chmod", "-R", "u+rwX", "--", path], options);
}

export async function deleteTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  // The last tries are for a program that was still writing there.
  await remove().catch(() => makeDeletable(path).then(remove).catch(remove).catch(remove));
}
