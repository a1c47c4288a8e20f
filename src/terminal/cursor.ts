import type { Screen } from "../screen/screen.ts";

export interface CursorPlace {
  /** Absolute, as `Screen.top` counts. */
  row: number;
  col: number;
  /** The cursor's line up to the cursor, with the rows that it has wrapped over. */
  before: string;
  /** The rest of the cursor's row. */
  after: string;
}

export function cursorPlace(screen: Screen): CursorPlace {
  const { row, col } = screen.cursor;
  const buffer = screen.terminal.buffer.active;
  const at = (y: number): ReturnType<typeof buffer.getLine> => buffer.getLine(buffer.baseY + y);
  // Unlike `col`, this is past the last column when a row has just been filled.
  const { cursorX } = buffer;
  let before = at(row)?.translateToString(false, 0, cursorX) ?? "";
  for (let y = row; y > 0 && at(y)?.isWrapped; y--) before = at(y - 1)?.translateToString(true) + before;
  return { row: screen.top + row, col, before, after: at(row)?.translateToString(false, cursorX).trimEnd() ?? "" };
}
