/** Commits and merges that are made in the object store alone. No branch holds them, and no file is touched. */
import { type Git, shownPath } from "./git.ts";

/** git may have no identity. With these, the same tree, parents and message always make the same commit. */
const NOBODY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) => [
    [`GIT_${who}_NAME`, "yard"],
    [`GIT_${who}_EMAIL`, "yard@localhost"],
    [`GIT_${who}_DATE`, "@0 +0000"],
  ]),
);

export interface Trial {
  tree: string;
  conflicts: string[];
}

export function plainCommit(git: Git, tree: string, parents: string[], message = "trial"): Promise<string> {
  const args = ["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => ["-p", parent]), "-m", message, tree];
  return git.with(NOBODY, ["-c", "i18n.commitEncoding=UTF-8"]).read(args);
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return git.read(["rev-parse", "--verify", `${commit}^{tree}`]);
}

export async function trialMerge(git: Git, ours: string, theirs: string): Promise<Trial> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
  const result = await git.run(args, { encoding: "latin1" });
  const [tree, ...paths] = result.stdout.split("\0").filter(Boolean);
  if (!tree) throw git.failure(args, result);
  // Some conflicts between renamed folders belong to no one file.
  return { tree, conflicts: result.ok || paths.length > 0 ? paths.map(shownPath) : ["."] };
}

/**
 * Applies to `onto` all that differs between `fork` and `work`, whatever their histories.
 * `merge-tree --merge-base` would do this, but takes git 2.40.
 */
export async function trialApply(git: Git, onto: string, fork: string, work: string): Promise<Trial> {
  if (onto === fork) return { tree: await treeOf(git, work), conflicts: [] };
  const grafted = (side: string): Promise<string> => plainCommit(git, `${side}^{tree}`, [fork]);
  return trialMerge(git, ...(await Promise.all([grafted(onto), grafted(work)])));
}
