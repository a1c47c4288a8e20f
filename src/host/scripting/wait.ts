import { RING_BYTES } from "../../protocol/limits.ts";
import type { Wait, Waited } from "../../protocol/scripting.ts";
import type { Status } from "../../protocol/words.ts";
import { Alarm, type Clock } from "../terminal/clock.ts";
import type { Brake, TerminalOutput } from "../terminal/output.ts";
import type { StatusTracker } from "../terminal/status.ts";
import type { Pattern } from "./pattern.ts";
import type { SavedWait } from "./progress.ts";
import type { OutputReader, TextSource } from "./reader.ts";

/** How long a wait may read and match before it yields the thread to other terminals. */
const READ_SLICE_MS = 2;
/** The program waits for a reader that is this far behind, so that no match leaves the ring unread. */
const BRAKE_BYTES = RING_BYTES / 4;
/** An unfinished line counts once it has stayed unfinished this long: `15` may be the start of `150`. */
const OPEN_LINE_MS = 15;
/** A screen is compared in a pause too, or after this long: vim draws `42` over `:echo` before it erases the rest. */
const FRAME_MS = 100;
/** Comparing screens takes at most one part in this many of the host's time. */
const COMPARE_SHARE = 5;
/**
 * An agent's hook may report before its answer is drawn, so a wait ends only after this pause in output, or the limit
 * below.
 */
const ANSWER_DRAWN_MS = 150;
const LONGEST_ANSWER_DRAWING_MS = 1000;

/** Why a wait ended, and what was printed until then. */
export type WaitEnd = Omit<Waited, "outcome" | "ending" | "question" | "reply">;

export interface WaitContext {
  output: TerminalOutput;
  tracker: StatusTracker;
  /** How many lines the screen and its history hold. */
  capacity: number;
  /** Whether a status comes in order with the output, as a shell's marks do. */
  orderly(): boolean;
}

/** One wait. It reads from the moment it is made, and may end only after `start`. */
export class OpenWait implements Brake {
  readonly #on: WaitContext;
  readonly #clock: Clock;
  readonly #request: Wait;
  #pattern: Pattern | null;
  readonly #reader: OutputReader;
  readonly #alarm: Alarm;
  readonly #stopListening: () => void;
  readonly #hear = (status: Status): void => {
    if (!this.#wanted.includes(status) || this.#reached) return;
    this.#reached = { status, at: this.#clock.now() };
    this.#alarm.within(0);
  };
  #wanted: Status[] = [];
  #afterSend = false;
  #reached: { status: Status; at: number } | null = null;
  readonly #outcome = Promise.withResolvers<WaitEnd>();
  /** Between `start` and the outcome. */
  #running = false;
  #startedAt = 0;
  #endsAt = 0;
  #matched: TextSource | null = null;
  #openMatch: { line: number; at: number } | null = null;
  #compared: { offset: number; nextAt: number; changedAt?: number } = { offset: -1, nextAt: 0 };
  #comparing = false;

