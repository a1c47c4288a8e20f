/** Copying ignored files, such as .env, from the project's own checkout into a worktree. */
import { constants } from "node:fs";
import { copyFile, cp, lstat, mkdir, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import pLimit from "p-limit";
import { makeTempFolder } from "../../common/home/files.ts";
import { exists, isWithin, realPath } from "../../common/home/real-paths.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { CHANGE_DEADLINE_MS, type Git } from "./git.ts";

const PARALLEL_COPIES = 16;

/**
 * Copies what matches `patterns`, in .gitignore syntax, and is ignored. Nothing is overwritten. `left` are the files
 * that it left out, each with the reason. `git` runs in the folder that they come from, and `there` in the one that they go to.
 */
export async function copyIgnoredFiles(
  git: Git,
  patterns: string[],
  there: Git,
): Promise<{ copied: string[]; left: string[] }> {
  const [source, target] = [git.cwd, there.cwd];
  const left: string[] = [];
  const safe: string[] = [];
  await pLimit(PARALLEL_COPIES).map(await copyable(git, patterns), async (path) => {
    const folder = dirname(join(target, path));
    if (!isWithin(source, await realPath(join(source, path))) || (await realPath(folder)) !== folder) {
      left.push(`${path} (a symlink leads elsewhere)`);
    } else if (!(await exists(join(target, path)))) safe.push(path);
  });
  // On a branch that does not ignore it, a secret would be committed along with the work.
  const ignoredThere = new Set(await ignoredAmong(there, safe));
  await pLimit(PARALLEL_COPIES).map(safe, async (path) => {
    if (!ignoredThere.has(path)) return void left.push(`${path} (this branch does not ignore it)`);
    await copy(join(source, path), join(target, path)).catch((error: unknown) => {
      throw new YardError("launch_failed", `${path} could not be copied into the worktree: ${messageOf(error)}`);
    });
  });
  return { copied: safe.filter((path) => ignoredThere.has(path)), left: left.sort() };
}

export async function copyable(git: Git, patterns: string[]): Promise<string[]> {
  return ignoredAmong(git, await matching(git, patterns));
}

/** git is told that the folder is a repository's top and has no index, so that patterns start from there. */
async function matching(git: Git, patterns: string[]): Promise<string[]> {
  const folder = await makeTempFolder("yard-git-");
  await using _ = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }) };
  const file = join(folder, "patterns");
  await writeFile(file, patterns.join("\n"));
  const rooted = git.with({ GIT_WORK_TREE: git.cwd, GIT_INDEX_FILE: join(folder, "index") });
  const listed = await rooted.read(["ls-files", "-z", "-oi", "--exclude-from", file], {
    deadlineMs: CHANGE_DEADLINE_MS,
  });
  // A name that ends in a slash is another repository, which is copied whole.
  return listed.split("\0").filter(Boolean);
}

export async function ignoredAmong(git: Git, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const args = ["check-ignore", "-z", "--stdin"];
  // "./" keeps a name that begins with a colon from being read as a pathspec's magic.
  const input = Buffer.from(paths.map((path) => `./${path}\0`).join(""));
  const result = await git.run(args, { input, deadlineMs: CHANGE_DEADLINE_MS });
  if (result.exitCode !== 0 && result.exitCode !== 1) throw git.failure(args, result);
  return result.stdout.split("\0").flatMap((path) => path.slice(2) || []);
}

/** A symlink stays one, and leads to the worktree's own file. */
async function copy(from: string, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  if (from.endsWith("/"))
    return cp(from, to, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE });
  if (!(await lstat(from)).isSymbolicLink()) {
    return copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }
  const link = await readlink(from);
  await symlink(isAbsolute(link) ? relative(dirname(from), await realPath(from)) : link, to);
}
