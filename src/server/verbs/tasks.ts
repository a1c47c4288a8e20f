/** Adding tasks, following them, and going on with one or dropping it. */

import AsyncLock from "async-lock";
import type { AddTask, Task } from "../../protocol/backlog.ts";
import { NotFound, YardError } from "../../protocol/errors.ts";
import { MAX_QUEUED_TASKS } from "../../protocol/limits.ts";
import { isLive, type TaskState } from "../../protocol/words.ts";
import { type Caller, mayOpenOn, requireFullScope, requireUser, requireWriting } from "../access/caller.ts";
import { notFound, single } from "../access/lookup.ts";
import { findProject, findTrustedProject, placeOf } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { findTerminal, requireEnabled } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import { position } from "../store/paging.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TaskRow } from "../store/tasks.ts";
import { iso } from "../store/time.ts";
import type { CallerContext, VerbCall, VerbTable } from "./context.ts";
import { keyed } from "./keyed.ts";
import { pullOf } from "./pull-view.ts";
import { latestTerminal } from "./task-world.ts";
import { close } from "./terminals.ts";
import { removeWorktree } from "./worktree-removal.ts";

const ORDER: TaskState[] = ["needs_you", "ready", "checking", "working", "queued", "merged", "discarded"];
const MAX_TITLE_CHARS = 80;
const MAX_BRANCH_CHARS = 40;
const LISTED_REPLY_CHARS = 300;
/** A list looks afresh at this many of its tasks' files, unless that has just been done. The others are looked at in turn. */
const FRESH = { tasks: 8, maxAgeMs: 2000 };
const FINISHED_LISTED = 1000;

/** So that two briefs with one title get two branches. */
const adding = new AsyncLock();

export const taskVerbs = {
  addTask(call) {
    findTrustedProject(call, call.input.project, requireWriting);
    requireEnabled(call);
    return keyed(call, "task", (call) => adding.acquire("", () => add(call)));
  },

  async listTasks(call) {
    const { state, project, branch, cursor, limit } = call.input;
    const projectId = project && findProject(call, project).id;
    const listed = (): TaskRow[] =>
      [
        ...call.backlog.tasks,
        ...(["all", "merged", "discarded"].includes(state) ? call.store.tasks.finished(FINISHED_LISTED) : []),
      ]
        .filter((task) => maySee(call, task) && (state === "open" || state === "all" || state === stateOf(call, task)))
        .filter((task) => (projectId ?? task.projectId) === task.projectId && (branch ?? task.branch) === task.branch)
        .sort((a, b) => ORDER.indexOf(stateOf(call, a)) - ORDER.indexOf(stateOf(call, b)));
    requireUser(call.caller);
    const start = cursor ? position(cursor) : 0;
    const ready = listed()
      .slice(start, start + limit)
      .filter((task) => task.state === "ready");
    await Promise.all(ready.slice(0, FRESH.tasks).map(({ id }) => call.backlog.refresh(id, FRESH.maxAgeMs)));
    const all = listed();
    const clashes = all.filter(({ run }) => run.clash);
    return {
      items: all.slice(start, start + limit).map((task) => taskView(call, task, false, clashes)),
      next: start + limit < all.length ? String(start + limit) : null,
    };
  },

  async getTask(call) {
    const { id } = findTask(call, call.id);
    await call.backlog.refresh(id, 0);
    return taskView(call, findTask(call, id), true);
  },

  async waitTask(call) {
    const { id } = findTask(call, call.id);
    using _held = call.quotas.take(call.caller, "streams");
    await call.backlog.refresh(id, 0);
    const rests = (): boolean => !["queued", "working", "checking"].includes(call.backlog.find(id)?.state ?? "");
    const over = Promise.withResolvers<void>();
    const stop = call.changes.listen((change) => change.type === "task" && rests() && over.resolve(), {
      output: false,
    });
    const signal = AbortSignal.any([AbortSignal.timeout(call.input.timeoutMs), ...(call.signal ? [call.signal] : [])]);
    signal.addEventListener("abort", () => over.resolve());
    if (!rests() && !signal.aborted) await over.promise;
    stop();
    return taskView(call, findTask(call, id), true);
  },

  async retryTask(call) {
    const task = findOwnTask(call, call.id);
    if (stateOf(call, task) !== task.state)
      throw new YardError(
        "conflict",
        `Read its feedback with \`yard worktree feedback ${task.branch}\`, and add --hand-over.`,
      );
    await call.backlog.hold(task.id, async () => call.backlog.retry(task));
    record(call.store, call.caller.user, "task.retried", {
      task: task.id,
      branch: task.branch,
      project: task.projectId,
    });
    return taskView(call, findTask(call, task.id), true);
  },

  async discardTask(call) {
    const { backlog, store, caller } = call;
    const task = findOwnTask(call, call.id);
    if (task.state === "merged")
      throw new YardError("conflict", `${task.branch} is merged. Clear it away with \`yard worktree remove\`.`);
    if (task.state === "discarded") return taskView(call, task, true);
    await backlog.hold(task.id, async () => {
      const agent = task.terminalId ? latestTerminal(call, task.terminalId) : undefined;
      if (agent || task.run.worktree) {
        requireFullScope(caller);
        // A branch that was there before the task is not the task's to delete.
        const request = { close: true, force: true, teardown: true, deleteBranch: false, discard: true };
        if (task.plan.joined) await (agent && isLive(call.fleet.states.of(agent).state) && close(call, agent));
        else
          await removeWorktree(
            call,
            findTrustedProject(call, task.projectId, requireFullScope),
            task.branch,
            request,
          ).catch(unlessMissing);
      }
      const stays = task.plan.joined && task.run.worktree;
      backlog.finish(
        task.id,
        "discarded",
        stays ? "Its branch was there before it, so that and its worktree stay." : undefined,
      );
    });
    record(store, caller.user, "task.discarded", { task: task.id, branch: task.branch, project: task.projectId });
    return taskView(call, findTask(call, task.id), true);
  },
} satisfies Partial<VerbTable>;

