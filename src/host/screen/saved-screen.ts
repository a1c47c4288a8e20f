import { z } from "zod";
import type { Modes, SequenceReader } from "../../common/xterm/host-emulator.ts";
import { SavedBytes } from "../../protocol/saved.ts";

export const SavedScreen = z.object({
  /** Compressed with zstd. */
  snapshot: SavedBytes,
  /** The offset at which the snapshot stands. Output from there on is drawn after it. */
  at: z.number(),
  /** `top` and the fields after it are as they stand once that output has been drawn. */
  top: z.number(),
  modes: z.custom<Modes>((value) => typeof value === "object"),
});
export type SavedScreen = z.infer<typeof SavedScreen>;

export function pack(data: string | Uint8Array): Uint8Array {
  // A copy, because the result holds on to a buffer as large as the input.
  return new Uint8Array(Bun.zstdCompressSync(data, { level: 1 }));
}

/** A compressed snapshot up to this size is drawn in about a millisecond. */
const QUICK_BYTES = 2048;

/** A restored screen that has yet to be drawn. Drawing all of a host's at once would be most of a renewal's pause. */
export class Redraw {
  readonly saved: SavedScreen;
  /** Bells, marks and replies were reported when these bytes were first drawn, so they are suppressed now. */
  drawing = false;
  readonly #since: () => Uint8Array[];
  #bytes: Uint8Array | undefined;
  #done = 0;

  constructor(saved: SavedScreen, since: () => Uint8Array[]) {
    this.saved = saved;
    this.#since = since;
  }

  get slow(): boolean {
    return this.saved.snapshot.length > QUICK_BYTES;
  }

  /** Draws until the deadline, and returns whether it finished. The bytes end at the stream's offset `end`. */
  run(reader: SequenceReader, end: number, deadline: number): boolean {
    this.#bytes ??= Buffer.concat([Bun.zstdDecompressSync(this.saved.snapshot), ...this.#since()]);
    const { length } = this.#bytes;
    this.drawing = true;
    this.#done = reader.run(this.#bytes, this.#done, length, end - length, deadline);
    this.drawing = false;
    return this.#done === length;
  }
}
