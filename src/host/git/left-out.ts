/** New files of a worktree that are no part of its work, although git would add them. */
import { copyFile, lstat, mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { makeTempFolder } from "../../common/home/files.ts";
import { realPath } from "../../common/home/real-paths.ts";
import { foldersOf, type Git, nulSeparated, type RawPath, shownPath } from "./git.ts";
import { readNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";

/** Settings and keys are far smaller. */
const MAX_COMPARED_BYTES = 1024n * 1024n;

/** Those of `paths` that yard copied in. The task may have changed .gitignore since, or added them by force. */
export async function copiedAmong(repository: Repository, checkout: Checkout, paths: RawPath[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  const { copied, notCopied } = await readNotes(checkout);
  if (copied)
    return paths.filter((path) =>
      [path, ...foldersOf(path).map((folder) => `${folder}/`)].some((name) => Object.hasOwn(copied, shownPath(name))),
    );
  // Release 893edfd did not note them. They are known by their originals.
  const own = notCopied && (await repository.own());
  if (!own) return [];
  const source = repository.git.in(own.top);
  const found: RawPath[] = [];
  for (const path of await ignoredAmong(source, paths)) {
    const stats = await Promise.all([source.stat(path), source.in(checkout.top).stat(path)]);
    if (!stats.every((each) => each?.isFile() && each.size <= MAX_COMPARED_BYTES)) continue;
    const [theirs, ours] = await Promise.all([own, checkout].map(({ top }) => readFile(join(top, shownPath(path)))));
    if (theirs && ours?.equals(theirs)) found.push(path);
  }
  return found;
}

/** Empty for anything but a small file. */
export async function hashOf(file: string): Promise<string> {
  const stats = await lstat(file, { bigint: true }).catch(() => null);
  return stats?.isFile() && stats.size <= MAX_COMPARED_BYTES ? Bun.SHA256.hash(await readFile(file), "base64") : "";
}

/** The copied files that are now neither as they were copied, nor as their originals are. */
export async function editedCopies(repository: Repository, checkout: Checkout): Promise<string[]> {
  const [{ copied = {} }, own] = await Promise.all([readNotes(checkout), repository.own()]);
  const edited: string[] = [];
  for (const [path, hash] of Object.entries(copied)) {
    const file = join(checkout.top, path);
    const now = hash && (await realPath(file)) === file && (await hashOf(file));
    if (now && now !== hash && now !== (own && (await hashOf(join(own.top, path))))) edited.push(path);
  }
  return edited;
}

/**
 * Those of the symlinks that stand in for an ignored folder, as `node_modules` does after some set-ups. A pattern that
 * ends in a slash matches no symlink, and git will not be asked about one as a folder. So it is asked in a mock-up.
 */
export async function linksToIgnoredFolders(git: Git, gitDir: string, links: RawPath[]): Promise<RawPath[]> {
  if (links.length === 0) return [];
  const top = await makeTempFolder("yard-git-");
  await using _ = { [Symbol.asyncDispose]: () => rm(top, { recursive: true, force: true }) };
  for (const link of links) await mkdir(join(top, shownPath(link)), { recursive: true });
  for (const folder of new Set([".", ...links.flatMap(foldersOf)])) {
    const rules = `${folder}/.gitignore`;
    if ((await git.stat(rules))?.isFile()) await copyFile(join(git.cwd, shownPath(rules)), join(top, shownPath(rules)));
  }
  return await ignoredAmong(git.in(top).with({ GIT_DIR: gitDir, GIT_WORK_TREE: top }), links);
}

/** "./" keeps a name that begins with a colon from being read as a pathspec's magic. */
async function ignoredAmong(git: Git, paths: RawPath[]): Promise<RawPath[]> {
  const options = { ...nulSeparated(paths.map((path) => `./${path}`)), encoding: "latin1" as const };
  const { stdout } = await git.run(["check-ignore", "--no-index", "-z", "--stdin"], options);
  return stdout.split("\0").flatMap((path) => path.slice(2) || []);
}
