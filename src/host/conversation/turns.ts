/** Which turn a report or a screen is about. */
import { utf8Tail } from "../../common/text/tail.ts";
import { MAX_TEXT_BYTES } from "../../protocol/limits.ts";
import { passingCause } from "../agents/causes.ts";
import type { AgentReport, Finished } from "../agents/provider.ts";
import { isDrawn, isEndOf, isHeadingOf, isNew } from "./drawn.ts";
import { type AgentState, type Evidence, newId, type OpenTurn, type Result, type Step, squeeze } from "./state.ts";

const OVER_KEPT = 64;
/** A report's own time is by another clock than yard's. */
const CLOCK_SLACK_MS = 50;

/** The user's settings may have turned hooks off, so this holds only once one has been heard. */
export function announces({ traits, heardAt }: AgentState): boolean {
  return traits.announces && heardAt !== null;
}

export function openTurn(step: Step, given: Pick<OpenTurn, "message"> & Partial<OpenTurn>): OpenTurn {
  const { state, now } = step;
  const turn = { id: newId(state, "m"), sentAt: now, before: state.exchange, helpers: [], ...given };
  state.turns = [...state.turns, turn];
  if (turn.message !== null) record(step, turn, null);
  return turn;
}

export function end(step: Step, turn: OpenTurn, result: Result): void {
  const { state } = step;
  forget(state, turn);
  if (turn.key === undefined && turn.message !== null) noteOver(state, markOf(turn.message));
  // A turn that was passed may end after the later one, whose result is the one to tell.
  if (!turn.passed || state.last?.told !== false) state.last = { ...result, message: turn.message, told: false };
  record(step, turn, result);
}

export function forget(state: AgentState, turn: OpenTurn): void {
  state.turns = state.turns.filter((other) => other !== turn);
  noteOver(state, turn.key);
}

function record({ effects }: Step, { id, message, from }: OpenTurn, result: Result | null): void {
  effects.push({ type: "turn", turn: { id, message, from, ending: null, reply: null, ...result } });
}

/** Stands for a turn that ended before the agent had given it an id, so that a late report is not taken for the next one's. */
function markOf(message: string): string {
  return `said ${Bun.hash(squeeze(message))}`;
}

function noteOver(state: AgentState, id: string | undefined): void {
  if (id && !state.over.includes(id)) state.over = [...state.over, id].slice(-OVER_KEPT);
}

export function noteSubmitted(step: Step, { message, from, id }: Extract<Evidence, { type: "submitted" }>): void {
  const { state, now } = step;
  const first = state.turns.find((turn) => turn.id === id);
  const next = (!state.view.busy && state.turns.every((turn) => turn === first)) || undefined;
  if (first) Object.assign(first, { message, sentAt: now, next, before: state.exchange });
  else openTurn(step, { message, from, next });
}

/** A subagent that the agent's own reports do not list. */
export function noteHelper({ state }: Step, id: string, running: boolean): void {
  for (const turn of state.turns) turn.helpers = turn.helpers.filter((other) => other !== id);
  const owner = state.turns.find(({ result }) => !result) ?? state.turns.at(-1);
  if (!running) noteOver(state, id);
  else if (owner && !state.over.includes(id)) owner.helpers = [...owner.helpers, id];
}

export function noteReport(step: Step, report: Exclude<AgentReport, { type: "asking" }>): void {
  const { state, now, effects } = step;
  state.heardAt = now;
  if (report.type === "began") noteBegan(step, report);
  if (report.type === "step") noteStep(step, report);
  if (report.type === "interrupted") {
    for (const turn of state.turns)
      if (turn.key === (report.turn ?? "")) turn.result ??= { ending: "interrupted", reply: null };
  }
  if (report.type === "finished" && !noteFinished(step, report)) return;
  const empty = report.type === "session" && report.empty;
  if (report.session !== undefined) effects.push({ type: "session", session: report.session, empty });
}

/** Claude Code announces a queued message under the id of the turn that is running, and gives it a new id later. */
function noteBegan(step: Step, { turn: key = "", message, helper }: Extract<AgentReport, { type: "began" }>): void {
  const { state } = step;
  const known = key !== "" && (state.over.includes(key) || state.turns.some((turn) => turn.key === key));
  if (helper !== undefined) {
    const owner = state.turns.find(({ helpers }) => helpers.includes(helper)) ?? state.turns.at(-1);
    if (state.over.includes(key)) return;
    if (!owner) openTurn(step, { message: null, key, lingers: true });
    else if (known) owner.lingers = true;
    else {
      noteOver(state, owner.key);
      Object.assign(owner, { key, result: undefined, lingers: true });
    }
    return;
  }
  const repeated = (turn: OpenTurn): boolean =>
    (turn.key ?? turn.behind) === key && (message === undefined || says(turn, message));
  if (state.turns.some(repeated)) return;
  const queued = known || takeQueue(state, key, (turn) => !turn.interrupted).length > 0;
  const own = unclaimed(state, message, !known);
  const place = queued && own?.next === undefined ? { behind: key } : { key };
  if (own) claim(step, own, message, place);
  else if (!state.over.includes(key)) openTurn(step, { message: message ?? null, ...place });
}

function noteStep({ state, effects }: Step, { turn: key, thread }: Extract<AgentReport, { type: "step" }>): void {
  for (const { request, ask } of state.held) if (ask.thread === thread) effects.push({ type: "release", request });
  state.held = state.held.filter(({ ask }) => ask.thread !== thread);
  if (thread !== undefined || !key || state.over.includes(key)) return;
  if (!state.turns.some((turn) => turn.key === key)) takeQueue(state, key);
  if (state.turns.some((turn) => turn.key === key && turn.result)) return;
  for (const turn of state.turns) turn.absorbed ||= turn.behind === key;
}

