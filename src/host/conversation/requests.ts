/** The open connections on which an agent waits for answers. */
import type { Decision } from "../agents/provider.ts";
import type { Clock } from "../terminal/clock.ts";

/** After a renewal, a hook that is still there has come back within this long. */
const RETURN_MS = 3000;

interface Connection {
  /** Throws, and sends nothing, if the decision does not fit. */
  decide(decision: Decision): void;
  release(): void;
}

export class Requests {
  readonly #open = new Map<string, Connection>();
  /** Those that the host's last program held, and that have yet to come back. */
  readonly #awaited = new Set<string>();
  /** Those among them that were let go meanwhile. */
  readonly #released = new Set<string>();

  constructor(
    private readonly clock: Clock,
    private readonly withdrawn: (request: string) => void,
  ) {}

  get(request: string): Connection | undefined {
    return this.#open.get(request);
  }

  /** Resolves to the hook's output, or to nothing once it is let go. Null if that has happened already. */
  hold(request: string, output: (decision: Decision) => unknown, hungUp: AbortSignal): Promise<unknown> | null {
    this.#awaited.delete(request);
    if (this.#released.delete(request) || hungUp.aborted) return null;
    const { promise, resolve } = Promise.withResolvers<unknown>();
    const close = (value?: unknown): boolean => {
      resolve(value);
      return this.#open.delete(request);
    };
    this.#open.set(request, { decide: (decision) => close(output(decision)), release: close });
    hungUp.addEventListener("abort", () => close() && this.withdrawn(request));
    return promise;
  }

  release(request: string): void {
    if (this.#awaited.has(request)) this.#released.add(request);
    this.#open.get(request)?.release();
  }

  releaseAll(): void {
    for (const request of [...this.#open.keys(), ...this.#awaited]) this.release(request);
  }

  expect(request: string): void {
    this.#awaited.add(request);
    this.clock.after(RETURN_MS, () => this.#awaited.has(request) && this.withdrawn(request));
  }
}
