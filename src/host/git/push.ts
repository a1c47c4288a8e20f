import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { makeTempFolder } from "../../common/home/files.ts";
import { isProgram } from "../../common/programs/find.ts";
import { causeOf } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Push, Pushed } from "../../protocol/task.ts";
import { readPlainFile } from "../sandbox/folder.ts";
import { adoptCommit, requireUnmoved, workOf } from "./commit.ts";
import type { Git } from "./git.ts";
import { HOOKED, type Hooks, hookRefusal, hooksOf, tailOf } from "./hooks.ts";
import { addNotes, readNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";
import type { Sandbox } from "./sandbox-branch.ts";

/** As `git lfs install` writes it. */
const LFS_HOOK = /^#!.*\ncommand -v git-lfs .*\ngit lfs pre-push "\$@"\s*$/;

/** Pushes one version under the branch's own name, and makes the branch track the remote's. */
export async function pushWorktree(repository: Repository, checkout: Checkout, request: Push): Promise<Pushed> {
  const git = repository.gitIn(checkout);
  const work = await workOf(repository, checkout, request);
  const { branch, snapshot } = work;
  const remote = await remoteFor(git, branch, request.remote);
  const ref = `refs/heads/${branch}`;
  const sandbox = repository.sandboxOf(checkout);
  const outside = sandbox ? repository.git : git;
  const { pushing } = await readNotes(checkout);
  const sent = pushing && (await outside.commitOf(pushing));
  const lease = request.lease ? await leaseOn(outside, remote, branch, sent) : [];
  const made = await work.commit();
  // A push that outlives its host may still arrive, so the next try sends the same commit.
  const commit = sent && (await sayTheSame(git, sent, made)) ? sent : made;
  await requireUnmoved(git, work);
  if (!checkout.main && commit !== snapshot.standing.head) await addNotes(checkout, { pushing: commit });
  const hooks = await hooksOf(repository, git);
  if (sandbox) await prePushInSandbox(sandbox, hooks, { remote, branch, commit });
  const args = ["push", "--porcelain", ...(sandbox ? ["--no-verify"] : []), ...lease, "--", remote, `${commit}:${ref}`];
  const result = await (sandbox ? repository.git : hooks.git).run(args, HOOKED);
  // A line for the ref means that the hook let it through.
  const refused = /^!\t.*\t(.*)$/m.exec(result.stdout)?.[1];
  if (refused) {
    const why = whyRefused(refused, remote, branch) ?? `${remote} refused ${branch}: ${causeOf(result)}.`;
    const theirs = await outside.ask(["ls-remote", "--", remote, ref]);
    if (!theirs?.startsWith(commit)) throw new YardError("conflict", why);
  } else if (result.exitCode === 1 && !sandbox && (await hooks.has(["pre-push"]))) {
    throw hookRefusal(`the push of ${branch}`, tailOf(result).replace(/\n?error: failed to push some refs.*$/, ""));
  } else if (!result.ok) throw git.failure(args, result);

  await adoptCommit(repository, checkout, snapshot.standing.head, commit);
  for (const [key, value] of Object.entries({ remote, merge: ref }))
    await git.run(["config", `branch.${branch}.${key}`, value]);
  if (!checkout.main) await addNotes(checkout, { pushed: { remote, commit } }).catch(() => {});
  const link = /^remote: .*?(https?:\/\/\S+)/m.exec(result.stderr)?.[1];
  return {
    worktree: checkout.id,
    branch,
    remote,
    commit,
    version: snapshot.version,
    url: link && URL.canParse(link) ? link : null,
  };
}

/** The hook runs inside, where the remote cannot be reached. So git-lfs, whose hook uploads, is called from outside instead. */
async function prePushInSandbox(
  sandbox: Sandbox,
  hooks: Hooks,
  { remote, branch, commit }: { remote: string; branch: string; commit: string },
): Promise<void> {
  if (!(await hooks.has(["pre-push"]))) return;
  const { plain } = sandbox;
  const hook = join(hooks.folder, "pre-push");
  if (LFS_HOOK.test(readPlainFile(hook) ?? "")) return void (await plain.read(["lfs", "push", remote, commit], HOOKED));
  const folder = await makeTempFolder("yard-git-");
  await using _ = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }) };
  const theirs = (await plain.commitOf(`refs/remotes/${remote}/${branch}`)) ?? "0".repeat(commit.length);
  const input = join(folder, "refs");
  await writeFile(input, `refs/heads/${branch} ${commit} refs/heads/${branch} ${theirs}\n`);
  // `hook run` can give a hook its input from git 2.40, and hooks that are no files came later.
  const result = (await isProgram(hook))
    ? await sandbox.runHook(["/bin/sh", "-c", 'exec "$@" <"$0"', input, hook, remote, remote], hooks.folder, {
        env: {},
        options: HOOKED,
      })
    : await hooks.git.run(["hook", "run", "--to-stdin", input, "pre-push", "--", remote, remote], HOOKED);
  if (!result.ok) throw hookRefusal(`the push of ${branch}`, tailOf(result));
}

