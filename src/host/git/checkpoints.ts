/**
 * A checkpoint is a commit of a worktree's files after a turn that changed them, or after an undo. Its first parent is a
 * commit of the files before that, whose own parent is where the branch stood.
 */
import { lstat } from "node:fs/promises";
import { basename, join } from "node:path";
import { YardError } from "../../protocol/errors.ts";
import { MAX_CHECKPOINTS } from "../../protocol/limits.ts";
import type { Checkpoint } from "../../protocol/task.ts";
import { settledBranch } from "./commit.ts";
import { type Git, nulSeparated, someOf } from "./git.ts";
import {
  type Captured,
  capture,
  dropKept,
  type Kept,
  keep,
  listKept,
  moveFiles,
  moveHead,
  stagedCommits,
} from "./keep.ts";
import type { Checkout, Repository } from "./repository.ts";
import { Viewpoint } from "./snapshot.ts";
import { changesBetween } from "./tree-diff.ts";
import { plainCommit, treeOf, trialApply } from "./trial.ts";

type Note = Omit<Checkpoint, "number"> & { head: string };
export type FilesAndHead = Pick<Captured, "tree" | "head">;

function numberOf({ ref }: Kept<Note>): number {
  return Number(basename(ref));
}

function list(git: Git, { id }: Checkout): Promise<Kept<Note>[]> {
  return listKept<Note>(git, `checkpoints/${id}`);
}

export async function listCheckpoints(git: Git, checkout: Checkout): Promise<Checkpoint[]> {
  return (await list(git, checkout)).map((kept) => {
    const { head: _, ...note } = kept.note;
    return { number: numberOf(kept), ...note };
  });
}

export async function dropCheckpoints(git: Git, checkout: Checkout): Promise<void> {
  await dropKept(git, [...(await list(git, checkout)), ...(await listKept(git, `checkpoints/${checkout.id}-synced`))]);
}

/** Null if nothing has changed. `also` are further commits to keep. */
export async function addCheckpoint(
  git: Git,
  checkout: Checkout,
  [before, after]: [FilesAndHead, FilesAndHead],
  cause: Pick<Checkpoint, "kind" | "turn" | "terminal">,
  also: string[] = [],
): Promise<Checkpoint | null> {
  if (before.tree === after.tree && before.head === after.head) return null;
  const [earlier, parent, counts] = await Promise.all([
    list(git, checkout),
    plainCommit(git, before.tree, [before.head], "before"),
    git.fields(["diff-tree", "-r", "--numstat", "--no-renames", "-z", before.tree, after.tree]),
  ]);
  const sum = (column: number): number =>
    counts.reduce((total, line) => total + (Number(line.split("\t")[column]) || 0), 0);
  const last = earlier.at(-1);
  const number = last ? numberOf(last) + 1 : 1;
  const note = { ...cause, at: new Date().toISOString(), changed: counts.length, added: sum(0), removed: sum(1) };
  await keep(git, `checkpoints/${checkout.id}/${number}`, after.tree, [parent, after.head, ...also], {
    ...note,
    head: after.head,
  });
  await dropKept(git, earlier.slice(0, 1 - MAX_CHECKPOINTS));
  return { number, ...note };
}

async function find(git: Git, checkout: Checkout, number: number | undefined): Promise<Kept<Note>> {
  const all = await list(git, checkout);
  const found = number === undefined ? all.at(-1) : all.find((kept) => numberOf(kept) === number);
  if (found) return found;
  const range = all[0]
    ? `It has ${numberOf(all[0])} to ${numberOf(all.at(-1) as Kept<Note>)}.`
    : "No agent's turn has changed its files.";
  throw new YardError(
    "not_found",
    `${checkout.branch ?? checkout.top} has no checkpoint${number === undefined ? "" : ` ${number}`}. ${range}`,
  );
}

/** The commits between which a checkpoint's own changes lie. */
export async function endsOfCheckpoint(git: Git, checkout: Checkout, number: number): Promise<string[]> {
  const { commit } = await find(git, checkout, number);
  return [`${commit}^`, commit];
}

