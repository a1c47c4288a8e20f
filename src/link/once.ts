/**
 * Makes a request with an Idempotency-Key happen once. The server and the host each keep one of these: the server's
 * spares the audit trail a second entry, and the host's still knows the key after the server has been restarted.
 */
import { PartlyDone, YardError } from "../protocol/errors.ts";
import { KEY_KEPT_MS } from "../protocol/limits.ts";

/** Far above real use: eighty keyed calls a second, for as long as keys are kept. */
const MAX_KEYS = 50_000;
/** Beyond this the oldest results are dropped, and their repeats are refused. */
const MAX_RESULT_CHARS = 32 * 1024 * 1024;

interface Entry {
  /** A hash, so that no text which was sent is kept. */
  request: string;
  result: Promise<unknown> | null;
  chars: number;
  /** Null while it runs. */
  endedAt: number | null;
}

export class Once {
  /** Those that have ended stand in the order of their ends. */
  readonly #entries = new Map<string, Entry>();
  readonly #now: () => number;
  #chars = 0;

  constructor(now: () => number = Date.now) {
    this.#now = now;
  }

  /** `work` must outlive its caller, whose retry will want the result. A refusal frees the key: nothing was done. */
  run<T>(key: string, input: unknown, work: () => Promise<T>): Promise<T> {
    this.#forgetOld();
    const request = Bun.SHA256.hash(JSON.stringify(input), "base64");
    const known = this.#entries.get(key);
    if (known) return repeat(known, request) as Promise<T>;
    if (this.#entries.size >= MAX_KEYS) {
      throw new YardError("rate_limited", `${MAX_KEYS} idempotency keys are in use. Try again in a few minutes.`);
    }
    const result = work();
    const entry: Entry = { request, result, chars: 0, endedAt: null };
    this.#entries.set(key, entry);
    result.then(
      (value) => this.#keep(key, entry, JSON.stringify(value).length),
      (error) => (error instanceof PartlyDone ? this.#keep(key, entry, 0) : this.#entries.delete(key)),
    );
    return result;
  }

  #keep(key: string, entry: Entry, chars: number): void {
    this.#entries.delete(key);
    this.#entries.set(key, Object.assign(entry, { chars, endedAt: this.#now() }));
    this.#chars += chars;
    for (const oldest of this.#entries.values()) {
      if (this.#chars <= MAX_RESULT_CHARS) break;
      if (oldest.chars === 0) continue;
      this.#chars -= oldest.chars;
      Object.assign(oldest, { result: null, chars: 0 });
    }
  }

  #forgetOld(): void {
    for (const [key, { endedAt, chars }] of this.#entries) {
      if (endedAt === null) continue;
      if (this.#now() - endedAt < KEY_KEPT_MS) break;
      this.#entries.delete(key);
      this.#chars -= chars;
    }
  }
}

function repeat(entry: Entry, request: string): Promise<unknown> {
  if (entry.request !== request) {
    throw new YardError("conflict", "This Idempotency-Key was used for a different request. Give each its own key.");
  }
  if (entry.result) return entry.result;
  throw new YardError("conflict", "This request has been carried out already, and its result is no longer kept.");
}
