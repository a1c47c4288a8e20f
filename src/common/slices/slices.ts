/**
 * Long work, such as a snapshot or a reflow, takes turns with typing. A job runs at once while little has been done
 * lately. Otherwise it queues, the thread rests between jobs so that sockets and PTYs are served, and callers go round.
 */

/** How long jobs may keep the thread before it rests. */
const TURN_MS = 2;
/** The rest, as a share of the work before it. An echo needs the thread twice: for the key, then for the output. */
const REST_SHARE = 0.5;
const LONGEST_REST_MS = 20;

export class Turns {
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

  #work(): void {
    this.#busy = true;
    if (performance.now() - this.#lastEnd > this.#restMs) this.#workedMs = 0;
    for (const [caller, queue] of this.#queues) {
      if (this.#workedMs >= TURN_MS) {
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
export const turns = new Turns();
