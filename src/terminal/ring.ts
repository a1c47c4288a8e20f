import { z } from "zod";
import { RING_BYTES } from "../protocol/limits.ts";
import { SavedBytes } from "../protocol/saved.ts";

const FIRST_BYTES = 1024;
const EMPTY = new Uint8Array(0);

/** The bytes that are kept, oldest first, in pieces. */
export const SavedRing = z.object({ end: z.number(), pieces: z.array(SavedBytes) });
export type SavedRing = z.infer<typeof SavedRing>;

/**
 * The newest output, addressed by stream offset: the byte at offset `n` lives at `n % capacity`.
 * The buffer doubles until it reaches RING_BYTES and wraps only after that, so growing never moves a byte.
 */
export class Ring {
  #bytes: Uint8Array = EMPTY;
  #compressed = false;
  /** The offset of the next byte. */
  end = 0;

  /** The offset of the oldest byte kept. */
  get start(): number {
    return Math.max(0, this.end - RING_BYTES);
  }

  /** `bytes` is at most RING_BYTES long. */
  append(bytes: Uint8Array): void {
    this.#expand();
    const end = this.end + bytes.length;
    if (end > this.#bytes.length && this.#bytes.length < RING_BYTES) this.#grow(end);
    const at = this.end % RING_BYTES;
    const fits = RING_BYTES - at;
    if (bytes.length <= fits) {
      this.#bytes.set(bytes, at);
    } else {
      this.#bytes.set(bytes.subarray(0, fits), at);
      this.#bytes.set(bytes.subarray(fits));
    }
    this.end = end;
  }

  /** A view of up to `most` bytes from `offset`, valid until the next append. It stops short where the ring wraps. */
  view(offset: number, most: number): Uint8Array {
    this.#expand();
    const at = offset % RING_BYTES;
    return this.#bytes.subarray(at, at + Math.min(most, this.end - offset));
  }

  /** Views of everything from `offset` on, valid until the next append. */
  views(offset: number): Uint8Array[] {
    const first = this.view(offset, RING_BYTES);
    return [first, this.view(offset + first.length, RING_BYTES)];
  }

  save(): SavedRing {
    return { end: this.end, pieces: this.views(this.start) };
  }

  restore({ end, pieces }: SavedRing): void {
    this.end = pieces.reduce((start, piece) => start - piece.length, end);
    for (const piece of pieces) this.append(piece);
  }

  /** Until it is next used, which then takes about a millisecond longer. */
  compress(): void {
    if (this.#compressed) return;
    // A copy, because the result holds on to a buffer as large as the input.
    this.#bytes = new Uint8Array(Bun.zstdCompressSync(this.#bytes, { level: 1 }));
    this.#compressed = true;
  }

  #expand(): void {
    if (!this.#compressed) return;
    const { buffer, byteOffset, length } = Bun.zstdDecompressSync(this.#bytes);
    // Not a Buffer, whose views a saved state would spell out in JSON.
    this.#bytes = new Uint8Array(buffer, byteOffset, length);
    this.#compressed = false;
  }

  #grow(needed: number): void {
    const grown = new Uint8Array(Math.min(RING_BYTES, Math.max(FIRST_BYTES, 2 ** Math.ceil(Math.log2(needed)))));
    grown.set(this.#bytes);
    this.#bytes = grown;
  }
}
