/** Where a worktree's work goes, and the commit from which that work counts. */
import { YardError } from "../../protocol/errors.ts";
import type { Git } from "./git.ts";
import type { WorktreeNotes } from "./notes.ts";
import { plainCommit, treeOf, trialMerge } from "./trial.ts";

export interface Base {
  name: string;
  commit: string;
  /** As it was last fetched. */
  upstream: { name: string; commit: string } | null;
  /** What a merge builds on: the upstream's commit if the base is merely behind that, else its own. */
  tip: string;
}

/** A branch that tracks nothing, as in a bare clone, has origin's branch of its name for an upstream. */
export async function readBase(git: Git, name: string): Promise<Base | null> {
  const [local, namesake] = [`refs/heads/${name}`, `refs/remotes/origin/${name}`];
  const listed = await git.read(["for-each-ref", "--format=%(refname) %(objectname) %(upstream)", local, namesake]);
  const rows = listed.split("\n").map((line) => line.split(" "));
  const rowOf = (ref: string): string[] => rows.find(([each]) => each === ref) ?? [];
  const [, commit, tracked] = rowOf(local);
  if (!commit) return null;
  const ref = tracked || namesake;
  const theirs = ref === namesake ? rowOf(ref)[1] : ref.startsWith("refs/remotes/") && (await git.commitOf(ref));
  if (!theirs) return { name, commit, upstream: null, tip: commit };
  const behind = theirs !== commit && (await git.isAncestor(commit, theirs));
  const upstream = { name: ref.slice("refs/remotes/".length), commit: theirs };
  return { name, commit, upstream, tip: behind ? theirs : commit };
}

/** The commits of the base and of its upstream. */
export function commitsOf({ commit, upstream }: Base): string[] {
  return [...new Set([commit, upstream?.commit ?? commit])];
}

/** Whether one of `tips` holds `commit`. False for a commit that git has since pruned. */
export async function holds(git: Git, tips: string[], commit: string): Promise<boolean> {
  return tips.includes(commit) || (await git.ask(["rev-list", "-1", commit, "--not", ...tips, "--"])) === "";
}

/** The commit that a new branch was made at. A branch that came from a remote has none: its commits are the work. */
export async function startOf(git: Git, branch: string | null, notes: WorktreeNotes): Promise<string | undefined> {
  if (notes.fork !== undefined) return notes.fork ?? undefined;
  // Release 893edfd noted `madeAt` for both kinds, and `worked` if the local base lacked it.
  if (!notes.madeAt || !notes.worked) return notes.madeAt;
  return (await git.read(["for-each-ref", "--count=1", `refs/remotes/*/${branch}`])) ? undefined : notes.madeAt;
}

export interface ForkPoint {
  /** The work is all that differs from this commit. */
  fork: string;
  /** The base's tip holds it, so that git's own merge brings in the work and nothing else. */
  rooted: boolean;
}

/**
 * The newest of `head`'s history that `foreign` hold. If there are several, as after merging both a base and its
 * diverged upstream, they are joined in a commit of no branch, which is the same each time.
 */
export async function forkPointOf(git: Git, head: string, base: Base, foreign: string[]): Promise<ForkPoint> {
  const others = [...new Set(foreign)];
  const found = others.includes(head) ? head : await git.ask(["merge-base", "--all", head, ...others]);
  if (!found) throw new YardError("conflict", `${git.cwd} shares no history with ${base.name}.`);
  const points = await Promise.all(
    found
      .split("\n")
      .map(async (fork) => ({ fork, rooted: others.length === 1 || (await holds(git, [base.tip], fork)) })),
  );
  points.sort((a, b) => Number(b.rooted) - Number(a.rooted) || a.fork.localeCompare(b.fork));
  let joined = points[0] as ForkPoint;
  for (const { fork, rooted } of points.slice(1)) {
    const { tree, conflicts } = await trialMerge(git, joined.fork, fork);
    if (conflicts.length > 0 || tree === (await treeOf(git, joined.fork))) continue;
    joined = { fork: await plainCommit(git, tree, [joined.fork, fork]), rooted: joined.rooted && rooted };
  }
  return joined;
}
