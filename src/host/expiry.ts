import { MAX_TIMER_MS } from "../protocol/limits.ts";
import type { Status } from "../protocol/words.ts";
import { Alarm, type Clock, NEVER } from "./terminal/clock.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

/** Terminals that come due within this part of their time-out are looked at in one go. */
const BATCH_SHARE = 1 / 30;
/** The terminal holds a result or a question that nobody has looked at. */
const UNSEEN: Status[] = ["done", "needs_input"];

/** Closes terminals that have been idle too long, with one timer for all of them. */
export class Expiry {
  readonly #timeouts = new Map<HostedTerminal, number>();
  readonly #clock: Clock;
  readonly #alarm: Alarm;
  /** Since when a server has been connected. Null while none is. */
  #countingSince: number | null = NEVER;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#alarm = new Alarm(clock, () => this.#sweep());
  }

  /** A time-out of 0 is never. */
  watch(terminal: HostedTerminal, timeoutMs: number): void {
    this.#timeouts.set(terminal, timeoutMs);
    if (timeoutMs) this.#lookIn(timeoutMs);
  }

  /** Gives every terminal this time-out. */
  change(timeoutMs: number): void {
    for (const terminal of this.#timeouts.keys()) this.watch(terminal, timeoutMs);
  }

  forget(terminal: HostedTerminal): void {
    this.#timeouts.delete(terminal);
    if (!this.#timeouts.size) this.#alarm.cancel();
  }

  /** Idle time starts afresh when counting resumes. */
  setCounting(counting: boolean): void {
    this.#countingSince = counting ? (this.#countingSince ?? this.#clock.now()) : null;
  }

  #sweep(): void {
    const countedMs = this.#countingSince === null ? 0 : this.#clock.now() - this.#countingSince;
    for (const [terminal, timeoutMs] of this.#timeouts) {
      if (!timeoutMs) continue;
      const leftMs = timeoutMs - Math.min(terminal.idleMs, countedMs);
      if (leftMs > 0) this.#lookIn(Math.max(leftMs, timeoutMs * BATCH_SHARE));
      else if (terminal.hasJob || UNSEEN.includes(terminal.describe().status)) this.#lookIn(timeoutMs);
      else void terminal.close("expired");
    }
  }

  #lookIn(ms: number): void {
    this.#alarm.within(Math.min(ms, MAX_TIMER_MS));
  }
}
