/** The text frames of a viewer's WebSocket. */
import { z } from "zod";
import { Cols, Rows, WindowColors } from "./terminal.ts";
import type { State } from "./words.ts";

export const AttachQuery = z.object({
  offset: z.coerce.number<number>().int().min(0).optional(),
  ack: z.stringbool().default(false),
  watch: z.stringbool().default(false),
  visible: z.stringbool().optional().describe("False if nobody is looking yet, so that a result stays unseen"),
  preview: z.stringbool().optional().describe("Send the screen alone ahead of a snapshot with a long history"),
  typist: z.string().max(64).optional().describe("Names this client across its sockets, so that `typed` counts on"),
});
export type AttachQuery = z.infer<typeof AttachQuery>;

export const ClientFrame = z.discriminatedUnion("type", [
  z.object({ type: z.literal("resize"), cols: Cols, rows: Rows }),
  z.object({ type: z.literal("ack"), offset: z.number().int().min(0) }),
  z.object({
    type: z.literal("control"),
    action: z.enum(["request", "release", "grant", "deny"]),
    viewer: z.string().optional(),
    /** A request that would be met at once waits until the controller has ended its line, or paused. */
    afterLine: z.boolean().optional(),
  }),
  z.object({
    type: z.literal("visibility"),
    visible: z.boolean(),
    draws: z.boolean().optional(),
    colors: WindowColors.optional(),
  }),
  z.object({ type: z.literal("ping") }),
]);
export type ClientFrame = z.infer<typeof ClientFrame>;

export interface GridSize {
  cols: number;
  rows: number;
}

export type ViewerRole = "controller" | "observer";

export interface ViewerInfo {
  id: string;
  user: string;
  name: string;
  canDrive: boolean;
}

export type ServerFrame =
  | {
      type: "ready";
      terminal: string;
      viewer: string;
      role: ViewerRole;
      cols: number;
      rows: number;
      scrollback?: number;
      emulation?: number;
      typed?: number;
    }
  | { type: "preview"; cols: number; rows: number; data: string }
  | { type: "snapshot"; offset: number; cols: number; rows: number; data: string }
  | { type: "resume"; offset: number }
  | { type: "resize"; cols: number; rows: number }
  | {
      type: "control";
      role: ViewerRole;
      controller: ViewerInfo | null;
      requests: ViewerInfo[];
      viewers: ViewerInfo[];
      /** For the controller: another viewer has typed into the line and not entered it. */
      unfinishedLine?: boolean;
    }
  | { type: "exit"; state: State; exitCode: number | null; signal: string | null }
  | { type: "error"; code: string; message: string }
  | {
      type: "pong";
      typed?: number;
      /** For the controller: the program is reading a line with echo off. */
      secret?: boolean;
    };

export type ControlFrame = Extract<ServerFrame, { type: "control" }>;
export type ExitFrame = Extract<ServerFrame, { type: "exit" }>;