function unlessMissing(error: unknown): void {
  if (!(error instanceof NotFound)) throw error;
}

async function add(call: VerbCall<AddTask>): Promise<Task> {
  const { store, backlog, caller, input, key } = call;
  const { provider, model, mode, issue } = input;
  const id = newId("k", key && JSON.stringify([key, input]));
  const repeated = backlog.find(id);
  if (repeated) return taskView(call, repeated, true);
  const project = findTrustedProject(call, input.project, requireWriting);
  if (backlog.tasks.filter(({ state }) => state === "queued").length >= MAX_QUEUED_TASKS) {
    throw new YardError(
      "limit_reached",
      `${MAX_QUEUED_TASKS} tasks are queued, which is the most. Add more when some have begun.`,
    );
  }
  if (input.after !== undefined && input.after === input.branch)
    throw new YardError("invalid_request", "after: a task cannot wait for itself.");
  const after = input.after === undefined ? undefined : findTask(call, input.after);
  if (after?.state === "discarded")
    throw new YardError("invalid_request", `after: ${after.branch} has been discarded, so it will never be merged.`);
  const starter = input.startedBy === undefined ? undefined : findTerminal(call, input.startedBy, "drive");
  const byAgent = starter?.kind === "agent" ? starter : undefined;

  const prompt = (await briefOf(call, project)).replace(/\r\n?/g, "\n");
  const title = titleOf(Bun.stripANSI(prompt));
  const taken = backlog.tasks.flatMap(({ projectId, branch }) => (projectId === project.id ? branch : []));
  if (input.branch && taken.includes(input.branch))
    throw new YardError("conflict", `Another task has the branch ${input.branch}. Name another, or none.`);
  const from = input.from ?? (byAgent?.projectId === project.id ? (byAgent.branch ?? undefined) : undefined);
  const { branch, exists, sandboxed } = await call.fleet.call(project.hostId, "planTask", {
    place: placeOf(project),
    branch: input.branch ?? slugOf(title),
    avoid: input.branch ? undefined : taken,
    launch: { kind: "agent", provider, model, mode },
    from: from && !taken.includes(from) ? from : undefined,
    sandbox:
      input.sandbox ||
      backlog.tasks.some((other) => other.projectId === project.id && other.branch === from && other.plan.sandbox),
  });
  const plan = {
    from,
    after: after?.id,
    model,
    mode,
    issue,
    startedBy: byAgent?.name,
    joined: exists || undefined,
    sandbox: sandboxed || undefined,
  };
  const now = Date.now();
  const about = call.fleet.about(project.hostId);
  const run = { verdict: { state: "queued" as const }, hostPid: about?.keeperPid ?? about?.pid };
  store.tasks.add({
    id,
    name: title,
    createdAt: now,
    projectId: project.id,
    ownerId: requireUser(caller).id,
    brief: prompt,
    branch,
    provider,
    state: "queued",
    stateAt: now,
    plan,
    run,
  });
  record(store, caller.user, "task.added", { task: id, branch, project: project.id, provider });
  const task = store.tasks.matching(id)[0] as TaskRow;
  backlog.add(task);
  call.changes.publish({ type: "task", row: task });
  return taskView(call, task, true);
}

