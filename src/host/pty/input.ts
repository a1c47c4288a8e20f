/** A full PTY is tried again after this long, doubling up to the second figure while the program reads nothing. */
const FIRST_RETRY_MS = 1;
const SLOWEST_RETRY_MS = 64;

const TAKEN = Promise.resolve(0);

interface Pending {
  bytes: Uint8Array;
  resolve(dropped: number): void;
}

/** Input that the kernel has had no room for yet, in order. */
export class PtyWriter {
  readonly #write: (bytes: Uint8Array) => number;
  readonly #pending: Pending[] = [];
  #timer: Timer | undefined;
  #ended = false;

  /** `write` never blocks, and returns how many bytes it took. */
  constructor(write: (bytes: Uint8Array) => number) {
    this.#write = write;
  }

  push(bytes: Uint8Array, signal?: AbortSignal): Promise<number> {
    if (this.#ended || bytes.length === 0) return Promise.resolve(bytes.length);
    const idle = this.#pending.length === 0;
    const taken = idle ? this.#write(bytes) : 0;
    if (taken === bytes.length) return TAKEN;
    if (idle) this.#retryIn(FIRST_RETRY_MS);
    const { promise, resolve } = Promise.withResolvers<number>();
    // A copy, because the caller may reuse its buffer.
    const pending = { bytes: new Uint8Array(bytes.subarray(taken)), resolve };
    this.#pending.push(pending);
    const drop = (): void => {
      resolve(pending.bytes.length);
      pending.bytes = new Uint8Array(0);
    };
    signal?.addEventListener("abort", drop);
    return promise.finally(() => signal?.removeEventListener("abort", drop));
  }

  get unwritten(): Uint8Array {
    return Bun.concatArrayBuffers(
      this.#pending.map(({ bytes }) => bytes),
      Number.POSITIVE_INFINITY,
      true,
    );
  }

  /** Writes nothing before it returns. */
  restore(unwritten: Uint8Array): void {
    if (unwritten.length === 0) return;
    this.#pending.push({ bytes: unwritten, resolve() {} });
    this.#retryIn(FIRST_RETRY_MS);
  }

  end(): void {
    this.#ended = true;
    clearTimeout(this.#timer);
    for (const { bytes, resolve } of this.#pending.splice(0)) resolve(bytes.length);
  }

  #retryIn(ms: number): void {
    this.#timer = setTimeout(() => {
      const moved = this.#flush();
      if (this.#pending.length > 0) this.#retryIn(moved ? FIRST_RETRY_MS : Math.min(ms * 2, SLOWEST_RETRY_MS));
    }, ms);
  }

  #flush(): boolean {
    let moved = false;
    for (let head = this.#pending[0]; head; head = this.#pending[0]) {
      const taken = head.bytes.length && this.#write(head.bytes);
      moved ||= taken > 0;
      head.bytes = head.bytes.subarray(taken);
      if (head.bytes.length > 0) break;
      this.#pending.shift()?.resolve(0);
    }
    return moved;
  }
}
