import type { TerminalPorts } from "../../protocol/ports.ts";
import { requireUser } from "../access/caller.ts";
import { findTerminal } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, VerbTable } from "./context.ts";
import { askHosts } from "./search.ts";

/** After this long a page is drawn without the ports of a slow host. */
const PAGE_WAIT_MS = 1000;

export const portVerbs = {
  async ports(call) {
    const row = findAsUser(call, call.id, "watch");
    if (call.fleet.states.of(row).state !== "running") return { items: [], next: null };
    const found = await call.fleet.call(row.hostId, "ports", { terminals: [row.id] }, call.signal);
    return { items: found[row.id]?.ports ?? [], next: null };
  },
} satisfies Partial<VerbTable>;

/** Guest links count for nothing here, even in the browser of someone who has an account. */
export function findAsUser(context: CallerContext, ref: string, need: "watch" | "drive"): TerminalRow {
  requireUser(context.caller);
  return findTerminal(withoutShares(context), ref, need);
}

function withoutShares(context: CallerContext): CallerContext {
  return { ...context, caller: { ...context.caller, shares: [] } };
}

/** The ports of those of these terminals that the caller may read, by id. */
export async function portsOfMany(context: CallerContext, ids: string[]): Promise<Record<string, TerminalPorts>> {
  const lists: Record<string, TerminalPorts> = {};
  const rows = context.server.enableShell ? ids.flatMap((id) => context.store.terminals.get(id) ?? []) : [];
  await askHosts(withoutShares(context), rows, async (link, own) => {
    const terminals = [...own.keys()];
    // Marked as changing, so that the page asks again if the answer is late.
    for (const id of terminals) lists[id] = { ports: [], changing: true };
    const found = await link.call("ports", { terminals }, AbortSignal.timeout(PAGE_WAIT_MS));
    for (const id of terminals) lists[id] = found[id] ?? { ports: [], changing: false };
  });
  return lists;
}
