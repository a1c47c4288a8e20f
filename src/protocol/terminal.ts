import { z } from "zod";
import { Ending, Outcome, Question, Turn } from "./agent.ts";
import { Flag, Name, NameWarning, PageQuery, Path, Ref, Timestamp } from "./common.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, MAX_COLS, MAX_ROWS, MIN_COLS, MIN_ROWS } from "./limits.ts";
import { AGENT_CAPTURE, KINDS, MODES, SHARINGS, SHELLS, STATES, STATUSES } from "./words.ts";

export const Cols = z.number().int().min(MIN_COLS).max(MAX_COLS);
export const Rows = z.number().int().min(MIN_ROWS).max(MAX_ROWS);

const Color = z.string().regex(/^#[0-9a-f]{6}$/i, "must be a colour as #rrggbb");
export const WindowColors = z
  .object({ foreground: Color, background: Color, ansi: z.array(Color).length(16).optional() })
  .describe("Those of the window that shows the terminal, for programs that ask");

export const Model = z.string().regex(/^[\w][\w.:@/+[\]-]{0,199}$/, "must be a model's name, such as opus");

const shell = {
  kind: z.literal("shell"),
  shell: z.enum(SHELLS).optional(),
};
const service = {
  kind: z.literal("service"),
  service: Name,
  shell: z.enum(SHELLS).optional(),
};
const database = { kind: z.literal("database"), database: Name };
const agent = {
  kind: z.literal("agent"),
  provider: Name,
  model: Model.optional(),
  mode: z.enum(MODES).optional().describe("The agent's own mode: it only plans, or edits files without asking"),
  prompt: z
    .string()
    .regex(/^[^\0]*$/, "must not hold a NUL")
    .optional(),
};
const action = { kind: z.literal("action"), action: Name };

/** What to start. Never a command: the host turns it into one. */
export const Launch = z.discriminatedUnion("kind", [
  z.object(shell),
  z.object(service),
  z.object(database),
  z.object(agent),
  z.object(action),
]);
export type Launch = z.infer<typeof Launch>;

const placement = {
  name: Name.optional(),
  host: Ref.optional(),
  project: Ref.optional(),
  worktree: Ref.optional().describe("A worktree's id, branch or path"),
  branch: Name.optional().describe("Instead of `worktree`: this branch's worktree, made now if there is none"),
  from: Name.optional().describe("Where `branch` starts, if it is new"),
  sandbox: z.boolean().optional().describe("Sandbox the worktree of `branch`, which must be new or sandboxed already"),
  cwd: Path.optional().describe("Absolute, or relative to the worktree, project or default workspace"),
  cols: Cols.default(DEFAULT_COLS),
  rows: Rows.default(DEFAULT_ROWS),
  colors: WindowColors.optional(),
  keep: z.boolean().default(false),
};

export const CreateTerminal = z.discriminatedUnion("kind", [
  z.strictObject({ ...shell, ...placement }),
  z.strictObject({ ...service, ...placement }),
  z.strictObject({ ...database, ...placement }),
  z.strictObject({ ...agent, ...placement }),
  z.strictObject({ ...action, ...placement }),
]);
export type CreateTerminal = z.infer<typeof CreateTerminal>;

export const UpdateTerminal = z.strictObject({
  name: Name.optional(),
  keep: z.boolean().optional(),
  sharing: z.enum(SHARINGS).optional(),
});
export type UpdateTerminal = z.infer<typeof UpdateTerminal>;

export const TerminalQuery = PageQuery.extend({
  state: z
    .enum([...STATES, "live", "ended"])
    .optional()
    .describe("One state, or `live` or `ended` for their groups"),
  kind: z.enum(KINDS).optional(),
  unseen: Flag.optional().describe("Only those that ended by themselves, unseen, and that you could mark as seen"),
  offered: Flag.optional().describe("Only your own terminals that ended with their host and wait to be resumed"),
  project: Ref.optional(),
  host: Ref.optional(),
});
export type TerminalQuery = z.infer<typeof TerminalQuery>;

/** What a host knows of a terminal. */
export const LiveTerminal = z.object({
  id: z.string(),
  state: z.enum(STATES),
  pid: z.number().nullable(),
  cwd: z.string().describe("The live working directory where it is known, else where the terminal started"),
  shell: z.string().nullable(),
  cols: z.number(),
  rows: z.number(),
  exitCode: z.number().nullable(),
  signal: z.string().nullable(),
  status: z.enum(STATUSES),
  outcome: Outcome,
  ending: Ending.optional(),
  question: Question.nullable(),
  turn: Turn.pick({ id: true, ending: true, cause: true, from: true })
    .extend({ untyped: z.literal(true).optional().describe("It is the first prompt, which the agent has yet to take") })
    .optional()
    .describe("Its agent's open or last turn, without what was said"),
  attentionAt: Timestamp.optional().describe("When it last asked something, or came to a result that nobody saw"),
  agent: z.string().nullable().describe("The built-in agent that it shows now, however that was started"),
  session: z.string().nullable().describe("The agent's own id for its conversation"),
  sessionEmpty: z.boolean().optional().describe("Nothing has been said in that conversation yet"),
  controlRequests: z.array(z.string()).optional().describe("Who is asking the caller for control, oldest first"),
  /** The user who can answer them. */
  controlAskedOf: z.string().optional(),
  title: z.string(),
  keep: z.boolean(),
  outputBytes: z.number(),
  endedAt: Timestamp.nullable(),
  waitsFor: z.string().optional().describe("While `starting`: the terminal in which its worktree is being set up"),
  failure: z.string().optional().describe("Why it `failed` after waiting for that"),
});
export type LiveTerminal = z.infer<typeof LiveTerminal>;

export const Terminal = LiveTerminal.omit({ controlAskedOf: true }).extend({
  name: z.string(),
  named: z.boolean().describe("Whether someone chose the name"),
  kind: z.enum(KINDS),
  host: z.string(),
  hostName: z.string(),
  reachable: z.boolean().describe("Whether its host answers"),
  project: z.string().nullable(),
  projectName: z.string().nullable(),
  projectLabel: z.string().nullable().describe("The project's `label`"),
  worktree: z.string().nullable(),
  branch: z.string().nullable(),
  sandboxed: z.literal(true).optional().describe("It runs in its worktree's sandbox"),
  owner: z.string(),
  ownerName: z.string(),
  sharing: z.enum(SHARINGS),
  access: z.enum(["owner", "drive", "watch", "none"]).describe("What the caller may do with its screen"),
  createdAt: Timestamp,
  resumedFrom: z.string().nullable().describe("The ended terminal whose place it took"),
  resumedAs: z.string().nullable().describe("The terminal that took its place"),
  hostRemoved: z.literal(true).optional().describe("Its host has been removed, so it cannot be resumed"),
  parked: z.literal(true).optional().describe("It is a task's agent, ended to make room. A message resumes it"),
  cutOff: z.literal(true).optional().describe("The agent was stopped in mid-turn, and has begun no turn since"),
  offered: z.boolean().describe("It ended with its host, and has been neither resumed nor dismissed"),
  model: z.string().optional(),
  mode: z.enum(MODES).optional().describe("The mode in which its agent started"),
  provider: z.string().optional(),
  capture: z.literal(AGENT_CAPTURE).optional(),
  service: z.string().optional(),
  database: z.string().optional(),
  action: z.string().optional(),
  warning: NameWarning.describe("In the answer to a call: its name was taken, or it was not resumed in full"),
});
export type Terminal = z.infer<typeof Terminal>;

export const Activity = z.object({ job: z.boolean().describe("Whether closing it would end a running job") });
export type Activity = z.infer<typeof Activity>;
