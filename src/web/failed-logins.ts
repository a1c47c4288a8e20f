import { YardError } from "../protocol/errors.ts";
import { FAILED_LOGINS_PER_MINUTE } from "../protocol/limits.ts";

const WINDOW_MS = 60_000;
/** Beyond this many addresses in one minute, the rest share a count. */
const MAX_CLIENTS = 10_000;

/** Counts wrong secrets by client address. The Unix socket has no address and no limit. */
export class FailedLogins {
  private readonly failures = new Map<string, number>();
  private windowStart = 0;

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** Refuses a client that is over the limit before it may try at all. */
  admit<T>(client: string | undefined, attempt: () => T): T {
    if (client !== undefined && this.failed(client) >= FAILED_LOGINS_PER_MINUTE) throw this.refusal();
    return this.count(client, attempt);
  }

  /** Lets a right secret through regardless, so that a neighbour's wrong ones cannot lock out working scripts. */
  count<T>(client: string | undefined, attempt: () => T): T {
    try {
      return attempt();
    } catch (error) {
      if (client === undefined || !(error instanceof YardError) || error.code !== "unauthorized") throw error;
      const failed = this.failed(client);
      this.failures.set(this.key(client), failed + 1);
      throw failed >= FAILED_LOGINS_PER_MINUTE ? this.refusal() : error;
    }
  }

  private failed(client: string): number {
    if (this.now() - this.windowStart >= WINDOW_MS || this.failures.size === 0) {
      this.windowStart = this.now();
      this.failures.clear();
    }
    return this.failures.get(this.key(client)) ?? 0;
  }

  private key(client: string): string {
    return this.failures.size < MAX_CLIENTS || this.failures.has(client) ? client : "others";
  }

  private refusal(): YardError {
    return new YardError("rate_limited", "Too many failed logins from this address. Try again in a minute.");
  }
}
