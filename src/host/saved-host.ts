import { z } from "zod";
import { PTY_DRIVERS } from "../protocol/pty.ts";
import { SavedCalls } from "./open-calls.ts";
import { SavedResident } from "./residents.ts";
import { SavedLaunches } from "./tasks/waiting-launches.ts";
import { SavedWorktreeScripts } from "./tasks/worktree-scripts.ts";

export const SavedHost = z.object({
  settings: z.looseObject({
    enableShell: z.boolean(),
    workspace: z.string(),
    maxTerminals: z.number(),
    idleTimeoutMs: z.number(),
    maxWorking: z.number().optional(),
    parkAfterMs: z.number().optional(),
    scrollback: z.number(),
    pty: z.enum(PTY_DRIVERS).optional(),
    defaultShell: z.string().optional(),
  }),
  /** The reading of the terminals' clock. */
  now: z.number(),
  /** The pid in the name of the socket on which its terminals report. */
  firstPid: z.number().optional(),
  terminals: z.array(SavedResident),
  worktreeScripts: SavedWorktreeScripts,
  launches: SavedLaunches,
  calls: SavedCalls,
});
export type SavedHost = z.infer<typeof SavedHost>;
