/**
 * Merging a worktree's branch into its base, whole or not at all. The merge is first tried in the object store, which
 * finds conflicts and tells which files it will write. Then git makes it for real where the base is checked out, so
 * that hooks see what they would see in the user's own `git merge`.
 */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { exists } from "../../common/home/real-paths.ts";
import { conflictPrompt } from "../../common/prompts/conflict.ts";
import { YardError } from "../../protocol/errors.ts";
import { MAX_CHANGED_FILES } from "../../protocol/limits.ts";
import type { Merge, Merged } from "../../protocol/task.ts";
import { commitWithHooks, requireVersion, runWithHooks, settledBranch, statusOf, withWorkCommitted } from "./commit.ts";
import { CHANGE_DEADLINE_MS, foldersOf, type Git, nulSeparated, type RawPath, shownPath, someOf } from "./git.ts";
import { addNotes } from "./notes.ts";
import { Observer } from "./observer.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { standingOf } from "./standing.ts";
import { plainCommit, trialMerge } from "./trial.ts";
import { addWorktree, freeFolder, removeEmptyParent } from "./worktrees.ts";

const FROM_STDIN = ["--pathspec-from-file=-", "--pathspec-file-nul"];
const LITERALLY = { GIT_LITERAL_PATHSPECS: "1" };

interface MergePlan extends Merge {
  task: Checkout;
  branch: string;
  base: string;
  head: string;
}

export async function mergeWorktree(repository: Repository, task: Checkout, request: Merge): Promise<Merged> {
  if (task.main) {
    throw new YardError("conflict", "This is the project's own checkout, which has no base. Name a worktree's branch.");
  }
  const branch = await settledBranch(task);
  await requireVersion(repository, task, request.expect);
  const standing = await standingOf(repository.git.in(task.top), repository, task);
  if (!standing.base) {
    throw new YardError(
      "conflict",
      `${branch} has no base. Switch the project's own checkout to the branch to merge into.`,
    );
  }
  const { name: base, commit: baseCommit } = standing.base;
  const commit = await withWorkCommitted(repository, task, request.message, {
    async check(git) {
      await requireCleanMerge(
        git,
        { branch, base },
        baseCommit,
        await plainCommit(git, await git.read(["write-tree"]), [standing.head]),
      );
    },
    async finish(head) {
      if (head === standing.head && standing.contained) {
        throw new YardError("conflict", `There is nothing to merge: ${base} has all that is on ${branch}.`);
      }
      const plan = { ...request, task, branch, base, head };
      await requireCleanMerge(repository.git, plan, baseCommit, head);
      return withBaseCheckedOut(repository, base, (target) => mergeInto(repository, target, plan));
    },
  });
  return { worktree: task.id, branch, base, commit, version: null, already: false, forwardedTo: null };
}

/** Returns the merged tree. */
async function requireCleanMerge(
  git: Git,
  { branch, base }: Pick<MergePlan, "branch" | "base">,
  ours: string,
  theirs: string,
): Promise<string> {
  const { tree, conflicts } = await trialMerge(git, ours, theirs);
  if (conflicts.length === 0) return tree;
  const what = `${branch} conflicts with ${base} in ${someOf(conflicts)}`;
  throw new YardError("conflict", `${what}, so nothing was changed. Merge ${base} into ${branch} first.`, {
    kind: "conflict",
    files: conflicts.slice(0, MAX_CHANGED_FILES),
    output: "",
    prompt: conflictPrompt(branch, base, someOf(conflicts)),
  });
}

async function withBaseCheckedOut<T>(
  repository: Repository,
  base: string,
  work: (target: Checkout) => Promise<T>,
): Promise<T> {
  const existing = await repository.onBranch(base);
  if (existing) return work(existing);
  const top = await freeFolder(repository, `merging-${base}`);
  await addWorktree(repository, top, base);
  try {
    return await work(await repository.checkout(top));
  } finally {
    await repository.git.run(["worktree", "remove", "--force", "--", top], { deadlineMs: CHANGE_DEADLINE_MS });
    await removeEmptyParent(repository, top);
  }
}

