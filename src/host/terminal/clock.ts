export interface Clock {
  /** Milliseconds that only move forward. */
  now(): number;
  /** Returns the function that cancels. With 0 it runs in the next pass of the event loop, after pending I/O. */
  after(ms: number, run: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, run) {
    if (ms <= 0) {
      const immediate = setImmediate(run);
      return () => clearImmediate(immediate);
    }
    const timeout = setTimeout(run, Math.ceil(ms));
    return () => clearTimeout(timeout);
  },
};

/** Goes on from a reading of another program's clock. The time between the two did not pass for any terminal. */
export function continuedClock(reading: number): Clock {
  const offset = reading - performance.now();
  return { ...systemClock, now: () => performance.now() + offset };
}

export const NEVER = Number.NEGATIVE_INFINITY;

export function pause(clock: Clock, ms: number): Promise<void> {
  return ms > 0 ? new Promise((resolve) => clock.after(ms, resolve)) : Promise.resolve();
}

/** A timer that is cheap to ask for on every chunk of output: it is only ever moved earlier. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #cancel: (() => void) | null = null;
  #due = 0;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  get armed(): boolean {
    return this.#cancel !== null;
  }

  /** Rings after `ms`, unless it is already set to ring sooner. */
  within(ms: number): void {
    const due = this.#clock.now() + ms;
    if (this.#cancel && this.#due <= due) return;
    this.#cancel?.();
    this.#due = due;
    this.#cancel = this.#clock.after(ms, () => {
      this.#cancel = null;
      this.#ring();
    });
  }

  /** When it is due, if it is set. */
  save(): number | null {
    return this.armed ? this.#due : null;
  }

  restore(due: number | null): void {
    this.cancel();
    if (due !== null) this.within(due - this.#clock.now());
  }

  cancel(): void {
    this.#cancel?.();
    this.#cancel = null;
  }
}
