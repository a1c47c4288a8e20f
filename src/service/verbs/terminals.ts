/** A terminal's life: opening, listing, changing, closing. */
import { YardError } from "../../protocol/errors.ts";
import { type CreateTerminal, Launch, type Terminal, type TerminalQuery } from "../../protocol/terminal.ts";
import { ENDED_STATES, isLive, LIVE_STATES, type State } from "../../protocol/words.ts";
import { mapPage } from "../../store/paging.ts";
import type { TerminalRow } from "../../store/terminals.ts";
import { asOfNow } from "../access/authentication.ts";
import { requireFullScope, requireUser, requireWriting } from "../access/caller.ts";
import { notFound } from "../access/lookup.ts";
import { findHost, findHostPlace, findProject } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { findTerminal, requireEnabled, visibleTo } from "../access/terminal-access.ts";
import { record } from "../audit-trail.ts";
import type { CallerContext, Context, VerbCall, Verbs } from "./context.ts";
import { revoke } from "./credentials.ts";
import { terminalView } from "./terminal-view.ts";

/** A record is worth more than its freshest byte count, so a host that hesitates is not waited for. */
const REFRESH_MS = 500;

export const terminalVerbs = {
  createTerminal,

  async listTerminals(call) {
    const { store, caller, input } = call;
    const page = store.terminals.list(input, visibleTo(caller), {
      states: statesOf(input.state),
      kind: input.kind,
      hostId: input.host && findHost(call, input.host).id,
      projectId: input.project && findProject(call, input.project).id,
    });
    await refresh(call, page.items);
    return mapPage(page, (row) => terminalView(call, row));
  },

  async getTerminal(call) {
    const row = findTerminal(call, call.id, "list");
    await refresh(call, [row]);
    return terminalView(call, row);
  },

  async updateTerminal(call) {
    const { store, fleet, caller } = call;
    const { name, keep, sharing } = call.input;
    const before = findTerminal(call, call.id, "own");
    if (sharing) requireFullScope(caller);
    if (keep !== undefined && isLive(fleet.states.of(before).state)) {
      fleet.states.update(before, await fleet.call(before.hostId, "update", { terminal: before.id, keep }));
      record(store, caller.user, "terminal.kept", { keep }, before);
    }
    if (name || sharing) store.terminals.update(before.id, { name, named: name ? true : undefined, sharing });
    if (name) record(store, caller.user, "terminal.renamed", {}, before);
    if (sharing) record(store, caller.user, "terminal.shared", { sharing }, before);
    if (sharing === "private") for (const share of store.credentials.sharesOf(before.id)) revoke(call, share);
    if (sharing) call.accessWatch.recheck();
    const row = reread(call, before.id);
    call.changes.publish({ type: "terminal", row, before });
    return terminalView(call, row);
  },

  async closeTerminal(call) {
    const row = findTerminal(call, call.id, "close");
    await close(call, row);
    return terminalView(call, row);
  },

  async markSeen(call) {
    const row = findTerminal(call, call.id, "drive");
    if (call.fleet.states.of(row).status === "done") {
      call.fleet.states.update(row, await call.fleet.call(row.hostId, "seen", { terminal: row.id }));
    }
    return terminalView(call, row);
  },

  activity(call) {
    const row = findTerminal(call, call.id, "list");
    if (!isLive(call.fleet.states.of(row).state)) return { job: false };
    return call.fleet.call(row.hostId, "activity", { terminal: row.id });
  },

  async listLaunches(call) {
    const { host, place } = findHostPlace(call, call.input);
    const options = await call.fleet.call(host.id, "launches", { place });
    return {
      items: options.filter(({ kind }) => !call.caller.scopes.includes("agents") || kind === "agent"),
      next: null,
    };
  },
} satisfies Partial<Verbs>;

