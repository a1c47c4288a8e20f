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
  return { row: screen.top + row, col, ...screen.textAroundCursor() };
}
