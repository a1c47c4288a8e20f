/** What the backlog does, it does by the verbs' own means, in the name of each task's owner. */
import { checkPrompt, RETRY_PROMPT } from "../../common/prompts/check.ts";
import type { Reply } from "../../protocol/agent.ts";
import { NotFound, YardError } from "../../protocol/errors.ts";
import {
  DEFAULT_COLS,
  DEFAULT_MAX_WORKING,
  DEFAULT_PARK_AFTER_MS,
  DEFAULT_ROWS,
  MAX_NAME_CHARS,
} from "../../protocol/limits.ts";
import { requireFullScope } from "../access/caller.ts";
import { findTrustedProject, placeOf } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { actorOf, requireEnabled } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { Backlog } from "../backlog/backlog.ts";
import type { World } from "../backlog/world.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, Context } from "./context.ts";
import { reread } from "./open-terminal.ts";
import { realTime } from "./real-time.ts";
import { dismiss, resume } from "./resume.ts";
import { startCheck } from "./worktree-changes.ts";
import { launchOnBranch } from "./worktrees.ts";

/** As much of a failed check's output as goes back to the agent. */
const OUTPUT = { lines: 80, chars: 6000 };

export function latestTerminal({ store }: Pick<Context, "store">, id: string): TerminalRow | undefined {
  const row = store.terminals.get(id);
  return row?.resumedAs ? latestTerminal({ store }, row.resumedAs) : row;
}

