import { MAX_TIMER_MS } from "../protocol/limits.ts";
import { Alarm, type Clock } from "../terminal/clock.ts";
import type { HostedTerminal } from "../terminal/terminal.ts";

/** Terminals that come due within this part of their time-out are looked at in one go. */
const BATCH_SHARE = 1 / 30;

/** Closes terminals that have been idle too long, with one timer for all of them. */
export class Expiry {
  readonly #timeouts = new Map<HostedTerminal, number>();
  readonly #alarm: Alarm;

  constructor(clock: Clock) {
    this.#alarm = new Alarm(clock, () => this.#sweep());
  }

  /** A time-out of 0 is never. */
  watch(terminal: HostedTerminal, timeoutMs: number): void {
    if (!timeoutMs) return;
    this.#timeouts.set(terminal, timeoutMs);
    this.#lookIn(timeoutMs);
  }

  forget(terminal: HostedTerminal): void {
    this.#timeouts.delete(terminal);
    if (!this.#timeouts.size) this.#alarm.cancel();
  }

  #sweep(): void {
    for (const [terminal, timeoutMs] of this.#timeouts) {
      const leftMs = timeoutMs - terminal.idleMs;
      if (leftMs > 0) this.#lookIn(Math.max(leftMs, timeoutMs * BATCH_SHARE));
      else if (terminal.hasJob) this.#lookIn(timeoutMs);
      else void terminal.close("expired");
    }
  }

  #lookIn(ms: number): void {
    this.#alarm.within(Math.min(ms, MAX_TIMER_MS));
  }
}