export async function close({ store, fleet, caller }: CallerContext, row: TerminalRow): Promise<void> {
  const live = (): boolean => isLive(fleet.states.of(row).state);
  const link = live() ? await fleet.link(row.hostId) : fleet.online(row.hostId);
  if (link && live()) {
    record(store, caller.user, "terminal.closed", {}, row);
    fleet.states.update(row, await link.call("close", { terminal: row.id }));
  } else {
    // Jobs may have outlived its program. A host that has forgotten the terminal has nothing left to end.
    await link?.call("close", { terminal: row.id }).catch(() => {});
  }
}

async function createTerminal(call: VerbCall<CreateTerminal>): Promise<Terminal> {
  const { store, fleet, caller, input } = call;
  const user = requireUser(caller);
  (input.kind === "agent" ? requireWriting : requireFullScope)(caller);
  requireEnabled(call);
  const link = await fleet.link(findHostPlace(call, input).host.id);
  const { host, project, place } = findHostPlace(asOfNow(call), input);

  // The record comes first: a program must never run without an owner, even if the server dies in between.
  const id = newId("t");
  const { kind, cols, rows, keep } = input;
  const launch = Launch.parse(input);
  const target = targetOf(launch);
  store.terminals.add({
    ...{ id, kind, target, cols, rows, keep },
    name: input.name ?? freeName(call, target ?? "shell"),
    named: input.name !== undefined,
    hostId: host.id,
    projectId: project?.id,
    ownerId: user.id,
    cwd: project?.path ?? fleet.about(host.id)?.workspace ?? "",
    state: "starting",
    createdAt: Date.now(),
  });

  const created = await link.call("create", { id, launch, place, cols, rows, keep }).catch((error: unknown) => {
    abandon(call, id, error);
    throw error;
  });
  const { terminal, worktree } = created;
  const where = { cwd: terminal.cwd, worktreeId: worktree?.id ?? null, branch: worktree?.branch ?? null };
  store.eventually(() => store.terminals.update(id, where));
  const row = { ...reread(call, id), ...where };
  if (fleet.states.of(row).state === "starting") fleet.states.update(row, terminal);
  else call.changes.publish({ type: "terminal", row });
  return terminalView(call, row);
}

/** A refusal leaves nothing behind. A launch that went wrong stays as `failed`. If the link dropped, the host will say. */
function abandon(call: VerbCall, id: string, error: unknown): void {
  const { store } = call;
  const code = error instanceof YardError ? error.code : "internal";
  if (code === "host_unreachable") return;
  const row = reread(call, id);
  if (code === "launch_failed" || code === "internal") {
    call.fleet.states.end(row, "failed");
    return;
  }
  store.eventually(() => store.terminals.remove(id));
  record(store, call.caller.user, "launch.refused", { kind: row.kind, host: row.hostId, project: row.projectId, code });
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
  let number = 1;
  while (taken.has(`${stem}-${number}`)) number++;
  return `${stem}-${number}`;
}

function statesOf(state: TerminalQuery["state"]): readonly State[] | undefined {
  if (state === "live") return LIVE_STATES;
  return state === "ended" ? ENDED_STATES : state && [state];
}

function reread({ store }: Context, id: string): TerminalRow {
  const row = store.terminals.get(id);
  if (!row) throw notFound("terminal", id);
  return row;
}

/** Asks the hosts for what they do not announce, such as byte counts. */
async function refresh({ fleet }: Context, rows: TerminalRow[]): Promise<void> {
  const running = rows.filter((row) => fleet.states.of(row).state === "running");
  const asking = [...Map.groupBy(running, (row) => row.hostId)].map(async ([hostId, own]) => {
    const byId = new Map(own.map((row) => [row.id, row]));
    const answer = fleet
      .online(hostId)
      ?.call("describe", { terminals: [...byId.keys()] }, AbortSignal.timeout(REFRESH_MS));
    for (const facts of (await answer) ?? []) {
      const row = byId.get(facts.id);
      if (row) fleet.states.update(row, facts);
    }
  });
  await Promise.allSettled(asking);
}
