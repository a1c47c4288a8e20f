import { AssertionError } from "node:assert";

const PATIENCE_MS = 20_000;

/** Bun's `expect` throws a plain Error, so it is recognised by the matcher's name in its stack. */
function isFailedAssertion(error: unknown): boolean {
  return error instanceof AssertionError || /^ +at to[A-Z]\w* \(unknown\)$/m.test(String((error as Error)?.stack));
}

/**
 * Resolves to the first truthy value of `probe`. For what announces itself with no event, such as a file or a pid.
 * A probe that throws, as on a file that is not there yet, is tried again. A failed assertion rejects at once.
 */
export async function until<T>(
  probe: () => T | Promise<T>,
  what = String(probe),
  patienceMs = PATIENCE_MS,
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = performance.now() + patienceMs;
  let failure: unknown;
  for (let pauseMs = 5; performance.now() < deadline; pauseMs = Math.min(pauseMs * 1.5, 100)) {
    try {
      const value = await probe();
      if (value) return value as NonNullable<Exclude<T, false>>;
    } catch (error) {
      if (isFailedAssertion(error)) throw error;
      failure = error;
    }
    await Bun.sleep(pauseMs);
  }
  throw new Error(`Gave up waiting for ${what}`, { cause: failure });
}
