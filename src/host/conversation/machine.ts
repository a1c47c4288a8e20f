/**
 * The pure function that follows an agent. Evidence is first noted. Then each open turn is ended if there is proof of its
 * end (`endings.ts`), the question is chosen (`questions.ts`), and the status follows from both.
 */
import { outcomeOfEnding } from "../../protocol/words.ts";
import type { Stroke } from "../terminal/input.ts";
import type { StatusEvent } from "../terminal/status.ts";
import { endTurns } from "./endings.ts";
import { noteKey, noteRequest, pose, signOf } from "./questions.ts";
import { type AgentState, type Effect, type Evidence, lasted, type Step, type Traits } from "./state.ts";
import { announces, end, noteHelper, noteReport, noteShown, noteSubmitted, openTurn } from "./turns.ts";

/** An input box counts once it has been up this long: agents draw their first screen in several steps. */
const FIRST_BOX_MS = 150;
/** Gemini CLI shows its box before its banner, which may be turned off. */
const UNSETTLED_MS = 5000;
/** An agent redraws its dialog for a new size within this long. */
const RESIZE_MS = 1500;

export function initialState(traits: Traits, prefix: string, now: number): AgentState {
  return {
    traits,
    prefix,
    count: 0,
    phase: "starting",
    reason: "",
    started: false,
    heardAt: null,
    view: { input: null, busy: false, dialog: null },
    sign: "other",
    since: now,
    keyed: false,
    resizedAt: null,
    exchange: null,
    tail: "",
    turns: [],
    over: [],
    last: null,
    held: [],
    posed: null,
  };
}

export function advance(
  before: AgentState,
  evidence: Evidence,
  now: number,
): { state: AgentState; effects: Effect[]; wakeAt: number | null } {
  const step: Step = {
    state: { ...before, turns: before.turns.map((turn) => ({ ...turn })) },
    now,
    effects: [],
    wakeAt: null,
  };
  note(step, evidence);
  if (evidence.type !== "exited") {
    const { state } = step;
    const { input, busy, unsettled } = state.view;
    state.started ||= input !== null && !busy && lasted(step, state.since, unsettled ? UNSETTLED_MS : FIRST_BOX_MS);
    endTurns(step);
    pose(step);
    tell(step);
  }
  return step;
}

function note(step: Step, evidence: Evidence): void {
  const { state, now } = step;
  if (evidence.type === "screen") noteScreen(step, evidence);
  else if (evidence.type === "submitted") noteSubmitted(step, evidence);
  else if (evidence.type === "report") noteReport(step, evidence.report);
  else if (evidence.type === "helper") noteHelper(step, evidence.id, evidence.running);
  else if (evidence.type === "key") noteStroke(step, evidence.stroke);
  else if (evidence.type === "attended") noteKey(step, "navigation");
  else if (evidence.type === "resized") state.resizedAt = now;
  else if (evidence.type === "stalled") state.stalledAt = now;
  else if (evidence.type === "exited") endAll(step);
  else if (evidence.type !== "tick") noteRequest(step, evidence);
}

function noteStroke(step: Step, stroke: Stroke): void {
  for (const turn of step.state.turns.filter(({ sentAt }) => sentAt !== null)) {
    if (stroke === "enter" || stroke === "lines") turn.next &&= false;
    if (stroke === "interrupt") Object.assign(turn, { interrupted: true, helpers: turn.result ? [] : turn.helpers });
  }
  noteKey(step, stroke);
}

function endAll(step: Step): void {
  for (const turn of step.state.turns) {
    end(step, turn, turn.result ?? { ending: turn.sentAt === null ? "not_taken" : "unknown", reply: null });
  }
}

function noteScreen(step: Step, { view, exchange, tail, unread }: Extract<Evidence, { type: "screen" }>): void {
  const { state, now } = step;
  const { input, busy, dialog, starting, unsettled } = view;
  const resting = unsettled ? "unsettled" : input ? "input" : "other";
  const sign = dialog ? signOf(dialog) : starting ? "starting" : busy ? "busy" : resting;
  if (sign !== state.sign) {
    const { posed } = state;
    const redrawn = state.resizedAt !== null && now - state.resizedAt < RESIZE_MS;
    // The same dialog at another width keeps its question, as it was first read.
    const same = redrawn && dialog && posed?.dialog?.choices.length === dialog.choices.length;
    if (posed?.dialog && !same) state.posed = null;
    // Agents also spin while they start up.
    const begins = sign === "busy" && state.started && state.turns.length === 0 && !announces(state);
    if (begins) openTurn(step, { message: null });
    state.keyed &&= dialog !== null && state.view.dialog?.lingers === true;
    Object.assign(state, { sign, since: now });
  }
  if (unread || state.unread) state.unreadAt = now;
  Object.assign(state, { view, exchange, tail, unread });
  if (busy) for (const turn of state.turns) turn.worked ||= turn.sentAt !== null;
  noteShown(state);
}

function tell({ state, effects }: Step): void {
  const { posed, turns, view, last } = state;
  const works = turns.length > 0 || view.busy || view.dialog !== null || state.held.length > 0;
  const phase =
    posed?.question.id ??
    (!state.started && state.phase === "starting" ? "starting" : works || !state.started ? "working" : "ready");
  if (phase === "starting") state.reason = "It has not shown its input box yet.";
  if (phase === "ready")
    state.reason = last ? `Its last turn is over: ${last.ending}.` : "It is at rest, and has had no turn.";
  if (phase === "working" && (view.busy || turns.length === 0)) state.reason = "Its screen or its title shows work.";
  if (phase === state.phase) return;
  state.phase = phase;
  let event: StatusEvent = posed ? { type: "asked", question: posed.question } : { type: "began" };
  if (phase === "ready" && last && !last.told) {
    event = { type: "finished", outcome: outcomeOfEnding(last.ending), ending: last.ending, reply: last.reply };
    state.last = { ...last, told: true };
  } else if (phase === "ready") event = { type: "rested" };
  effects.push({ type: "status", event });
}
