/**
 * When a turn is over, and how. A turn has `replied` only by the agent's report, or by its own message on the screen with a
 * reply below it. The delays here say how long yard waits for a better proof. None of them is a proof.
 */
import { passingCause } from "../agents/causes.ts";
import type { Exchange } from "../agents/provider.ts";
import { isDrawn, isNew } from "./drawn.ts";
import { type AgentState, lasted, type OpenTurn, type Result, STALL_MS, type Step, squeeze } from "./state.ts";
import { announces, end, forget } from "./turns.ts";

/** Between two steps of its work, an agent is at rest for a moment. */
const REST_MS = 250;
/** A command for the agent itself, or an Escape, that has shown no work by now has started none. */
const LOCAL_MS = 1500;
/** How long a report may follow the screen. Codex starts a program for it, which a busy machine delays. */
const REPORT_MS = 5000;
/** How long an agent may take to announce a message. Claude Code first runs the user's hooks. */
const ANNOUNCE_MS = 15_000;
/** A subagent that fails reports nothing. */
const HELPER_MS = 15 * 60_000;

export function endTurns(step: Step): void {
  const { state } = step;
  const { busy, dialog, starting } = state.view;
  const resting = !busy && !dialog && !starting && state.held.length === 0;
  for (const turn of state.turns) {
    const verdict = resting
      ? verdictOn(step, turn)
      : turn.passed && !turn.lingers && turn.helpers.length === 0 && turn.result;
    if (verdict === "none") forget(state, turn);
    else if (verdict) end(step, turn, verdict);
  }
}

/** `none` is for work on the screen that turns out to have been no turn. */
function verdictOn(step: Step, turn: OpenTurn): Result | "none" | false {
  const { state } = step;
  const { sentAt, result, message } = turn;
  if (sentAt === null) return wait(state, "Its first prompt is typed once it can take one.");
  const { exchange, view, traits } = state;
  const readAt = result ? sentAt : (state.unreadAt ?? sentAt);
  const quietSince = Math.max(state.since, sentAt, readAt, state.heardAt ?? sentAt);
  const after = <T>(ms: number, verdict: T): T | false => lasted(step, quietSince, ms) && verdict;
  const own = ownExchange(state, turn);
  const unreplied = (ending: Result["ending"]): Result => ({ ending, reply: null });
  /** That nothing has happened says something only of an agent that was free to act. */
  const hasIdled = (ms: number): boolean => lasted(step, Math.max(quietSince, state.stalledAt ?? quietSince), ms);
  const afterSilence = (ms: number, ending: Result["ending"]): Result | false =>
    hasIdled(ms) ? unreplied(ending) : after(STALL_MS, unreplied("unknown"));

  if (result) {
    if (turn.helpers.length > 0) {
      wait(state, "It has replied, and a subagent is still at work.");
      return lasted(step, state.heardAt ?? sentAt, HELPER_MS) && { ...result, ending: "unknown" };
    }
    // The user's own Stop hook made it go on, and that was interrupted.
    if (turn.interrupted && own?.ending === "interrupted") return unreplied("interrupted");
    const certain = turn.worked && view.input && !turn.lingers && !turn.absorbed;
    return certain ? result : after(REST_MS, result);
  }

  wait(state, "It is at rest, with no proof yet of how its turn ended.");
  const announced = turn.key !== undefined || turn.behind !== undefined;
  const command = !announced && message?.startsWith("/") === true;
  // Such as a spinner at start-up. What the screen shows by now is the later turn's.
  if (message === null && !announced && turn.passed && traits.reports) return "none";
  // An agent that announces its turns reports a reply before it rests.
  if (turn.interrupted && announced && own?.ending === "replied") return after(LOCAL_MS, unreplied("interrupted"));
  if (own?.ending && !(command && announces(state))) {
    const reported =
      own.ending === "replied" ? traits.reports || !turn.worked : own.ending === "failed" && announces(state);
    const shown = fromScreen(own, own.ending);
    return reported && hasIdled(REPORT_MS) ? shown : after(reported ? STALL_MS : REST_MS, shown);
  }
  if (message === null && !announced) return after(REST_MS, "none");

  const inBox = view.input === "draft" && holds(view.draft, message);
  if (turn.interrupted) return afterSilence(inBox ? REST_MS : LOCAL_MS, "interrupted");
  // A hook that blocks a message puts it back. But Claude Code may also announce one before it has emptied the box.
  if (inBox) return afterSilence(announced && turn.worked ? REST_MS : command ? LOCAL_MS : REPORT_MS, "not_taken");
  // A reply whose message was never seen may be this turn's.
  const likely = turn.worked && exchange?.ending && isNew(exchange, turn) && !turn.passed ? exchange : null;
  if (command && likely && !traits.reports) return after(LOCAL_MS, fromScreen(likely, "unknown"));
  if (command) return afterSilence(likely && !announces(state) ? REPORT_MS : LOCAL_MS, "not_taken");
  // Work on the screen may have been this turn's, with its reports lost.
  if ((announces(state) || (turn.cutOff && !likely)) && !announced)
    return afterSilence(ANNOUNCE_MS, turn.worked ? "unknown" : "not_taken");
  if (likely && !isDrawn({ message: turn.before?.message ?? null }, likely.message ?? ""))
    return after(REPORT_MS, fromScreen(likely, "unknown"));
  return (turn.passed || (announced && view.input !== null)) && afterSilence(REPORT_MS, "unknown");
}

function wait(state: AgentState, reason: string): false {
  state.reason = reason;
  return false;
}

/** The screen's last exchange, if it is this turn's. */
function ownExchange({ exchange, turns, traits, last }: AgentState, turn: OpenTurn): Exchange | null {
  if (!exchange) return null;
  if (turn.message !== null) return turn.shown ? exchange : null;
  // A person's turn, whose message yard has not been told. A spinner may also be the end of the turn before.
  const earlier = traits.reports && last && exchange.ending === "replied" && isDrawn(last, exchange.message ?? "");
  return turns.length === 1 && !earlier && isNew(exchange, turn) ? exchange : null;
}

/** Whether the input box has this message, as after a hook has blocked it. */
export function holds(draft: string | undefined, message: string | null): boolean {
  const shown = squeeze(draft ?? "");
  return (
    message !== null &&
    (draft === undefined || /^\[Pasted/.test(shown) || (shown !== "" && squeeze(message).includes(shown)))
  );
}

function fromScreen({ reply: text, whole }: Exchange, ending: Result["ending"]): Result {
  if (ending === "interrupted") return { ending, reply: null };
  return {
    ending,
    reply: { text, source: "screen", truncated: !whole },
    cause: ending === "failed" ? passingCause(text) : undefined,
  };
}
