/** Moving a checkout forward to a commit: the one step of a merge that touches the user's files. */
import { readlink, rm, rmdir, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { causeOf } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { foldersOf, type Git, nulSeparated, type RawPath, shownPath, someOf } from "./git.ts";
import { HOOKED, hooksOf } from "./hooks.ts";
import { withoutPrograms } from "./observer.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { GITLINK_MODE, isPopulated } from "./submodules.ts";
import { changesBetween, NO_MODE, type TreeChange } from "./tree-diff.ts";

/** With less room than this on the disk, the files are measured before git begins to write them. */
const AMPLE_BYTES = 2 ** 30;
/** git has locked the index by this long after a move was noted. */
const LOCKING_MS = 60_000;
/** A file's times lag the clock by up to this. */
const CLOCK_TICK_MS = 20;

/** `base` goes from `onto` to `commit`, which brings in the work of `branch`. */
export interface Move {
  base: string;
  onto: string;
  commit: string;
  branch: string;
  /** The work was done in a sandbox. */
  sandboxed: boolean;
}

export function forwardArguments(commit: string): string[] {
  return ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", commit];
}

/** False if the base is no longer where the commit was made for. */
export async function fastForward(repository: Repository, move: Move): Promise<boolean> {
  const { base, onto, commit, branch } = move;
  const ref = `refs/heads/${base}`;
  const unmoved = async (): Promise<boolean> => (await repository.git.commitOf(ref)) === onto;
  repository.forgetListing();
  const target = await repository.onBranch(base);
  if (!target) {
    const args = ["update-ref", "-m", `merge ${branch}: by yard`, ref, commit, onto];
    const result = await repository.git.run(args);
    if (result.ok || !(await unmoved())) return result.ok;
    throw repository.git.failure(args, result);
  }
  const git = repository.gitIn(target).with({ GIT_REFLOG_ACTION: `merge ${branch}` });
  const [operation, mover, staged, changes] = await Promise.all([
    unfinishedOperation(git, target, repository.sandboxOf(target)),
    moverIn(repository, git, target, move),
    stagedPaths(git, onto),
    changesBetween(git, onto, commit),
  ]);
  const [present] = await Promise.all([
    Promise.all(changes.map(({ path }) => git.stat(path))),
    requireRoom(git, changes),
    spareSubmodules(git, changes),
  ]);
  if (operation) throw new YardError("conflict", operation);
  if ((await git.ask(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])) !== `${onto}\n${ref}`) return false;
  const began = Date.now();
  const result = await mover
    .run(forwardArguments(commit), { ...HOOKED, outlives: true })
    .catch((error: Error) => error);
  if (await git.isAncestor(commit, ref)) return true;
  const stands = await unmoved();
  if (!(result instanceof Error)) {
    if (!stands) return false;
    const files = Array.from(result.stderr.matchAll(/^\t(.+)$/gm), ([, file]) => file as string);
    if (files.length > 0) {
      throw new YardError(
        "conflict",
        `Merging ${branch} would overwrite uncommitted work in ${git.cwd} (${someOf(files)}), so nothing was changed. Commit, stash or move it first.`,
      );
    }
  }
  // git leaves a file alone that the user had staged.
  const own = new Set(staged);
  const written = changes.map((change, at) => ({ ...change, existed: present[at] !== null }));
  const left = stands
    ? await takeBack(
        mover,
        onto,
        written.filter(({ path }) => !own.has(path)),
        began,
      )
    : [];
  const cause = result instanceof Error ? result.message : `${causeOf(result)}.`;
  const rest = left.length > 0 ? ` It may have left a part of the merge in ${someOf(left.map(shownPath))}.` : "";
  throw new YardError("conflict", `git would not move ${base} in ${git.cwd}: ${cause}${rest}`);
}

/**
 * git writes the files first and moves the branch last, and a filter, a hook or a lock can stop it in between. This puts
 * back each file that it has written or deleted since `began`. It resolves to those that it could not, as after an edit.
 */
async function takeBack(
  git: Git,
  onto: string,
  changes: (TreeChange & { existed: boolean })[],
  began: number,
): Promise<RawPath[]> {
  const paths = new Set(changes.map(({ path }) => path));
  const indexed = (await stagedPaths(git, onto)).filter((path) => paths.has(path));
  if (indexed.length > 0) {
    const reset = ["reset", "--quiet", "--no-refresh", onto, "--pathspec-from-file=-", "--pathspec-file-nul"];
    if (!(await git.with({ GIT_LITERAL_PATHSPECS: "1" }).run(reset, nulSeparated(indexed))).ok) return indexed;
  }
  const edited: RawPath[] = [];
  const wanted: RawPath[] = [];
  for (const change of changes) {
    const { path, oldMode, existed } = change;
    const stats = await git.stat(path);
    const touched = stats && !stats.isDirectory() && stats.ctimeMs > began - CLOCK_TICK_MS;
    if (touched && !(await isWritten(git, change))) edited.push(path);
    else if (touched) await removeWithFolders(git, path);
    if (existed && oldMode !== NO_MODE && oldMode !== GITLINK_MODE) wanted.push(path);
  }
  // It writes only files that are missing.
  await git.run(["checkout-index", "--quiet", "--index", "-z", "--stdin"], { ...HOOKED, ...nulSeparated(wanted) });
  const missing = await git.fields(["ls-files", "--deleted", "-z"]);
  return [...edited, ...missing.filter(Set.prototype.has, new Set(wanted))];
}

