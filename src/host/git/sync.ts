/** Bringing a worktree's base into its branch, and what others have pushed to that, with its uncommitted work kept. */
import { YardError } from "../../protocol/errors.ts";
import type { Synced } from "../../protocol/task.ts";
import { readBase } from "./base.ts";
import { settledBranch } from "./commit.ts";
import { forwardArguments, spareSubmodules } from "./fast-forward.ts";
import { CHANGE_DEADLINE_MS } from "./git.ts";
import { ownCommit } from "./hooks.ts";
import { capture, keep, moveFiles, moveHead, stage, stagedCommits } from "./keep.ts";
import { conflictError, tipName } from "./merge.ts";
import { readNotes } from "./notes.ts";
import { addedByOthers } from "./push.ts";
import type { Checkout, Repository } from "./repository.ts";
import { standingOf } from "./standing.ts";
import { changesBetween } from "./tree-diff.ts";
import { plainCommit, trialApply, trialMerge } from "./trial.ts";

const SLOW = { deadlineMs: CHANGE_DEADLINE_MS };

export async function syncWorktree(repository: Repository, checkout: Checkout, fetch: boolean): Promise<Synced> {
  if (checkout.main) throw new YardError("conflict", "This is the project's own checkout, which yard leaves to you.");
  const git = repository.gitIn(checkout);
  const branch = await settledBranch(repository, checkout);
  const name = fetch && (await standingOf(git, repository, checkout)).base?.name;
  const remote =
    name &&
    ((await git.ask(["config", `branch.${name}.remote`])) ?? ((await readBase(git, name))?.upstream && "origin"));
  const { pushed, pushing } = await readNotes(checkout);
  for (const each of new Set([remote, fetch && pushed?.remote]))
    if (each && each !== ".")
      await repository.git.read(["fetch", "--quiet", "--no-recurse-submodules", "--", each], SLOW);

  const { tree, head, snapshot } = await capture(repository, checkout, false);
  const { base, fork, rooted, landed } = snapshot.standing;
  if (!base) throw new YardError("conflict", `${branch} has no base to bring in.`);
  const clean = (source: string, { tree, conflicts }: { tree: string; conflicts: string[] }): string => {
    if (conflicts.length > 0) throw conflictError(branch, source, conflicts);
    return tree;
  };
  const brought: string[] = [];
  let commit = head;
  const bringIn = async (source: string, tip: string, ownFork?: string): Promise<void> => {
    if (await git.isAncestor(tip, commit)) return;
    brought.push(source);
    const merged = async (): Promise<string> => {
      const plain = await trialMerge(git, commit, tip);
      return clean(source, ownFork && plain.conflicts.length > 0 ? await trialApply(git, tip, ownFork, commit) : plain);
    };
    commit = (await git.isAncestor(commit, tip))
      ? tip
      : await ownCommit(git, await merged(), [commit, tip], `Merge ${source} into ${branch}`);
  };
  // What was pushed before a merge on the forge is of the past.
  if (pushed && landed?.head !== pushed.commit) {
    const theirs = await addedByOthers(repository.git, branch, pushed, pushing);
    if (theirs) await bringIn(`${pushed.remote}/${branch}`, theirs);
  }
  // Only where its own work builds on commits that were squashed does the fork point differ from git's own.
  await bringIn(tipName(base), base.tip, rooted ? undefined : fork);
  const synced = { worktree: checkout.id, branch, base: tipName(base), commit, moved: commit !== head, brought };
  if (!synced.moved) return synced;

  await spareSubmodules(git, await changesBetween(git, head, commit));
  const args = forwardArguments(commit);
  const result = await git.run(args, { ...SLOW, outlives: true });
  if (result.ok) return synced;
  // Uncommitted work is in the way. It is merged too, and stays as it was: staged or not.
  const carried = async (work: string): Promise<string> =>
    clean(brought.at(-1) ?? "", await trialApply(git, commit, head, work));
  const files = await carried(await plainCommit(git, tree, [head]));
  const staged = await stagedCommits(repository, checkout, head);
  const index = staged[0] && (await carried(staged[0]));
  const added = await git.fields(["diff-tree", "-r", "--name-only", "--diff-filter=A", "-z", tree, files]);
  if ((await Promise.all(added.map((path) => git.stat(path)))).some(Boolean)) throw git.failure(args, result);
  await keep(git, `checkpoints/${checkout.id}-synced/${Date.now()}`, tree, [head, ...staged], {});
  await moveFiles(repository, checkout, tree, files);
  await moveHead(git, head, commit, `merge ${synced.base}: by yard`);
  if (index) await stage(git, index);
  return synced;
}
