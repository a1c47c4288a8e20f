/** What merging and pushing share: one version of a worktree's work, as a commit. */
import { YardError } from "../../protocol/errors.ts";
import { type Git, nulSeparated, shownPath, someOf } from "./git.ts";
import { COMMIT_HOOKS, HOOKED, hookRefusal, hooksOf, ownCommit, runCommitHooks } from "./hooks.ts";
import { copiedAmong } from "./left-out.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { type Snapshot, Viewpoint } from "./snapshot.ts";
import { undeclaredLinks } from "./submodules.ts";
import { treeOf } from "./trial.ts";

export interface Work {
  branch: string;
  snapshot: Snapshot;
  /** Of all that the snapshot holds. */
  tree: string;
  /** Runs the hooks, if any work is uncommitted. Resolves to a commit of it all, to which the branch has not moved. */
  commit(): Promise<string>;
}

/** The branch of a checkout that is fit to be merged or pushed. */
export async function settledBranch(repository: Repository, checkout: Checkout): Promise<string> {
  const operation = await unfinishedOperation(repository.gitIn(checkout), checkout, repository.sandboxOf(checkout));
  if (operation) throw new YardError("conflict", operation);
  if (checkout.branch) return checkout.branch;
  throw new YardError("conflict", `${checkout.top} is on no branch. Run \`git switch -c NAME\` there first.`);
}

export function changedSince(branch: string, cause = "has changed since you looked"): YardError {
  const problem = { kind: "changed" as const, files: [], output: "", prompt: "" };
  return new YardError("conflict", `${branch} ${cause}, so nothing was done. Look at it again.`, problem);
}

/** Throws unless it is the version that was asked for, and all of it can be committed. */
export async function workOf(
  repository: Repository,
  checkout: Checkout,
  { expect, message }: { expect?: string; message?: string },
): Promise<Work> {
  const git = repository.gitIn(checkout);
  const branch = await settledBranch(repository, checkout);
  await using viewpoint = await Viewpoint.open(repository, checkout);
  const snapshot = await viewpoint.snapshot();
  const { version, uncommitted, repositories, unmerged, standing } = snapshot;
  const named = (paths: string[]): string => someOf(paths.map(shownPath));
  const refuse = (cause: string): YardError => new YardError("conflict", `${branch} ${cause}`);
  if (expect !== undefined && expect !== version) throw changedSince(branch);
  if (unmerged.length > 0)
    throw refuse(`has unresolved conflicts (${named(unmerged)}). Resolve them and run \`git add\`.`);
  if (repositories.length > 0) {
    throw refuse(
      `holds a git repository of its own (${named(repositories)}), whose files git would leave out. Delete its .git folder, or make it a submodule.`,
    );
  }
  if (standing.ahead > 0) {
    const added = await git.fields([
      "log",
      "--format=",
      "--name-only",
      "--no-renames",
      "--diff-filter=A",
      "-z",
      standing.head,
      "--not",
      ...standing.foreign,
      "--",
    ]);
    const copied = await copiedAmong(repository, checkout, added);
    if (copied.length > 0)
      throw refuse(
        `has commits with files that yard copied in (${named(copied)}). Take them out of those commits first.`,
      );
  }
  if (uncommitted.length > 0 && message === undefined) {
    throw refuse(`has uncommitted work (${named(uncommitted)}). Give a message (-m) to commit it with.`);
  }
  const tree = await viewpoint.storedTree(snapshot);
  if (!tree) throw changedSince(branch, "changed while it was being read");
  const links = await undeclaredLinks(git, standing.fork, tree);
  if (links.length > 0) {
    throw refuse(
      `has a git repository of its own (${named(links)}) as an empty link. Make it a submodule, or delete its .git folder and run \`git rm --cached\` on it.`,
    );
  }

  async function commit(): Promise<string> {
    if (!tree || tree === (await treeOf(git, standing.head))) return standing.head;
    const hooks = await hooksOf(repository, git);
    if (!(await hooks.has(COMMIT_HOOKS.commit))) return ownCommit(git, tree, [standing.head], message ?? "");
    await using staging = await Viewpoint.open(repository, checkout);
    const staged = hooks.git.with({ GIT_INDEX_FILE: await staging.indexOf(tree) });
    const refusal = (output: string): YardError => hookRefusal(`the commit of ${branch}`, output);
    const text = await runCommitHooks({ ...hooks, git: staged }, "commit", message ?? "", refusal);
    const added = await staged.fields(["diff-index", "--cached", "--name-only", "--diff-filter=A", "-z", tree]);
    const unwanted = [...snapshot.leftOut, ...(await copiedAmong(repository, checkout, added))];
    if (added.length > 0)
      await staged.read(["update-index", "--force-remove", "-z", "--stdin"], nulSeparated(unwanted));
    const hooked = await staged.read(["write-tree"]);
    if (hooked !== tree && expect !== undefined) throw changedSince(branch, "was changed by a git hook");
    return ownCommit(git, hooked, [standing.head], text);
  }
  return { branch, snapshot, tree, commit };
}

export async function requireUnmoved(git: Git, { branch, snapshot }: Work): Promise<void> {
  if ((await git.commitOf(`refs/heads/${branch}`)) !== snapshot.standing.head)
    throw changedSince(branch, "got another commit meanwhile");
}

/** Moves the branch to the commit of its uncommitted work, unless it has moved by itself. No file is touched. */
export async function adoptCommit(repository: Repository, checkout: Checkout, from: string, to: string): Promise<void> {
  const git = repository.gitIn(checkout);
  if (from === to || !checkout.branch) return;
  await git.run(["update-ref", "-m", "commit: by yard", `refs/heads/${checkout.branch}`, to, from]);
  if ((await git.commitOf("HEAD")) !== to) return;
  await git.run(["reset", "--quiet", "--mixed", to]);
  await (await hooksOf(repository, git)).git.run(["hook", "run", "--ignore-missing", "post-commit"], HOOKED);
}
