/** Merging and pushing a worktree, and keeping it up with its base. */

import type { Command } from "commander";
import { type Problem, YardError } from "../../client/index.ts";
import { feedbackText, pullLine } from "../../common/prompts/feedback.ts";
import type { Push } from "../../protocol/task.ts";
import { EXIT, Exit } from "../exit.ts";
import { everything } from "../lists.ts";
import {
  eachWorktree,
  findWorktree,
  listWorktrees,
  locate,
  type NamedWorktree,
  withProgress,
} from "../named-worktree.ts";
import { type JsonFlag, note, print, printJson, report, safeLines } from "../output.ts";
import type { ProjectFlag } from "../place.ts";

type FinishFlags = JsonFlag & ProjectFlag & { message?: string; handOver?: boolean; expect?: string; force?: boolean };

/** Passes a conflict, or a hook's or a check's refusal, on to the worktree's agent if asked to, and otherwise says that it can. */
async function withHandOver<T>(named: NamedWorktree, flags: FinishFlags, step: Promise<T>): Promise<T> {
  const interrupted = (): void => {
    note("Its host goes on with this to the end. `yard worktree ls` shows how it came out.");
    process.exit(130);
  };
  process.once("SIGINT", interrupted);
  using _ = { [Symbol.dispose]: () => void process.off("SIGINT", interrupted) };
  try {
    return await withProgress(named, flags, step);
  } catch (error) {
    if (!(error instanceof YardError) || !error.problem?.prompt) throw error;
    if (flags.json) printJson(error.body);
    note(`yard: ${error.message}`);
    if (flags.handOver) await handOver(named, error.problem);
    else note("To hand this to the worktree's agent, run the same command with --hand-over.");
    throw new Exit(EXIT.failed);
  }
}

async function handOver(named: NamedWorktree, { prompt }: Problem): Promise<void> {
  const { client, project } = named;
  const { id, branch } = await findWorktree(named);
  const live = await everything((paging) =>
    client.terminals.list({ ...paging, project, kind: "agent", state: "live" }),
  );
  const agents = live.filter((agent) => agent.worktree === id && agent.access !== "none");
  // A task's agent may be parked, and a message brings it back.
  const [task] = agents.length === 0 && branch ? (await client.tasks.list({ project, branch })).items : [];
  const agent = agents[0]?.id ?? task?.terminal;
  if (!agent || agents.length > 1) {
    const cause = agent ? `several agents (${agents.map(({ name }) => name).join(", ")})` : "no agent";
    throw new Exit(EXIT.failed, `That worktree has ${cause}, so this was sent to nobody:\n${prompt}`);
  }
  await client.terminals.send(agent, prompt);
  note(`Handed to ${agents[0]?.name ?? branch}. Try again once it has finished: yard wait ${agents[0]?.id ?? branch}`);
}

/** In order, and it stops at the first that fails: a later one may build on it. */
async function merge(refs: string[], flags: FinishFlags & { squash?: boolean; check: boolean }): Promise<void> {
  const { message, squash, expect, force } = flags;
  if (expect && refs.length > 1)
    throw new Exit(EXIT.usage, "--expect names the version of one worktree. Merge them one by one.");
  for (const ref of refs) {
    const named = await locate(ref, flags);
    const request = { message, squash, expect, force, check: flags.check && undefined };
    const merged = await withHandOver(
      named,
      flags,
      named.client.worktrees.merge(named.project, named.worktree, request),
    );
    const { branch, base, commit, already, forwardedTo, commitsLeftOut } = merged;
    if (commitsLeftOut && !flags.json)
      note(
        `Left out: commits that ${branch} started from and ${base} lacks (${commitsLeftOut}). To take them too: git merge ${branch}`,
      );
    if (forwardedTo && !flags.json) note(`${base} was behind ${forwardedTo}, and was brought up to it first.`);
    report(
      flags,
      merged,
      `${already ? "Already merged" : squash ? "Squashed" : "Merged"} ${branch} into ${base} (${commit.slice(0, 9)}).`,
    );
  }
  if (!flags.json) note(`To clear away: yard worktree remove ${refs.join(" ")} --close --delete-branch`);
}

type PushFlags = FinishFlags & Pick<Push, "remote" | "lease" | "pr" | "draft" | "title" | "body">;

