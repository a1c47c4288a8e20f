/**
 * The one state of whatever runs in a terminal. Watchers turn evidence into events, and only the table below moves the
 * state. The API's `status` follows from it: a `ready` terminal is `done` until its result has been seen, then `idle`.
 */

import type { Outcome, Question, Reply } from "../../../protocol/agent.ts";
import { MAX_CHOICES, MAX_QUESTION_CHARS } from "../../../protocol/limits.ts";
import type { Status } from "../../../protocol/words.ts";
import type { Dialog } from "../../agents/provider.ts";
import type { SavedTracker } from "./saved-status.ts";

export type ProgramState = "starting" | "ready" | "working" | "asking" | "ended";

/** How long an agent may seem at rest before it takes on the message that it was started with. */
export const FIRST_MESSAGE_MS = 15_000;

/** How a turn, a command or a program ended. */
export interface TurnResult {
  outcome: Outcome;
  reply: Reply | null;
}

export type StatusEvent =
  | { type: "began" }
  /** `dialog` is null when it calls for someone without saying why, as a bell does. */
  | { type: "asked"; dialog: Dialog | null }
  | ({ type: "finished" } & TurnResult)
  /** It waits for input, with no new result. */
  | { type: "rested" }
  /** `notable` is whether the end needs someone: the program ended by itself. */
  | { type: "exited"; outcome: Outcome; notable: boolean };

// biome-ignore format: a table reads best with one row to a line
const TRANSITIONS: Record<ProgramState, Partial<Record<StatusEvent["type"], ProgramState>>> = {
  starting: { began: "working", asked: "asking", finished: "ready", rested: "ready", exited: "ended" },
  ready:    { began: "working", asked: "asking", finished: "ready",                  exited: "ended" },
  working:  { began: "working", asked: "asking", finished: "ready", rested: "ready", exited: "ended" },
  asking:   { began: "working", asked: "asking", finished: "ready", rested: "ready", exited: "ended" },
  ended:    {},
};

export interface OpenQuestion {
  question: Question;
  dialog: Dialog;
}

export interface TrackerEvents {
  /** Whether someone is looking. */
  watched(): boolean;
  changed(): void;
}

export class StatusTracker {
  state: ProgramState;
  /** Set only while `asking`. */
  open: OpenQuestion | null = null;
  /** The agent's own name for its conversation. */
  session: string | null = null;
  /** Nothing has been said in it yet. */
  sessionEmpty = false;
  /** Of the last turn that ended, also while the next one runs. */
  last: TurnResult = { outcome: null, reply: null };
  /** When it last asked something, or came to a result that nobody saw. Each value is one notification. */
  attentionAt: string | undefined;
  /** Called for every event: also one that leaves the status as it is, and a `done` that is seen at once. */
  readonly listeners = new Set<(status: Status) => void>();
  readonly #events: TrackerEvents;
  #unseen = false;

  constructor(state: ProgramState, events: TrackerEvents) {
    this.state = state;
    this.#events = events;
  }

  save(): SavedTracker {
    const { state, open, session, sessionEmpty, attentionAt, last } = this;
    return { state, open, session, sessionEmpty, attentionAt, last, unseen: this.#unseen };
  }

  restore({ unseen, ...plain }: SavedTracker): void {
    Object.assign(this, plain);
    this.#unseen = unseen;
  }

  get status(): Status {
    if (this.state === "asking") return "needs_input";
    if (!this.atRest) return "working";
    return this.#unseen ? "done" : "idle";
  }

  get atRest(): boolean {
    return this.state === "ready" || this.state === "ended";
  }

  get outcome(): Outcome {
    return this.atRest ? this.last.outcome : null;
  }

  get question(): Question | null {
    return this.open?.question ?? null;
  }

  apply(event: StatusEvent): void {
    const next = TRANSITIONS[this.state][event.type];
    if (!next) return;
    const again = next === this.state && event.type === "began";
    // Another bell, or the text of the question that a bell announced, is the same call for someone.
    const asks = event.type === "asked" && (this.state !== "asking" || (this.open !== null && event.dialog !== null));
    this.state = next;
    this.open = event.type === "asked" && event.dialog ? pose(event.dialog) : null;
    if (event.type === "finished") this.last = { outcome: event.outcome, reply: event.reply };
    if (event.type === "exited") this.last = { ...this.last, outcome: event.outcome };
    const result = event.type === "finished" || (event.type === "exited" && event.notable);
    if (result || event.type === "exited") this.#unseen = result && !this.#events.watched();
    if (asks || (result && this.#unseen)) this.attentionAt = new Date().toISOString();
    if (result && !this.#unseen) this.#notify("done");
    this.#notify(this.status);
    if (!again) this.#events.changed();
  }

  /** The same question, with more of its text. */
  reword(text: string): void {
    if (!this.open) return;
    this.open = { ...this.open, question: { ...this.open.question, text: shorten(text) } };
    this.#events.changed();
  }

  noteSession(session: string | undefined, empty = false): void {
    // Reports may overtake each other, and a conversation never becomes empty again.
    if (session === undefined || (session === this.session && (empty || !this.sessionEmpty))) return;
    this.session = session;
    this.sessionEmpty = empty;
    this.#events.changed();
  }

  seen(): void {
    if (!this.#unseen) return;
    this.#unseen = false;
    if (!this.atRest) return;
    this.#notify("idle");
    this.#events.changed();
  }

  #notify(status: Status): void {
    for (const listener of this.listeners) listener(status);
  }
}

function pose(dialog: Dialog): OpenQuestion {
  const choices = dialog.choices
    .slice(0, MAX_CHOICES)
    .map(({ id, label, effect }) => ({ id, label: shorten(label), effect }));
  const id = `q_${Buffer.from(crypto.getRandomValues(new Uint8Array(6))).toString("hex")}`;
  return { dialog, question: { id, text: shorten(dialog.text), choices } };
}

/** Cuts the middle, and says so: a question's subject comes first and what it asks comes last. */
function shorten(text: string): string {
  if (text.length <= MAX_QUESTION_CHARS) return text.toWellFormed();
  const kept = MAX_QUESTION_CHARS / 2 - 50;
  return `${text.slice(0, kept)}\n[… ${text.length - 2 * kept} characters left out …]\n${text.slice(-kept)}`.toWellFormed();
}
