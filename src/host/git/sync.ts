/** Bringing a worktree's base into its branch, with its uncommitted work kept. */
import { YardError } from "../../protocol/errors.ts";
import type { Synced } from "../../protocol/task.ts";
import { readBase } from "./base.ts";
import { settledBranch } from "./commit.ts";
import { CHANGE_DEADLINE_MS } from "./git.ts";
import { ownCommit } from "./hooks.ts";
import { capture, keep, moveFiles, moveHead, stagedCommits } from "./keep.ts";
import { conflictError, tipName } from "./merge.ts";
import type { Checkout, Repository } from "./repository.ts";
import { standingOf } from "./standing.ts";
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
  if (remote && remote !== ".")
    await repository.git.read(["fetch", "--quiet", "--no-recurse-submodules", "--", remote], SLOW);

  const { tree, head, snapshot } = await capture(repository, checkout, false);
  const { base, fork, rooted } = snapshot.standing;
  if (!base) throw new YardError("conflict", `${branch} has no base to bring in.`);
  const synced = { worktree: checkout.id, branch, base: tipName(base) };
  if (await git.isAncestor(base.tip, head)) return { ...synced, commit: head, moved: false };
  const clean = ({ tree, conflicts }: { tree: string; conflicts: string[] }): string => {
    if (conflicts.length > 0) throw conflictError(branch, synced.base, conflicts);
    return tree;
  };
  // Only where its own work builds on commits that were squashed does the fork point differ from git's own.
  const merged = async (): Promise<string> => {
    const plain = await trialMerge(git, head, base.tip);
    return clean(rooted || plain.conflicts.length === 0 ? plain : await trialApply(git, base.tip, fork, head));
  };
  const commit = (await git.isAncestor(head, base.tip))
    ? base.tip
    : await ownCommit(git, await merged(), [head, base.tip], `Merge ${synced.base} into ${branch}`);

  const args = ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", commit];
  const result = await git.run(args, SLOW);
  if (result.ok) return { ...synced, commit, moved: true };
  // Uncommitted work is in the way. It is merged too, and stays uncommitted.
  const files = clean(await trialApply(git, commit, head, await plainCommit(git, tree, [head])));
  const added = await git.fields(["diff-tree", "-r", "--name-only", "--diff-filter=A", "-z", tree, files]);
  if ((await Promise.all(added.map((path) => git.stat(path)))).some(Boolean)) throw git.failure(args, result);
  await keep(
    git,
    `checkpoints/${checkout.id}-synced/${Date.now()}`,
    tree,
    [head, ...(await stagedCommits(repository, checkout, head))],
    {},
  );
  await moveFiles(repository, checkout, tree, files);
  await moveHead(git, head, commit, `merge ${synced.base}: by yard`);
  return { ...synced, commit, moved: true };
}