/** Uncommitted work in `target` stays as it is, staged or not, and out of the merge. Returns the base's new commit. */
async function mergeInto(repository: Repository, target: Checkout, plan: MergePlan): Promise<string> {
  const operation = await unfinishedOperation(target);
  if (operation) throw new YardError("conflict", operation);
  const git = repository.git.in(target.top);
  const before = await git.read(["rev-parse", "HEAD"]);
  const tree = await requireCleanMerge(git, plan, before, plan.head);
  const written = await git.fields(["diff-tree", "-r", "--name-only", "-z", before, tree]);
  const status = await statusOf(git);
  await using observer = await Observer.open(git, target.gitDir, repository.commonDir, true);
  const edited = [...status.map((entry) => entry.slice(3)), ...(await observer.hiddenEdits())];
  await requireRoom(git, plan, edited, written, tree);

  const index = await git.read(["write-tree"]);
  const staged = status.filter((entry) => !/^[ ?]/.test(entry)).map((entry) => entry.slice(3));
  try {
    if (staged.length > 0) await git.read(["read-tree", "--reset", before]);
    await (plan.squash ? squash : merge)(repository, git, plan);
  } catch (error) {
    await undo(git, target, { before, tree, written, index });
    throw error;
  }
  // From here on the merge has happened, and nothing may throw: that would take the task's commit back.
  if (staged.length > 0)
    await git.with(LITERALLY).run(["reset", "--quiet", index, ...FROM_STDIN], nulSeparated(staged));
  const commit = (await git.commitOf("HEAD")) ?? "";
  const squashed = plan.squash ? { head: plan.head, commit } : undefined;
  await addNotes(plan.task, { worked: true, squashed }).catch(() => {});
  return commit;
}

/** git itself would overwrite ignored files, and would have begun by the time that it noticed some of the others. */
async function requireRoom(
  git: Git,
  plan: MergePlan,
  edited: RawPath[],
  written: RawPath[],
  tree: string,
): Promise<void> {
  const willWrite = new Set(written);
  const inTheWay = new Set(edited.filter((path) => willWrite.has(path)));
  const added = await git.fields(["diff-tree", "-r", "--name-only", "--diff-filter=A", "-z", "HEAD", tree]);
  const folders = added.flatMap(foldersOf).filter((folder) => !willWrite.has(folder));
  for (const path of new Set([...added, ...folders])) {
    const found = await git.stat(path);
    if (found && !found.isDirectory()) inTheWay.add(path);
    else if (found && willWrite.has(path)) {
      for (const inside of await git.with(LITERALLY).fields(["ls-files", "-oz", "--", shownPath(path)]))
        inTheWay.add(inside);
    }
  }
  if (inTheWay.size === 0) return;
  const files = someOf([...inTheWay].map(shownPath));
  throw new YardError(
    "conflict",
    `Merging ${plan.branch} would overwrite uncommitted work in ${git.cwd} (${files}), so nothing was changed. Commit, stash or move it first.`,
  );
}

/** Always a merge commit, so that the hooks run and the task can be reverted as one, unless merge.ff says otherwise. */
async function merge(repository: Repository, git: Git, { task, branch, head, message }: MergePlan): Promise<void> {
  const fastForward = (await git.ask(["config", "merge.ff"])) === null ? ["--no-ff"] : [];
  const flags = ["--quiet", "--no-edit", "--no-autostash", "--no-squash", "--commit", ...fastForward];
  await commitWithHooks(repository, git, task, ["merge", ...flags, "-m", message ?? `Merge branch '${branch}'`, head]);
}

async function squash(repository: Repository, git: Git, { task, branch, head, message }: MergePlan): Promise<void> {
  const log = await git.read([
    "rev-list",
    "--reverse",
    "--no-merges",
    "--no-commit-header",
    "--format=%B%x00",
    head,
    "^HEAD",
  ]);
  const messages = log.split("\0").flatMap((each) => each.trim() || []);
  const subjects = messages.map((each) => `- ${each.split("\n")[0]}`).join("\n");
  const described = messages.length === 1 ? log.replace("\0", "") : `Squash branch '${branch}'\n\n${subjects}`;
  const args = ["merge", "--quiet", "--squash", "--ff", "--no-autostash", head];
  const staged = await runWithHooks(repository, git, args);
  if (!staged.ok) throw git.failure(args, staged);
  await commitWithHooks(repository, git, task, ["commit", "--quiet", "--message", message ?? described]);
}

/** Puts back only the files that the merge wrote. `git merge --abort` would also reset whatever a hook had staged. */
async function undo(
  git: Git,
  { gitDir }: Checkout,
  { before, tree, written, index }: { before: string; tree: string; written: RawPath[]; index: string },
): Promise<void> {
  // If git refused at the outset, the files may hold an edit that was saved a moment ago.
  const began =
    (await exists(join(gitDir, "MERGE_HEAD"))) || !(await git.run(["diff-index", "--cached", "--quiet", before])).ok;
  await git.run(["merge", "--quit"]);
  await rm(join(gitDir, "SQUASH_MSG"), { force: true });
  if (began && written.length > 0) {
    await git.read(["read-tree", "--reset", tree]);
    const options = { ...nulSeparated(written), deadlineMs: CHANGE_DEADLINE_MS };
    await git.with(LITERALLY).read(["restore", "--source", before, "--staged", "--worktree", ...FROM_STDIN], options);
  }
  await git.read(["read-tree", "--reset", index]);
}
