import { YardError } from "../../protocol/errors.ts";
import { FAILED_LOGINS_PER_MINUTE } from "../../protocol/limits.ts";

const WINDOW_MS = 60_000;
/** Beyond this many addresses in one minute, the rest share a count. */
const MAX_CLIENTS = 10_000;

/**
 * Counts different wrong secrets by client address. Repeating one is not guessing, and goes on getting the true reason.
 * The Unix socket has no address and no limit.
 */
export class FailedLogins {
  readonly #guesses = new Map<string, Set<number>>();
  #windowStart = 0;

  /** Refuses a client that is over the limit before it may try at all. */
  admit<T>(client: string | undefined, secret: string, attempt: () => T): T {
    if (client !== undefined && this.#guessesOf(client).size >= FAILED_LOGINS_PER_MINUTE) throw refusal();
    return this.count(client, secret, attempt);
  }

  /** Lets a right secret through regardless, so that a neighbour's wrong ones cannot lock out working scripts. */
  count<T>(client: string | undefined, secret: string | undefined, attempt: () => T): T {
    try {
      return attempt();
    } catch (error) {
      if (client === undefined || !secret || !(error instanceof YardError) || error.code !== "unauthorized")
        throw error;
      const guesses = this.#guessesOf(client);
      if (guesses.size >= FAILED_LOGINS_PER_MINUTE) throw refusal();
      guesses.add(Bun.hash.xxHash32(secret));
      throw error;
    }
  }

  #guessesOf(client: string): Set<number> {
    if (performance.now() - this.#windowStart >= WINDOW_MS) {
      this.#windowStart = performance.now();
      this.#guesses.clear();
    }
    const key = this.#guesses.size < MAX_CLIENTS || this.#guesses.has(client) ? client : "others";
    const guesses = this.#guesses.get(key) ?? new Set();
    this.#guesses.set(key, guesses);
    return guesses;
  }
}

function refusal(): YardError {
  return new YardError("rate_limited", "Too many failed logins from this address. Try again in a minute.");
}
