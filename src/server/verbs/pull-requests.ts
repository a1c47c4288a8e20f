/** Pushing a worktree, opening its pull request, and giving what comes back to its agent. */
import AsyncLock from "async-lock";
import { feedbackPrompt } from "../../common/prompts/feedback.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { FeedbackItem, PullRequest } from "../../protocol/forge.ts";
import { Send } from "../../protocol/scripting.ts";
import type { Push, Pushed } from "../../protocol/task.ts";
import { requireFullScope, requireUser } from "../access/caller.ts";
import { findProject, findTrustedProject } from "../access/places.ts";
import { record } from "../audit/trail.ts";
import { viewOf } from "../forge/watch.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { PullRow } from "../store/pulls.ts";
import type { CallerContext, Context, VerbTable } from "./context.ts";
import { keepPull, taskOf } from "./pull-world.ts";
import { scriptingVerbs } from "./scripting.ts";
import { asStep } from "./steps.ts";

const lock = new AsyncLock();

export const pullVerbs = {
  async push(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { pr, title, body, draft, ...request } = call.input;
    const given = { title, body, draft };
    if (!pr && Object.values(given).some((value) => value !== undefined))
      throw new YardError("invalid_request", "A title, a body and a draft are a pull request's. Add --pr.");
    if (pr) {
      const { row } = await standing(call, project, call.item);
      // It may have been merged since the forge was last asked.
      if (row) await call.pulls.refresh(row);
      const open = row?.run.facts.state === "open";
      await call.fleet.call(project.hostId, "checkProposal", { path: project.path, worktree: call.item, open });
    }
    const params = { path: project.path, worktree: call.item, request: { ...request, lease: request.lease ?? pr } };
    const pushed = await asStep(call, project, (step) => call.fleet.call(project.hostId, "push", { ...params, step }));
    const known = call.pulls.find(project.id, pushed.worktree);
    if (known?.run.facts.state === "open") {
      // What the forge said of the last commit's checks no longer holds.
      const moved = known.run.facts.head !== pushed.commit;
      known.run = {
        ...known.run,
        version: pushed.version,
        facts: { ...known.run.facts, ...(moved && { checks: "none" }) },
      };
      keepPull(call, known);
    }
    if (!pr) return { ...pushed, pullRequest: known && viewOf(known) };
    return lock
      .acquire(`${project.id} ${pushed.worktree}`, () => open(call, project, pushed, given))
      .then(
        (pullRequest) => ({ ...pushed, pullRequest }),
        (error: unknown) => ({ ...pushed, pullRequestError: messageOf(error) }),
      );
  },

  async pullRequest(call) {
    const project = findProject(call, call.id);
    const { row, title, body } = await standing(call, project, call.item);
    if (row && call.input.refresh) await call.pulls.refresh(row);
    return { pullRequest: row ? viewOf(row) : null, title, body };
  },

  async feedback(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    return { items: await feedbackOf(call, project, await requirePull(call, project, call.item)) };
  },

  async handOver(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const row = await requirePull(call, project, call.item);
    return lock.acquire(`${project.id} ${row.worktree}`, async () => {
      const all = await feedbackOf(call, project, row);
      const { items: seen = all.map(({ id }) => id) } = call.input;
      const items = all.filter(({ id }) => seen.includes(id));
      const seenOnForge = new Set(seen.map(forgeId));
      if (all.some(({ id }) => !seen.includes(id) && seenOnForge.has(forgeId(id))))
        throw new YardError(
          "conflict",
          "The feedback has changed since you read it, so nothing was sent. Read it again.",
        );
      if (items.length === 0) throw new YardError("conflict", "It has no new feedback.");
      const terminal = agentOf(call, row);
      const ids = items.map(({ id }) => forgeId(id));
      // With this key, a repeat after a crash types nothing again.
      const key = `feedback ${Bun.hash(ids.join())}`;
      await scriptingVerbs.send({
        ...call,
        id: terminal,
        key,
        ticket: undefined,
        input: Send.parse({ text: feedbackPrompt(items) }),
      });
      row.run = { ...row.run, given: [...row.run.given, ...ids] };
      keepPull(call, row);
      return { terminal, count: items.length };
    });
  },
} satisfies Partial<VerbTable>;

function agentOf(context: Context, { projectId, worktree, branch }: PullRow): string {
  const live = context.store.terminals
    .live({ projectId, kind: "agent" })
    .filter(({ worktreeId }) => worktreeId === worktree);
  const terminal = taskOf(context, projectId, branch)?.terminalId ?? (live.length === 1 && live[0]?.id);
  if (terminal) return terminal;
  throw new YardError(
    "conflict",
    `${branch} has ${live.length > 0 ? "several agents" : "no agent"}, so nothing was sent.`,
  );
}

async function standing(call: CallerContext, { id, hostId, path }: ProjectRow, ref: string) {
  const { worktree, branch, ...text } = await call.fleet.call(hostId, "pullText", { path, worktree: ref });
  const task = taskOf(call, id, branch);
  const closes = task?.plan.issue && `Closes #${task.plan.issue}`;
  const body = [closes, text.body].filter(Boolean).join("\n\n");
  return { row: call.pulls.find(id, worktree), title: task?.name ?? text.title, body, closes };
}

async function requirePull(call: CallerContext, project: ProjectRow, ref: string): Promise<PullRow> {
  const { row } = await standing(call, project, ref);
  if (row) return row;
  throw new YardError("conflict", `${ref} has no pull request. Open one with \`yard worktree push ${ref} --pr\`.`);
}

/** A comment keeps the forge's id when it is edited, so the id that callers get names its text too. */
async function feedbackOf({ fleet }: Context, { hostId, path }: ProjectRow, { run }: PullRow): Promise<FeedbackItem[]> {
  const { repository, facts, given } = run;
  const items = await fleet.call(hostId, "feedback", { path, repository, number: facts.number, given });
  return items.map((item) => ({ ...item, id: `${item.id}:${Bun.SHA256.hash(item.text, "hex").slice(0, 24)}` }));
}

function forgeId(id: string): string {
  return id.replace(/:[^:]*$/, "");
}

async function open(
  call: CallerContext,
  project: ProjectRow,
  pushed: Pushed,
  given: Pick<Push, "title" | "body" | "draft">,
): Promise<PullRequest> {
  const { worktree, branch, remote, version } = pushed;
  const { row: known, closes, ...usual } = await standing(call, project, worktree);
  const lacks = closes && given.body !== undefined && !new RegExp(`${closes}\\b`, "i").test(given.body);
  const { repository, facts } = await call.fleet.call(project.hostId, "openPull", {
    path: project.path,
    worktree,
    remote,
    usual,
    given: lacks ? { ...given, body: `${given.body}\n\n${closes}`.trim() } : given,
  });
  const same = known?.run.facts.url === facts.url ? known : undefined;
  const run = { told: [], given: [], ...same?.run, repository, facts, version, checkedAt: Date.now(), error: null };
  const row = Object.assign(same ?? { projectId: project.id, worktree, branch, userId: requireUser(call.caller).id }, {
    run,
  });
  keepPull(call, row);
  if (!same)
    record(call.store, call.caller.user, "worktree.proposed", {
      project: project.id,
      worktree,
      branch,
      number: facts.number,
    });
  return viewOf(row);
}
