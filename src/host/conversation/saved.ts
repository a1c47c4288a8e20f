/** What the watchers hand to the host's next program. */
import { z } from "zod";
import { Choice, Conversation, type Question, Reply } from "../../protocol/agent.ts";
import { SavedAlarm, SavedTime } from "../../protocol/saved.ts";
import type { AgentView, Dialog, Exchange } from "../agents/provider.ts";
import { SavedTracker } from "../terminal/status.ts";
import { initialState } from "./machine.ts";
import type { AgentState, Traits } from "./state.ts";

// It holds whatever a screen reader found, of any length, so the API's limits do not apply to it.
const SavedDialog: z.ZodType<Dialog> = z.looseObject({
  text: z.string(),
  choices: z.array(z.looseObject({ id: z.string(), label: z.string(), effect: Choice.shape.effect })),
});

export const SavedProgramWatcher = z.object({
  reportsWork: z.boolean(),
  quiet: SavedAlarm,
  titleSettled: SavedAlarm,
  rank: z.number(),
  title: z.enum(["asking", "busy", "plain"]).nullable(),
  work: z.object({ at: z.number(), row: z.number().nullable(), requested: z.boolean() }),
  prompt: z.object({ row: z.number(), text: z.string(), dialog: SavedDialog.nullable() }).nullable(),
  dialog: SavedDialog.nullish(),
  activeAt: SavedTime,
  touchedAt: SavedTime,
});
export type SavedProgramWatcher = z.infer<typeof SavedProgramWatcher>;

const Following = z.object({ provider: z.string(), recognised: z.boolean() });

/** How the last release followed an agent. */
const ReleasedAgent = Following.extend({
  view: z.custom<AgentView>(),
  sign: z.object({ name: z.string(), since: z.number(), keyed: z.boolean() }),
  turn: z
    .object({
      before: z.custom<Exchange | null>(),
      worked: z.boolean(),
      resumed: z.boolean(),
      reports: z.array(z.object({ reply: Reply, failed: z.boolean().optional(), pending: z.boolean().optional() })),
    })
    .nullable(),
});

export const SavedWatchers = z.object({
  tracker: SavedTracker.extend({
    open: z.object({ question: z.custom<Question>(), dialog: SavedDialog }).nullish(),
  }),
  program: SavedProgramWatcher,
  agent: z
    .union([Following.extend({ state: z.custom<AgentState>((value) => typeof value === "object") }), ReleasedAgent])
    .nullable(),
  transcript: Conversation.optional(),
  firstPrompt: z.string().optional(),
  review: SavedAlarm,
  known: z.string().optional(),
  title: z.string(),
  outputAt: SavedTime,
});
export type SavedWatchers = z.infer<typeof SavedWatchers>;

export function savedState({ agent, tracker }: SavedWatchers, traits: Traits, prefix: string): AgentState | null {
  if (!agent || "state" in agent) return agent?.state ?? null;
  const { view, sign, turn } = agent;
  const { open } = tracker;
  const state: AgentState = {
    ...initialState(traits, prefix, sign.since),
    phase: open?.question.id ?? (tracker.state === "ready" || tracker.state === "starting" ? tracker.state : "working"),
    started: tracker.state !== "starting",
    view,
    sign: sign.name,
    keyed: sign.keyed,
    posed: open ?? null,
  };
  if (!turn) return state;
  const report = turn.resumed ? undefined : turn.reports.at(-1);
  const result =
    report && !report.pending
      ? ({ ending: report.failed ? "failed" : "replied", reply: report.reply } as const)
      : undefined;
  // That release kept messages without their spaces, so the turn goes on as one whose message is not known.
  const { before, worked } = turn;
  return {
    ...state,
    turns: [{ id: `m_${prefix}`, message: null, sentAt: sign.since, before, worked, result, helpers: [] }],
  };
}
