/**
 * The host's history. xterm holds only the screen there; a row that scrolls off it is packed at once.
 *
 *   blocks: [ dropped | lines ] [ lines ] … [ lines, the last of which may go on at the top of the screen ]
 *
 * A block holds whole lines, as rows of the width that they were printed at. A resize changes only the count of rows
 * that each line takes; they are laid out when somebody reads them. So memory follows the text, at any width.
 */
import { MAX_COLS } from "../../protocol/limits.ts";
import type { History } from "./history.ts";
import { blankRow, type Core, type Grid, type Row } from "./internals.ts";
import { type PackedRows, RowPacker, unpackRows } from "./packed-rows.ts";
import { fitRow, fits, layOut, splitLines } from "./rewrap.ts";

/** Small enough to unpack for one line, large enough to compress well. */
const BLOCK_LINES = 128;
const BLOCK_CELLS = 64 * 1024;
/** A longer line loses its beginning. No reader is given more text than this. */
const MAX_LINE_CELLS = 1024 * 1024;
/** Cutting a line means packing it again, so it is left to grow this far past its limit first. */
const LINE_OVERRUN = 1.5;

/** Reading or painting this many rows takes about a millisecond. */
export const ROWS_PER_STEP = 128;

interface Block {
  /** The width of its packed rows. */
  cols: number;
  /** The terminal's width now. */
  laidOutAt: number;
  /** The least width that the terminal has been given since. Null if the width has not changed. */
  narrowest: number | null;
  /** Null while its rows are in the packer. */
  contents: PackedRows | { text: Uint8Array; words: Uint8Array } | null;
  /** For each line, its length up to its last character; negative if its layout takes more than that to know. */
  lineCells: number[];
  /** For each line, the rows that it takes now. */
  lineRows: number[];
  /** How many of its first lines have left the history. */
  dropped: number;
  rows: number;
  cells: number;
}

/** The rows of the history and then those of the screen, as if xterm held them all. Valid until the next write. */
export interface RowsView extends Pick<Grid, "ybase"> {
  lines: Pick<Grid["lines"], "get">;
  /** Goes up from the start of a line, past history in which nothing matches. */
  skipUnmatched?(row: number, pattern: RegExp): number;
}

export class PackedHistory implements History {
  rows = 0;
  lines = 0;
  cut = false;
  /** How many rows have been dropped from the history so far. */
  droppedRows = 0;
  droppedLines = 0;
  #cells = 0;
  #blocks: Block[] = [];
  #packer = new RowPacker();
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  beforeScroll(grid: Grid, limit: number): void {
    this.#add(grid.lines.get(0));
    this.#trim(limit);
  }

