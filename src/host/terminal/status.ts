/**
 * The status of whatever runs in a terminal, which its watcher moves with events. A `ready` terminal is `done` until its
 * result has been seen, then `idle`.
 */
import { z } from "zod";
import { Ending, Outcome, type Question, Reply } from "../../protocol/agent.ts";
import type { Status } from "../../protocol/words.ts";

export const SavedTracker = z.object({
  state: z.enum(["starting", "ready", "working", "asking", "ended"]),
  question: z.custom<Question>().nullish(),
  session: z.string().nullable(),
  sessionEmpty: z.boolean(),
  last: z.object({ outcome: Outcome, ending: Ending.optional(), reply: Reply.nullable() }),
  unseen: z.boolean(),
  attentionAt: z.string().optional(),
});
type SavedTracker = z.infer<typeof SavedTracker>;

/** How a turn, a command or a program ended. */
export interface TurnResult {
  outcome: Outcome;
  /** Only an agent's turn has one. */
  ending?: Ending;
  reply: Reply | null;
}

export type StatusEvent =
  | { type: "began" }
  /** `question` is null when it calls for someone without saying why, as a bell does. */
  | { type: "asked"; question: Question | null }
  | ({ type: "finished" } & TurnResult)
  /** It waits for input, with no new result. */
  | { type: "rested" }
  /** `notable` is whether the end needs someone: the program ended by itself. */
  | { type: "exited"; outcome: Outcome; notable: boolean };

const STATE_AFTER = { began: "working", asked: "asking", finished: "ready", rested: "ready", exited: "ended" } as const;

export interface TrackerEvents {
  /** Whether someone is looking. */
  watched(): boolean;
  changed(): void;
}

export class StatusTracker {
  state: SavedTracker["state"];
  /** Set only while `asking`. */
  question: Question | null = null;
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

  constructor(state: SavedTracker["state"], events: TrackerEvents) {
    this.state = state;
    this.#events = events;
  }

  save(): SavedTracker {
    const { state, question, session, sessionEmpty, attentionAt, last } = this;
    return { state, question, session, sessionEmpty, attentionAt, last, unseen: this.#unseen };
  }

  restore({ state, question = null, session, sessionEmpty, attentionAt, last, unseen }: SavedTracker): void {
    Object.assign(this, { state, question, session, sessionEmpty, attentionAt, last });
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

  get ending(): Ending | undefined {
    return this.atRest ? this.last.ending : undefined;
  }

  apply(event: StatusEvent): void {
    if (this.state === "ended" || (this.state === "ready" && event.type === "rested")) return;
    const again = this.state === "working" && event.type === "began";
    // Another bell, or the text of the question that a bell announced, is the same call for someone.
    const asks =
      event.type === "asked" && (this.state !== "asking" || (this.question !== null && event.question !== null));
    // A reply from before is not that of a turn that the program's end cut short.
    const cut = !this.atRest && this.last.ending !== undefined;
    this.state = STATE_AFTER[event.type];
    this.question = event.type === "asked" ? event.question : null;
    if (event.type === "finished") this.last = { outcome: event.outcome, ending: event.ending, reply: event.reply };
    if (event.type === "exited")
      this.last = {
        outcome: event.outcome,
        ...(cut ? { ending: "unknown", reply: null } : { reply: this.last.reply }),
      };
    const result = event.type === "finished" || (event.type === "exited" && event.notable);
    if (result || event.type === "exited") this.#unseen = result && !this.#events.watched();
    if (asks || (result && this.#unseen)) this.attentionAt = new Date().toISOString();
    if (result && !this.#unseen) this.#notify("done");
    this.#notify(this.status);
    if (!again) this.#events.changed();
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
