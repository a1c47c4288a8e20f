import { setImmediate as nextPass } from "node:timers/promises";
import pLimit from "p-limit";

const PASS_MS = 2;

/** Hundreds of requests can arrive in one read. Once a pass of the event loop has been long, each of the rest gets its own, so typing goes on. */
export class Gate {
  readonly #queue = pLimit(1);
  #passBeganAt: number | undefined;

  get shut(): boolean {
    if (this.#passBeganAt === undefined) {
      this.#passBeganAt = performance.now();
      setImmediate(() => {
        this.#passBeganAt = undefined;
      });
    }
    return this.#queue.activeCount > 0 || performance.now() - this.#passBeganAt > PASS_MS;
  }

  pass(): Promise<void> {
    return this.#queue(() => nextPass());
  }
}
