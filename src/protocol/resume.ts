/** Starting a new terminal in the place of an ended one. */
import { z } from "zod";
import { Ref } from "./common.ts";
import { MAX_PAGE_ITEMS } from "./limits.ts";
import { Cols, Rows, Terminal, WindowColors } from "./terminal.ts";

export const Resume = z.strictObject({
  fresh: z.boolean().default(false).describe("Give an agent a new conversation instead of its own"),
  cols: Cols.optional(),
  rows: Rows.optional(),
  colors: WindowColors.optional(),
});
export type Resume = z.infer<typeof Resume>;

export const ResumedAll = z.object({
  items: z.array(Terminal).describe("The new terminals, in the order in which the old ones were opened"),
  refused: z.array(z.object({ terminal: z.string(), name: z.string(), code: z.string(), message: z.string() })),
});
export type ResumedAll = z.infer<typeof ResumedAll>;

export const Dismiss = z.strictObject({
  terminals: z.array(Ref).min(1).max(MAX_PAGE_ITEMS).optional().describe("Default: all that are offered to you"),
});

export const Dismissed = z.object({ items: z.array(Terminal) });
