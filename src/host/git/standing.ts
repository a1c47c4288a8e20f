/** How a worktree's commits stand against its base. */
import { YardError } from "../../protocol/errors.ts";
import { type Git, shownPath } from "./git.ts";
import { readNotes, type WorktreeNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";

const NOBODY = ["-c", "user.name=yard", "-c", "user.email=yard@localhost"];

export interface Fork {
  head: string;
  base: { name: string; commit: string } | null;
  /** The merge base. With no base, `head`. */
  fork: string;
}

export interface Standing extends Fork {
  ahead: number;
  behind: number;
  conflicts: string[];
  /** The base has all that its commits hold, if only by a squash. */
  contained: boolean;
  /** It is contained, and not just because it has yet to commit anything. */
  merged: boolean;
}

/** The branch that the worktree was started from while that exists, else the project's own. */
export async function baseName(
  repository: Repository,
  checkout: Checkout,
  notes: WorktreeNotes,
  branchExists: (name: string) => boolean | Promise<boolean>,
): Promise<string | null> {
  if (checkout.main) return null;
  for (const name of [notes.base, await repository.ownBranch()]) {
    if (name && name !== checkout.branch && (await branchExists(name))) return name;
  }
  return null;
}

/** `git` runs in the checkout. */
export async function forkOf(git: Git, repository: Repository, checkout: Checkout): Promise<Fork> {
  const commitOf = (branch: string): Promise<string | null> => git.commitOf(`refs/heads/${branch}`);
  let commit: string | null = null;
  const [head, name] = await Promise.all([
    git.commitOf("HEAD"),
    baseName(repository, checkout, await readNotes(checkout), async (branch) => {
      commit = await commitOf(branch);
      return commit !== null;
    }),
  ]);
  if (!head) throw new YardError("conflict", `${checkout.top} has no commit yet.`);
  if (!name || !commit) return { head, base: null, fork: head };
  const fork = commit === head ? head : await git.ask(["merge-base", commit, head]);
  if (!fork) throw new YardError("conflict", `${checkout.branch ?? checkout.top} shares no history with ${name}.`);
  return { head, base: { name, commit }, fork };
}

export async function standingOf(git: Git, repository: Repository, checkout: Checkout): Promise<Standing> {
  const place = await forkOf(git, repository, checkout);
  const { head, base } = place;
  const plain = { ...place, ahead: 0, behind: 0, conflicts: [], contained: false, merged: false };
  if (!base) return plain;
  const counts = await git.read(["rev-list", "--left-right", "--count", `${base.commit}...${head}`]);
  const [behind = 0, ahead = 0] = counts.split("\t").map(Number);
  const notes = await readNotes(checkout);
  if (ahead === 0) {
    return { ...plain, behind, contained: true, merged: notes.worked || (await hasCommitted(git, checkout)) };
  }
  if (behind === 0) return { ...plain, ahead };
  const absorbed = { ...plain, ahead, behind, contained: true, merged: true };
  if (notes.squashed?.head === head && (await git.isAncestor(notes.squashed.commit, base.commit))) return absorbed;
  const [{ tree, conflicts }, baseTree] = await Promise.all([
    trialMerge(git, base.commit, head),
    git.read(["rev-parse", `${base.commit}^{tree}`]),
  ]);
  return conflicts.length === 0 && tree === baseTree ? absorbed : { ...plain, ahead, behind, conflicts };
}

/** Merges two commits in the object store alone. */
export async function trialMerge(
  git: Git,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
  const result = await git.run(args, { encoding: "latin1" });
  const [tree, ...paths] = result.stdout.split("\0").filter(Boolean);
  if (!tree) throw git.failure(args, result);
  // Some conflicts between renamed folders belong to no one file.
  return { tree, conflicts: result.ok || paths.length > 0 ? paths.map(shownPath) : ["."] };
}

/** A commit of what is in the index, on top of `parent`, that no branch holds. */
export async function trialCommit(git: Git, parent: string): Promise<string> {
  const tree = await git.read(["write-tree"]);
  return git.with({}, NOBODY).read(["commit-tree", "--no-gpg-sign", "-p", parent, "-m", "trial", tree]);
}

/** As far as its reflog knows. Catching up with the base moves a branch too, and is no work of its own. */
async function hasCommitted(git: Git, { branch }: Checkout): Promise<boolean> {
  const made = ["--walk-reflogs", "--extended-regexp", "--grep-reflog=^(commit|cherry-pick|revert|am)[ :]"];
  return Boolean(await git.ask(["rev-list", "-1", ...made, branch ? `refs/heads/${branch}` : "HEAD", "--"]));
}
