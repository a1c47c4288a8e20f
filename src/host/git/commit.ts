/** What merging and pushing share: committing uncommitted work, and running the user's hooks. */
import { join, resolve } from "node:path";
import { exists } from "../../common/home/real-paths.ts";
import { isProgram } from "../../common/programs/find.ts";
import type { ChildResult } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { CHANGE_DEADLINE_MS, type Git, type RawPath, shownPath, someOf } from "./git.ts";
import { type Checkout, type Repository, unfinishedOperation } from "./repository.ts";
import { Viewpoint } from "./snapshot.ts";

const MAX_HOOK_OUTPUT_CHARS = 4000;
/** A hook may leave a job behind that keeps git's output open. */
const HOOK_LINGER_MS = 1000;
const GIT_SAYS_REFUSED = /^(Not committing merge;|Auto-merging |error: failed to push some refs).*\n/gm;
/** The hooks that can refuse each command. */
const HOOKS: Record<string, string[]> = {
  commit: ["pre-commit", "prepare-commit-msg", "commit-msg"],
  merge: ["pre-merge-commit", "prepare-commit-msg", "commit-msg"],
  push: ["pre-push"],
};

/** The branch of a checkout that is fit to be merged or pushed. */
export async function settledBranch(checkout: Checkout): Promise<string> {
  const operation = await unfinishedOperation(checkout);
  if (operation) throw new YardError("conflict", operation);
  if (checkout.branch) return checkout.branch;
  throw new YardError("conflict", `${checkout.top} is on no branch. Run \`git switch -c NAME\` there first.`);
}

export async function requireVersion(repository: Repository, checkout: Checkout, expected?: string): Promise<void> {
  if (expected === undefined) return;
  await using viewpoint = await Viewpoint.open(repository, checkout);
  if ((await viewpoint.snapshot()).version === expected) return;
  const problem = { kind: "changed" as const, files: [], output: "", prompt: "" };
  throw new YardError("conflict", `${checkout.branch} has changed since you looked. Look again.`, problem);
}

/** Entries of `git status`: two letters, a space and the path. */
export function statusOf(git: Git): Promise<RawPath[]> {
  return git.fields(["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=dirty"]);
}

/**
 * Runs `finish` once all the worktree's work is committed. If anything throws, the branch and the index are put back,
 * so the work is uncommitted again. `check` sees the work staged, before any hook has run.
 */
export async function withWorkCommitted<T>(
  repository: Repository,
  checkout: Checkout,
  message: string | undefined,
  steps: { check?(git: Git): Promise<void>; finish(head: string): Promise<T> },
): Promise<T> {
  const git = repository.git.in(checkout.top);
  const before = await git.read(["rev-parse", "HEAD"]);
  const uncommitted = (await statusOf(git)).map((entry) => shownPath(entry.slice(3)));
  if (uncommitted.length === 0) return steps.finish(before);
  if (message === undefined) {
    throw new YardError(
      "conflict",
      `${checkout.branch} has uncommitted work (${someOf(uncommitted)}). Give a message (-m) to commit it with.`,
    );
  }
  const index = await git.read(["write-tree"]);
  let head = before;
  try {
    await git.read(["add", "--all"], { deadlineMs: CHANGE_DEADLINE_MS });
    await steps.check?.(git);
    // What was staged may have been undone in the files.
    if (!(await git.run(["diff-index", "--cached", "--quiet", "HEAD"])).ok) {
      await commitWithHooks(repository, git, checkout, ["commit", "--quiet", "--message", message]);
      head = await git.read(["rev-parse", "HEAD"]);
    }
    return await steps.finish(head);
  } catch (error) {
    // A commit that someone has made on top since then stays, and so does the one beneath it.
    if ((await git.run(["update-ref", "-m", "yard: undo", "HEAD", before, head])).ok) {
      await git.read(["read-tree", "--reset", index]);
    }
    throw error;
  }
}

/** Runs a command that makes a commit. It has succeeded if HEAD moved, whatever the hooks after that went on to do. */
export async function commitWithHooks(repository: Repository, git: Git, task: Checkout, args: string[]): Promise<void> {
  if (!(await git.ask(["var", "GIT_COMMITTER_IDENT"]))) {
    throw new YardError("conflict", "git does not know who you are. Set user.name and user.email with `git config`.");
  }
  const before = await git.commitOf("HEAD");
  const result = await runWithHooks(repository, git, args).catch((error: Error) => error);
  if ((await git.commitOf("HEAD")) !== before) return;
  throw result instanceof Error ? result : await refusalOf(repository, git, task, args, result);
}

export async function runWithHooks(repository: Repository, git: Git, args: string[]): Promise<ChildResult> {
  const { own, used } = await hookFolders(repository, git);
  const hooked = git.withHooks().with({}, own === used ? [] : ["-c", `core.hooksPath=${used}`]);
  return hooked.run(args, { deadlineMs: CHANGE_DEADLINE_MS, lingerMs: HOOK_LINGER_MS });
}

/** git does not say that a hook refused, so one is blamed if the command has any. */
export async function refusalOf(
  repository: Repository,
  git: Git,
  task: Checkout,
  args: string[],
  result: ChildResult,
): Promise<YardError> {
  const [command = ""] = args;
  const { used } = await hookFolders(repository, git);
  const present = await Promise.all((HOOKS[command] ?? []).map((hook) => isProgram(join(used, hook))));
  if (result.exitCode !== 1 || !present.includes(true)) return git.failure(args, result);
  const printed = Bun.stripANSI(result.stdout + result.stderr).replace(GIT_SAYS_REFUSED, "");
  const output = printed.trim().slice(-MAX_HOOK_OUTPUT_CHARS).toWellFormed();
  const said = output ? `It printed:\n\n${output}` : "It printed nothing.";
  const what = `A git hook refused the ${command} of ${task.branch}`;
  const prompt = `${what}. Mend what it objects to, in this worktree, without bypassing or changing the hook. ${said}`;
  return new YardError("conflict", `${what}, so nothing was changed. ${said}`, {
    kind: "hook",
    files: [],
    output,
    prompt,
  });
}

/** husky keeps its hooks in an ignored folder that a new worktree lacks. The project's own are used then. */
async function hookFolders(repository: Repository, git: Git): Promise<{ own: string; used: string }> {
  const folderOf = async (where: Git): Promise<string> =>
    resolve(where.cwd, await where.withHooks().read(["rev-parse", "--git-path", "hooks"]));
  const own = await folderOf(git);
  if (await exists(own)) return { own, used: own };
  return { own, used: await folderOf(git.in((await repository.own())?.top ?? repository.top)) };
}
