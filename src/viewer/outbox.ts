/**
 * A viewer's input, kept until the host has counted it, so that a dead socket swallows no key and repeats none.
 *
 *   0 ……… counted ……… sent
 *           └ unconfirmed ┘
 *
 * The viewer attaches as the same `typist` each time. The host counts that typist's input bytes across sockets, and
 * gives the count as `typed` in `ready` and in each `pong`.
 */
export class Outbox {
  readonly typist = crypto.getRandomValues(new BigUint64Array(1)).join();
  #unconfirmed: { bytes: Uint8Array<ArrayBuffer>; at: number }[] = [];
  #counted = 0;
  #sent = 0;

  get sent(): number {
    return this.#sent;
  }

  get unconfirmedBytes(): number {
    return this.#sent - this.#counted;
  }

  /** `bytes` have left as one frame. */
  add(bytes: Uint8Array<ArrayBuffer>): void {
    this.#unconfirmed.push({ bytes, at: Date.now() });
    this.#sent += bytes.length;
  }

  /** Frames arrive whole, so the count never falls inside one. */
  confirm(typed: number): void {
    for (let first = this.#unconfirmed[0]; first && this.#counted < typed; first = this.#unconfirmed[0]) {
      this.#counted += first.bytes.length;
      this.#unconfirmed.shift();
    }
  }

  /** A new socket is ready. Gives back what never arrived, and when the oldest of it was typed. */
  rewind(typed: number): LostKeys {
    this.confirm(typed);
    const lost = this.#unconfirmed.splice(0);
    this.#counted = this.#sent = typed;
    return { keys: lost.map(({ bytes }) => bytes), since: lost[0]?.at ?? Date.now() };
  }
}

export interface LostKeys {
  keys: Uint8Array<ArrayBuffer>[];
  since: number;
}
