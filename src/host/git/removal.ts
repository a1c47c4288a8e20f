/** Removing a worktree, and finding out first what would go with it. */
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { exists, isWithin } from "../../common/home/real-paths.ts";
import { YardError } from "../../protocol/errors.ts";
import type { RemovalFacts } from "../../protocol/task.ts";
import { dropCheckpoints } from "./checkpoints.ts";
import { keepDiscarded } from "./discard.ts";
import { CHANGE_DEADLINE_MS, type Git, OFFLINE, shownPath, someOf } from "./git.ts";
import { commitsLeftBehind } from "./left-behind.ts";
import { copiedAmong, editedCopies, hashOf, linksToIgnoredFolders } from "./left-out.ts";
import { readNotes } from "./notes.ts";
import { Observer } from "./observer.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { standingOf } from "./standing.ts";
import { populatedSubmodules } from "./submodules.ts";
import { fillWorktree, removeEmptyParent } from "./worktrees.ts";

const IGNORED_SHOWN = 100;
/** The refs that outlive a worktree. Those under refs/bisect and refs/worktree do not. */
const SHARED_REFS = ["--branches", "--tags", "--remotes"];

type Losses = Pick<RemovalFacts, "obstacle" | "discardable" | "unmerged" | "ignored" | "ignoredCount">;

/** `runFilters` is for when the removal has been asked for. Without it, this only looks. */
export async function lossesOf(repository: Repository, checkout: Checkout, runFilters: boolean): Promise<Losses> {
  if (checkout.unfilled)
    return {
      obstacle: null,
      discardable: true,
      unmerged: await whyBranchStays(repository, checkout, repository.gitIn(checkout)),
      ignored: [],
      ignoredCount: 0,
    };
  await repository.sandboxOf(checkout)?.carry();
  await using observer = await Observer.open(
    repository.gitIn(checkout),
    checkout.gitDir,
    repository.commonDir,
    runFilters,
  );
  const listed = await observer.git.fields(["ls-files", "-z", "-oi", "--exclude-standard", "--directory"]);
  const lasting = await obstacleTo(repository, checkout, observer, runFilters);
  return {
    obstacle: lasting ?? (await unsavedWork(repository, checkout, observer)),
    discardable: lasting === null,
    unmerged: await whyBranchStays(repository, checkout, observer.git),
    ignored: listed.slice(0, IGNORED_SHOWN).map(shownPath),
    ignoredCount: listed.length,
  };
}

/** The branch of a worktree that is about to go, if that is to go too. */
export interface Doomed {
  branch: string;
  tip: string;
}

/**
 * `branch` says what becomes of the branch. "if-untouched" deletes one that was made with the worktree and never used, and
 * "discard" any, once all the work is kept. `aboutToRemove` resolves once the step will be remembered after a crash.
 */
export async function removeWorktree(
  repository: Repository,
  checkout: Checkout,
  fate: "keep" | "delete" | "if-untouched" | "discard",
  aboutToRemove: (doomed: Doomed | null) => Promise<void> = async () => {},
): Promise<void> {
  const { git } = repository;
  const { branch } = checkout;
  const sandbox = repository.sandboxOf(checkout);
  if (!checkout.unfilled) await sandbox?.carry();
  const tip = branch && (await git.commitOf(`refs/heads/${branch}`));
  const { obstacle, discardable, unmerged } = await lossesOf(repository, checkout, true);
  const refusal = fate === "discard" ? !discardable && obstacle : (obstacle ?? (fate === "delete" && unmerged));
  if (refusal) throw new YardError("conflict", refusal);
  if (fate === "discard")
    await keepDiscarded(repository, checkout.unfilled ? await fillWorktree(repository, checkout) : checkout);
  const goes = fate === "if-untouched" ? (await readNotes(checkout)).madeAt === tip : fate !== "keep";
  const doomed = branch && tip && goes ? { branch, tip } : null;
  await aboutToRemove(doomed);
  await (sandbox ? sandbox.demolish() : letGitRemove(git, checkout, fate === "discard"));
  await finishRemoval(repository, checkout, doomed);
}

