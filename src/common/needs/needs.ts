/** When a terminal needs someone. Pages, notifications and `yard attach` all go by this. */
import type { LiveTerminal, Terminal } from "../../protocol/terminal.ts";
import { isLive } from "../../protocol/words.ts";

const UNREPLIED = {
  failed: "failed",
  interrupted: "was interrupted",
  not_taken: "did not take the message",
  unknown: "has stopped",
};

/** Why the terminal needs attention, such as "needs input", to follow its name. Null if it needs none. */
export function reasonOf({ state, status, outcome, ending }: LiveTerminal): string | null {
  if (status === "needs_input" && isLive(state)) return "needs input";
  if (status !== "done") return null;
  if (isLive(state) && ending && ending !== "replied") return UNREPLIED[ending];
  return outcome === "failed" ? "failed" : isLive(state) ? "is done" : "has exited";
}

/** Whether the terminal needs the caller, who must be allowed to act on it. */
export function needOf(terminal: Terminal): string | null {
  const { reachable, access } = terminal;
  if (!reachable || !(access === "owner" || access === "drive")) return null;
  return reasonOf(terminal) ?? (terminal.controlRequests ? "has a request for control" : null);
}

export function needsYou(terminal: Terminal): boolean {
  return needOf(terminal) !== null;
}
