/**
 * Makes a request with an Idempotency-Key happen once. The server and the host each keep one of these: the server's
 * spares the audit trail a second entry, and the host's still knows the key after the server has been restarted.
 */
import { z } from "zod";
import { type ErrorCode, PartlyDone, YardError } from "../../protocol/errors.ts";
import { KEY_KEPT_MS } from "../../protocol/limits.ts";

/** Far above real use: eighty keyed calls a second, for as long as keys are kept. */
const MAX_KEYS = 50_000;
/** Beyond this the oldest results are dropped, and their repeats are refused. */
const MAX_RESULT_CHARS = 32 * 1024 * 1024;

export const SavedOnce = z.array(
  z.object({
    key: z.string(),
    request: z.string(),
    endedAt: z.number(),
    chars: z.number(),
    /** Left out once the result has been dropped. */
    outcome: z
      .union([z.object({ code: z.string(), message: z.string() }), z.object({ value: z.unknown() })])
      .optional(),
  }),
);
export type SavedOnce = z.infer<typeof SavedOnce>;

interface Entry {
  /** A hash, so that no text which was sent is kept. */
  request: string;
  result: Promise<unknown> | null;
  /** What `result` settled to. */
  outcome?: SavedOnce[number]["outcome"];
  chars: number;
  /** Null while it runs. */
  endedAt: number | null;
}

export class Once {
  /** Finished entries are in the order in which they finished. */
  readonly #entries = new Map<string, Entry>();
  readonly #now: () => number;
  readonly #keptMs: number;
  #chars = 0;

  constructor(now: () => number = Date.now, keptMs = KEY_KEPT_MS) {
    this.#now = now;
    this.#keptMs = keptMs;
  }

  has(key: string): boolean {
    this.#forgetOld();
    return this.#entries.has(key);
  }

  /** Only the finished entries. The next program runs each open call again under its key. */
  save(): SavedOnce {
    this.#forgetOld();
    return [...this.#entries].flatMap(([key, { request, endedAt, chars, outcome }]) =>
      endedAt === null ? [] : { key, request, endedAt, chars, outcome },
    );
  }

  /** Those of these keys that have finished. A result that is longer than `maxChars` is left out. */
  saveSome(keys: string[], maxChars: number): SavedOnce {
    return keys.flatMap((key) => {
      const { request = "", endedAt = null, chars = 0, outcome } = this.#entries.get(key) ?? {};
      return endedAt === null
        ? []
        : { key, request, endedAt, ...(chars > maxChars ? { chars: 0 } : { chars, outcome }) };
    });
  }

  restore(saved: SavedOnce): void {
    for (const { key, ...entry } of saved) {
      const { outcome } = entry;
      const result = !outcome
        ? null
        : "code" in outcome
          ? Promise.reject(new PartlyDone(outcome.code as ErrorCode, outcome.message))
          : Promise.resolve(outcome.value);
      // Without this, a failure that no repeat ever awaits would be an unhandled rejection.
      result?.catch(() => {});
      this.#entries.set(key, { ...entry, result });
      this.#chars += entry.chars;
    }
  }

  /** `work` must outlive its caller, whose retry will want the result. A refusal frees the key: nothing was done. */
  run<T>(key: string, input: unknown, work: () => Promise<T>): Promise<T> {
    this.#forgetOld();
    const request = digestOf(input);
    const known = this.#entries.get(key);
    if (known) return repeat(known, request) as Promise<T>;
    if (this.#entries.size >= MAX_KEYS) {
      throw new YardError("rate_limited", `${MAX_KEYS} idempotency keys are in use. Try again in a few minutes.`);
    }
    const result = work();
    const entry: Entry = { request, result, chars: 0, endedAt: null };
    this.#entries.set(key, entry);
    result.then(
      (value) => this.#keep(key, entry, JSON.stringify(value).length, { value }),
      (error) =>
        error instanceof PartlyDone
          ? this.#keep(key, entry, 0, { code: error.code, message: error.message })
          : this.#entries.delete(key),
    );
    return result;
  }

  #keep(key: string, entry: Entry, chars: number, outcome: Entry["outcome"]): void {
    this.#entries.delete(key);
    this.#entries.set(key, Object.assign(entry, { chars, outcome, endedAt: this.#now() }));
    this.#chars += chars;
    for (const oldest of this.#entries.values()) {
      if (this.#chars <= MAX_RESULT_CHARS) break;
      if (oldest.chars === 0) continue;
      this.#chars -= oldest.chars;
      Object.assign(oldest, { result: null, outcome: undefined, chars: 0 });
    }
  }

  #forgetOld(): void {
    for (const [key, { endedAt, chars }] of this.#entries) {
      if (endedAt === null) continue;
      if (this.#now() - endedAt < this.#keptMs) break;
      this.#entries.delete(key);
      this.#chars -= chars;
    }
  }
}

export function digestOf(input: unknown): string {
  return Bun.SHA256.hash(JSON.stringify(input), "base64");
}

function repeat(entry: Entry, request: string): Promise<unknown> {
  if (entry.request !== request) {
    throw new YardError("conflict", "This Idempotency-Key was used for a different request. Give each its own key.");
  }
  if (entry.result) return entry.result;
  throw new YardError("conflict", "This request has been carried out already, and its result is no longer kept.");
}
