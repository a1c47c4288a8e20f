/**
 * Sends long messages a piece at a time, so that short ones pass between the pieces. A socket takes megabytes at once,
 * whatever the line can carry, so the other end confirms each piece and only a window of them is in flight.
 *
 * A lane is a viewer's stream or a call. What is sent in one lane stays in order.
 */
import { Window } from "../flow/window.ts";

/** 16 ms of a line of 1 Mbit/s. */
const PIECE_BYTES = 2 * 1024;
const WINDOW = { leastBytes: 2 * PIECE_BYTES, mostBytes: 4096 * PIECE_BYTES, nearMs: 0 };
/** Messages under way at once, each of which the other end holds until it is whole. */
const MAX_STARTED = 8;

type SendPiece = (piece: Uint8Array, last: boolean) => void;
/** A long message's bytes that are still to be sent, or a short one that waits behind it. */
type Item = { rest: Uint8Array; started: boolean; send: SendPiece } | (() => void);

export class Pacer {
  readonly #lanes = new Map<number, Item[]>();
  /** The length of each unconfirmed piece. */
  readonly #inFlight: number[] = [];
  readonly #window = new Window(WINDOW);
  #started = 0;

  holds(lane: number): boolean {
    return this.#lanes.has(lane);
  }

  sendLong(lane: number, bytes: Uint8Array, send: SendPiece): void {
    this.#lanes.getOrInsert(lane, []).push({ rest: bytes, started: false, send });
    this.#pump();
  }

  /** Queues a short message behind the lane's long ones. Call only if `holds(lane)`. */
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
    this.#pump(true);
  }

  confirmed(): void {
    this.#window.confirm(this.#inFlight.shift() ?? 0);
    this.#pump();
  }

  /** Round-robin: a lane that has sent a piece moves to the end. */
  #pump(all = false): void {
    for (const [lane, items] of this.#lanes) {
      if (!all && this.#window.room <= 0) return;
      const [message] = items;
      if (typeof message !== "object" || (!all && !message.started && this.#started >= MAX_STARTED)) continue;
      const piece = message.rest.subarray(0, PIECE_BYTES);
      message.rest = message.rest.subarray(PIECE_BYTES);
      if (!message.started) this.#started++;
      message.started = true;
      const last = message.rest.length === 0;
      this.#inFlight.push(piece.length);
      this.#window.send(piece.length);
      message.send(piece, last);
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