/** The present state less what the last checkpoint changed. Whatever has been edited or committed since stays. */
async function takenBack(git: Git, kept: Kept<Note>, present: FilesAndHead): Promise<FilesAndHead> {
  const [earlier, head] = [
    `${kept.commit}^`,
    present.head === kept.note.head ? await git.read(["rev-parse", `${kept.commit}^^`]) : present.head,
  ];
  if (present.tree === kept.tree) return { tree: await treeOf(git, earlier), head };
  const { tree, conflicts } = await trialApply(
    git,
    await plainCommit(git, present.tree, [present.head]),
    kept.commit,
    earlier,
  );
  if (conflicts.length === 0) return { tree, head };
  throw new YardError(
    "conflict",
    `${someOf(conflicts)} has changed since, so nothing was undone. \`--to ${numberOf(kept) - 1}\` takes back the later changes too.`,
  );
}

/** Takes back the last checkpoint, or goes back to checkpoint `to`, of which 0 is the state before the first. */
export async function undo(repository: Repository, checkout: Checkout, to: number | undefined): Promise<Checkpoint> {
  const git = repository.gitIn(checkout);
  await settledBranch(repository, checkout);
  const kept = await find(git, checkout, to === 0 ? 1 : to);
  const before = await capture(repository, checkout, false);
  const target =
    to === undefined
      ? await takenBack(git, kept, before)
      : to
        ? { tree: kept.tree, head: kept.note.head }
        : { tree: await treeOf(git, `${kept.commit}^`), head: await git.read(["rev-parse", `${kept.commit}^^`]) };
  const staged = await stagedCommits(repository, checkout, before.head);
  const checkpoint = await addCheckpoint(
    git,
    checkout,
    [before, target],
    { kind: "undo", turn: null, terminal: null },
    staged,
  );
  if (!checkpoint)
    throw new YardError("conflict", `${checkout.branch} is in that state already, so there is nothing to undo.`);
  try {
    const present = await withRulesOf(repository, checkout, before, target.tree);
    await moveFiles(repository, checkout, present, await withoutIgnored(repository, checkout, before, target.tree));
  } catch (error) {
    if ((await capture(repository, checkout, false)).tree === before.tree)
      await dropKept(git, [await find(git, checkout, checkpoint.number)]);
    throw error;
  }
  await moveHead(git, before.head, target.head, "reset: undo by yard");
  return checkpoint;
}

/**
 * Puts the target's .gitignore files in place, and returns the present tree less what they ignore. Otherwise a turn that
 * emptied .gitignore would be undone by deleting node_modules.
 */
async function withRulesOf(
  repository: Repository,
  checkout: Checkout,
  { tree }: Captured,
  target: string,
): Promise<string> {
  const git = repository.gitIn(checkout);
  const rules = await changesBetween(git, tree, target, ":(glob)**/.gitignore");
  if (rules.length === 0) return tree;
  await using viewpoint = await Viewpoint.open(repository, checkout);
  const own = git.with({ GIT_INDEX_FILE: await viewpoint.indexOf(tree) });
  const entries = rules.map(({ mode, object, path }) => `${mode} ${object}\t${path}`);
  await own.read(["update-index", "-z", "--index-info"], nulSeparated(entries));
  await moveFiles(repository, checkout, tree, await own.read(["write-tree"]));
  const extra = new Set(await git.fields(["diff-tree", "-r", "--name-only", "--diff-filter=D", "-z", tree, target]));
  const ignored = (await own.fields(["ls-files", "-ci", "--exclude-standard", "-z"])).filter((path) => extra.has(path));
  return await treeWithout(own, ignored);
}

/** `git` has a private index. */
async function treeWithout(git: Git, paths: string[]): Promise<string> {
  await git.read(["update-index", "--force-remove", "-z", "--stdin"], nulSeparated(paths));
  return git.read(["write-tree"]);
}

/** The target less its files that are on disk but ignored at present, which no checkpoint would keep. */
async function withoutIgnored(
  repository: Repository,
  checkout: Checkout,
  { tree }: Captured,
  target: string,
): Promise<string> {
  const git = repository.gitIn(checkout);
  const added = await git.fields(["diff-tree", "-r", "--name-only", "--diff-filter=A", "-z", tree, target]);
  const found = await Promise.all(added.map((path) => lstat(join(checkout.top, path)).catch(() => null)));
  const ignored = added.filter((_, at) => found[at]?.isDirectory() === false);
  if (ignored.length === 0) return target;
  await using viewpoint = await Viewpoint.open(repository, checkout);
  return await treeWithout(git.with({ GIT_INDEX_FILE: await viewpoint.indexOf(target) }), ignored);
}