async function briefOf(
  { input: { issue, prompt }, caller, fleet }: VerbCall<AddTask>,
  { hostId, path }: ProjectRow,
): Promise<string> {
  if (issue === undefined) {
    if (prompt === undefined) throw new YardError("invalid_request", "prompt: give the brief, or an issue.");
    return prompt;
  }
  // A stranger's text reaches an agent only at a person's word.
  requireFullScope(caller);
  const { title, body } = await fleet.call(hostId, "issue", { path, number: issue });
  return [title, body.trim(), prompt].filter(Boolean).join("\n\n");
}

/** A task that is ready needs you while its pull request has feedback that its agent has not been given. */
function stateOf(call: CallerContext, { state, projectId, run }: TaskRow): TaskState {
  return state === "ready" && pullOf(call, projectId, run.worktree)?.pending ? "needs_you" : state;
}

function titleOf(brief: string): string {
  const line = /^.*[\p{L}\p{N}].*$/mu.exec(brief)?.[0] ?? brief;
  const words = [
    ...line
      .replace(/^[\s#>*-]+/, "")
      .replace(/[\p{Cc}\s]+/gu, " ")
      .trim(),
  ];
  return words.length > MAX_TITLE_CHARS ? `${words.slice(0, MAX_TITLE_CHARS - 1).join("")}…` : words.join("");
}

function slugOf(title: string): string {
  const plain = title
    .normalize("NFKD")
    .replace(/(?<=\p{Script=Latin})\p{M}+/gu, "")
    .normalize()
    .toLowerCase();
  const words = [...(plain.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["task"]).join("-")];
  const cut = words.slice(0, MAX_BRANCH_CHARS + 1).join("");
  return words.length > MAX_BRANCH_CHARS ? cut.replace(/-[^-]*$/, "") : cut;
}

/** Its owner and administrators, within the project that their token is held to. */
export function maySee({ caller, store }: Pick<CallerContext, "caller" | "store">, task: TaskRow): boolean {
  const { user, projectId } = caller;
  if (!user || (projectId ?? task.projectId) !== task.projectId) return false;
  const host = user.role !== "admin" && user.id === task.ownerId && store.hosts.find(task.hostId);
  return user.role === "admin" || (host ? mayOpenOn(caller, host) : false);
}

/** A branch's name means its open task, else its latest. */
function findTask(call: CallerContext, ref: string): TaskRow {
  requireUser(call.caller);
  const rows = call.store.tasks.matching(ref.normalize()).filter((task) => maySee(call, task));
  const open = rows.filter(({ state }) => state !== "merged" && state !== "discarded");
  const found = open.length > 0 ? single(open, "task", ref) : rows[0];
  if (!found) throw notFound("task", ref);
  return call.backlog.find(found.id) ?? found;
}

function findOwnTask(call: CallerContext, ref: string): TaskRow {
  const task = findTask(call, ref);
  requireWriting(call.caller);
  return task;
}

function isOwner({ user }: Caller, task: TaskRow): boolean {
  return user?.id === task.ownerId;
}

function taskView(call: CallerContext, task: TaskRow, whole: boolean, clashes = call.backlog.tasks): Task {
  const { id, run, plan } = task;
  const state = stateOf(call, task);
  const reply = isOwner(call.caller, task) ? call.replies.get(id) : undefined;
  const partners = [
    ...(run.clash?.with ?? []),
    ...clashes.flatMap((other) => (other.run.clash?.with.includes(id) ? other.id : [])),
  ];
  return {
    id,
    title: task.name,
    project: task.projectId,
    projectName: task.projectName,
    branch: task.branch,
    worktree: run.worktree ?? null,
    provider: task.provider,
    state,
    reason: state === task.state ? task.reason : "Its pull request has failed jobs or unresolved comments.",
    need: state === task.state ? (run.need ?? null) : "forge",
    pullRequest: pullOf(call, task.projectId, run.worktree),
    since: iso(task.stateAt),
    terminal: run.launching ? null : task.terminalId,
    setupTerminal: run.setup,
    parked: run.parked === true,
    sandboxed: plan.sandbox,
    refused: run.refused,
    check: (task.state !== "discarded" && run.check) || { state: "none", version: null, terminal: null },
    changes: run.changes ?? null,
    breaksWith: partners
      .flatMap((other) => call.backlog.find(other) ?? [])
      .flatMap(({ state, branch }) => (state === "merged" ? [] : branch)),
    after: plan.after ?? null,
    startedBy: plan.startedBy ?? null,
    ownerName: task.ownerName,
    createdAt: iso(task.createdAt),
    reply: reply && (whole ? reply : { ...reply, text: reply.text.slice(0, LISTED_REPLY_CHARS).toWellFormed() }),
    prompt: (whole && isOwner(call.caller, task) && call.store.tasks.brief(id)) || undefined,
  };
}
