/**
 * How a worktree's commits stand against its base. Its work is what it added to its fork point: the commits of its base,
 * of the base's upstream, of the branch that it started from and those that were merged before are never its own.
 */
import { YardError } from "../../protocol/errors.ts";
import { absorbingCommit } from "./absorbed.ts";
import { type Base, commitsOf, type ForkPoint, forkPointOf, holds, readBase, startOf } from "./base.ts";
import type { Git } from "./git.ts";
import { addNotes, readNotes, type WorktreeNotes } from "./notes.ts";
import { Observer } from "./observer.ts";
import type { Checkout, Repository } from "./repository.ts";
import { treeOf } from "./trial.ts";

/** A reflog's entries for commits that were made on the branch itself. Catching up with the base is no work. */
const MADE_HERE = "commit|cherry-pick|revert|am";
/** Stacks are far lower. This ends a circle of bases. */
const MAX_STACK = 16;

/** With no base, `fork` is `head`. */
export interface Standing extends ForkPoint {
  head: string;
  base: Base | null;
  /** Commits whose history is not its own. */
  foreign: string[];
  ahead: number;
  behind: number;
  /** The base or its upstream has all that its commits hold, if only by a squash. */
  contained: boolean;
  /** It is contained, and not just because it has yet to commit anything. */
  merged: boolean;
  /** The last of its commits that went into the base, if the base still has that. */
  landed: WorktreeNotes["landed"];
}

/** A branch, with its worktree if it has one. */
interface Subject {
  branch: string | null;
  head: string;
  notes: WorktreeNotes;
  checkout?: Checkout;
}

/** What `createWorktree` notes of a branch. `start` is where it was made, unless it existed or came from a remote. */
export async function originNotes(
  repository: Repository,
  branch: string,
  base: string | null,
  start?: string,
  tip = `refs/heads/${branch}`,
): Promise<WorktreeNotes> {
  const tips = base && !start && (await readBase(repository.git, base));
  const worked = tips ? !(await holds(repository.git, commitsOf(tips), tip)) : false;
  const lower =
    base === null || base === (await repository.ownBranch()) ? undefined : await worktreeOf(repository, base);
  return { base: base ?? undefined, worked, fork: start ?? null, under: lower && basesBelow(await readNotes(lower)) };
}

/** The branch that it merges into. */
export async function baseName(
  repository: Repository,
  checkout: Checkout,
  notes: WorktreeNotes,
  branchExists: (name: string) => boolean | Promise<boolean>,
): Promise<string | null> {
  return checkout.main ? null : (await chooseBase(repository, checkout.branch, notes, branchExists, 0)).name;
}

/** `git` runs in the checkout, and may write objects. Throws if there is no commit yet. */
export async function standingOf(git: Git, repository: Repository, checkout: Checkout): Promise<Standing> {
  const [head, notes] = await Promise.all([git.commitOf("HEAD"), readNotes(checkout)]);
  if (!head) throw new YardError("conflict", `${checkout.top} has no commit yet.`);
  return checkout.main ? alone(head) : measure(git, repository, { branch: checkout.branch, head, notes, checkout }, 0);
}

/** Near enough to the fork point to tell which files are untouched. It reads no file's contents, and writes nothing. */
export async function roughFork(git: Git, repository: Repository, checkout: Checkout): Promise<string | null> {
  const notes = await readNotes(checkout);
  const name = notes.base ?? (await repository.ownBranch());
  return name && git.ask(["merge-base", "HEAD", `refs/heads/${name}`, ...(notes.fork ? [notes.fork] : [])]);
}

function alone(head: string): Standing {
  const counts = { ahead: 0, behind: 0, contained: false, merged: false };
  return { ...counts, head, base: null, fork: head, rooted: true, foreign: [head], landed: undefined };
}

async function measure(git: Git, repository: Repository, subject: Subject, depth: number): Promise<Standing> {
  const { branch, head, notes, checkout } = subject;
  const read = new Map<string, Base | null>();
  const exists = async (name: string): Promise<boolean> => read.set(name, await readBase(git, name)).get(name) !== null;
  const { name, passed } = await chooseBase(repository, branch, notes, exists, depth);
  const base = name && read.get(name);
  if (!base) return alone(head);

  const tips = [base, ...passed.flatMap((each) => read.get(each) ?? [])].flatMap(commitsOf);
  const noted: WorktreeNotes["landed"] = notes.landed ?? notes.squashed;
  const landed = noted && (await holds(git, tips, noted.commit)) ? noted : undefined;
  const start = await startOf(git, branch, notes);
  const foreign = [...tips, ...(await existing(git, [start, landed?.head], [head, ...tips]))];
  const count = async (tip: string, others: string[]): Promise<number> =>
    others.includes(tip) ? 0 : Number(await git.read(["rev-list", "--count", tip, "--not", ...others, "--"]));
  const [point, ahead, behind] = await Promise.all([
    forkPointOf(git, head, base, foreign),
    count(head, foreign),
    count(base.commit, [head]),
  ]);
  const standing = { ...point, head, base, foreign, ahead, behind, landed, contained: false, merged: false };

  if (ahead === 0) {
    const contained =
      landed?.head === head || point.rooted || (await holds(git, [...tips, landed?.head ?? base.tip], head));
    // Release 893edfd took the commits that a new branch started from for its work.
    const notedWork = notes.worked && (notes.fork !== undefined || !start);
    const worked = async (): Promise<boolean> =>
      head !== start && (notedWork || (await hasCommitted(git, branch, head)));
    return { ...standing, contained, merged: contained && (landed !== undefined || (await worked())) };
  }
  if (checkout && notes.under && start && point.fork !== start)
    await followLowerBranch(git, checkout, start, base, point);
  const [forkTree, headTree] = await Promise.all([treeOf(git, point.fork), treeOf(git, head)]);
  if (forkTree === headTree) {
    // Its commits either cancel out, or were squashed into the base, which it has merged since.
    const merged = landed !== undefined || (await hasMergedAfterWork(git, head, foreign));
    return { ...standing, contained: point.rooted || merged, merged };
  }
  const commit = tips.every((tip) => tip === point.fork) ? null : await absorbingCommit(git, tips, point.fork, head);
  if (!commit) return standing;
  if (checkout) await addNotes(checkout, { landed: { head, commit } }).catch(() => {});
  const absorbed = { fork: head, rooted: false, foreign: [...foreign, head], ahead: 0, landed: { head, commit } };
  return { ...standing, ...absorbed, contained: true, merged: true };
}

