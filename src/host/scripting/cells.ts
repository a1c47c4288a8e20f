/** Columns in a line of text, where a character may take none, one or two. */
import { cellsOf } from "../../common/widths/widths.ts";

const ASCII = /^[\0-\x7f]*$/;

/** What stands before a column, filled up with spaces, and from it on. Half a wide character becomes a space. */
export function splitAt(line: string, col: number): [string, string] {
  if (ASCII.test(line)) return [line.slice(0, col).padEnd(col), line.slice(col)];
  let width = 0;
  let index = 0;
  for (const character of line) {
    const cells = cellsOf(character);
    if (width === col && cells > 0) break;
    if (width + cells > col) return [`${line.slice(0, index)} `, ` ${line.slice(index + character.length)}`];
    width += cells;
    index += character.length;
  }
  return [line.slice(0, index) + " ".repeat(col - width), line.slice(index)];
}

/** The column at which the screen row that holds `col` begins. A wide character that does not fit begins a row. */
export function rowStartOf(line: string, col: number, cols: number): number {
  let start = 0;
  if (col >= cols - 1 && !ASCII.test(line)) {
    let width = 0;
    for (const character of line) {
      if (width > col) break;
      const cells = cellsOf(character);
      if (width + cells - start > cols) start = width;
      width += cells;
    }
  }
  return col - ((col - start) % cols);
}
