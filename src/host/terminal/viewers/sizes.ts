import { z } from "zod";
import type { GridSize } from "../../../protocol/frames.ts";

/** A size, and the offset of the first byte that was written at it. */
export interface Resize extends GridSize {
  offset: number;
}

/** A viewer that is more resizes behind than this gets a snapshot. */
const RESIZES_KEPT = 256;

export const SavedSizes = z.object({
  first: z.number(),
  log: z.array(z.object({ cols: z.number(), rows: z.number(), offset: z.number() })),
});
export type SavedSizes = z.infer<typeof SavedSizes>;

/** The newest resizes, numbered from 0, so that each viewer meets them at their place in the output. */
export class Sizes {
  #log: Resize[];
  /** The number of the oldest one kept. */
  first = 0;
  current: Resize;

  constructor({ cols, rows }: GridSize) {
    this.current = { cols, rows, offset: 0 };
    this.#log = [this.current];
  }

  save(): SavedSizes {
    return { first: this.first, log: this.#log };
  }

  restore({ first, log }: SavedSizes): void {
    this.first = first;
    this.#log = log;
    this.current = log.at(-1) ?? this.current;
  }

  /** The number that the next resize will get. */
  get next(): number {
    return this.first + this.#log.length;
  }

  get(number: number): Resize | undefined {
    return this.#log[number - this.first];
  }

  add(resize: Resize): void {
    this.current = resize;
    if (this.#log.push(resize) <= RESIZES_KEPT) return;
    this.#log.shift();
    this.first++;
  }

  /** The number of the resize in force for the byte at `offset`, or null if it is forgotten. */
  at(offset: number): number | null {
    const index = this.#log.findLastIndex((resize) => resize.offset <= offset);
    return index < 0 ? null : this.first + index;
  }
}
