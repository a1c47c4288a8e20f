/** Writes the sequences that redraw rows cell for cell, in a terminal with default modes. */
import type { Steps } from "../slices/slices.ts";
import {
  BG_PROTECTED,
  BLANK,
  CELL_WORDS,
  COLOR,
  HAS_TEXT,
  type LinkService,
  type Row,
  WIDTH_SHIFT,
} from "./internals.ts";
import { textOfCells } from "./lines.ts";
import { ROWS_PER_STEP, type RowsView } from "./packed-history.ts";
import { endOfStyle, PLAIN, type Style, sameLook, sgr, styleOfCell } from "./style.ts";

/** A snapshot leaves out older links beyond this: two long ones in alternate cells would fill any memory. */
const MAX_LINK_CHARS = 3_000_000;
const UNKNOWN = -1;

export class SnapshotPainter {
  /** Whether the oldest rows were left out to keep within the size limit. */
  leftOut = false;
  #style = PLAIN;
  #linkChars = 0;
  readonly #links: LinkService;
  readonly #cols: number;
  readonly #rows: number;

  constructor(links: LinkService, cols: number, rows: number) {
    this.#links = links;
    this.#cols = cols;
    this.#rows = rows;
  }

  /** History and screen, from the top left corner of an empty screen. Starts and ends in the plain style. */
  *grid(grid: RowsView, marks?: Map<number, string>, historyChars = 0): Steps<string> {
    const painted: string[] = [];
    let joined = 0;
    let chars = 0;
    // From the bottom up, so that the limits spare what is newest.
    for (let y = grid.ybase + this.#rows - 1; ; y--) {
      if (y < grid.ybase && (grid.ybase - y) % ROWS_PER_STEP === 0) {
        // A row is a tree of small strings until it is joined, and ten times as large.
        painted.push(painted.splice(joined++).reverse().join(""));
        yield;
      }
      const row = grid.lines.get(y);
      const isFirst = y === 0 || (y <= grid.ybase && chars > historyChars);
      const mark = marks?.get(y) ?? "";
      let text: string;
      if (isFirst) text = this.#firstRow(row, mark);
      else if (row.isWrapped) text = this.#wrappedRow(row, grid.lines.get(y - 1));
      else text = `\r\n${mark}${this.#cells(row, 0)}`;
      painted.push(text);
      chars += text.length;
      if (!isFirst) continue;
      this.leftOut ||= y > 0;
      return painted.reverse().join("");
    }
  }

  /** Changes the style of what is printed next. */
  pen(style: Style): string {
    const was = this.#style;
    this.#style = style;
    let out = "";
    if (!sameLook(style, was)) {
      if (was.bg & BG_PROTECTED) out += '\x1b[0"q';
      out += sgr(style);
      if (style.bg & BG_PROTECTED) out += '\x1b[1"q';
    }
    return style.link === was.link ? out : out + this.#link(style.link);
  }

  /** Erases cells from the cursor on, leaving the background of cell `x`. */
  erase(row: Row, x: number, sequence: string): string {
    return this.pen({ ...PLAIN, bg: backgroundOf(row, x) }) + sequence;
  }

  #link(number: number): string {
    const link = this.#linkChars < MAX_LINK_CHARS ? this.#links.getLinkData(number) : undefined;
    if (!link) return "\x1b]8;;\x1b\\";
    const sequence = `\x1b]8;${link.id === undefined ? "" : `id=${link.id}`};${link.uri}\x1b\\`;
    this.#linkChars += sequence.length;
    return sequence;
  }

  #firstRow(row: Row, mark: string): string {
    // The first row continues one that has been dropped. To mark it as wrapped, a dummy row is printed before it and
    // deleted.
    const wrap = row.isWrapped ? `\x1b[${this.#cols}G  \x1b[H\x1b[M\x1b[X` : "";
    return wrap + mark + this.#cells(row, 0);
  }

  /** The cursor is where painting `above` left it. No sequence marks a row as wrapped: text must run into it. */
  #wrappedRow(row: Row, above: Row): string {
    const last = this.#cols - 1;
    const aboveIsFull = !isBlank(above, last);
    // If the wrap scrolls, the new row is filled with the background of its first character.
    const background = backgroundOf(row, 0) === 0 ? 0 : UNKNOWN;
    if (aboveIsFull && !isBlank(row, 0) && row.getWidth(0) > 0) return this.#cells(row, background);
    // A wide character does not fit into the last column, and leaves its background there.
    if (row.getWidth(0) === 2 && backgroundOf(above, last) === backgroundOf(row, 0)) {
      return `\x1b[${this.#cols}G${this.#cells(row, background)}`;
    }
    const wrap = aboveIsFull
      ? " \r\x1b[X"
      : `\x1b[${this.#cols}G  \r\x1b[X\x1b[A\x1b[${this.#cols}G${this.erase(above, last, "\x1b[X")}\x1b[B\r`;
    return wrap + this.#cells(row, 0);
  }

  /** `background` is what the row's cells hold before they are painted. */
  #cells(row: Row, background: number): string {
    let out = "";
    let cursor = 0;
    for (let x = 0, end = 0; x < this.#cols; x = end) {
      end = this.#endOfRun(row, x);
      const blank = isBlank(row, x);
      if (blank && backgroundOf(row, x) === background) continue;
      const strayMark = isStrayMark(row, x);
      // Any sequence keeps a combining mark that has a cell of its own from joining the character before it.
      if (cursor !== x || strayMark) out += `\x1b[${x + 1}G`;
      if (blank) out += this.erase(row, x, `\x1b[${end - x}X`);
      else out += this.pen(styleOfCell(row, x)) + textOfCells(row, x, end);
      cursor = blank ? x : strayMark ? UNKNOWN : end;
    }
    return out + this.pen(PLAIN);
  }

  /** A run is blanks of one background, text of one style, or one stray combining mark. */
  #endOfRun(row: Row, x: number): number {
    if (isStrayMark(row, x)) return x + 1;
    const limit = endOfStyle(row, x, this.#cols);
    const blank = isBlank(row, x);
    let end = x + 1;
    while (end < limit && isBlank(row, end) === blank && !isStrayMark(row, end)) end++;
    return end;
  }
}

export function isBlank(row: Row, x: number): boolean {
  const content = row._data[x * CELL_WORDS];
  return content === BLANK || (content === 0 && row.getWidth(x - 1) !== 2);
}

function isStrayMark(row: Row, x: number): boolean {
  const content = row._data[x * CELL_WORDS] as number;
  return content >>> WIDTH_SHIFT === 0 && (content & HAS_TEXT) !== 0;
}

function backgroundOf(row: Row, x: number): number {
  return (row._data[x * CELL_WORDS + 2] as number) & COLOR;
}
