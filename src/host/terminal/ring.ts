import { z } from "zod";
import { RING_BYTES, WIDE_RING_BYTES } from "../../protocol/limits.ts";
import { SavedBytes } from "../../protocol/saved.ts";
import { pack } from "../screen/saved-screen.ts";

const FIRST_BYTES = 1024;
const EMPTY = new Uint8Array(0);

export const SavedRing = z.object({
  /** The offset of the oldest byte. */
  start: z.number().optional(),
  end: z.number(),
  /** Oldest first: what the ring held a moment ago, compressed with zstd, and then what has come since. */
  packed: SavedBytes,
  since: z.array(SavedBytes),
});
export type SavedRing = z.infer<typeof SavedRing>;

/**
 * The newest output, addressed by stream offset: the byte at offset `n` lives at `n % capacity`.
 * The buffer doubles until it reaches its capacity and wraps only after that, so growing never moves a byte.
 */
export class Ring {
  #bytes: Uint8Array = EMPTY;
  #compressed = false;
  /** Set from a renewal until the bytes are first needed. */
  #saved: SavedRing | null = null;
  /** The offset of the next byte. */
  end = 0;
  #floor = 0;
  #capacity = RING_BYTES;

  /** The offset of the oldest byte kept. */
  get start(): number {
    return Math.max(this.#floor, this.end - this.#capacity);
  }

  /** `bytes` is at most RING_BYTES long. */
  append(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    this.#expand();
    const end = this.end + bytes.length;
    if (end > this.#bytes.length && this.#bytes.length < this.#capacity) this.#grow(end);
    const at = this.end % this.#capacity;
    const fits = this.#capacity - at;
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
    const at = offset % this.#capacity;
    return this.#bytes.subarray(at, at + Math.min(most, this.end - offset));
  }

  /** Views of everything from `offset` on, valid until the next append. */
  views(offset: number): Uint8Array[] {
    if (offset === this.end) return [];
    const first = this.view(offset, this.#capacity);
    return [first, this.view(offset + first.length, this.#capacity)];
  }

  /** Takes milliseconds, unless it can build on an `earlier` result whose end is still in the ring. */
  save(earlier?: SavedRing): SavedRing {
    if (this.#saved) return this.#saved;
    const { start, end } = this;
    if (earlier) return { start, end, packed: earlier.packed, since: [...earlier.since, ...this.views(earlier.end)] };
    const rested = this.#compressed;
    const packed = pack(Buffer.concat(this.views(this.start)));
    if (rested) this.compress();
    return { start, end, packed, since: [] };
  }

  restore(saved: SavedRing): void {
    this.#saved = saved;
    this.end = saved.end;
    this.#floor = saved.start ?? Math.max(0, saved.end - RING_BYTES);
    if (this.end - this.#floor > RING_BYTES) this.#capacity = WIDE_RING_BYTES;
  }

  /** Keeps more until it rests, for a viewer on a long line: what is on its way there must outlast a reconnection. */
  widen(): void {
    this.#resize(WIDE_RING_BYTES);
  }

  /** Until it is next used, which then takes about a millisecond longer. */
  compress(): void {
    if (this.#compressed || this.#saved) return;
    this.#resize(RING_BYTES);
    this.#bytes = pack(this.#bytes);
    this.#compressed = true;
  }

  #expand(): void {
    if (this.#saved) this.#unpack(this.#saved);
    if (!this.#compressed) return;
    const { buffer, byteOffset, length } = Bun.zstdDecompressSync(this.#bytes);
    // Not a Buffer, whose views a saved state would spell out in JSON.
    this.#bytes = new Uint8Array(buffer, byteOffset, length);
    this.#compressed = false;
  }

  #unpack({ packed, since }: SavedRing): void {
    this.#saved = null;
    this.#refill([Bun.zstdDecompressSync(packed), ...since]);
  }

  #resize(capacity: number): void {
    if (capacity === this.#capacity) return;
    const held = this.views(this.start);
    this.#floor = this.start;
    this.#capacity = capacity;
    this.#bytes = EMPTY;
    this.#refill(held);
  }

  /** `parts` end where the ring does. */
  #refill(parts: Uint8Array[]): void {
    const kept = Buffer.concat(parts).subarray(-this.#capacity);
    this.end -= kept.length;
    this.append(kept);
  }

  #grow(needed: number): void {
    const grown = new Uint8Array(Math.min(this.#capacity, Math.max(FIRST_BYTES, 2 ** Math.ceil(Math.log2(needed)))));
    grown.set(this.#bytes);
    this.#bytes = grown;
  }
}