/** Whether two commits differ in nothing but their times. */
async function sayTheSame(git: Git, ...commits: [string, string]): Promise<boolean> {
  const [one, other] = await Promise.all(
    commits.map((commit) => git.ask(["log", "-1", "--no-show-signature", "--format=%T %P %B", commit, "--"])),
  );
  return one === other;
}

function whyRefused(summary: string, remote: string, branch: string): string | null {
  const theirs = `${remote}/${branch}`;
  if (summary.includes("non-fast-forward")) {
    return `${theirs} has commits that the branch lacks, so nothing was pushed. After a rebase or an amend, push with --lease. Otherwise pull them first.`;
  }
  return /fetch first|stale info/.test(summary)
    ? `Someone else has pushed to ${theirs}, so nothing was pushed. Bring their commits in with \`yard worktree sync ${branch}\`, or pull them.`
    : null;
}

/** git's own lease trusts whatever was last fetched. This one holds only for commits that the branch has had, and the one `sent` for it. */
async function leaseOn(git: Git, remote: string, branch: string, sent?: string | null): Promise<string[]> {
  const theirs = await git.commitOf(`refs/remotes/${remote}/${branch}`);
  // A forge deletes a branch once it is merged.
  if (!theirs || (await git.ask(["ls-remote", "--", remote, `refs/heads/${branch}`])) === "") return [];
  if (await hasHad(git, branch, theirs, sent)) return [`--force-with-lease=refs/heads/${branch}:${theirs}`];
  throw new YardError("conflict", whyRefused("stale info", remote, branch) as string);
}

/** The tip of the remote's branch as last fetched, if others have added to what was `pushed`, as a reviewer may. */
export async function addedByOthers(
  git: Git,
  branch: string,
  pushed: { remote: string; commit: string },
  pushing: string | undefined,
): Promise<string | null> {
  const theirs = await git.commitOf(`refs/remotes/${pushed.remote}/${branch}`);
  if (!theirs || !(await git.isAncestor(pushed.commit, theirs))) return null;
  return (await hasHad(git, branch, theirs, pushing && (await git.commitOf(pushing)))) ? null : theirs;
}

/** Whether all of `commit`'s history is in the branch, has been there as far as its reflog knows, or is `sent`'s. */
async function hasHad(git: Git, branch: string, commit: string, sent?: string | null): Promise<boolean> {
  const had = await git.read(["rev-list", "--walk-reflogs", `refs/heads/${branch}`, "--"]);
  const own = [`refs/heads/${branch}`, sent, ...had.split("\n")].filter(Boolean);
  const input = Buffer.from(`${commit}\n${own.map((each) => `^${each}\n`).join("")}`);
  return !(await git.read(["rev-list", "-1", "--stdin"], { input }));
}

/** Only a remote's name is taken: an address could name any program as its transport. */
async function remoteFor(git: Git, branch: string, asked?: string): Promise<string> {
  const remotes = (await git.read(["remote"])).split("\n").filter(Boolean);
  const keys = [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`];
  const configured = await Promise.all(keys.map((key) => git.ask(["config", key])));
  const choices = asked ? [asked] : [...configured, "origin", remotes.length === 1 ? remotes[0] : null];
  const remote = choices.find((name) => name && remotes.includes(name));
  if (remote) return remote;
  throw new YardError(
    "invalid_request",
    remotes.length > 0
      ? `Name one of this repository's remotes: ${remotes.join(", ")}.`
      : "This repository has no remote. Add one with `git remote add origin URL`.",
  );
}