/**
 * The first that exists of the branch that it started from, the bases below that in its stack, and the project's own.
 * A task that has been merged is `passed` over: work that went into it now would go no further.
 */
async function chooseBase(
  repository: Repository,
  branch: string | null,
  notes: WorktreeNotes,
  branchExists: (name: string) => boolean | Promise<boolean>,
  depth: number,
): Promise<{ name: string | null; passed: string[] }> {
  const own = await repository.ownBranch();
  const passed: string[] = [];
  // Release 893edfd did not note the stack.
  const lower =
    notes.fork === undefined && notes.base && notes.base !== own && (await worktreeOf(repository, notes.base));
  const under = (lower ? basesBelow(await readNotes(lower)) : notes.under) ?? [];
  for (const [at, name] of [notes.base, ...under, own].entries()) {
    if (!name || name === branch || !(await branchExists(name))) continue;
    const below = under.slice(at);
    const isTask = name !== own && below.length > 0 && depth < MAX_STACK;
    if (!isTask || !(await isMerged(repository, name, below, depth + 1))) return { name, passed };
    passed.push(name);
  }
  return { name: null, passed };
}

/** Undefined unless the branch was made for a task. One such as `develop` stays a base however often it is merged. */
function basesBelow({ base, under = [], madeAt, fork }: WorktreeNotes): string[] | undefined {
  return base && madeAt && fork !== null ? [base, ...under].slice(0, MAX_STACK) : undefined;
}

async function isMerged(repository: Repository, branch: string, below: string[], depth: number): Promise<boolean> {
  const [checkout, head] = await Promise.all([
    worktreeOf(repository, branch),
    repository.git.commitOf(`refs/heads/${branch}`),
  ]);
  if (!head) return false;
  const notes = checkout
    ? await readNotes(checkout)
    : { base: below[0], under: below.slice(1), fork: null, worked: true };
  const git = checkout ? repository.gitIn(checkout) : repository.git;
  await using observer = await Observer.open(git, checkout?.gitDir ?? repository.commonDir, repository.commonDir);
  return (await measure(observer.git, repository, { branch, head, notes, checkout }, depth)).merged;
}

const worktreesByBranch = new WeakMap<Repository, Map<string, Promise<Checkout | undefined>>>();

/** A branch with no worktree costs a look at every folder, which a list of worktrees must not pay for each row. */
function worktreeOf(repository: Repository, branch: string): Promise<Checkout | undefined> {
  const known = worktreesByBranch.getOrInsertComputed(repository, () => new Map());
  return known.getOrInsertComputed(branch, () => repository.onBranch(branch));
}

/** Those of the noted commits that git has not pruned, and that are not `known` already. */
async function existing(git: Git, noted: (string | undefined)[], known: string[]): Promise<string[]> {
  const found = noted.map((commit) => commit && (known.includes(commit) ? commit : git.commitOf(commit)));
  return (await Promise.all(found)).flatMap((commit) => commit || []);
}

/** Notes the commits that it has taken from the task below it, which may be squashed and deleted before the next look. */
async function followLowerBranch(
  git: Git,
  checkout: Checkout,
  start: string,
  base: Base,
  { fork }: ForkPoint,
): Promise<void> {
  if (!(await holds(git, commitsOf(base), fork))) return;
  const taken = new Set((await git.ask(["rev-list", fork, `^${start}`, "--"]))?.split("\n"));
  const made = await reflogOf(git, checkout.branch, MADE_HERE);
  if (!made.some((commit) => taken.has(commit))) await addNotes(checkout, { fork }).catch(() => {});
}

/** As far as its reflog knows. Commits that a reset has dropped do not count; those that a rebase has rewritten do. */
async function hasCommitted(git: Git, branch: string | null, head: string): Promise<boolean> {
  const [[made], [latest]] = await Promise.all([
    reflogOf(git, branch, MADE_HERE),
    reflogOf(git, branch, `${MADE_HERE}|reset`),
  ]);
  return made !== undefined && (made === latest || (await git.isAncestor(made, head)));
}

async function hasMergedAfterWork(git: Git, head: string, foreign: string[]): Promise<boolean> {
  const first = (flag: string): Promise<string> => git.read(["rev-list", "-1", flag, head, "--not", ...foreign, "--"]);
  return (await Promise.all([first("--merges"), first("--no-merges")])).every(Boolean);
}

/** Where the branch stood after each of these `actions`, newest first. */
async function reflogOf(git: Git, branch: string | null, actions: string): Promise<string[]> {
  const filter = ["--walk-reflogs", "--extended-regexp", `--grep-reflog=^(${actions})[ :]`];
  const listed = await git.ask(["rev-list", ...filter, branch ? `refs/heads/${branch}` : "HEAD", "--"]);
  return listed ? listed.split("\n") : [];
}
