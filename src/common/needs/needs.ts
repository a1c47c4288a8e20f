/** When a terminal needs someone. Pages, notifications and `yard attach` all go by this. */
import type { LiveTerminal, Terminal } from "../../protocol/terminal.ts";
import { isLive } from "../../protocol/words.ts";

/** Why it needs whoever drives it, as the end of a sentence that starts with its name. Null if it does not. */
export function reasonOf({ state, status, outcome }: LiveTerminal): string | null {
  if (status === "needs_input" && isLive(state)) return "needs input";
  if (status !== "done") return null;
  return outcome === "failed" ? "failed" : isLive(state) ? "is done" : "has exited";
}

/** The same for the caller, who is needed only where they can act. */
export function needOf(terminal: Terminal): string | null {
  const { reachable, access } = terminal;
  if (!reachable || !(access === "owner" || access === "drive")) return null;
  return reasonOf(terminal) ?? (terminal.controlRequests ? "has a request for control" : null);
}

export function needsYou(terminal: Terminal): boolean {
  return needOf(terminal) !== null;
}
