import { lstat, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { realPath } from "../home/real-paths.ts";
import { causeOf } from "../programs/run.ts";
import { YardError } from "../protocol/errors.ts";
import type { Worktree } from "../protocol/project.ts";
import { pickCheckout, type Repository } from "./repository.ts";

/** Writing or deleting every file of a large repository. */
const CHECKOUT_DEADLINE_MS = 5 * 60_000;
/** Within the 255 bytes of a file name, in any script. */
const MAX_FOLDER_CHARS = 60;
const CHANGES_SHOWN = 3;

/** Checks out a local branch, tracks a remote one, or starts a new one at `from` (else the project's HEAD). */
export async function createWorktree(repository: Repository, branch: string, from?: string): Promise<Worktree> {
  await checkBranchName(repository, branch);
  const taken = (await repository.checkouts()).find(({ worktree }) => worktree.branch === branch);
  if (taken) {
    throw new YardError("conflict", `${branch} is already checked out in ${taken.top}. Use that worktree.`);
  }
  const top = await freeFolder(repository, branch);
  await forgetDeletedFolder(repository, branch);
  const args = await addArguments(repository, top, branch, from);
  const added = await repository.git(["worktree", "add", "--quiet", ...args], repository.top, CHECKOUT_DEADLINE_MS);
  if (!added.ok) throw new YardError("conflict", `git could not create a worktree for ${branch}: ${causeOf(added)}.`);
  return (await pickCheckout(await repository.checkouts(), top)).worktree;
}

/** The branch and its commits stay. */
export async function removeWorktree(repository: Repository, ref: string): Promise<Worktree> {
  const { worktree, top } = await pickCheckout(await repository.checkouts(), ref);
  if (worktree.main) throw new YardError("conflict", "This is the project's own checkout, which yard never removes.");
  await requireNothingToLose(repository, top, worktree);
  const removed = await repository.git(["worktree", "remove", "--", top], repository.top, CHECKOUT_DEADLINE_MS);
  if (!removed.ok) throw new YardError("conflict", `git could not remove ${top}: ${causeOf(removed)}.`);
  if (dirname(top) === (await parentFolder(repository))) await rmdir(dirname(top)).catch(() => {});
  return worktree;
}

async function checkBranchName(repository: Repository, branch: string): Promise<void> {
  // `--branch` would expand @{-1}, so the full name is checked, and what only that form refuses is refused here.
  const reserved = /^(-|refs\/|(HEAD|@)$)/.test(branch);
  if (!reserved && (await repository.git(["check-ref-format", `refs/heads/${branch}`])).ok) return;
  throw new YardError(
    "invalid_request",
    `"${branch}" is not a valid branch name. Use one such as fix/login: no spaces, no leading "-", none of ~ ^ : ? * [ \\ or "..".`,
  );
}

async function addArguments(repository: Repository, top: string, branch: string, from?: string): Promise<string[]> {
  if (await commitOf(repository, `refs/heads/${branch}`)) {
    if (!from) return ["--", top, branch];
    throw new YardError("conflict", `The branch ${branch} exists, so it cannot start from ${from}. Leave that out.`);
  }
  const remote = from ? undefined : await remoteBranch(repository, branch);
  if (remote) return ["--track", "-b", branch, "--", top, remote];
  const start = await commitOf(repository, from ?? "HEAD");
  if (start) return ["-b", branch, "--", top, start];
  throw new YardError(
    "invalid_request",
    from
      ? `"${from}" is not a branch, tag or commit of this repository. Fetch it first, or name another.`
      : "This repository has no commit yet. Commit something, then create the worktree.",
  );
}

/** Among those already fetched: yard never goes to the network. */
async function remoteBranch(repository: Repository, branch: string): Promise<string | undefined> {
  const listed = await repository.git(["for-each-ref", "--format=%(refname)", `refs/remotes/*/${branch}`]);
  const refs = listed.stdout.split("\n").filter(Boolean);
  if (refs.length < 2) return refs[0];
  const origin = refs.find((ref) => ref === `refs/remotes/origin/${branch}`);
  if (origin) return origin;
  const names = refs.map((ref) => ref.replace("refs/remotes/", "")).join(" or ");
  throw new YardError("invalid_request", `Several remotes have ${branch}. Say which to start from: ${names}.`);
}

async function commitOf(repository: Repository, revision: string): Promise<string | null> {
  if (revision.startsWith("-")) return null;
  const parsed = await repository.git(["rev-parse", "--verify", "--quiet", `${revision}^{commit}`]);
  return parsed.ok ? parsed.stdout.trim() : null;
}

/** git holds a branch for a worktree that was deleted by hand. Others' records stay: their disk may be unmounted. */
async function forgetDeletedFolder(repository: Repository, branch: string): Promise<void> {
  const records = (await repository.git(["worktree", "list", "--porcelain"])).stdout.split("\n\n");
  const record = records.find((lines) => lines.split("\n").includes(`branch refs/heads/${branch}`));
  const top = record?.match(/^worktree (.+)/)?.[1];
  if (top && !(await exists(top))) await repository.git(["worktree", "remove", "--", top]);
}

/** Beside the repository, where editors find it and the project's own tools do not trip over it. */
function parentFolder(repository: Repository): Promise<string> {
  return realPath(`${repository.top}.worktrees`);
}

async function freeFolder(repository: Repository, branch: string): Promise<string> {
  const name = [...branch.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")].slice(0, MAX_FOLDER_CHARS).join("");
  const first = join(await parentFolder(repository), name.replace(/^-+|-+$/g, "") || "branch");
  let folder = first;
  for (let number = 2; await exists(folder); number++) folder = `${first}-${number}`;
  return folder;
}

async function requireNothingToLose(repository: Repository, top: string, worktree: Worktree): Promise<void> {
  // The flags overrule settings that hide changes, which `git worktree remove` would obey.
  const flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none"];
  const status = await repository.git(["status", ...flags], top, CHECKOUT_DEADLINE_MS);
  if (!status.ok) throw new YardError("conflict", `git cannot tell whether ${top} is clean: ${causeOf(status)}.`);
  const changed = status.stdout.split("\0").flatMap((line) => line.slice(3) || []);
  if (changed.length) {
    const more = changed.length > CHANGES_SHOWN ? ` and ${changed.length - CHANGES_SHOWN} more` : "";
    const files = changed.slice(0, CHANGES_SHOWN).join(", ") + more;
    throw new YardError("conflict", `${top} has uncommitted work (${files}). Commit, stash or discard it first.`);
  }
  if (worktree.branch) return;
  const holders = await repository.git(["for-each-ref", "--count=1", "--contains=HEAD"], top);
  if (!holders.stdout) {
    throw new YardError("conflict", `${top} has commits that no branch holds. Run \`git switch -c NAME\` there first.`);
  }
}

function exists(path: string): Promise<boolean> {
  return lstat(path).then(Boolean, () => false);
}
