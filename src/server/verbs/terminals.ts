import type { TerminalQuery } from "../../protocol/terminal.ts";
import { ENDED_STATES, isLive, LIVE_STATES, type State } from "../../protocol/words.ts";
import { requireFullScope } from "../access/caller.ts";
import { findHost, findProject } from "../access/places.ts";
import { findTerminal, visibleTo } from "../access/terminal-access.ts";
import { record } from "../audit/trail.ts";
import { mapPage } from "../store/paging.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, Context, VerbTable } from "./context.ts";
import { revoke } from "./credentials.ts";
import { withLiveBranches } from "./live-branches.ts";
import { terminalNameWarning } from "./name-warnings.ts";
import { reread } from "./open-terminal.ts";
import { terminalView } from "./terminal-view.ts";
import { unseenEnds } from "./unseen-ends.ts";

/** A record is worth more than its freshest byte count, so a host that hesitates is not waited for. */
const REFRESH_MS = 500;

export const terminalVerbs = {
  async listTerminals(call) {
    const { store, caller, input } = call;
    const page = store.terminals.list(input, visibleTo(caller), {
      states: statesOf(input.state),
      kind: input.kind,
      ids: input.unseen ? unseenEnds(call).map(({ id }) => id) : undefined,
      ...(input.offered && { offered: true, ownerId: caller.user?.id ?? "" }),
      hostId: input.host && findHost(call, input.host).id,
      projectId: input.project && findProject(call, input.project).id,
    });
    const [items] = await Promise.all([withLiveBranches(call, page.items), refresh(call, page.items)]);
    return mapPage({ ...page, items }, (row) => terminalView(call, row));
  },

  async getTerminal(call) {
    const row = findTerminal(call, call.id, "list");
    const [[now = row]] = await Promise.all([withLiveBranches(call, [row]), refresh(call, [row])]);
    return terminalView(call, now);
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
    if (name) record(store, caller.user, "terminal.renamed", { was: before.name }, before);
    if (sharing) record(store, caller.user, "terminal.shared", { sharing }, before);
    if (sharing === "private") for (const share of store.credentials.sharesOf(before.id)) revoke(call, share);
    if (sharing) call.accessWatch.recheck();
    const row = reread(call, before.id);
    call.changes.publish({ type: "terminal", row, before });
    return { ...terminalView(call, row), warning: name && terminalNameWarning(call, row) };
  },

  async closeTerminal(call) {
    const row = findTerminal(call, call.id, "close");
    await close(call, row);
    return terminalView(call, row);
  },

  async markSeen(call) {
    const row = findTerminal(call, call.id, "drive");
    await call.fleet.markSeen(row);
    return terminalView(call, row);
  },

  activity(call) {
    const row = findTerminal(call, call.id, "list");
    if (!isLive(call.fleet.states.of(row).state)) return { job: false };
    return call.fleet.call(row.hostId, "activity", { terminal: row.id });
  },
} satisfies Partial<VerbTable>;

export async function close(context: CallerContext, row: TerminalRow): Promise<void> {
  const { store, fleet, caller } = context;
  const live = (): boolean => isLive(fleet.states.of(row).state);
  const link = live() ? await fleet.link(row.hostId) : fleet.online(row.hostId);
  if (link && live()) {
    record(store, caller.user, "terminal.closed", {}, row);
    fleet.states.update(row, await link.call("close", { terminal: row.id }));
  } else {
    // Jobs may have outlived its program. A host that has forgotten the terminal has nothing left to end.
    await link?.call("close", { terminal: row.id }).catch(() => {});
  }
  // To its user a resumed agent is the same one, and so are the servers that it started before.
  const earlier = row.kind === "agent" && row.resumedFrom && store.terminals.get(row.resumedFrom);
  if (earlier) await close(context, earlier);
}

function statesOf(state: TerminalQuery["state"]): readonly State[] | undefined {
  if (state === "live") return LIVE_STATES;
  return state === "ended" ? ENDED_STATES : state && [state];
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
