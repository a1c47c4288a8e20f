import { formatDuration } from "../../protocol/duration.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Clock } from "../terminal/clock.ts";

/** A time-out of 0 means "do not wait for the answer", so a call still gets this long in the input queue. */
const SHORTEST_MS = 1000;
/** Once typing has begun, the call gets at least this long to deliver its text and Enter. */
const TYPING_MS = 2000;

/** The time that a call has to deliver its input. The signal aborts when that is up, or when the caller hangs up. */
export class Deadline {
  readonly signal: AbortSignal;
  readonly #clock: Clock;
  readonly #late = new AbortController();
  readonly #timeoutMs: number;
  readonly #startedAt: number;
  #cancel = (): void => {};

  constructor(clock: Clock, timeoutMs: number, caller: AbortSignal) {
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
    this.#startedAt = clock.now();
    this.signal = AbortSignal.any([caller, this.#late.signal]);
    this.#abortIn(Math.max(timeoutMs, SHORTEST_MS), "The terminal was not ready for more input");
  }

  /** What is left of the caller's time-out. */
  get leftMs(): number {
    return Math.max(0, this.#startedAt + this.#timeoutMs - this.#clock.now());
  }

  /** Call before the first write, so that a short time-out does not part a text from its Enter. */
  beginTyping(): void {
    this.signal.throwIfAborted();
    this.#abortIn(Math.max(this.leftMs, TYPING_MS), "The program did not read its input");
  }

  [Symbol.dispose](): void {
    this.#cancel();
  }

  #abortIn(ms: number, cause: string): void {
    this.#cancel();
    const limit = formatDuration(Math.max(this.#timeoutMs, SHORTEST_MS));
    const error = `${cause} within ${limit}. Read its screen to see why, or allow more time.`;
    this.#cancel = this.#clock.after(ms, () => this.#late.abort(new YardError("busy", error)));
  }
}
