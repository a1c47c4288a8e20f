/** Removing a worktree, and finding out first what would go with it. */
import { join, resolve } from "node:path";
import { exists, isWithin } from "../../common/home/real-paths.ts";
import { YardError } from "../../protocol/errors.ts";
import type { RemovalFacts } from "../../protocol/task.ts";
import { CHANGE_DEADLINE_MS, type Git, OFFLINE, shownPath, someOf } from "./git.ts";
import { readNotes } from "./notes.ts";
import { Observer } from "./observer.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { standingOf } from "./standing.ts";
import { populatedSubmodules } from "./submodules.ts";
import { removeEmptyParent } from "./worktrees.ts";

const IGNORED_SHOWN = 100;
/** The refs that outlive a worktree. Those under refs/bisect and refs/worktree do not. */
const SHARED_REFS = ["--branches", "--tags", "--remotes"];

type Losses = Pick<RemovalFacts, "obstacle" | "unmerged" | "ignored" | "ignoredCount">;

/** `runFilters` is for when the removal has been asked for. Without it, this only looks. */
export async function lossesOf(repository: Repository, checkout: Checkout, runFilters: boolean): Promise<Losses> {
  const { top, gitDir } = checkout;
  await using observer = await Observer.open(repository.git.in(top), gitDir, repository.commonDir, runFilters);
  const listed = await observer.git.fields(["ls-files", "-z", "-oi", "--exclude-standard", "--directory"]);
  return {
    obstacle: await obstacleTo(repository, checkout, observer, runFilters),
    unmerged: await whyBranchStays(repository, checkout, observer.git),
    ignored: listed.slice(0, IGNORED_SHOWN).map(shownPath),
    ignoredCount: listed.length,
  };
}

/** `branch` says what becomes of the branch. "if-untouched" deletes one that was made with the worktree and never used. */
export async function removeWorktree(
  repository: Repository,
  checkout: Checkout,
  branch: "keep" | "delete" | "if-untouched",
): Promise<void> {
  const { git } = repository;
  const { obstacle, unmerged } = await lossesOf(repository, checkout, true);
  const refusal = obstacle ?? (branch === "delete" ? unmerged : null);
  if (refusal) throw new YardError("conflict", refusal);
  const untouched = (await readNotes(checkout)).madeAt === (await git.in(checkout.top).commitOf("HEAD"));
  // git refuses a worktree with submodules, however clean they are.
  const hasSubmodules =
    (await exists(join(checkout.gitDir, "modules"))) || (await populatedSubmodules(git.in(checkout.top))).length > 0;
  await git.read(["worktree", "remove", ...(hasSubmodules ? ["--force"] : []), "--", checkout.top], {
    deadlineMs: CHANGE_DEADLINE_MS,
  });
  await removeEmptyParent(repository, checkout.top);
  if (checkout.branch && (branch === "delete" || (branch === "if-untouched" && untouched))) {
    await git.read(["branch", "-D", "--", checkout.branch]);
  }
}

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
  const unsaved = (await unfinishedOperation(checkout)) ?? (await uncommittedWork(observer));
  if (unsaved) return unsaved;
  if (await observer.git.ask(["rev-list", "-1", "HEAD", "--glob=refs/worktree", "--not", ...SHARED_REFS])) {
    return `${top} has commits that no branch holds. Run \`git switch -c NAME\` there first.`;
  }
  const git = repository.git.in(top);
  const own = await repository.own();
  return (await workInSubmodules(git, own?.top ?? repository.top, runFilters)) ?? commitsInIgnoredClones(git);
}

/** Only their branches count: package managers leave clones that are detached, or that hold built files. */
async function commitsInIgnoredClones(parent: Git): Promise<string | null> {
  // Of all that is ignored, only a repository is listed with a slash at its end.
  for (const path of await parent.fields(["ls-files", "-z", "-oi", "--exclude-standard", "--", "*/"])) {
    const git = parent.in(resolve(parent.cwd, shownPath(path))).with(OFFLINE);
    if (await git.ask(["rev-list", "-1", "--branches", "--not", "--remotes"])) {
      return `The ignored repository ${git.cwd} has commits that exist nowhere else. Push them, or delete that folder.`;
    }
  }
  return null;
}

async function uncommittedWork(observer: Observer): Promise<string | null> {
  const paths = [...(await observer.uncommitted()).paths, ...(await observer.hiddenEdits())];
  if (paths.length === 0) return null;
  return `${observer.git.cwd} has uncommitted work (${someOf(paths.map(shownPath))}). Commit, stash or discard it first.`;
}

/** A submodule's repository is deleted with the worktree. `original` is the same checkout in the project's own. */
async function workInSubmodules(parent: Git, original: string, runFilters: boolean): Promise<string | null> {
  for (const path of await populatedSubmodules(parent)) {
    const git = parent.in(join(parent.cwd, path));
    const gitDir = await git.read(["rev-parse", "--absolute-git-dir"]);
    await using observer = await Observer.open(git, gitDir, gitDir, runFilters);
    const unsaved =
      (await unfinishedOperation({ gitDir, top: git.cwd })) ??
      (await uncommittedWork(observer)) ??
      (await workInSubmodules(git, join(original, path), runFilters));
    if (unsaved) return unsaved;
    const unpushed = await observer.git.read(["rev-list", "--all", "--not", "--remotes"]);
    if (unpushed && !(await holdsAll(parent.in(join(original, path)), unpushed))) {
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
  if (standing?.contained) return null;
  const cause = standing?.base
    ? `has ${standing.ahead === 1 ? "a commit" : `${standing.ahead} commits`} that ${standing.base.name} lacks`
    : "has no base that holds its commits";
  return `${branch} is not merged: it ${cause}. Merge it first, or keep the branch.`;
}
