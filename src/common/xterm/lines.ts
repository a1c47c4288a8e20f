/** The screen as text. A line is what a program printed: one row, or several that soft wraps join. */
import { MATCH_CONTEXT_CHARS, MAX_TEXT_BYTES } from "../../protocol/limits.ts";
import type { Steps } from "../slices/slices.ts";
import { utf8From } from "../text/tail.ts";
import { CELL_WORDS, CODE_POINT, COMBINED, HAS_TEXT, type Row } from "./internals.ts";
import { ROWS_PER_STEP, type RowsView } from "./packed-history.ts";
import { leftGap } from "./rewrap.ts";
import { endOfStyle, PLAIN, sgr, styleOfCell } from "./style.ts";

export interface Line {
  /** The row it starts on. */
  row: number;
  text: string;
}

const SPACE = 0x20;

/** The characters of cells `from` to `to`, with a space for each blank. */
export function textOfCells(row: Row, from: number, to: number): string {
  const cells = row._data;
  const units: number[] = [];
  for (let x = from; x < to; x++) {
    const content = cells[x * CELL_WORDS] as number;
    const code = content & CODE_POINT;
    if (content & COMBINED || code > 0xffff) {
      const text = row.getString(x);
      for (let index = 0; index < text.length; index++) units.push(text.charCodeAt(index));
    } else if (content !== 0) units.push(code || SPACE);
  }
  return String.fromCharCode.apply(null, units);
}

/** Reads the lines of one buffer. Rows are counted from the top of its history. */
export class Lines {
  readonly #height: number;
  readonly #grid: RowsView;
  readonly #cols: number;

  constructor(grid: RowsView, cols: number, rows: number) {
    this.#grid = grid;
    this.#cols = cols;
    this.#height = grid.ybase + rows;
  }

  /** From the line that holds this row to the end of the buffer, blank lines included. */
  from(row: number): Line[] {
    const lines: Line[] = [];
    for (const [first, end] of this.#backwards()) {
      if (end <= row) break;
      lines.push({ row: first, text: this.#plain(first, end) });
      if (first <= row) break;
    }
    return lines.reverse();
  }

  /** The last `count` lines, not counting blank ones at the end. */
  *tail(count: number, format: "text" | "ansi"): Steps<{ text: string; truncated: boolean }> {
    const lines: string[] = [];
    let room = MAX_TEXT_BYTES + 1;
    let truncated = false;
    for (const [first, end] of this.#backwards()) {
      if (lines.length === count) break;
      if (end < this.#grid.ybase && lines.length % ROWS_PER_STEP === ROWS_PER_STEP - 1) yield;
      const text = format === "ansi" ? this.#styled(first, end) : this.#plain(first, end);
      if (text === "" && lines.length === 0) continue;
      room -= Buffer.byteLength(text) + 1;
      truncated = room < 0;
      if (truncated) {
        if (lines.length === 0) lines.push(lastBytes(text));
        break;
      }
      lines.push(text);
    }
    return { text: lines.reverse().join("\n"), truncated };
  }

  /** The last `limit` lines that hold the text in any case, oldest first. */
  search(text: string, limit: number): Line[] {
    const pattern = new RegExp(RegExp.escape(text), "iu");
    const found: Line[] = [];
    for (const [first, end] of this.#backwards(pattern)) {
      if (found.length >= limit) break;
      const line = this.#plain(first, end);
      const match = pattern.exec(line);
      if (!match) continue;
      const from = Math.max(0, match.index - MATCH_CONTEXT_CHARS);
      const to = match.index + match[0].length + MATCH_CONTEXT_CHARS;
      found.push({ row: first, text: line.slice(from, to).toWellFormed() });
    }
    return found.reverse();
  }

  /** With a pattern, lines that cannot match it may be left out. */
  *#backwards(pattern?: RegExp): Generator<[first: number, end: number]> {
    const { lines, skipUnmatched } = this.#grid;
    for (let end = this.#height; end > 0; ) {
      let first = end - 1;
      while (first > 0 && lines.get(first).isWrapped) first--;
      yield [first, end];
      end = pattern && skipUnmatched ? skipUnmatched(first, pattern) : first;
    }
  }

  #plain(first: number, end: number): string {
    let text = "";
    this.#eachRow(first, end, (row, width) => {
      text += textOfCells(row, 0, width);
    });
    return text;
  }

  /** Each line stands alone: it starts and ends in the plain style. */
  #styled(first: number, end: number): string {
    let text = "";
    const plain = sgr(PLAIN);
    let current = plain;
    this.#eachRow(first, end, (row, width) => {
      for (let x = 0, next = 0; x < width; x = next) {
        next = endOfStyle(row, x, width);
        const style = sgr(styleOfCell(row, x));
        if (style !== current) text += style;
        current = style;
        text += textOfCells(row, x, next);
      }
    });
    return current === plain ? text : text + plain;
  }

  /** Visits a line's rows, each with the number of cells that belong to its text. */
  #eachRow(first: number, end: number, visit: (row: Row, width: number) => void): void {
    const { lines } = this.#grid;
    let last = end - 1;
    let lastWidth = this.#inkWidth(lines.get(last));
    while (lastWidth === 0 && last > first) lastWidth = this.#inkWidth(lines.get(--last));
    for (let y = first; y < last; y++) {
      const row = lines.get(y);
      visit(row, this.#cols - Number(leftGap(row, lines.get(y + 1))));
    }
    visit(lines.get(last), lastWidth);
  }

  #inkWidth({ _data: cells }: Row): number {
    for (let width = this.#cols; width > 0; width--) {
      const text = (cells[(width - 1) * CELL_WORDS] as number) & HAS_TEXT;
      if (text !== 0 && text !== SPACE) return width;
    }
    return 0;
  }
}

/** The end of one overlong line, starting at neither half a character nor half a sequence. */
function lastBytes(text: string): string {
  const bytes = Buffer.from(text);
  let start = bytes.length - MAX_TEXT_BYTES;
  const sequence = bytes.lastIndexOf("\x1b", start - 1);
  if (sequence >= 0) start = Math.max(start, bytes.indexOf("m", sequence) + 1);
  return utf8From(bytes, start);
}
