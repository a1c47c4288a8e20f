/** What the tracker and the watchers hand to the host's next program. */
import { z } from "zod";
import { Choice, Outcome, type Question, Reply } from "../../../protocol/agent.ts";
import { SavedAlarm, SavedTime } from "../../../protocol/saved.ts";
import type { AgentView, Dialog, Exchange } from "../../agents/provider.ts";

// These hold whatever a screen reader found, of any length, so the API's limits do not apply to them.
const SavedDialog: z.ZodType<Dialog> = z.looseObject({
  text: z.string(),
  choices: z.array(z.looseObject({ id: z.string(), label: z.string(), effect: Choice.shape.effect })),
});
const SavedQuestion: z.ZodType<Question> = z.looseObject({
  id: z.string(),
  text: z.string(),
  choices: z.array(z.object({ id: z.string(), label: z.string(), effect: Choice.shape.effect })),
});
const SavedView: z.ZodType<AgentView> = z.looseObject({
  input: z.enum(["empty", "draft"]).nullable(),
  busy: z.boolean(),
  dialog: SavedDialog.nullable(),
});
const SavedExchange: z.ZodType<Exchange> = z.looseObject({
  ending: z.enum(["replied", "failed", "interrupted"]),
  reply: z.string(),
  whole: z.boolean(),
});

export const SavedTracker = z.object({
  state: z.enum(["starting", "ready", "working", "asking", "ended"]),
  open: z.object({ question: SavedQuestion, dialog: SavedDialog }).nullable(),
  session: z.string().nullable(),
  sessionEmpty: z.boolean(),
  last: z.object({ outcome: Outcome, reply: Reply.nullable() }),
  unseen: z.boolean(),
  attentionAt: z.string().optional(),
});
export type SavedTracker = z.infer<typeof SavedTracker>;

export const SavedTurn = z.object({
  origin: z.enum(["prompt", "script", "screen"]),
  before: SavedExchange.nullable(),
  worked: z.boolean(),
  messages: z.array(z.string()),
  reports: z.array(z.looseObject({ type: z.literal("finished"), reply: Reply })),
  resumed: z.boolean(),
});
export type SavedTurn = z.infer<typeof SavedTurn>;

export const SavedAgentWatcher = z.object({
  provider: z.string(),
  view: SavedView,
  recognised: z.boolean(),
  turn: SavedTurn.nullable(),
  reportCount: z.number(),
  alarm: SavedAlarm,
  sign: z.object({ name: z.string(), since: z.number(), keyed: z.boolean() }),
  details: z.array(z.string()),
  detail: z.string().optional(),
});
export type SavedAgentWatcher = z.infer<typeof SavedAgentWatcher>;

export const SavedProgramWatcher = z.object({
  reportsWork: z.boolean(),
  quiet: SavedAlarm,
  titleSettled: SavedAlarm,
  rank: z.number(),
  title: z.enum(["asking", "busy", "plain"]).nullable(),
  work: z.object({ at: z.number(), row: z.number().nullable(), requested: z.boolean() }),
  prompt: z.object({ row: z.number(), text: z.string(), dialog: SavedDialog.nullable() }).nullable(),
  activeAt: SavedTime,
  touchedAt: SavedTime,
});
export type SavedProgramWatcher = z.infer<typeof SavedProgramWatcher>;

export const SavedWatchers = z.object({
  tracker: SavedTracker,
  program: SavedProgramWatcher,
  agent: SavedAgentWatcher.nullable(),
  review: SavedAlarm,
  known: z.string().optional(),
  title: z.string(),
  outputAt: SavedTime,
});
export type SavedWatchers = z.infer<typeof SavedWatchers>;
