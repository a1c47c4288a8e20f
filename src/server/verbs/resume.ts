/** A new terminal in the place of an ended one. It is an ordinary launch, rebuilt from the old record. */
import AsyncLock from "async-lock";
import { NotFound, YardError } from "../../protocol/errors.ts";
import type { Place } from "../../protocol/host.ts";
import type { Resume, ResumedAll } from "../../protocol/resume.ts";
import { Launch, type Terminal } from "../../protocol/terminal.ts";
import { isLive, SHELLS } from "../../protocol/words.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireUser, requireWriting } from "../access/caller.ts";
import { findHostPlace, findOwnHost } from "../access/places.ts";
import { findTerminal, requireEnabled, visibleTo } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, Context, VerbTable } from "./context.ts";
import { terminalNameWarning } from "./name-warnings.ts";
import { openTerminal, reread } from "./open-terminal.ts";
import { terminalView } from "./terminal-view.ts";
import { launchInPlace } from "./worktrees.ts";

/** By the old terminal's id, so that a second tap finds what the first one started. */
const resumeLock = new AsyncLock();

export const resumeVerbs = {
  resumeTerminal(call) {
    const row = findEnded(call, call.id);
    requireEnabled(call);
    return resume(call, row.id, call.input);
  },

  async resumeAll(call) {
    const rows = offeredTo(call);
    requireEnabled(call);
    const result: ResumedAll = { items: [], refused: [] };
    // One at a time, so that the oldest get the places under the limit, and a set-up starts before what waited for it.
    for (const { id, name } of rows.toReversed()) {
      try {
        result.items.push(await resume(call, id, { fresh: false }));
      } catch (error) {
        if (!(error instanceof YardError)) throw error;
        result.refused.push({ terminal: id, name, code: error.code, message: error.message });
      }
    }
    return result;
  },

  dismissOffers(call) {
    const rows = call.input.terminals?.map((ref) => findEnded(call, ref)) ?? offeredTo(call);
    const dismissed = dismiss(
      call,
      rows.map(({ id }) => id),
    );
    return { items: dismissed.map((row) => terminalView(call, row)) };
  },
} satisfies Partial<VerbTable>;

/** Takes back the offers to resume these terminals. */
export function dismiss(context: Context, ids: string[]): TerminalRow[] {
  const { store, changes } = context;
  store.transaction(() => {
    for (const id of ids) store.terminals.update(id, { offered: false });
  });
  const rows = ids.map((id) => reread(context, id));
  for (const row of rows) changes.publish({ type: "terminal", row });
  return rows;
}

/** The caller's own, newest first. */
function offeredTo({ store, caller }: CallerContext, name?: string): TerminalRow[] {
  const ownerId = requireUser(caller).id;
  requireWriting(caller);
  return store.terminals.offered(visibleTo(caller), { ownerId, name });
}

/** Here a name means an interrupted terminal before a live one. */
function findEnded(context: CallerContext, ref: string): TerminalRow {
  const found = findTerminal(context, ref, "list");
  const [offered] = found.id === ref ? [] : offeredTo(context, ref.normalize());
  return offered ?? findTerminal(context, found.id, "own");
}

