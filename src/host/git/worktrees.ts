/** Making a branch's worktree. */
import { cp, readFile, rename, rm, rmdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { exists, isWithin, realPath } from "../../common/home/real-paths.ts";
import { tryBubblewrap } from "../../common/programs/bubblewrap.ts";
import { causeOf } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { CHANGE_DEADLINE_MS, type Git } from "./git.ts";
import { addNotes, type WorktreeNotes } from "./notes.ts";
import { type Checkout, type Repository, UNFILLED_REASON } from "./repository.ts";
import { fillSandbox } from "./sandbox-files.ts";
import { descendsFromSandbox, sandboxKey } from "./sandbox-lineage.ts";
import { originNotes } from "./standing.ts";
import { checkOutSubmodules } from "./submodules.ts";

/** Within the 255 bytes of a file name, in any script. */
const MAX_FOLDER_CHARS = 60;
/** A name such as 1234 may begin some commit's id by chance. */
const SHORT_HEX = /^[\da-f]{1,6}$/i;

/** Where a branch that does not exist yet starts. */
interface BranchStart {
  commit: string;
  /** The remote's branch that it follows. */
  tracks?: string;
}

/** The checkout of the branch that `name` means: `origin/feat` means `feat`. */
export async function findWorktree(repository: Repository, name: string): Promise<Checkout | undefined> {
  return repository.onBranch((await splitRemote(repository.git, name)).branch);
}

/**
 * Checks out a local branch, tracks a remote one, or starts a new one at `from` (else the project's HEAD). git notes the
 * worktree and its lock in one step, and the lock's reason holds the notes. So `fillWorktree` can go on after a crash.
 */
export async function createWorktree(
  repository: Repository,
  name: string,
  from?: string,
  sandboxed = false,
): Promise<Checkout> {
  const { git } = repository;
  const { branch, remote } = await splitRemote(git, name);
  await checkBranchName(git, branch);
  const [start, top] = await repository.locked("list", async () => {
    const taken = await repository.onBranch(branch);
    if (taken) throw new YardError("conflict", `${branch} is already checked out in ${taken.top}. Use that worktree.`);
    const start = await startOf(git, branch, remote, from);
    const sandbox = sandboxed || (await holdsSandboxedWork(repository, branch, from, start));
    if (sandbox) await tryBubblewrap(git.env);
    const base = (from && (await localBranchOf(git, from))) || (await repository.ownBranch());
    const origin = await originNotes(
      repository,
      branch,
      base,
      start?.tracks ? undefined : start?.commit,
      start?.commit,
    );
    const notes = { ...origin, madeAt: start?.commit, unready: true, sandbox: sandbox || undefined };
    const top = await freeFolder(repository, branch);
    // Only this branch's record is dropped: another missing folder may be on a disk that is not mounted.
    const deleted = await repository.deletedFolderOf(branch);
    if (deleted) await git.run(["worktree", "remove", "--", deleted]);
    const args = start
      ? [start.tracks ? "--track" : "--no-track", "-b", branch, "--", top, start.tracks ?? start.commit]
      : ["--", top, branch];
    const added = await git.run([
      "worktree",
      "add",
      "--quiet",
      "--no-checkout",
      "--lock",
      "--reason",
      UNFILLED_REASON + JSON.stringify(notes),
      ...args,
    ]);
    if (!added.ok) throw new YardError("conflict", `git could not create a worktree for ${branch}: ${causeOf(added)}.`);
    return [start, top] as const;
  });
  try {
    repository.forgetListing();
    const checkout = await repository.checkout(top);
    return await repository.locked(checkout.id, () => fillWorktree(repository, checkout));
  } catch (error) {
    await git.run(["worktree", "remove", "--force", "--force", "--", top], { deadlineMs: CHANGE_DEADLINE_MS });
    await removeEmptyParent(repository, top);
    if (start && (await git.commitOf(`refs/heads/${branch}`)) === start.commit) await git.run(["branch", "-D", branch]);
    throw error;
  }
}

/** Throws if no worktree could be made so. With `avoid`, the branch gets a name that neither they nor any ref has. */
export async function planBranch(
  repository: Repository,
  wanted: { branch: string; avoid?: string[]; from?: string },
): Promise<{ branch: string; exists: boolean; sandboxed: boolean }> {
  const { git } = repository;
  const { avoid, from } = wanted;
  let { branch, remote } = await splitRemote(git, wanted.branch);
  await checkBranchName(git, branch);
  if (avoid) {
    const refs = await git.read([
      "for-each-ref",
      "--format=%(refname)",
      ...["heads", "tags", "remotes/*"].map((kind) => `refs/${kind}/${branch}*`),
      `refs/heads/${branch}*/**`,
    ]);
    const taken = new Set([
      ...avoid,
      ...refs.split("\n").map((ref) => ref.replace(/^refs\/(heads|tags|remotes\/[^/]+)\//, "").split("/")[0]),
    ]);
    for (let number = 2; taken.has(branch); number++) branch = `${wanted.branch}-${number}`;
  } else if ((await repository.ownBranch()) === branch) {
    throw new YardError(
      "conflict",
      `${branch} is checked out in the project's own folder. Name another branch, or none.`,
    );
  }
  const start = await startOf(git, branch, remote, from);
  const sandboxed = await holdsSandboxedWork(repository, branch, from, start);
  return { branch, exists: !start || start.tracks !== undefined, sandboxed };
}

/** Checks out the files of a worktree that lacks them. Call it under the worktree's lock. */
export async function fillWorktree(repository: Repository, checkout: Checkout): Promise<Checkout> {
  const lock = join(checkout.gitDir, "locked");
  const reason = await readFile(lock, "utf8").catch(() => "");
  if (!reason.startsWith(UNFILLED_REASON)) return { ...checkout, unfilled: undefined };
  const notes: WorktreeNotes = JSON.parse(reason.slice(UNFILLED_REASON.length));
  await addNotes(checkout, notes);
  await (notes.sandbox ? checkOutInSandbox(repository, checkout, notes) : checkOut(repository, checkout));
  await rm(lock);
  repository.forgetListing();
  return { ...checkout, unfilled: undefined, sandboxed: notes.sandbox };
}

/** A branch stays sandboxed when its worktree is removed, and so is any that starts from it. */
async function holdsSandboxedWork(
  { git, commonDir }: Repository,
  branch: string,
  from: string | undefined,
  start: BranchStart | undefined,
): Promise<boolean> {
  const names = [branch, ...(from ? [(await splitRemote(git, from)).branch] : [])];
  return descendsFromSandbox(git, commonDir, names, start?.commit ?? `refs/heads/${branch}`);
}

async function checkOutInSandbox(
  repository: Repository,
  checkout: Checkout,
  { base, under = [] }: WorktreeNotes,
): Promise<void> {
  const branch = checkout.branch as string;
  const commit = await repository.git.read(["rev-parse", "--verify", `refs/heads/${branch}`]);
  const bases = [...new Set([base, ...under, await repository.ownBranch()])].flatMap((name) =>
    name && name !== branch ? name : [],
  );
  const sandbox = await fillSandbox(repository, checkout, { branch, commit, bases }, commit);
  await repository.locked("list", () => repository.git.read(["config", sandboxKey(branch), "true"]));
  await sandbox.outer.read(["read-tree", "HEAD"]);
  await sandbox.carry();
  // For an editor outside.
  const modules = join(sandbox.innerDir, "modules");
  if (await exists(modules))
    await cp(modules, join(checkout.gitDir, "modules"), { recursive: true, verbatimSymlinks: true });
}

async function checkOut(repository: Repository, checkout: Checkout): Promise<void> {
  const git = repository.git.in(checkout.top);
  await shareKeys(repository, checkout);
  // A git that an earlier host started may still hold its index's lock.
  const index = join(checkout.gitDir, `index-${crypto.randomUUID()}`);
  const args = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
  const filled = await git
    .with({ GIT_INDEX_FILE: index }, ["-c", "core.splitIndex=false"])
    .run(args, { deadlineMs: CHANGE_DEADLINE_MS });
  if (!filled.ok)
    throw new YardError("conflict", `git could not create a worktree for ${checkout.branch}: ${causeOf(filled)}.`);
  await rename(index, join(checkout.gitDir, "index"));
  const own = await repository.own();
  if (own) await checkOutSubmodules(git, own.top);
}

/** git-crypt looks for its keys in each worktree's own git directory. */
export async function shareKeys({ commonDir }: Repository, { gitDir }: Checkout): Promise<void> {
  const [keys, link] = [join(commonDir, "git-crypt"), join(gitDir, "git-crypt")];
  if ((await exists(keys)) && !(await exists(link))) await symlink(keys, link);
}

export async function freeFolder(repository: Repository, branch: string): Promise<string> {
  const name = [...branch.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")].slice(0, MAX_FOLDER_CHARS).join("");
  const first = join(await parentFolder(repository), name.replace(/^-+|-+$/g, "") || "branch");
  let folder = first;
  for (let number = 2; await exists(folder); number++) folder = `${first}-${number}`;
  return folder;
}

/** The folder that yard made for the worktrees goes with the last of them. */
export async function removeEmptyParent(repository: Repository, top: string): Promise<void> {
  if (dirname(top) === (await parentFolder(repository))) await rmdir(dirname(top)).catch(() => {});
}

/** Beside the repository, where editors find it and the project's own tools do not trip over it; or beside `.bare`. */
export function parentFolder({ top, bare, commonDir }: Repository): Promise<string> {
  return realPath(bare && !isWithin(commonDir, top) ? top : `${top}.worktrees`);
}

/** Takes every spelling that git prints, such as `remotes/origin/feat`. A local branch of that very name wins. */
async function splitRemote(git: Git, name: string): Promise<{ branch: string; remote?: string }> {
  if (!name.includes("/") || (await git.commitOf(`refs/heads/${name}`))) return { branch: name };
  const local = name.replace(/^(refs\/)?heads\//, "");
  if (local !== name && (await git.commitOf(`refs/heads/${local}`))) return { branch: local };
  const short = name.replace(/^(refs\/)?remotes\//, "");
  const remote = (await git.read(["remote"])).split("\n").find((each) => each && short.startsWith(`${each}/`));
  return remote ? { branch: short.slice(remote.length + 1), remote } : { branch: name };
}

async function localBranchOf(git: Git, name: string): Promise<string | null> {
  const { branch } = await splitRemote(git, name);
  return (await git.run(["show-ref", "--verify", "--quiet", `refs/heads/${branch}`])).ok ? branch : null;
}

async function checkBranchName(git: Git, branch: string): Promise<void> {
  // `--branch` would expand @{-1}, so the full name is checked, and what only that form refuses is refused here.
  const reserved = /^(-|refs\/|(HEAD|@)$)/.test(branch);
  if (!reserved && (await git.run(["check-ref-format", `refs/heads/${branch}`])).ok) return;
  throw new YardError(
    "invalid_request",
    `"${branch}" is not a valid branch name. Use one such as fix/login: no spaces, no leading "-", none of ~ ^ : ? * [ \\ or "..".`,
  );
}

/** Undefined for a branch that exists. */
async function startOf(git: Git, branch: string, remote?: string, from?: string): Promise<BranchStart | undefined> {
  const local = await git.commitOf(`refs/heads/${branch}`);
  if (from && (local || remote)) {
    const what = remote ? `${remote}/${branch} names a remote's branch` : `The branch ${branch} exists`;
    throw new YardError("conflict", `${what}, so it cannot start from ${from}. Leave that out.`);
  }
  if (local && !remote) return undefined;
  const tracks = remote ? `refs/remotes/${remote}/${branch}` : from ? undefined : await remoteBranch(git, branch);
  if (!tracks && !from && !SHORT_HEX.test(branch) && (await git.commitOf(branch))) {
    throw new YardError(
      "invalid_request",
      `"${branch}" is a tag or a commit, not a branch. Name a new branch, and start it there with --from ${branch}.`,
    );
  }
  const commit = await git.commitOf(tracks ?? from ?? "HEAD");
  if (!commit) {
    const missing = remote ? `${remote}/${branch}` : from;
    throw new YardError(
      "invalid_request",
      missing
        ? `"${missing}" is not a branch, tag or commit of this repository. Fetch it first, or name another.`
        : "This repository has no commit yet. Commit something, then create the worktree.",
    );
  }
  if (!local) return { commit, tracks };
  if (await git.isAncestor(commit, local)) return undefined;
  throw new YardError(
    "conflict",
    `The local branch ${branch} lacks commits of ${remote}/${branch}. Name it as ${branch}, and pull in its worktree.`,
  );
}

/** Among those already fetched. */
async function remoteBranch(git: Git, branch: string): Promise<string | undefined> {
  const listed = await git.read(["for-each-ref", "--format=%(refname)", `refs/remotes/*/${branch}`]);
  const refs = listed.split("\n").filter(Boolean);
  if (refs.length < 2) return refs[0];
  const origin = refs.find((ref) => ref === `refs/remotes/origin/${branch}`);
  if (origin) return origin;
  const names = refs.map((ref) => ref.replace("refs/remotes/", "")).join(" or ");
  throw new YardError("invalid_request", `Several remotes have ${branch}. Say which you mean: ${names}.`);
}