async function removeWithFolders(git: Git, path: RawPath): Promise<void> {
  await rm(git.fileOf(path));
  for (const folder of foldersOf(path).reverse()) await rmdir(git.fileOf(folder)).catch(() => {});
}

function stagedPaths(git: Git, commit: string): Promise<RawPath[]> {
  return git.fields(["diff-index", "--cached", "--name-only", "-z", commit, "--"]);
}

/** Whether the file is as the move leaves it. */
async function isWritten(git: Git, { path, object }: TreeChange): Promise<boolean> {
  const stats = await git.stat(path);
  if (stats?.isSymbolicLink())
    return (await readlink(git.fileOf(path))) === (await git.ask(["cat-file", "blob", object]));
  return stats?.isFile() === true && object === (await git.ask(["hash-object", "--", shownPath(path)]));
}

/**
 * Completes a move whose git was killed while it wrote the files, as by a power cut. Those that it had written are staged,
 * so that git takes them for its own. Call it once that git is gone. `notedAt` is from just before it began.
 */
export async function resumeMove(repository: Repository, move: Move, notedAt: number): Promise<void> {
  const target = await repository.onBranch(move.base);
  if (!target || (await repository.git.commitOf(`refs/heads/${move.base}`)) !== move.onto) return;
  const git = repository.gitIn(target);
  const lock = await git.read(["rev-parse", "--path-format=absolute", "--git-path", "index.lock"]);
  const locked = await stat(lock).catch(() => null);
  if (!locked || locked.size > 0 || locked.mtimeMs < notedAt - 1000 || locked.mtimeMs > notedAt + LOCKING_MS) return;
  await rm(lock);
  const mover = await moverIn(repository, git, target, move);
  const written: RawPath[] = [];
  for (const change of await changesBetween(git, move.onto, move.commit))
    if (await isWritten(mover, change)) written.push(change.path);
  await mover.read(["update-index", "--add", "--replace", "-z", "--stdin"], { ...HOOKED, ...nulSeparated(written) });
  await fastForward(repository, move);
}

/** A post-merge hook or a filter could run the files that have just come out of a sandbox. */
async function moverIn(repository: Repository, git: Git, target: Checkout, { sandboxed }: Move): Promise<Git> {
  const mover =
    sandboxed || target.sandboxed
      ? await withoutPrograms(git, "filter.lfs").then(({ env, flags }) => git.with(env, flags))
      : (await hooksOf(repository, git)).git;
  return mover.with({}, ["-c", "submodule.recurse=false"]);
}

/** To put a file in the place of a submodule, or of a folder above it, git deletes that folder with all that is in it. */
export async function spareSubmodules(git: Git, changes: TreeChange[]): Promise<void> {
  const files = new Set(changes.flatMap(({ path, mode }) => (mode === NO_MODE || mode === GITLINK_MODE ? [] : path)));
  for (const { path } of changes.filter(({ oldMode }) => oldMode === GITLINK_MODE)) {
    const name = shownPath(path);
    const replaced = [path, ...foldersOf(path)].some((each) => files.has(each));
    if (!replaced || !(await isPopulated(join(git.cwd, name)))) continue;
    throw new YardError(
      "conflict",
      `A file would replace the submodule ${name} and any work in it, so nothing was changed. Run \`git submodule deinit\` on it in ${git.cwd} first.`,
    );
  }
}

/** On a full disk, git would stop with half of the files written. */
async function requireRoom(git: Git, changes: TreeChange[]): Promise<void> {
  const { bavail, bsize } = await statfs(git.cwd);
  if (bavail * bsize > AMPLE_BYTES) return;
  const input = Buffer.from(changes.map(({ object }) => `${object}\n`).join(""));
  const sizes = (await git.read(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  // The index is written twice over.
  const index = 2 * Bun.file(await git.read(["rev-parse", "--path-format=absolute", "--git-path", "index"])).size;
  const needed = sizes.reduce((sum, size) => sum + (Number(size) || 0) + bsize, index + 16 * bsize);
  if (needed > bavail * bsize)
    throw new YardError("conflict", `The disk of ${git.cwd} has no room for the merged files, so nothing was changed.`);
}
