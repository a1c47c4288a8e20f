import type { Clock } from "./clock.ts";

/** Something whose changes can be waited for, until it ends. */
export interface Changing {
  readonly clock: Clock;
  readonly ended: boolean;
  /** Returns the function that stops listening. */
  listen(listener: () => void): () => void;
}

/** Resolves to whether `test` passed, now or after a change, before the time, `subject` or the caller ended. */
export function until(subject: Changing, test: () => boolean, ms: number, signal?: AbortSignal): Promise<boolean> {
  if (test()) return Promise.resolve(true);
  if (subject.ended || ms <= 0 || signal?.aborted) return Promise.resolve(false);
  return new Promise((resolve) => {
    const settle = (passed: boolean): void => {
      stopListening();
      cancel?.();
      signal?.removeEventListener("abort", giveUp);
      resolve(passed);
    };
    const giveUp = (): void => settle(test());
    const cancel = Number.isFinite(ms) ? subject.clock.after(ms, giveUp) : null;
    const stopListening = subject.listen(() => {
      if (test()) settle(true);
      else if (subject.ended) settle(false);
    });
    signal?.addEventListener("abort", giveUp);
  });
}
