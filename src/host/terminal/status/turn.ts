import type { Reply } from "../../../protocol/agent.ts";
import type { AgentReport, Exchange } from "../../agents/provider.ts";
import type { SavedTurn } from "./saved-status.ts";
import type { TurnResult } from "./tracker.ts";

/** An agent's report of a turn's end, with its reply cut to the limit. */
export type FinishedReport = Omit<Extract<AgentReport, { type: "finished" }>, "reply"> & { reply: Reply };

/** How far back among a report's messages a script's is looked for: people may have added some in mid-turn. */
const MESSAGES_COMPARED = 8;

/** An agent's work from one message until it rests. Messages that it queued meanwhile belong to it too. */
export class Turn {
  /** `prompt` is the first one, given on the command line. `screen` is work that yard only saw begin, until a script adds to it. */
  origin: "prompt" | "script" | "screen";
  /** What the screen showed of the turn before, to tell whether it shows this one yet. */
  readonly before: Exchange | null;
  /** The agent was seen at work, or said that it was. A command such as /help does neither. */
  worked = false;
  /** What scripts sent, oldest first, without white space. */
  readonly #messages: string[] = [];
  /** One for each message that the agent answered separately. */
  readonly #reports: FinishedReport[] = [];
  /** The agent took another message after its last report. */
  #resumed = false;

  constructor(origin: Turn["origin"], before: Exchange | null) {
    this.origin = origin;
    this.before = before;
  }

  static restore({ origin, before, worked, messages, reports, resumed }: SavedTurn): Turn {
    const turn = new Turn(origin, before);
    turn.worked = worked;
    turn.#messages.push(...messages);
    turn.#reports.push(...reports);
    turn.#resumed = resumed;
    return turn;
  }

  save(): SavedTurn {
    const { origin, before, worked } = this;
    return { origin, before, worked, messages: this.#messages, reports: this.#reports, resumed: this.#resumed };
  }

  /** The report on the newest message, once it has come. */
  get report(): FinishedReport | null {
    const last = this.#reports.at(-1);
    return last && !this.#resumed && answers(last, this.#messages.at(-1)) ? last : null;
  }

  /** The answer to the message that began the turn, where later ones got answers of their own. */
  get firstResult(): TurnResult | null {
    const [first] = this.#reports;
    return first && first !== this.report ? resultOf(first) : null;
  }

  /** Its last message is a command such as /help, which the agent may deal with by itself. */
  get local(): boolean {
    return /^[/!]/.test(this.#messages.at(-1) ?? "");
  }

  addMessage(text: string): void {
    if (this.origin === "screen") this.origin = "script";
    this.#messages.push(text.replace(/\s/g, ""));
  }

  resume(): void {
    this.worked = true;
    this.#resumed = true;
  }

  /** A report that answers none of this turn's messages is late, or is about a subagent. */
  addReport(report: FinishedReport): void {
    if (this.#messages.length > 0 && !this.#messages.some((message) => answers(report, message))) return;
    if (report.continued || this.#reports.at(-1)?.pending) this.#reports.pop();
    // Only the first and the last are ever read.
    this.#reports.splice(1, 1, report);
    this.worked = true;
    this.#resumed = false;
  }
}

function answers({ messages }: FinishedReport, message: string | undefined): boolean {
  if (!messages || message === undefined) return true;
  return messages.slice(-MESSAGES_COMPARED).some((text) => text.replace(/\s/g, "") === message);
}

export function resultOf({ reply, failed }: FinishedReport): TurnResult {
  return { outcome: failed ? "failed" : "ok", reply };
}