async function letGitRemove(git: Git, { top, gitDir, unfilled }: Checkout, discard: boolean): Promise<void> {
  // Without --force git looks once more for uncommitted work. But it then refuses submodules, and files that yard leaves out.
  const plain =
    !discard &&
    !unfilled &&
    !(await exists(join(gitDir, "modules"))) &&
    (await populatedSubmodules(git.in(top))).length === 0 &&
    !(await git.in(top).ask(["ls-files", "-o", "--exclude-standard"]));
  const args = ["worktree", "remove", ...(plain ? [] : ["--force", "--force"]), "--", top];
  const result = await git.run(args, { deadlineMs: CHANGE_DEADLINE_MS });
  if (await exists(gitDir)) throw git.failure(args, result);
}

/** What follows once git has dropped the worktree's record. It may be done twice. */
export async function finishRemoval(repository: Repository, checkout: Checkout, doomed: Doomed | null): Promise<void> {
  const { git } = repository;
  // git leaves the folder if a program writes into it meanwhile.
  await rm(checkout.top, { recursive: true, force: true, maxRetries: 10 }).catch(() => {});
  await removeEmptyParent(repository, checkout.top);
  await dropCheckpoints(git, checkout);
  // A commit that was made meanwhile keeps the branch.
  if (!doomed || !(await git.run(["update-ref", "-d", `refs/heads/${doomed.branch}`, doomed.tip])).ok) return;
  await git.run(["config", "--remove-section", `branch.${doomed.branch}`]);
}

/** What a discard would keep. */
async function unsavedWork(repository: Repository, checkout: Checkout, observer: Observer): Promise<string | null> {
  const { top, gitDir } = checkout;
  const sandbox = repository.sandboxOf(checkout);
  const operation = await unfinishedOperation(observer.git, checkout, sandbox);
  if (operation) return operation;
  const { paths, added } = await observer.uncommitted();
  const stats = await Promise.all(added.slice(0, IGNORED_SHOWN).map((path) => observer.git.stat(path)));
  const links = await linksToIgnoredFolders(
    observer.git,
    gitDir,
    added.filter((_, at) => stats[at]?.isSymbolicLink()),
  );
  const leftOut = new Set([...links, ...(await copiedAmong(repository, checkout, added))]);
  const unsaved = paths.filter((path) => !leftOut.has(path)).map(shownPath);
  if (unsaved.length > 0) return `${top} has uncommitted work (${someOf(unsaved)}). Commit it first, or add --discard.`;
  const copies = await editedCopies(repository, checkout);
  if (copies.length > 0)
    return `${top} has files that yard copied in (${someOf(copies)}), and that now differ from the project's own. Keep what you need of them, then add --discard.`;
  if ((await sandbox?.strays())?.length)
    return `${top} has a stash or another branch that only its sandbox holds. Merge or drop that there, or add --discard.`;
  const loose = await observer.git.ask(["rev-list", "-1", "HEAD", "--not", ...SHARED_REFS]);
  return loose ? `${top} has commits that no branch holds. Run \`git switch -c NAME\` there first.` : null;
}

/** What even a discard would lose, or may not touch. */
async function obstacleTo(
  repository: Repository,
  checkout: Checkout,
  observer: Observer,
  runFilters: boolean,
): Promise<string | null> {
  const { top, main, locked, gitDir } = checkout;
  if (main || gitDir === repository.commonDir) return "This is the project's own checkout, which yard never removes.";
  if (locked) return `${top} is locked. Run \`git worktree unlock\` on it first.`;
  const inner = (await repository.matching((other) => isWithin(top, other.top))).find((other) => other.top !== top);
  if (inner) return `The worktree ${inner.top} lies inside ${top}. Remove that one first.`;
  const hidden = await observer.hiddenEdits();
  if (hidden.length > 0)
    return `${top} has uncommitted work (${someOf(hidden.map(shownPath))}) that git is told to overlook. Commit or revert it first.`;
  if (await observer.git.ask(["rev-list", "-1", "--glob=refs/worktree", "--not", ...SHARED_REFS])) {
    return `${top} has commits that no branch holds. Run \`git switch -c NAME\` there first.`;
  }
  const git = repository.gitIn(checkout);
  const own = await repository.own();
  const original = repository.git.in(own?.top ?? repository.top);
  const { copied = {} } = await readNotes(checkout);
  return (await workInSubmodules(git, original, runFilters)) ?? workInIgnoredClones(git, original, copied);
}

