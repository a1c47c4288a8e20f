/**
 * The one way in which long work, such as a snapshot or a reflow, shares the thread with typing. A job runs at once
 * while little has been done lately. Otherwise it queues: the thread rests between time slices, so that sockets and
 * PTYs are served, and each caller gets one job done before any gets a second.
 */

/** How long jobs may keep the thread before it rests. */
const SLICE_MS = 2;
/** The rest, as a share of the work before it. An echo needs the thread twice: for the key, then for the output. */
const REST_SHARE = 0.5;
const LONGEST_REST_MS = 20;

/** Work that pauses at each `yield`. */
export type Steps<T> = Generator<void, T, void>;

/** Takes all the steps that are left at once. */
export function finish<T>(steps: Steps<T>): T {
  for (;;) {
    const next = steps.next();
    if (next.done) return next.value;
  }
}

export class TimeSlices {
  /** By caller: the end of its last piece of work in steps. */
  readonly #stepping = new Map<string, Promise<unknown>>();
  /** By caller, next first. */
  readonly #queues = new Map<string, (() => void)[]>();
  #workedMs = 0;
  #lastEnd = 0;
  #busy = false;

  /** Only the synchronous part of `job` is counted. */
  run<T>(caller: string, job: () => T | Promise<T>): Promise<T> {
    return new Promise((resolve) => {
      this.#queues.getOrInsert(caller, []).push(() => resolve(Promise.try(job)));
      if (!this.#busy) this.#work();
    });
  }

  /** Visits every item, as many in each time slice as fit. */
  async each<T>(caller: string, items: Iterable<T>, visit: (item: T) => void, signal?: AbortSignal): Promise<void> {
    const iterator = items[Symbol.iterator]();
    const visitSome = (): boolean => {
      signal?.throwIfAborted();
      const deadline = performance.now() + SLICE_MS;
      for (let next = iterator.next(); !next.done; next = iterator.next()) {
        visit(next.value);
        if (performance.now() >= deadline) return true;
      }
      return false;
    };
    while (await this.run(caller, visitSome));
  }

  /** One caller's pieces of work go one after another, so that only one at a time holds memory. */
  steps<T>(caller: string, steps: Steps<T>): Promise<T> {
    const work = async (): Promise<T> => {
      for (;;) {
        const next = await this.run(caller, () => steps.next());
        if (next.done) return next.value;
      }
    };
    const result = this.#stepping.get(caller)?.then(work) ?? work();
    const over: Promise<unknown> = Promise.allSettled([result]).then(
      () => this.#stepping.get(caller) === over && this.#stepping.delete(caller),
    );
    this.#stepping.set(caller, over);
    return result;
  }

  #work(): void {
    this.#busy = true;
    if (performance.now() - this.#lastEnd > this.#restMs) this.#workedMs = 0;
    for (const [caller, queue] of this.#queues) {
      if (this.#workedMs >= SLICE_MS) {
        setTimeout(() => {
          this.#workedMs = 0;
          this.#work();
        }, this.#restMs);
        return;
      }
      const job = queue.shift();
      this.#queues.delete(caller);
      if (queue.length > 0) this.#queues.set(caller, queue);
      const start = performance.now();
      job?.();
      this.#lastEnd = performance.now();
      this.#workedMs += this.#lastEnd - start;
    }
    this.#busy = false;
  }

  get #restMs(): number {
    return Math.min(LONGEST_REST_MS, Math.max(1, this.#workedMs * REST_SHARE));
  }
}

/** A process has one thread to share. */
export const slices = new TimeSlices();
