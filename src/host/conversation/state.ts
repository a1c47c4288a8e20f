/** The one record that describes an agent, the evidence that moves it, and what comes out. A renewal saves it as it is. */
import type { Ending, Question, Reply, Turn } from "../../protocol/agent.ts";
import type { AgentReport, AgentView, Ask, Dialog, Exchange } from "../agents/provider.ts";
import type { Stroke } from "../terminal/input.ts";
import type { StatusEvent } from "../terminal/status.ts";

/** For how long yard waits on an agent that is stalled. One that spins for good looks the same. */
export const STALL_MS = 120_000;

export interface Traits {
  /** It reports each turn that ends in a reply. */
  reports: boolean;
  /** It also reports the beginning of each turn, and sends its questions. */
  announces: boolean;
  /** A hook of the user's may answer a request first. */
  contested: boolean;
  /** For how long it ignores keys after it has drawn a dialog. */
  dialogGuardMs?: number;
}

export interface Result extends Pick<Turn, "cause"> {
  ending: Ending;
  reply: Reply | null;
}

export interface OpenTurn extends Pick<Turn, "id" | "message" | "from"> {
  /** When yard submitted it, or first saw it. Null for a first prompt that has yet to be typed. */
  sentAt: number | null;
  /** The host crashed while it typed this message, which may or may not have been submitted. */
  cutOff?: boolean;
  /** Set if yard submitted it to an agent at rest. True until another Enter: the next turn that begins is this one. */
  next?: boolean;
  /** The agent's own id for it. Empty where the agent has announced it without one. */
  key?: string;
  /** It waits in the agent's queue, behind the turn with this id. */
  behind?: string;
  /** That turn has gone back to its model since, and so has taken this message along. */
  absorbed?: boolean;
  /** The agent may go on after this turn's result without a message from anyone. */
  lingers?: boolean;
  /** The screen's last exchange before it began. */
  before: Exchange | null;
  /** The screen has shown work since. */
  worked?: boolean;
  /** Its message has been the last one on the screen, and no other has since. */
  shown?: boolean;
  /** A later turn has begun. */
  passed?: boolean;
  /** Escape, C-c or a denial has gone to the agent. */
  interrupted?: boolean;
  /** What the agent has reported of its end. */
  result?: Result;
  /** Its subagents that are still at work. */
  helpers: string[];
}

/** A question that arrived on a connection of its own. */
export interface Held {
  request: string;
  ask: Ask;
  at: number;
}

export interface Posed {
  question: Question;
  /** It is answered on this request's connection, or else by the keys of `dialog`. */
  request?: string;
  dialog?: Dialog;
}

export interface AgentState {
  traits: Traits;
  /** Ids are this and a count, so that no two terminals share one. */
  prefix: string;
  count: number;
  /** What the status was last said to be: one of three words, or the id of a question. */
  phase: "starting" | "ready" | "working" | (string & {});
  /** Why, for `yard explain`. */
  reason: string;
  /** It has been at its input box. */
  started: boolean;
  /** When it last reported anything. Null if it never has. */
  heardAt: number | null;
  view: AgentView;
  /** What the screen shows in a word, or the dialog's text, and since when. */
  sign: string;
  since: number;
  /** The dialog on the screen may have been answered, and has yet to close. */
  keyed: boolean;
  resizedAt: number | null;
  /** Keys wait that the agent has not read, so its screen is out of date. `unreadAt` is when that may last have been so. */
  unread?: boolean;
  unreadAt?: number;
  /** When a wait last ran out while it could not have drawn, or yard could not have read. */
  stalledAt?: number;
  exchange: Exchange | null;
  /** The last lines of a screen that has neither an input box nor a dialog. */
  tail: string;
  /** Oldest first. */
  turns: OpenTurn[];
  /** The agent's ids of the latest turns and subagents that are over. */
  over: string[];
  /** The turn that ended last. `told` is whether the status has said so. */
  last: (Result & { message: string | null; told: boolean }) | null;
  held: Held[];
  posed: Posed | null;
}

export type Evidence =
  | { type: "screen"; view: AgentView; exchange: Exchange | null; tail: string; unread?: boolean }
  /** yard has pressed Enter on a message. `id` is that of the first prompt. */
  | { type: "submitted"; message: string; from?: "yard"; id?: string }
  | { type: "key"; stroke: Stroke }
  | { type: "resized" }
  /** Someone is at the terminal. */
  | { type: "attended" }
  | { type: "exited" }
  | { type: "tick" }
  | { type: "stalled" }
  | { type: "report"; report: Exclude<AgentReport, { type: "asking" }> }
  | { type: "helper"; id: string; running: boolean }
  | { type: "asked"; request: string; ask: Ask }
  /** The request's connection has closed, or yard has answered on it. */
  | { type: "withdrawn"; request: string }
  | { type: "decided"; request: string; denied: boolean };

export type Effect =
  | { type: "status"; event: StatusEvent }
  | { type: "turn"; turn: Omit<Turn, "at"> }
  | { type: "session"; session: string; empty?: boolean }
  /** Close this request's connection without an answer. */
  | { type: "release"; request: string };

/** One step's working copy of the state, with what the step has produced so far. */
export interface Step {
  state: AgentState;
  now: number;
  effects: Effect[];
  wakeAt: number | null;
}

/** Whether `ms` have passed since then. If not, the machine wakes when they have. */
export function lasted(step: Step, since: number, ms: number): boolean {
  if (since + ms <= step.now) return true;
  step.wakeAt = Math.min(step.wakeAt ?? Number.POSITIVE_INFINITY, since + ms);
  return false;
}

export function newId(state: AgentState, kind: "m" | "q"): string {
  return `${kind}_${state.prefix}${(++state.count).toString(36)}`;
}

/** Without what wrapping and frames add. */
export function squeeze(text: string): string {
  return text.replace(/[\s│]/g, "");
}
