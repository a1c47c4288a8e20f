/**
 * Sends long messages a piece at a time, so that short ones pass between the pieces. A socket takes megabytes at once,
 * whatever the line can carry, so the other end confirms each piece and only a window of them is in flight. The window
 * grows while confirmations come as quickly as they ever have, and shrinks once pieces start to queue on the way.
 *
 * A lane is a viewer's stream or a call. What is sent in one lane stays in order.
 */

/** 33 ms of a line of 1 Mbit/s. */
export const PACED_PIECE_BYTES = 4 * 1024;
const FIRST_WINDOW_PIECES = 2;
const MIN_WINDOW_PIECES = 2;
const MAX_WINDOW_PIECES = 2048;
/** How long a short message may have to wait behind pieces. */
const QUEUE_MS = 30;
/** Messages under way at once, each of which the other end holds until it is whole. */
const MAX_STARTED = 8;

/** A long message's bytes that are still to be sent, or a short one that waits behind it. */
type Item = { rest: Uint8Array; started: boolean } | (() => void);

export class Pacer {
  readonly #lanes = new Map<number, Item[]>();
  /** When each unconfirmed piece was sent. */
  readonly #inFlight: number[] = [];
  #window = FIRST_WINDOW_PIECES;
  #quickestMs = Number.POSITIVE_INFINITY;
  #started = 0;
  readonly #sendPiece: (lane: number, piece: Uint8Array, last: boolean) => void;
  readonly #now: () => number;

  constructor(sendPiece: (lane: number, piece: Uint8Array, last: boolean) => void, now = () => performance.now()) {
    this.#sendPiece = sendPiece;
    this.#now = now;
  }

  holds(lane: number): boolean {
    return this.#lanes.has(lane);
  }

  sendLong(lane: number, bytes: Uint8Array): void {
    this.#lanes.getOrInsert(lane, []).push({ rest: bytes, started: false });
    this.#pump();
  }

  /** For a lane that it `holds`. */
  sendAfter(lane: number, send: () => void): void {
    this.#lanes.get(lane)?.push(send);
  }

  /** Nobody is left to read this lane. A message that has begun is still finished. */
  drop(lane: number): void {
    const [first] = this.#lanes.get(lane) ?? [];
    if (typeof first === "object" && first.started) this.#lanes.set(lane, [first]);
    else this.#lanes.delete(lane);
  }

  flush(): void {
    this.#pump(Number.POSITIVE_INFINITY);
  }

  confirmed(): void {
    const full = this.#inFlight.length >= this.#window;
    const sentAt = this.#inFlight.shift();
    if (sentAt === undefined) return;
    const tookMs = this.#now() - sentAt;
    this.#quickestMs = Math.min(this.#quickestMs, tookMs);
    if (tookMs > this.#quickestMs + QUEUE_MS) this.#window = Math.max(MIN_WINDOW_PIECES, this.#window - 0.5);
    else if (full) this.#window = Math.min(MAX_WINDOW_PIECES, this.#window + 1);
    this.#pump();
  }

  /** Lanes go round: each that has sent a piece moves to the end. */
  #pump(window = this.#window): void {
    for (const [lane, items] of this.#lanes) {
      if (this.#inFlight.length >= window) return;
      const [message] = items;
      if (typeof message !== "object" || (!message.started && this.#started >= MAX_STARTED)) continue;
      const piece = message.rest.subarray(0, PACED_PIECE_BYTES);
      message.rest = message.rest.subarray(PACED_PIECE_BYTES);
      if (!message.started) this.#started++;
      message.started = true;
      const last = message.rest.length === 0;
      this.#inFlight.push(this.#now());
      this.#sendPiece(lane, piece, last);
      if (last) {
        this.#started--;
        items.shift();
        while (typeof items[0] === "function") (items.shift() as () => void)();
      }
      this.#lanes.delete(lane);
      if (items.length > 0) this.#lanes.set(lane, items);
    }
  }
}
