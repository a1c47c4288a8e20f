/** Giving a terminal its record and asking its host to start it, once the caller is known to be allowed. */

import { YardError } from "../../protocol/errors.ts";
import type { HostParams, WorktreeScript } from "../../protocol/host.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, MAX_NAME_CHARS } from "../../protocol/limits.ts";
import type { Worktree } from "../../protocol/project.ts";
import type { Launch } from "../../protocol/terminal.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireUser } from "../access/caller.ts";
import { notFound } from "../access/lookup.ts";
import { placeOf } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { requireEnabled } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { LaunchRequest } from "../store/schema.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, Context } from "./context.ts";
import { settleEnds } from "./unseen-ends.ts";

export interface NewTerminalRequest extends Omit<HostParams["create"], "id"> {
  id?: string;
  hostId: string;
  project: ProjectRow | undefined;
  name?: string;
  /** The ended terminal whose place it takes. */
  replaces?: TerminalRow;
}

export async function openTerminal(context: CallerContext, request: NewTerminalRequest): Promise<TerminalRow> {
  const { store, fleet } = context;
  const { id = newId("t"), hostId, project, name, replaces, ...params } = request;
  const link = await fleet.link(hostId);
  if (params.script === "setup") await settleEnds(context, params.place.worktree ?? "");
  const user = requireUser(asOfNow(context).caller);

  // The record comes first: a program must never run without an owner, even if the server dies in between.
  const { launch, cols, rows, keep, session } = params;
  const target = targetOf(launch);
  store.terminals.add({
    id,
    kind: launch.kind,
    target,
    cols,
    rows,
    keep,
    hostId,
    session,
    request: requestOf(params),
    resumedFrom: replaces?.id,
    turn: session && replaces?.turn ? "cut" : null,
    sharing: replaces?.sharing,
    name: name ?? freeName(context, target ?? "shell"),
    named: replaces?.named ?? name !== undefined,
    projectId: project?.id,
    ownerId: user.id,
    cwd: project?.path ?? fleet.about(hostId)?.workspace ?? "",
    state: "starting",
    createdAt: Date.now(),
  });

  const loginVariables = hostId === LOCAL_HOST ? context.caller.loginVariables : undefined;
  const { terminal, worktree } = await withRoom(context, hostId, () =>
    link.call("create", { id, ...params, loginVariables }),
  ).catch((error: unknown) => {
    abandon(context, id, error);
    throw error;
  });
  const where = {
    cwd: terminal.cwd,
    worktreeId: worktree?.id ?? null,
    branch: worktree?.branch ?? null,
    request: { ...requestOf(params), sandboxed: worktree?.sandboxed },
  };
  store.eventually(() => store.terminals.update(id, where));
  const row = { ...reread(context, id), ...where };
  if (fleet.states.of(row).state === "starting") fleet.states.update(row, terminal);
  else context.changes.publish({ type: "terminal", row });
  return row;
}

/** The worktree's set-up, check or teardown, in a terminal of the caller's that goes by the script's and the branch's names. */
export async function openScriptTerminal(
  context: CallerContext,
  project: ProjectRow,
  worktree: Worktree,
  script: WorktreeScript,
  id?: string,
): Promise<TerminalRow> {
  requireEnabled(context);
  return openTerminal(context, {
    id,
    hostId: project.hostId,
    project,
    script,
    cols: DEFAULT_COLS,
    rows: DEFAULT_ROWS,
    keep: true,
    name: [...`${script} ${worktree.branch ?? worktree.id}`].slice(0, MAX_NAME_CHARS).join(""),
    launch: { kind: "action", action: script },
    place: { ...placeOf(project), worktree: worktree.id },
  });
}

/** At the host's limit, a task's resting agent gives up its terminal. */
export function withRoom<T>(context: Context, hostId: string, open: () => Promise<T>): Promise<T> {
  return open().catch(async (error: unknown) => {
    if (!(error instanceof YardError && error.code === "limit_reached" && (await context.backlog.makeRoom(hostId))))
      throw error;
    return withRoom(context, hostId, open);
  });
}

export function reread({ store }: Context, id: string): TerminalRow {
  const row = store.terminals.get(id);
  if (!row) throw notFound("terminal", id);
  return row;
}

/** A refusal leaves nothing behind. A launch that went wrong stays as `failed`. If the link dropped, the host will say. */
function abandon(context: CallerContext, id: string, error: unknown): void {
  const { store, caller } = context;
  const code = error instanceof YardError ? error.code : "internal";
  if (code === "host_unreachable") return;
  const row = reread(context, id);
  // After a resume that failed, the old terminal is still the one to resume.
  if (!row.resumedFrom && (code === "launch_failed" || code === "internal")) {
    context.fleet.states.end(row, "failed");
    return;
  }
  store.eventually(() => store.terminals.remove(id));
  record(store, caller.user, "launch.refused", { kind: row.kind, host: row.hostId, project: row.projectId, code });
}

function requestOf({ launch, place, script }: Omit<HostParams["create"], "id">): LaunchRequest {
  const shell = "shell" in launch ? launch.shell : undefined;
  const { model, mode } = launch.kind === "agent" ? launch : {};
  return {
    shell,
    model,
    mode,
    script,
    inProject: place.project !== undefined,
    worktree: place.worktree,
    cwd: place.cwd,
  };
}

function targetOf(launch: Launch): string | null {
  switch (launch.kind) {
    case "shell":
      return null;
    case "service":
      return launch.service;
    case "database":
      return launch.database;
    case "agent":
      return launch.provider;
    case "action":
      return launch.action;
  }
}

function freeName({ store }: Context, stem: string): string {
  const taken = store.terminals.liveNames();
  for (const { name } of store.terminals.offered()) taken.add(name);
  let number = 1;
  while (taken.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}
