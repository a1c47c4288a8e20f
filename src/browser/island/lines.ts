/** A line is what a program printed: one row, or several that soft wraps join. */
import type { IBuffer } from "@xterm/xterm";

export interface BufferLine {
  /** The row that it starts on. */
  row: number;
  text: string;
}

export interface CellPosition {
  row: number;
  col: number;
  width: number;
}

export function linesOf(buffer: IBuffer): BufferLine[] {
  const lines: BufferLine[] = [];
  for (let row = 0; row < buffer.length; row++) {
    const cells = buffer.getLine(row);
    const text = cells?.translateToString(true) ?? "";
    const last = lines.at(-1);
    if (last && cells?.isWrapped) last.text += text;
    else lines.push({ row, text });
  }
  return lines;
}

/** The line that `row` is part of, and the cell of each of its UTF-16 units. It reads `reach` rows each way at most. */
export function lineAt(buffer: IBuffer, row: number, reach = buffer.length): BufferLine & { cells: CellPosition[] } {
  let first = row;
  while (first > Math.max(0, row - reach) && buffer.getLine(first)?.isWrapped) first--;
  let text = "";
  const cells: CellPosition[] = [];
  for (let y = first; y === first || (y <= row + reach && buffer.getLine(y)?.isWrapped); y++) {
    const line = buffer.getLine(y);
    const end = text.length + (line?.translateToString(true).length ?? 0);
    for (let col = 0; text.length < end; col++) {
      const cell = line?.getCell(col);
      if (!cell) break;
      if (cell.getWidth() > 0) text += cell.getChars() || " ";
      while (cells.length < text.length) cells.push({ row: y, col, width: cell.getWidth() });
    }
  }
  return { row: first, text, cells };
}
