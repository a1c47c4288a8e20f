/**
 * Lays printed lines out at another width. A line is one row, or several that soft wraps join.
 *
 * The result depends only on the line's text and the last width, not on the widths between. That lets the host keep a
 * line packed through many resizes and still agree with a browser that rewrapped it each time.
 */
import { BG_EXTENDED, BLANK, CELL_WORDS, COMBINED, HAS_TEXT, type Row, SPACE_CELL, WIDTH_SHIFT } from "./internals.ts";

/** A place in a list of rows. `x` may be the row's length: a wrap is pending there. */
export interface Point {
  row: number;
  x: number;
}

/** The column after the row's last character. */
export function endOfText({ _data: cells, length }: Row): number {
  for (let x = length - 1; x >= 0; x--) {
    const content = cells[x * CELL_WORDS] as number;
    if (content & HAS_TEXT) return Math.min(length, x + (content >>> WIDTH_SHIFT || 1));
  }
  return 0;
}

/** A wide character that did not fit has left the last cell of the row before it blank. */
export function leftGap(row: Row, next: Row): boolean {
  return row._data[(row.length - 1) * CELL_WORDS] === BLANK && next.getWidth(0) === 2;
}

export function splitLines(rows: Row[]): Row[][] {
  const lines: Row[][] = [];
  for (const row of rows) {
    const last = lines.at(-1);
    if (last && row.isWrapped) last.push(row);
    else lines.push([row]);
  }
  return lines;
}

/** Cuts or pads a row to the width of `blank`, an empty row. */
export function fitRow(row: Row, { _data: empty, length }: Row): Row {
  if (row.length === length) return row;
  const cells = empty.slice();
  cells.set(row._data.subarray(0, cells.length));
  const last = cells.length - CELL_WORDS;
  if ((cells[last] as number) >>> WIDTH_SHIFT === 2) cells.set([BLANK, 0, 0], last);
  return Object.assign(row, { _data: cells, length });
}

/** Whether the line is one row that has room for its text at this width. It then keeps its trailing background. */
export function fits(line: Row[], cols: number): boolean {
  return line.length === 1 && endOfText(line[0] as Row) <= cols;
}

/** The line at the width of `blank`. `points` count rows from its first, and are moved with its text. */
export function rewrap(line: Row[], blank: Row, points: Point[] = []): Row[] {
  const widths = points.length > 0 ? textWidths(line) : [];
  const offsets = points.map(({ row, x }) => widths.slice(0, row).reduce((sum, width) => sum + width, x));
  const rows = fits(line, blank.length) ? [fitRow(line[0] as Row, blank)] : layOut(line, blank);
  const newWidths = points.length > 0 ? textWidths(rows) : [];
  for (const [index, point] of points.entries()) {
    let [row, x] = [0, offsets[index] as number];
    for (; row + 1 < newWidths.length && x >= (newWidths[row] as number); row++) x -= newWidths[row] as number;
    const pending = x === blank.length && newWidths[row] === x;
    Object.assign(point, { row, x: pending ? x : Math.min(x, blank.length - 1) });
  }
  return rows;
}

/** How many cells of each row belong to the line, up to the last row that has text. */
function textWidths(line: Row[]): number[] {
  const last = line.findLastIndex((row, y) => y === 0 || endOfText(row) > 0);
  return line
    .slice(0, last + 1)
    .map((row, y) => (y === last ? endOfText(row) : row.length - Number(leftGap(row, line[y + 1] as Row))));
}

/** The line's text in new rows, of the width of `blank`. */
export function layOut(line: Row[], blank: Row): Row[] {
  let to = Object.assign(blank.clone(), { isWrapped: line[0]?.isWrapped });
  const rows: Row[] = [to];
  let at = 0;
  for (const [y, width] of textWidths(line).entries()) {
    const from = line[y] as Row;
    for (let x = 0; x < width; ) {
      const isWide = from.getWidth(x) === 2;
      const cells = isWide && x + 1 < width ? 2 : 1;
      // A blank cell becomes a space. At the end of a row it would otherwise look like the gap before a wide character.
      if (cells === 2 && to._data[(at - 1) * CELL_WORDS] === BLANK) to._data[(at - 1) * CELL_WORDS] = SPACE_CELL;
      if (at + cells > to.length) {
        to = Object.assign(blank.clone(), { isWrapped: true });
        rows.push(to);
        at = 0;
      }
      for (let count = cells; count > 0; count--) copyCell(from, x++, to, at++);
      if (isWide && cells === 1) to._data[(at - 1) * CELL_WORDS] = SPACE_CELL;
    }
  }
  return rows;
}

function copyCell(from: Row, x: number, to: Row, at: number): void {
  const content = from._data[x * CELL_WORDS] as number;
  const bg = from._data[x * CELL_WORDS + 2] as number;
  to._data[at * CELL_WORDS] = content;
  to._data[at * CELL_WORDS + 1] = from._data[x * CELL_WORDS + 1] as number;
  to._data[at * CELL_WORDS + 2] = bg;
  if (content & COMBINED) to._combined[at] = from._combined[x];
  if (bg & BG_EXTENDED) to._extendedAttrs[at] = from._extendedAttrs[x];
}