export function resume(context: CallerContext, id: string, input: Resume): Promise<Terminal> {
  return resumeLock.acquire(id, async () => {
    const { store, fleet, changes } = context;
    // Only its host can say whether it has ended.
    const link = await fleet.link(findOwnHost(context, reread(context, id).hostId).id);
    const old = reread(context, id);
    if (old.resumedAs) return alreadyResumed(context, old, reread(context, old.resumedAs));
    if (isLive(fleet.states.of(old).state)) {
      throw new YardError("conflict", `${old.name} is running, so there is nothing to resume.`);
    }
    const task = context.backlog.owingBrief(id);
    if (task && !old.session) return launchTask(context, old, task);
    const launch = launchOf(old);
    const { host, project, place } = findHostPlace(asOfNow(context), {
      ...placeAsked(old),
      host: old.hostId,
      project: old.projectId ?? undefined,
    });
    const session = input.fresh ? undefined : (old.session ?? undefined);
    const row = await (old.pid === null ? launchInPlace : openTerminal)(context, {
      hostId: host.id,
      project,
      launch,
      place,
      session,
      script: old.request?.script,
      replaces: old,
      continues: (session || old.pid === null) && link.can("create.continues") ? old.id : undefined,
      cols: input.cols ?? old.cols,
      rows: input.rows ?? old.rows,
      colors: input.colors,
      keep: old.keep,
      // A name that yard chose is not worth a clash.
      name: old.named || !store.terminals.live({ name: old.name }).length ? old.name : undefined,
    }).catch((error: unknown) => {
      throw explained(error, old);
    });
    record(store, context.caller.user, "terminal.resumed", { was: old.name, resumedFrom: old.id }, row);
    changes.publish({ type: "terminal", row: reread(context, id) });
    // Its end has been dealt with.
    await fleet.markSeen(old).catch(() => {});
    const terminal = terminalView(context, row);
    const warnings = [
      !input.fresh && conversationWarning(old, terminal),
      row.turn === "cut" && `The last turn of ${row.name} was cut off. It goes on only when you send it a message.`,
      terminalNameWarning(context, row),
    ];
    return { ...terminal, warning: warnings.filter(Boolean).join(" ") || undefined };
  });
}

/** Only the task's own launch brings its set-up and its brief. */
async function launchTask(context: CallerContext, old: TerminalRow, task: TaskRow): Promise<Terminal> {
  await context.backlog.launchNow(task.id);
  const { resumedAs } = reread(context, old.id);
  if (!resumedAs) throw new YardError("conflict", `${old.name} has not started. ${task.reason ?? ""}`.trim());
  const row = reread(context, resumedAs);
  record(context.store, context.caller.user, "terminal.resumed", { was: old.name, resumedFrom: old.id }, row);
  return terminalView(context, row);
}

function alreadyResumed(context: CallerContext, old: TerminalRow, successor: TerminalRow): Terminal {
  const terminal = terminalView(context, successor);
  if (isLive(terminal.state)) return { ...terminal, warning: `${old.name} had been resumed already.` };
  throw new YardError("conflict", `${old.name} was resumed as ${successor.id}, which has ended too. Resume that one.`);
}

function launchOf({ name, kind, target, shell, request }: TerminalRow): Launch {
  if (request?.script === "teardown") {
    throw new YardError("conflict", `${name} was part of removing a worktree. Remove the worktree again instead.`);
  }
  const launch = Launch.safeParse({
    kind,
    [kind === "agent" ? "provider" : kind]: target,
    model: request?.model,
    mode: request?.mode,
    shell: request?.shell ?? SHELLS.find((known) => known === shell),
  });
  if (launch.success) return launch.data;
  throw new YardError("conflict", `yard has no record of what ${name} ran. Open a new terminal instead.`);
}

/** Where it started or, if its host never said, where it was asked to. */
function placeAsked({ name, projectId, worktreeId, cwd, pid, request }: TerminalRow): Omit<Place, "project"> {
  if (!projectId && (worktreeId || request?.inProject)) {
    throw new YardError("not_found", `The project of ${name} has been removed. Add it again, and open a new terminal.`);
  }
  if (request && pid === null && !worktreeId) return { worktree: request.worktree, cwd: request.cwd };
  return { worktree: worktreeId ?? undefined, cwd: cwd || undefined };
}

/** The host knows a worktree only by the id that it was asked for. */
function explained(error: unknown, { name, branch, worktreeId, cwd }: TerminalRow): unknown {
  if (!(error instanceof NotFound && error.missing.ref === worktreeId)) return error;
  const wayOut = branch ? `To work on its branch again, open a new terminal on ${branch}.` : "Open a new terminal.";
  return new YardError("not_found", `The worktree of ${name} is gone (${cwd}). ${wayOut}`);
}

function conversationWarning(old: TerminalRow, { kind, name, session }: Terminal): string | undefined {
  if (kind !== "agent" || (old.session && session)) return undefined;
  return old.session
    ? `${name} starts a new conversation: add resume = ["--resume", "{session}"] to its table in yard.toml to continue one.`
    : `${name} starts a new conversation: yard has no record of one that it had.`;
}
