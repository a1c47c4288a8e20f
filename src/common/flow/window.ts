/**
 * How many bytes may be on their way to a receiver that confirms them. Too few leave a long line empty. Too many queue
 * on it, and whatever follows them, such as the answer to a Ctrl-C, waits in that queue.
 *
 * So the size is the receiver's recent speed times the shortest round trip, plus a little queue. While the line has
 * room, that doubles with each round trip. Once bytes queue, round trips lengthen and the size stays.
 */

export interface WindowLimits {
  leastBytes: number;
  mostBytes: number;
  /** With a shorter round trip than this, the least size already fills the line. */
  nearMs: number;
}

/** Bounds on the queue that is allowed, which is otherwise half a round trip long. */
const SHORTEST_QUEUE_MS = 10;
const LONGEST_QUEUE_MS = 100;
/** Smaller sends are not timed: echoes are confirmed late and in batches, so they do not measure the line. */
const TIMED_BYTES = 1024;

export class Window {
  #size: number;
  #sent = 0;
  #confirmed = 0;
  /** Oldest first: where each timed piece ends, when it left, and how much had been confirmed by then. */
  #timed: { end: number; at: number; confirmed: number }[] = [];
  #quickestMs = Number.POSITIVE_INFINITY;
  #best = { bytesPerMs: 0, at: 0 };
  readonly #limits: WindowLimits;
  readonly #now: () => number;

  constructor(limits: WindowLimits, now = () => performance.now()) {
    this.#limits = limits;
    this.#size = limits.leastBytes;
    this.#now = now;
  }

  get room(): number {
    return this.#size - (this.#sent - this.#confirmed);
  }

  send(bytes: number): void {
    if (bytes === 0) return;
    const idle = this.#sent === this.#confirmed && this.#size > this.#limits.leastBytes;
    // Output after a pause may be slower to carry or to draw, so the earlier speed no longer counts.
    if (idle && this.#isStale(this.#now())) this.#size = this.#limits.leastBytes;
    this.#sent += bytes;
    if (bytes >= TIMED_BYTES) this.#timed.push({ end: this.#sent, at: this.#now(), confirmed: this.#confirmed });
  }

  confirm(bytes: number): void {
    this.#confirmed += bytes;
    const done = this.#timed.findLastIndex(({ end }) => end <= this.#confirmed);
    const piece = this.#timed.splice(0, done + 1).at(-1);
    if (!piece) return;
    const now = this.#now();
    const tookMs = Math.max(1, now - piece.at);
    const bytesPerMs = (this.#confirmed - piece.confirmed) / tookMs;
    this.#quickestMs = Math.min(this.#quickestMs, tookMs);
    if (bytesPerMs >= this.#best.bytesPerMs || this.#isStale(now)) this.#best = { bytesPerMs, at: now };

    const { leastBytes, mostBytes, nearMs } = this.#limits;
    const queueMs = clamp(this.#quickestMs / 2, SHORTEST_QUEUE_MS, LONGEST_QUEUE_MS);
    const spareMs = tookMs < this.#quickestMs + queueMs / 2 ? Math.max(queueMs, this.#quickestMs) : queueMs;
    const fills = this.#quickestMs < nearMs ? 0 : this.#best.bytesPerMs * (this.#quickestMs + spareMs);
    this.#size = clamp(Math.round(fills), leastBytes, mostBytes);
  }

  /** Forgets the bytes in flight, which will never be confirmed. */
  forget(): void {
    this.#confirmed = this.#sent;
    this.#timed = [];
  }

  /** The best speed counts for two round trips, so that one late confirmation does not shrink the window. */
  #isStale(now: number): boolean {
    return now - this.#best.at > 2 * this.#quickestMs;
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
