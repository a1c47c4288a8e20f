/**
 * A viewer's input, kept until the host has counted it, so that no key is swallowed and none is repeated.
 *
 *   0 ……… counted ……… sent ……… waiting
 *           └ unconfirmed ┘
 *
 * The viewer attaches as the same `typist` each time. The host counts that typist's input bytes across sockets, and
 * gives the count as `typed` in `ready` and in each `pong`. That also paces a large paste, so that acks are not stuck
 * behind it.
 */
import { LINE_END, LINE_PAUSE_MS, MAX_INPUT_FRAME_BYTES } from "../../protocol/limits.ts";

export type Keys = Uint8Array<ArrayBuffer>;

/** Input that did not reach the program. */
export interface LostKeys {
  keys: Keys[];
  /** When the first of these keys was typed. */
  since: number;
  /** Control was lost while a line was being typed, and the program has the start of that line. */
  midLine?: boolean;
}

interface Sent {
  bytes: Keys;
  at: number;
}

export function endsLine(keys: Uint8Array): boolean {
  return LINE_END.test(String.fromCharCode(...keys.subarray(-2)));
}

export class Outbox {
  readonly typist = crypto.getRandomValues(new BigUint64Array(1)).join();
  #waiting: Keys[] = [];
  /** One for each frame. */
  #unconfirmed: Sent[] = [];
  #lastConfirmed: Sent | undefined;
  #counted = 0;
  #sent = 0;

  get sent(): number {
    return this.#sent;
  }

  get unconfirmedBytes(): number {
    return this.#sent - this.#counted;
  }

  add(bytes: Keys): void {
    for (let at = 0; at < bytes.length; at += MAX_INPUT_FRAME_BYTES) {
      this.#waiting.push(bytes.subarray(at, at + MAX_INPUT_FRAME_BYTES));
    }
  }

  /** Writes waiting input until `mostBytes` are unconfirmed. */
  send(write: (frame: Keys) => void, mostBytes: number): void {
    while (this.unconfirmedBytes < mostBytes) {
      const bytes = this.#waiting.shift();
      if (!bytes) return;
      write(bytes);
      this.#unconfirmed.push({ bytes, at: Date.now() });
      this.#sent += bytes.length;
    }
  }

  /** Notes a frame other than input, such as a resize, which the host also refuses with one error from an observer. */
  noteRefusable(): void {
    if (this.unconfirmedBytes > 0) this.#unconfirmed.push({ bytes: new Uint8Array(), at: Date.now() });
  }

  /** Frames arrive whole, so the count never falls inside one. */
  confirm(typed: number): void {
    for (let first = this.#unconfirmed[0]; first && this.#counted < typed; first = this.#unconfirmed[0]) {
      this.#counted += first.bytes.length;
      this.#lastConfirmed = this.#unconfirmed.shift();
    }
  }

  /** Call when a new socket is ready. Removes and returns the input that never arrived. */
  takeUnarrived(typed: number): LostKeys {
    this.confirm(typed);
    this.#counted = this.#sent = typed;
    return this.#withWaiting(this.#unconfirmed.splice(0));
  }

  /** Call when every frame has arrived and the host has refused the last `count`. Removes and returns their input. */
  takeRefused(count: number): LostKeys {
    const refused = this.#unconfirmed.splice(Math.max(0, this.#unconfirmed.length - count));
    const last = this.#unconfirmed.splice(0).findLast(({ bytes }) => bytes.length > 0) ?? this.#lastConfirmed;
    this.#counted = this.#sent;
    this.#lastConfirmed = undefined;
    const midLine = last !== undefined && !endsLine(last.bytes) && Date.now() - last.at < LINE_PAUSE_MS;
    return { ...this.#withWaiting(refused), midLine };
  }

  #withWaiting(lost: Sent[]): LostKeys {
    const input = lost.filter(({ bytes }) => bytes.length > 0);
    return {
      keys: [...input.map(({ bytes }) => bytes), ...this.#waiting.splice(0)],
      since: input[0]?.at ?? Date.now(),
    };
  }
}
