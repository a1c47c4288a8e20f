import { YardError } from "../../protocol/errors.ts";
import type { Push, Pushed } from "../../protocol/task.ts";
import { refusalOf, requireVersion, runWithHooks, settledBranch, withWorkCommitted } from "./commit.ts";
import type { Git } from "./git.ts";
import type { Checkout, Repository } from "./repository.ts";

/** Pushes the branch under its own name, never by force, and makes it track the remote's. */
export async function pushWorktree(repository: Repository, checkout: Checkout, request: Push): Promise<Pushed> {
  const git = repository.git.in(checkout.top);
  const branch = await settledBranch(checkout);
  await requireVersion(repository, checkout, request.expect);
  const remote = await remoteFor(git, branch, request.remote);
  return withWorkCommitted(repository, checkout, request.message, {
    async finish(commit) {
      const ref = `refs/heads/${branch}`;
      const args = ["push", "--porcelain", "--set-upstream", "--", remote, `${ref}:${ref}`];
      const result = await runWithHooks(repository, git, args);
      // A line for the ref means that the hook let it through, and the remote refused.
      if (!result.ok && /^!\t/m.test(result.stdout)) throw git.failure(args, result);
      if (!result.ok) throw await refusalOf(repository, git, checkout, args, result);
      const link = /^remote: .*?(https?:\/\/\S+)/m.exec(result.stderr)?.[1];
      return {
        worktree: checkout.id,
        branch,
        remote,
        commit,
        version: null,
        url: link && URL.canParse(link) ? link : null,
      };
    },
  });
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
