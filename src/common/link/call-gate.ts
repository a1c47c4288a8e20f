import { LONG_CALLS } from "../../protocol/host.ts";

/** The host's next program continues or answers these calls, so a renewal does not wait for them. */
const REPEATABLE: string[] = [...LONG_CALLS, "renew"];

/** Holds back new calls before a renewal, and knows which ones must still finish. */
export class CallGate {
  readonly #running = new Set<{ method: string }>();
  #held: PromiseWithResolvers<void> | null = null;

  /** The name of a call that a renewal would cut short. */
  get unfinished(): string | undefined {
    return this.#running.values().next().value?.method;
  }

  /** `work` includes sending the reply. It starts before this returns, unless the gate is shut. */
  async run(method: string, work: () => Promise<void>): Promise<void> {
    while (this.#held) await this.#held.promise;
    const call = { method };
    if (!REPEATABLE.includes(method)) this.#running.add(call);
    try {
      await work();
    } finally {
      this.#running.delete(call);
    }
  }

  shut(): void {
    this.#held ??= Promise.withResolvers();
  }

  open(): void {
    this.#held?.resolve();
    this.#held = null;
  }
}