export function taskWorld(contextOf: () => Context, replies: Map<string, Reply>): World {
  function asOwner(task: TaskRow): { call: CallerContext; project: ProjectRow } {
    const context = contextOf();
    const user = context.store.users.get(task.ownerId);
    if (!user || user.removedAt) throw new YardError("forbidden", "Its owner has been removed.");
    const call = { ...context, caller: { user, credential: null, scopes: [], projectId: null, shares: [] } };
    requireEnabled(call);
    return { call, project: findTrustedProject(call, task.projectId, requireFullScope) };
  }

  /** After a space, a brief that begins with a path is no command. */
  const briefOf = (id: string): string => (contextOf().store.tasks.brief(id) ?? "").replace(/^\//, " /");

  async function wording({ id, hostId, run }: TaskRow, kind: "retry" | "check" | "base"): Promise<string> {
    if (kind === "retry") return run.unheard ? briefOf(id) : RETRY_PROMPT;
    if (kind === "base") return checkPrompt("", run.changes?.base ?? "its base");
    const params = { terminal: run.check?.terminal ?? "", lines: OUTPUT.lines, format: "text" as const };
    const screen = await contextOf().fleet.call(hostId, "screen", params).catch(gone);
    return checkPrompt(screen?.text.trim().slice(-OUTPUT.chars).toWellFormed() ?? "");
  }

  return {
    ...realTime,
    newTerminalId: () => newId("t"),

    host(id) {
      const { fleet, store } = contextOf();
      const about = fleet.online(id) && fleet.about(id);
      if (!about) return null;
      const {
        keeperPid,
        pid,
        maxTerminals,
        maxWorking = DEFAULT_MAX_WORKING,
        parkAfterMs = DEFAULT_PARK_AFTER_MS,
      } = about;
      return {
        pid: keeperPid ?? pid,
        maxWorking,
        parkAfterMs,
        get free() {
          return maxTerminals - store.terminals.live({ hostId: id }).filter(({ request }) => !request?.script).length;
        },
      };
    },

    terminal(id) {
      const context = contextOf();
      const row = latestTerminal(context, id);
      return row && context.fleet.states.of(row);
    },

    lastSetup({ projectId, run }) {
      const { store, fleet } = contextOf();
      const row = store.terminals.lastSetup(projectId, run.worktree ?? "");
      return row && fleet.states.of(row);
    },

    dismiss: (id) => void dismiss(contextOf(), [id]),

    save(task) {
      const { store, changes } = contextOf();
      store.tasks.save(task);
      queueMicrotask(() => changes.publish({ type: "task", row: task }));
    },

    tell: (task) => contextOf().notifier.tellOfTask(task),

    async launch(task) {
      const { call, project } = asOwner(task);
      const { id, branch, provider, plan, terminalId, hostId, run } = task;
      const earlier = plan.after ? call.backlog.find(plan.after) : undefined;
      const stackMerged = earlier?.state === "merged" && earlier.branch === plan.from;
      const { exists } = await call.fleet.call(hostId, "planTask", { place: placeOf(project), branch });
      const row = await launchOnBranch(
        call,
        project,
        { branch, from: exists || stackMerged ? undefined : plan.from, sandbox: plan.sandbox },
        {
          id: terminalId ?? undefined,
          replaces: latestTerminal(call, run.replaces ?? ""),
          hostId,
          project,
          name: [...branch].slice(0, MAX_NAME_CHARS).join(""),
          launch: { kind: "agent", provider, model: plan.model, mode: plan.mode, prompt: briefOf(id) },
          place: placeOf(project),
          cols: DEFAULT_COLS,
          rows: DEFAULT_ROWS,
          keep: false,
        },
      );
      run.worktree = row.worktreeId ?? undefined;
    },

    async collect({ id, hostId, terminalId }) {
      const context = contextOf();
      const { fleet } = context;
      const terminal = terminalId ?? "";
      const reply = await fleet.call(hostId, "reply", { terminal }).catch(gone);
      if (reply) replies.set(id, reply);
      else replies.delete(id);
      const facts = await fleet.call(hostId, "seen", { terminal }).catch(gone);
      if (facts) fleet.states.update(reread(context, terminal), facts);
    },

    async park({ hostId, terminalId }) {
      const context = contextOf();
      const facts = await context.fleet.call(hostId, "park", { terminal: terminalId ?? "" });
      if (facts) context.fleet.states.update(reread(context, terminalId ?? ""), facts);
      return facts !== null;
    },

    resume: async (task) => void (await resume(asOwner(task).call, task.terminalId ?? "", { fresh: false })),

    async send(task, { kind, key }) {
      const { call } = asOwner(task);
      const row = reread(call, task.terminalId ?? "");
      const text = await wording(task, kind);
      const request = { text, force: false, from: "yard" as const };
      await call.fleet.call(task.hostId, "send", { terminal: row.id, actor: actorOf(call.caller, row), request, key });
      record(call.store, null, "task.prompted", { task: task.id, branch: task.branch, kind }, row);
    },

    async inspect({ hostId, projectId, branch }) {
      const { fleet, store } = contextOf();
      const path = store.projects.byId(projectId)?.path ?? "";
      return fleet.call(hostId, "inspectTask", { path, worktree: branch }).catch((error: unknown) => {
        if (error instanceof NotFound) return null;
        throw error;
      });
    },

    async startCheck(task) {
      const { call, project } = asOwner(task);
      const { worktree, hasCheck } = await startCheck(call, project, task.branch);
      return (hasCheck && worktree.check) || null;
    },

    checkTogether(tasks) {
      const { call, project } = asOwner(tasks[0] as TaskRow);
      const worktrees = tasks.map(({ branch }) => branch);
      return call.fleet.call(project.hostId, "checkTogether", {
        path: project.path,
        trustedHash: project.manifestHash,
        worktrees,
      });
    },
  };
}

/** The host no longer has the terminal, or it has no reply. */
function gone(error: unknown): null {
  if (error instanceof YardError && (error.code === "not_found" || error.code === "conflict")) return null;
  throw error;
}

/** Passes on what happens to terminals, hosts and worktrees. */
export function followTasks({ store, changes, fleet, replies }: Context, backlog: Backlog): void {
  for (const task of store.tasks.open()) backlog.add(task);
  const askRefused = async ({ projectId, hostId, worktreeId }: TerminalRow): Promise<void> => {
    const project = store.projects.byId(projectId ?? "");
    if (!project || !worktreeId) return;
    const { items } = await fleet.call(hostId, "worktreePage", {
      path: project.path,
      only: [worktreeId],
      start: 0,
      limit: 1,
    });
    for (const worktree of items) backlog.noteRefused(project.id, worktree);
    changes.publish({ type: "project", row: project });
  };
  /** Replies are never stored, so a new server has to ask for them. */
  const askReply = async ({ id, hostId, terminalId, run }: TaskRow): Promise<void> => {
    if (!terminalId || !run.turn || replies.has(id) || !fleet.online(hostId)) return;
    const reply = await fleet.call(hostId, "reply", { terminal: terminalId });
    const task = backlog.find(id);
    if (!reply || !task || task.run.turn !== run.turn) return;
    replies.set(id, reply);
    changes.publish({ type: "task", row: task });
  };
  changes.listen(
    (change) => {
      if (change.type === "terminal") {
        const { id, resumedFrom, request, worktreeId } = change.row;
        backlog.changed(
          ({ terminalId, run }) =>
            terminalId === id ||
            (terminalId !== null && terminalId === resumedFrom) ||
            (request?.script !== undefined && run.worktree === worktreeId),
          request?.script === "check",
        );
      } else if (change.type === "host") {
        const own = ({ hostId }: TaskRow): boolean => hostId === change.row.id;
        backlog.changed(own);
        for (const task of backlog.tasks.filter(own)) void askReply(task).catch(() => {});
      } else if (change.type === "refused") void askRefused(change.row).catch(() => {});
      else if (change.type === "step") {
        const { row, what, detail } = change;
        const own = ({ projectId, branch }: TaskRow): boolean => projectId === row.id && branch === detail.branch;
        if (what === "removed") store.eventually(() => store.tasks.dropReviews(row.id, String(detail.worktree)));
        if (what === "merged") backlog.baseMoved(row.id);
        for (const task of backlog.tasks.filter(own)) {
          if (what === "merged" || what === "removed")
            store.eventually(() => backlog.finish(task.id, what === "merged" ? "merged" : "discarded"));
        }
        backlog.changed(
          (task) => own(task) || (what === "merged" && task.projectId === row.id && task.state === "ready"),
          true,
        );
      }
    },
    { output: false },
  );
}