async function push(ref: string, flags: PushFlags): Promise<void> {
  const named = await locate(ref, flags);
  const { message, remote, expect, force, lease, pr, draft, title, body } = flags;
  const request = { message, remote, expect, force, lease, pr, draft, title, body };
  const pushed = await withHandOver(named, flags, named.client.worktrees.push(named.project, named.worktree, request));
  const url = pushed.pullRequest?.url ?? pushed.url;
  report(flags, pushed, `Pushed ${pushed.branch} to ${pushed.remote}.${url ? ` ${url}` : ""}`);
  if (!pushed.pullRequestError) return;
  note(`yard: The pull request is not confirmed. ${pushed.pullRequestError}`);
  throw new Exit(EXIT.failed);
}

async function showPull(ref: string | undefined, flags: JsonFlag & ProjectFlag): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  const { pullRequest: pull } = await client.worktrees.pullRequest(project, worktree, { refresh: true });
  if (!pull) throw new Exit(EXIT.notFound, "It has no pull request. Open one with `yard worktree push --pr`.");
  report(flags, pull, `${pullLine(pull)} ${pull.url}`);
  if (pull.error) note(pull.error);
  if (pull.pending > 0 && !flags.json) note(`It has feedback: yard worktree feedback ${ref ?? ""}`);
}

async function feedback(ref: string | undefined, flags: FinishFlags): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  const { items } = await client.worktrees.feedback(project, worktree, undefined);
  if (items.length === 0) return report(flags, { items }, "It has no new feedback.");
  if (!flags.json) print(safeLines(feedbackText(items)));
  if (!flags.handOver)
    return void (flags.json ? printJson({ items }) : note("To give this to its agent, add --hand-over."));
  const handed = await client.worktrees.handOver(project, worktree, { items: items.map(({ id }) => id) });
  report(flags, handed, "Given to its agent. Once it has finished, push again.");
}

async function sync(refs: string[], flags: FinishFlags & { all?: boolean; fetch: boolean }): Promise<void> {
  if (flags.all && refs.length > 0) throw new Exit(EXIT.usage, "Name worktrees, or give --all.");
  const here = await locate(refs[0], flags);
  const all = flags.all
    ? (await listWorktrees(here)).flatMap(({ main, base, branch }) => (!main && base && branch) || [])
    : null;
  let { fetch } = flags;
  await eachWorktree(all ?? (refs.length > 0 ? refs : [here.worktree]), flags, async (named) => {
    const synced = await withHandOver(
      named,
      flags,
      named.client.worktrees.sync(named.project, named.worktree, { fetch, force: flags.force }),
    );
    fetch = false;
    report(
      flags,
      synced,
      synced.moved
        ? `Brought ${synced.brought.join(" and ")} into ${synced.branch}.`
        : `${synced.branch} has all of ${synced.base}.`,
    );
  });
}

export function addFinishing(command: (nameAndArgs: string, description: string) => Command): void {
  const handing = (nameAndArgs: string, description: string): Command =>
    command(nameAndArgs, description)
      .option("--hand-over", "ask the worktree's agent to mend a conflict, or what a hook or the check refused")
      .option("--force", "although an agent is in mid-turn there");
  const finishing = (nameAndArgs: string, description: string): Command =>
    handing(nameAndArgs, description)
      .option("-m, --message <text>", "commit uncommitted work with this message")
      .option("--expect <version>", "only if this is still its version, as `yard diff --stat` gives it");

  handing("sync [worktrees...]", "Fetch, and bring the base into their branches; uncommitted work stays")
    .option("--all", "every worktree of the project")
    .option("--no-fetch", "without fetching")
    .action(sync);
  finishing("merge <worktrees...>", "Merge their branches into their bases in order, each whole or not at all")
    .option("--squash", "as one commit")
    .option("--no-check", "without the project's check of the merged files")
    .action(merge);
  finishing("push <worktree>", "Push its branch, as for a pull request")
    .option("--remote <remote>", "instead of the branch's own, or origin")
    .option("--lease", "after a rebase or an amend: replace its own earlier commits, and nobody else's")
    .option("--pr", "open or update its pull request, through gh")
    .option("--draft", "with --pr: as a draft")
    .option("--no-draft", "with --pr: ready for review")
    .option("--title <text>", "with --pr: instead of the task's title")
    .option("--body <text>", "with --pr: instead of the repository's template")
    .action(push);
  command("pr [worktree]", "Ask the forge how its pull request stands").action(showPull);
  command("feedback [worktree]", "Print its pull request's failed jobs and unresolved comments")
    .option("--hand-over", "give them to its agent")
    .action(feedback);
}