  constructor(on: WaitContext, request: Wait, pattern: Pattern | null, reader: OutputReader) {
    this.#on = on;
    this.#clock = on.output.clock;
    this.#request = request;
    this.#pattern = pattern;
    this.#reader = reader;
    this.#alarm = new Alarm(this.#clock, () => this.#step());
    this.#stopListening = on.output.listen(() => this.#alarm.within(0));
    on.output.brakes.push(this);
    on.tracker.listeners.add(this.#hear);
  }

  get holds(): boolean {
    return this.#reader.behind > BRAKE_BYTES;
  }

  /** The wanted status has come, and the wait is only letting the output settle. */
  get ending(): boolean {
    return this.#reached !== null;
  }

  save(): SavedWait {
    const reader = this.#reader.save();
    return { reader, startedAt: this.#startedAt, endsAt: this.#endsAt, afterSend: this.#afterSend };
  }

  /**
   * Starts to accept statuses. After a send, the current status counts only if it is `working`: any other is from
   * before the send.
   */
  watchStatus(afterSend: boolean): void {
    this.#afterSend = afterSend;
    this.#wanted = [this.#request.status ?? []].flat();
    // After a send, a wait for `idle` accepts `done` too: the caller is about to see the result.
    if (afterSend && this.#wanted.includes("idle")) this.#wanted.push("done");
    const { status } = this.#on.tracker;
    if (!afterSend || status === "working") this.#hear(status);
  }

  /** Rejects with the signal's reason when the caller hangs up. `leftMs` is what a send has left of the time-out. */
  start(signal: AbortSignal, leftMs = this.#request.timeoutMs, startedAt = this.#clock.now()): Promise<WaitEnd> {
    signal.throwIfAborted();
    this.#startedAt = startedAt;
    this.#endsAt = this.#startedAt + leftMs;
    const { promise, reject } = this.#outcome;
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    this.#running = true;
    this.#step();
    return promise.finally(() => signal.removeEventListener("abort", abort));
  }

  [Symbol.dispose](): void {
    const { output, tracker } = this.#on;
    this.#running = false;
    this.#alarm.cancel();
    this.#stopListening();
    tracker.listeners.delete(this.#hear);
    output.brakes.splice(output.brakes.indexOf(this), 1);
    output.pump();
  }

  #step(): void {
    const reader = this.#reader;
    // Until the send is over, what looks like new text may still turn out to be a shell's echo.
    if (!this.#running && !this.holds) return;
    const deadline = performance.now() + READ_SLICE_MS;
    do {
      reader.advance();
      this.#matchPrinted();
    } while (reader.behind > 0 && !this.#matched && performance.now() < deadline);
    if (this.#running) this.#decide();
    const dueMs = reader.behind > 0 ? 0 : reader.dueMs;
    if (dueMs !== null) this.#alarm.within(dueMs);
    this.#on.output.pump();
  }

  #decide(): void {
    const { output } = this.#on;
    const { quietMs, timeoutMs } = this.#request;
    const now = this.#clock.now();
    const caughtUp = this.#reader.behind === 0;
    const reached = this.#reached;
    const silentMs = now - Math.max(output.lastAt, this.#startedAt);
    const passed = (leftMs: number): boolean => {
      if (leftMs > 0) this.#alarm.within(leftMs);
      return leftMs <= 0;
    };

    if (caughtUp) this.#matchPainted();
    const open = this.#openMatch;
    if (open && caughtUp && (output.ended || !timeoutMs || passed(open.at + OPEN_LINE_MS - now))) {
      this.#matched ??= "transcript";
    }
    const lullMs = (at: number): number =>
      reached?.status === "working" || this.#on.orderly()
        ? 0
        : Math.min(Math.max(output.lastAt, at) + ANSWER_DRAWN_MS, at + LONGEST_ANSWER_DRAWING_MS) - now;

    if (this.#matched) this.#finish("match");
    else if (caughtUp && output.ended) this.#finish("exit");
    else if (caughtUp && reached && passed(lullMs(reached.at))) this.#finish("status");
    else if (caughtUp && quietMs !== undefined && passed(quietMs - silentMs)) this.#finish("quiet");
    else if (passed(this.#endsAt - now)) this.#finish(reached ? "status" : "timeout");
  }

  #matchPrinted(): void {
    if (!this.#pattern || this.#matched) return;
    const candidate = this.#reader.printed(this.#on.capacity / 2);
    const { text = "", open = "", line = -1 } = candidate ?? {};
    if (!(text || open) || !this.#test(text + open)) this.#openMatch = null;
    else if (!open || (text && this.#test(text))) this.#matched = "transcript";
    else if (this.#openMatch?.line !== line) this.#openMatch = { line, at: this.#clock.now() };
  }

  #matchPainted(): void {
    const { output } = this.#on;
    if (!this.#pattern || this.#matched || !this.#reader.painted || this.#compared.offset === output.ring.end) return;
    const now = this.#clock.now();
    this.#compared.changedAt ??= now;
    const wholeAt = Math.min(
      output.lastAt + OPEN_LINE_MS,
      this.#compared.changedAt + FRAME_MS,
      this.#endsAt - OPEN_LINE_MS,
    );
    const early = Math.max(this.#compared.nextAt, wholeAt) - now;
    if (output.ended) {
      this.#compare();
    } else if (early > 0) {
      this.#alarm.within(early);
    } else if (!this.#comparing) {
      this.#comparing = true;
      void output.betweenUpdates(() => {
        this.#comparing = false;
        if (this.#running) this.#compare();
      });
    }
  }

  #compare(): void {
    const began = this.#clock.now();
    const text = this.#reader.repainted();
    const matches = text !== "" && this.#test(text);
    this.#compared = { offset: this.#on.output.ring.end, nextAt: began + (this.#clock.now() - began) * COMPARE_SHARE };
    if (!matches) return;
    this.#matched = "screen";
    this.#finish("match");
  }

  #test(text: string): boolean {
    try {
      return this.#pattern?.test(text) ?? false;
    } catch (error) {
      this.#pattern = null;
      this.#outcome.reject(error);
      // Nothing awaits the promise until the send is over, so a rejection before then would be unhandled.
      this.#outcome.promise.catch(() => {});
      return false;
    }
  }

  #finish(reason: Waited["reason"]): void {
    if (!this.#running) return;
    this.#running = false;
    const status = reason === "status" && this.#reached ? this.#reached.status : this.#on.tracker.status;
    this.#outcome.resolve({ reason, ...this.#reader.result(this.#matched), status });
  }
}