/** Whether the report is about the agent's main thread. */
function noteFinished(step: Step, report: Finished): boolean {
  const { state } = step;
  const { turn: key = "", message, failed, cause, helpers, doubtful, session } = report;
  if (state.over.includes(key)) return false;
  const named = state.turns.filter((turn) => turn.key === key || (turn.behind === key && turn.absorbed));
  const owners = named.length > 0 ? named : ownersOfNew(step, key, report);
  if (session) noteHelper(step, session, false);
  if (owners.length === 0 && doubtful) return false;
  // It is late: its turn has been ended by the screen.
  if (owners.length === 0 && message !== undefined && state.over.includes(markOf(message))) return true;
  if (owners.length === 0) owners.push(openTurn(step, { message: message ?? null, key }));

  const reply = { ...utf8Tail(report.reply, MAX_TEXT_BYTES), source: "agent" as const };
  const passing = failed ? passingCause(report.reply) : undefined;
  for (const turn of owners) turn.result = { ending: failed ? "failed" : "replied", reply, cause: cause ?? passing };
  pass(state, owners[0] as OpenTurn);
  if (!helpers) return true;
  const fresh = helpers.filter((id) => !state.turns.some((turn) => turn.helpers.includes(id)));
  for (const turn of state.turns) {
    turn.lingers ||= turn.helpers.length > 0;
    turn.helpers = [...turn.helpers.filter((id) => helpers.includes(id)), ...(turn === owners[0] ? fresh : [])];
  }
  return true;
}

/** The turns that a report ends whose id has not been announced. */
function ownersOfNew(step: Step, key: string, { message, ageMs, doubtful }: Finished): OpenTurn[] {
  const { state, now } = step;
  if (message === undefined) {
    const queued = takeQueue(state, key);
    const owners =
      queued.length > 0
        ? queued
        : state.turns.filter((turn) => turn.lingers || turn.absorbed || (turn.message === null && !turn.key)).slice(-1);
    for (const turn of owners) Object.assign(turn, { key, behind: undefined });
    return owners;
  }
  const beganAt = now - (ageMs ?? 0) + CLOCK_SLACK_MS;
  // Where the text leaves a doubt, a turn that began before a message was sent is not that message's.
  const sure = (turn: OpenTurn): boolean => says(turn, message) && !state.over.includes(markOf(message));
  const possible = state.turns.filter((turn) => turn.message === null || sure(turn) || (turn.sentAt ?? now) <= beganAt);
  const own = unclaimed({ ...state, turns: possible }, message, !doubtful);
  if (own) claim(step, own, message, { key });
  return own ? [own] : [];
}

/** The messages in the agent's queue become the turn with this id. */
function takeQueue(state: AgentState, key: string, may = (_: OpenTurn): boolean => true): OpenTurn[] {
  const queued = state.turns.filter(
    (turn) => turn.behind !== undefined && turn.behind !== key && !turn.absorbed && may(turn),
  );
  for (const turn of queued) Object.assign(turn, { key, behind: undefined });
  if (queued[0]) pass(state, queued[0]);
  return queued;
}

/** The turn that has no id yet and has this message, or else one that must be the next to begin. */
function unclaimed({ turns, over }: AgentState, message: string | undefined, mayInfer: boolean): OpenTurn | undefined {
  const open = turns.filter((turn) => turn.sentAt !== null && turn.key === undefined && turn.behind === undefined);
  const same = message === undefined ? open[0] : open.find((turn) => says(turn, message));
  const late = message !== undefined && over.includes(markOf(message));
  return (
    same ??
    (mayInfer && !late ? open.find(({ next }) => next) : undefined) ??
    (mayInfer ? open.find((turn) => turn.message === null) : undefined)
  );
}

function claim(step: Step, turn: OpenTurn, message: string | undefined, place: Pick<OpenTurn, "key" | "behind">): void {
  const anonymous = turn.message === null;
  Object.assign(turn, place, { message: turn.message ?? message ?? null });
  if (anonymous && turn.message !== null) record(step, turn, null);
  if (place.key !== undefined) pass(step.state, turn);
}

function pass({ turns }: AgentState, later: OpenTurn): void {
  for (const turn of turns.slice(0, turns.indexOf(later))) turn.passed = true;
}

export function says({ message }: { message: string | null }, text: string): boolean {
  return message !== null && squeeze(message) === squeeze(text);
}

export function noteShown(state: AgentState): void {
  const { exchange, turns } = state;
  if (!exchange) return;
  const { message: drawn, remnant = "", whole, reply } = exchange;
  // With no mark left in view, a tall message looks like a tall reply.
  if (!whole && turns.some((turn) => isEndOf(turn, reply))) state.exchange = { ...exchange, ending: null, reply: "" };
  const matches = (turn: OpenTurn): boolean =>
    isEndOf(turn, drawn ?? remnant) ||
    (drawn !== null && (isDrawn(turn, drawn) || ((turn.shown || turns.length === 1) && isHeadingOf(turn, drawn))));
  // The same message may stand there from an earlier turn.
  const own = turns.find((turn) => turn.sentAt !== null && matches(turn) && (turn.shown || isNew(exchange, turn)));
  if (!own && !drawn) return;
  for (const turn of turns) turn.shown = turn === own;
  if (own && own.behind === undefined) pass(state, own);
}
