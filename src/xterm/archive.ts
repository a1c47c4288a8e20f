import type { Grid, Row } from "./internals.ts";

/** Small enough to unpack for one line, large enough to compress well. */
const BLOCK_ROWS = 64;
const NO_CELLS = new Uint32Array(0);

/**
 * Compresses the history of a buffer that will never change again. xterm spends 12 bytes on every cell, blank or not:
 * 7 MB for a full history. Reading works as before, through one unpacked block at a time.
 */
export function archiveHistory({ lines, ybase }: Grid): void {
  const packed: Uint8Array[] = [];
  const rowAt = lines.get.bind(lines);
  const words = rowAt(0)._data.length;
  const cells = new Uint32Array(BLOCK_ROWS * words);
  for (let first = 0; first + BLOCK_ROWS <= ybase; first += BLOCK_ROWS) {
    for (let index = 0; index < BLOCK_ROWS; index++) {
      const row = rowAt(first + index);
      cells.set(row._data, index * words);
      row._data = NO_CELLS;
    }
    // A copy, because the result holds on to a buffer as large as the input.
    packed.push(new Uint8Array(Bun.zstdCompressSync(cells, { level: 1 })));
  }

  let unpacked: { block: Uint8Array; cells: Uint32Array } | undefined;
  lines.get = (y) => {
    const block = packed[Math.floor(y / BLOCK_ROWS)];
    if (!block) return rowAt(y);
    if (unpacked?.block !== block) {
      unpacked = { block, cells: new Uint32Array(new Uint8Array(Bun.zstdDecompressSync(block)).buffer) };
    }
    const start = (y % BLOCK_ROWS) * words;
    const row = rowAt(y);
    const copy: Row = Object.create(Object.getPrototypeOf(row));
    return Object.assign(copy, row, { _data: unpacked.cells.subarray(start, start + words) });
  };
}
