/** What scripts hand to the host's next program: what they remember of a terminal, and how far each open call has got. */

import { z } from "zod";
import { Choice } from "../../protocol/agent.ts";
import { SavedTime } from "../../protocol/saved.ts";
import type { Line } from "../screen/screen.ts";

const SavedText = z.object({ text: z.string(), prompt: z.string(), echo: z.enum(["kernel", "program", "none"]) });

const SavedBaseline = z.object({
  offset: z.number(),
  top: z.number(),
  row: z.number(),
  /** Not checked one by one: they are most of the state's values, and reading it is part of the pause. */
  lines: z.custom<Line[]>(Array.isArray),
  altScreen: z.boolean(),
  prompt: z.string(),
  typed: z.array(z.string()).optional(),
  sent: SavedText.optional(),
  commandAt: z.number().optional(),
  linear: z.boolean().optional(),
});

export const SavedScripts = z.object({
  baselines: z.array(SavedBaseline),
  sender: z.object({
    last: SavedText.optional(),
    draft: z.string(),
    keyAt: SavedTime,
    escapeAt: SavedTime,
    mute: z.boolean(),
    claimedAt: SavedTime,
    enter: z.object({ at: SavedTime, startsCommand: z.boolean() }),
  }),
  agentSender: z.object({ draftedAt: SavedTime, pressedAt: SavedTime, cutAt: SavedTime.optional() }),
});
export type SavedScripts = z.infer<typeof SavedScripts>;

const SavedWait = z.object({
  reader: z.object({
    since: z.number(),
    baseline: SavedBaseline.nullable(),
    sent: SavedText.optional(),
    later: z.array(SavedText),
  }),
  startedAt: z.number(),
  endsAt: z.number(),
  afterSend: z.boolean(),
  /** The turn that the call's own message began. */
  turnId: z.string().optional(),
});
export type SavedWait = z.infer<typeof SavedWait>;

const SavedRun = z.object({
  /** The number of prompts and the time before the command was typed. */
  count: z.number(),
  at: z.number(),
  began: z.boolean(),
  endsAt: z.number(),
  restored: z.boolean(),
});
export type SavedRun = z.infer<typeof SavedRun>;

/** Empty for a call that has typed nothing: it starts again. */
export const SavedProgress = z.object({
  /** An answer's choice has been typed. */
  choice: z.object({ id: z.string(), label: z.string(), effect: Choice.shape.effect }).optional(),
  pasted: z.boolean().optional(),
  wait: SavedWait.optional(),
  run: SavedRun.optional(),
});
export type SavedProgress = z.infer<typeof SavedProgress>;

/** A call notes here how far it is. It never has to in mid-typing, since a renewal waits for that to end. */
export class Progress {
  /** How far the call got in the host's last program. */
  readonly earlier: SavedProgress;
  /** Whether it is about to end, with facts that are not saved. */
  ending = (): boolean => false;
  readonly #parts: (() => SavedProgress)[] = [];

  constructor(earlier: SavedProgress = {}) {
    this.earlier = earlier;
  }

  note(part: () => SavedProgress): void {
    this.#parts.push(part);
  }

  save(): SavedProgress {
    return Object.assign({}, this.earlier, ...this.#parts.map((part) => part()));
  }
}