  lend(count: number, cols: number): Row[] {
    let lent: Row[][] = [];
    const enough = this.#cells - count * cols;
    while (this.#blocks.length > 0 && lent.length < count && this.#cells > enough)
      lent = [...this.#takeLast(), ...lent];
    return lent.flat();
  }

  replace(grid: Grid, rows: Row[], top: number, limit: number): void {
    const cols = (rows[0] as Row).length;
    this.#seal();
    for (const block of this.#blocks) this.#recount(block, cols);
    for (const row of rows.slice(0, top)) this.#add(row);
    this.#trim(limit);
    grid.lines.maxLength = rows.length - top;
    for (const row of rows.slice(top)) grid.lines.push(row);
  }

  clear(): void {
    this.#trim(0);
    this.cut = false;
  }

  /** Frees the buffers that speed up writing. They are made again when needed. */
  compress(): void {
    this.#seal();
    this.#packer = new RowPacker();
    // A copy, because the result holds on to a buffer as large as the input.
    const compress = (data: string | Uint32Array): Uint8Array =>
      new Uint8Array(Bun.zstdCompressSync(data, { level: 1 }));
    for (const block of this.#blocks) {
      const { text, words } = block.contents as PackedRows;
      if (typeof text === "string") block.contents = { text: compress(text), words: compress(words) };
    }
  }

  /** The first row of each line. */
  *lineStarts(): Generator<number> {
    let row = 0;
    for (const { lineRows, dropped } of this.#blocks) {
      for (const count of lineRows.slice(dropped)) {
        yield row;
        row += count;
      }
    }
  }

  /** As `view`, but it stays as it is now whatever is written. A row is valid only while its neighbours are being read. */
  frozen(grid: Grid, screenRows: number): RowsView {
    const copy = new PackedHistory(this.#core);
    copy.rows = this.rows;
    copy.#blocks = this.#blocks.map((block) => ({ ...block, contents: block.contents ?? this.#packer.packed }));
    const screen = Array.from({ length: screenRows }, (_, y) => grid.lines.get(y).clone());
    return copy.view({ lines: { get: (y) => screen[y] as Row } }, []);
  }

  /** With `spare`, rows are used again: a whole history's would be 7 MB of garbage. */
  view(grid: Pick<RowsView, "lines">, spare?: Row[]): RowsView {
    // Readers mostly go up from the bottom, and look at a row's neighbours.
    let index = this.#blocks.length;
    let start = this.rows;
    const unpacked = new Map<Block, Row[]>();
    const seek = (row: number): Block => {
      while (row < start) start -= (this.#blocks[--index] as Block).rows;
      while (row >= start + (this.#blocks[index] as Block).rows) start += (this.#blocks[index++] as Block).rows;
      return this.#blocks[index] as Block;
    };
    const get = (row: number): Row => {
      if (row >= this.rows) return grid.lines.get(row - this.rows);
      const block = seek(row);
      let rows = unpacked.get(block);
      if (!rows) {
        const [oldest] = unpacked.size > 1 ? unpacked : [];
        if (oldest && unpacked.delete(oldest[0]) && spare?.length === 0)
          spare.push(...oldest[1].slice(0, 2 * BLOCK_LINES));
        rows = this.#linesOf(block, spare).flat();
        unpacked.set(block, rows);
      }
      return rows[row - start] as Row;
    };
    const skipUnmatched = (from: number, pattern: RegExp): number => {
      let row = from;
      while (row > 0 && row <= this.rows) {
        const block = seek(row - 1);
        if (row < start + block.rows || pattern.test(this.#textOf(block))) break;
        row = start;
      }
      return row;
    };
    return { ybase: this.rows, lines: { get }, skipUnmatched };
  }

  #add(row: Row): void {
    const block = this.#blocks.at(-1);
    const continues = row.isWrapped && block !== undefined;
    const hasRoom = block && block.lineRows.length < BLOCK_LINES && block.cells < BLOCK_CELLS;
    if (block?.contents && (continues || hasRoom)) {
      const lines = this.#takeLast();
      this.#open(row.length);
      for (const earlier of lines.flat()) this.#pack(earlier);
    } else if (!continues && !hasRoom) this.#open(row.length);
    this.#pack(row);
  }

  #open(cols: number): void {
    this.#seal();
    this.#blocks.push({
      cols,
      laidOutAt: cols,
      narrowest: null,
      contents: null,
      lineCells: [],
      lineRows: [],
      dropped: 0,
      rows: 0,
      cells: 0,
    });
  }

  #seal(): void {
    const last = this.#blocks.at(-1);
    if (last) last.contents ??= this.#packer.packed;
    this.#packer.clear();
  }

  #pack(row: Row): void {
    const block = this.#blocks.at(-1) as Block;
    const { lineCells, lineRows } = block;
    if (!row.isWrapped || lineRows.length === 0) {
      lineCells.push(0);
      lineRows.push(0);
      this.lines++;
    }
    this.#packer.add(row);
    const { textEnd, irregular } = this.#packer;
    const line = lineRows.length - 1;
    const before = lineCells[line] as number;
    const rowsBefore = lineRows[line] as number;
    // Blank rows count in full here, so that a line of them is bounded too. They are left out of a new layout.
    const cells = rowsBefore * row.length + textEnd;
    lineCells[line] = before < 0 || irregular || (rowsBefore > 0 && textEnd === 0) ? -cells : cells;
    lineRows[line] = rowsBefore + 1;
    this.#count(block, 1, cells - Math.abs(before));
  }

  #count(block: Block, rows: number, cells: number): void {
    block.rows += rows;
    block.cells += cells;
    this.rows += rows;
    this.#cells += cells;
  }

  #trim(limit: number): void {
    while (this.lines > limit || (this.lines > 1 && this.#cells > limit * MAX_COLS)) {
      const block = this.#blocks[0] as Block;
      const rows = block.lineRows[block.dropped] as number;
      this.#count(block, -rows, -Math.abs(block.lineCells[block.dropped] as number));
      this.lines--;
      this.droppedRows += rows;
      this.droppedLines++;
      this.cut = true;
      if (++block.dropped === block.lineRows.length) this.#blocks.shift();
    }
    const most = Math.min(limit * MAX_COLS, MAX_LINE_CELLS);
    if (Math.abs(this.#blocks.at(-1)?.lineCells.at(-1) ?? 0) > most * LINE_OVERRUN) this.#cutLastLine(most);
  }

  /** Older lines are dropped along with the start of this one, so that the history has no gap. */
  #cutLastLine(cells: number): void {
    const lines = this.#takeLast();
    const line = lines.at(-1) as Row[];
    const kept = line.slice(-Math.ceil(cells / (line[0] as Row).length));
    this.#trim(0);
    this.droppedRows += lines.flat().length - kept.length;
    this.droppedLines += lines.length - 1;
    this.cut = true;
    for (const row of kept) this.#add(row);
  }

  #takeLast(): Row[][] {
    const block = this.#blocks.at(-1) as Block;
    const lines = this.#linesOf(block);
    this.#blocks.pop();
    this.#packer.clear();
    this.#count(block, -block.rows, -block.cells);
    this.lines -= lines.length;
    return lines;
  }

  #recount(block: Block, cols: number): void {
    if (cols === block.laidOutAt) return;
    block.narrowest = Math.min(block.narrowest ?? block.cols, cols);
    block.laidOutAt = cols;
    let lines: Row[][] | undefined;
    let rows = 0;
    for (let line = block.dropped; line < block.lineRows.length; line++) {
      const cells = block.lineCells[line] as number;
      if (cells < -cols) lines ??= this.#linesOf(block);
      block.lineRows[line] = lines?.[line - block.dropped]?.length ?? Math.max(1, Math.ceil(cells / cols));
      rows += block.lineRows[line] as number;
    }
    this.#count(block, rows - block.rows, 0);
  }

  #textOf({ contents }: Block): string {
    const { text } = contents ?? this.#packer.packed;
    return typeof text === "string" ? text : Bun.zstdDecompressSync(text).toString();
  }

  #linesOf(block: Block, spare?: Row[]): Row[][] {
    const { contents, cols, narrowest, laidOutAt } = block;
    const stored = (contents ?? this.#packer.packed).words;
    const words =
      stored instanceof Uint32Array ? stored : new Uint32Array(new Uint8Array(Bun.zstdDecompressSync(stored)).buffer);
    const { extended } = this.#core._inputHandler._curAttrData;
    const rows = unpackRows({ text: this.#textOf(block), words }, blankRow(this.#core, cols), extended, spare);
    const lines = splitLines(rows).slice(block.dropped);
    if (narrowest === null) return lines;
    const [narrow, blank] = [blankRow(this.#core, narrowest), blankRow(this.#core, laidOutAt)];
    return lines.map((line) =>
      fits(line, narrowest) ? [fitRow(fitRow(line[0] as Row, narrow), blank)] : layOut(line, blank),
    );
  }
}
