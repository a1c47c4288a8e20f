import { z } from "zod";
import { SavedPty } from "../../protocol/saved.ts";
import { WindowColors } from "../../protocol/terminal.ts";
import { KINDS, STATES } from "../../protocol/words.ts";
import { SavedScreen } from "../screen/saved-screen.ts";
import { SavedHeading } from "./heading.ts";
import { SavedInput } from "./input.ts";
import { SavedOutput } from "./output.ts";
import { Marks, SavedPrompt } from "./prompt.ts";
import { SavedRing } from "./ring.ts";
import { SavedViewers } from "./viewers/viewers.ts";

export const SavedTerminal = z.object({
  /** As it was started, but with its present size and colours. */
  options: z.object({
    id: z.string(),
    kind: z.enum(KINDS),
    cwd: z.string(),
    shell: z.string().nullable(),
    marks: Marks.nullable(),
    cols: z.number(),
    rows: z.number(),
    colors: WindowColors.optional(),
    scrollback: z.number(),
    keep: z.boolean(),
    batch: z.boolean().optional(),
  }),
  pid: z.number(),
  /** Null if its driver cannot hand one over. */
  pty: SavedPty.nullable(),
  state: z.enum(STATES),
  /** Set once the program has ended, which may be before its last output has been drawn. */
  exit: z.object({ exitCode: z.number().nullable(), signal: z.string().nullable() }).nullable(),
  endedAt: z.string().nullable(),
  usedAt: z.number(),
  ...SavedHeading.shape,
  screen: SavedScreen,
  ring: SavedRing,
  output: SavedOutput,
  input: SavedInput,
  prompt: SavedPrompt.nullable(),
  viewers: SavedViewers,
});
export type SavedTerminal = z.infer<typeof SavedTerminal>;
