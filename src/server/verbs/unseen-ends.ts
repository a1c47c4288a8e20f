import { ENDED_SCREENS_KEPT } from "../../protocol/limits.ts";
import type { Terminal } from "../../protocol/terminal.ts";
import { accessTo } from "../access/terminal-access.ts";
import type { CallerContext } from "./context.ts";
import { terminalView } from "./terminal-view.ts";

/** The terminals that ended by themselves while nobody looked, and that the caller could mark as seen. */
export function unseenEnds(context: CallerContext): Terminal[] {
  const { store, fleet, caller } = context;
  return store.terminals
    .lastEnded(ENDED_SCREENS_KEPT)
    .filter((row) => fleet.states.of(row).status === "done" && fleet.online(row.hostId))
    .filter((row) => ["owner", "drive"].includes(accessTo(caller, row) ?? ""))
    .map((row) => terminalView(context, row));
}
