import { z } from "zod";
import type { Screen } from "../screen/screen.ts";

export const CursorPlace = z.object({
  /** Absolute, as `Screen.top` counts. */
  row: z.number(),
  col: z.number(),
  /** The cursor's line up to the cursor, with the rows that it has wrapped over. */
  before: z.string(),
  /** The rest of the cursor's row. */
  after: z.string(),
});
export type CursorPlace = z.infer<typeof CursorPlace>;

export function cursorPlace(screen: Screen): CursorPlace {
  const { row, col } = screen.cursor;
  return { row: screen.top + row, col, ...screen.textAroundCursor() };
}
