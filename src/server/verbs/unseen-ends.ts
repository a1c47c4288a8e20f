import { ENDED_SCREENS_KEPT, MAX_PAGE_ITEMS } from "../../protocol/limits.ts";
import type { Terminal } from "../../protocol/terminal.ts";
import { accessTo } from "../access/terminal-access.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext } from "./context.ts";
import { terminalView } from "./terminal-view.ts";

/** The latest to end first. */
export function lastEnded(context: CallerContext): Terminal[] {
  const rows = context.store.terminals.lastEnded(MAX_PAGE_ITEMS).filter((row) => accessTo(context.caller, row));
  return rows.slice(0, ENDED_SCREENS_KEPT).map((row) => terminalView(context, row));
}

/** What failed in a worktree needs nobody once that has been set up again or removed. */
export async function settleEnds({ store, fleet }: CallerContext, worktree: string): Promise<void> {
  for (const row of store.terminals.lastEnded(ENDED_SCREENS_KEPT)) {
    if (row.worktreeId === worktree) await fleet.markSeen(row).catch(() => {});
  }
}

/** The terminals that ended by themselves while nobody looked, and that the caller could mark as seen. */
export function unseenEnds(context: CallerContext): Terminal[] {
  const { store, fleet, caller } = context;
  // A launch that failed for want of a set-up adds nothing to that set-up's own failure.
  const followsSetup = (row: TerminalRow): boolean => {
    const setup = fleet.states.of(row).failure && store.terminals.lastSetup(row.projectId ?? "", row.worktreeId ?? "");
    return !!setup && setup.ownerId === row.ownerId && fleet.states.of(setup).outcome === "failed";
  };
  return store.terminals
    .lastEnded(ENDED_SCREENS_KEPT)
    .filter((row) => fleet.states.of(row).status === "done" && fleet.online(row.hostId) && !followsSetup(row))
    .filter((row) => ["owner", "drive"].includes(accessTo(caller, row) ?? ""))
    .map((row) => terminalView(context, row));
}