/** Unless yard copied one in, only its branches count: package managers leave clones that are detached, or that hold built files. */
async function workInIgnoredClones(parent: Git, original: Git, copied: object): Promise<string | null> {
  // Of all that is ignored, only a repository is listed with a slash at its end.
  for (const path of (await parent.fields(["ls-files", "-z", "-oi", "--exclude-standard", "--", "*/"])).map(
    shownPath,
  )) {
    const git = parent.in(resolve(parent.cwd, path)).with(OFFLINE);
    const same = original.in(resolve(original.cwd, path));
    const unpushed = await git.ask(["rev-list", "--branches", "--not", "--remotes"]);
    if (unpushed && !(await holdsAll(same, unpushed))) {
      return `The ignored repository ${git.cwd} has commits that exist nowhere else. Push them, or delete that folder.`;
    }
    const edited = Object.hasOwn(copied, path) ? await editsBeside(git, same.cwd) : [];
    if (edited.length > 0)
      return `The copied repository ${git.cwd} has uncommitted work (${someOf(edited)}). Move it elsewhere, or delete that folder.`;
  }
  return null;
}

/** Its uncommitted files that are not the same in the folder `original`. */
async function editsBeside(git: Git, original: string): Promise<string[]> {
  const gitDir = await git.read(["rev-parse", "--absolute-git-dir"]);
  await using observer = await Observer.open(git, gitDir, gitDir);
  const edited: string[] = [];
  for (const path of (await observer.uncommitted()).paths.map(shownPath))
    if ((await hashOf(join(git.cwd, path))) !== (await hashOf(join(original, path)))) edited.push(path);
  return edited;
}

async function uncommittedWork(observer: Observer): Promise<string | null> {
  const paths = [...(await observer.uncommitted()).paths, ...(await observer.hiddenEdits())];
  if (paths.length === 0) return null;
  return `${observer.git.cwd} has uncommitted work (${someOf(paths.map(shownPath))}). Commit, stash or discard it first.`;
}

/** A submodule's repository is deleted with the worktree. `original` is the same checkout in the project's own. */
async function workInSubmodules(parent: Git, original: Git, runFilters: boolean): Promise<string | null> {
  for (const path of await populatedSubmodules(parent)) {
    const git = parent.in(join(parent.cwd, path));
    const same = original.in(join(original.cwd, path));
    const gitDir = await git.read(["rev-parse", "--absolute-git-dir"]);
    await using observer = await Observer.open(git, gitDir, gitDir, runFilters);
    const unsaved =
      (await unfinishedOperation(git, { gitDir, top: git.cwd })) ??
      (await uncommittedWork(observer)) ??
      (await workInSubmodules(git, same, runFilters));
    if (unsaved) return unsaved;
    const unpushed = await observer.git.read(["rev-list", "--all", "--not", "--remotes"]);
    if (unpushed && !(await holdsAll(same, unpushed))) {
      return `The submodule ${git.cwd} has commits that exist nowhere else. Push them first.`;
    }
  }
  return null;
}

async function holdsAll(git: Git, commits: string): Promise<boolean> {
  if (!(await exists(join(git.cwd, ".git")))) return false;
  const offline = git.with(OFFLINE);
  return (await offline.run(["rev-list", "--no-walk", "--quiet", "--stdin"], { input: Buffer.from(`${commits}\n`) }))
    .ok;
}

async function whyBranchStays(repository: Repository, checkout: Checkout, git: Git): Promise<string | null> {
  const { branch } = checkout;
  if (!branch) return null;
  const standing = await standingOf(git, repository, checkout).catch(() => null);
  if (standing?.contained) {
    if ((await commitsLeftBehind(git, checkout, standing, true)) === 0) return null;
    return `${branch} started from commits that ${standing.base?.name} lacks, and no other branch holds. Keep the branch, or add --discard.`;
  }
  if (standing?.base && standing.ahead === 0)
    return `${branch} started from commits that ${standing.base.name} lacks. Keep the branch, or add --discard.`;
  const cause = standing?.base
    ? `has ${standing.ahead === 1 ? "a commit" : `${standing.ahead} commits`} that ${standing.base.name} lacks`
    : "has no base that holds its commits";
  return `${branch} is not merged: it ${cause}. Merge it first, keep the branch, or add --discard.`;
}
