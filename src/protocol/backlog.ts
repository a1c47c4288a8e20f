/** Tasks: briefs that yard takes to checked work. */

import { z } from "zod";
import { Reply } from "./agent.ts";
import { Name, PageQuery, Ref, Timestamp } from "./common.ts";
import { PullRequest } from "./forge.ts";
import { MAX_SEND_BYTES, MAX_WAIT_MS } from "./limits.ts";
import { RefusedHosts, WantsSandbox, WorktreeCheck } from "./project.ts";
import { Model } from "./terminal.ts";
import { MODES, TASK_STATES } from "./words.ts";

export const AddTask = z.strictObject({
  project: Ref,
  prompt: z
    .string()
    .regex(/\S/, "must not be empty")
    .regex(/^[^\0]*$/, "must not hold a NUL")
    .refine((text) => new TextEncoder().encode(text).length <= MAX_SEND_BYTES, {
      message: "must be at most 1 MiB",
      params: { tooLarge: true },
    })
    .optional()
    .describe("The brief. Its first line is the task's title"),
  issue: z
    .number()
    .int()
    .min(1)
    .max(2 ** 31 - 1)
    .optional()
    .describe("Take this issue's title and text as the brief, before `prompt`. The pull request closes it"),
  provider: Name,
  branch: Name.optional().describe("By default a new one, named after the title"),
  from: Name.optional().describe("Where a new branch starts"),
  after: Ref.optional().describe(
    "A task that must be merged first. If `from` is its branch, it need only be ready and committed",
  ),
  model: Model.optional(),
  mode: z.enum(MODES).optional(),
  sandbox: WantsSandbox,
  startedBy: Ref.optional().describe("The terminal of the agent that adds it, from whose branch it then starts"),
});
export type AddTask = z.infer<typeof AddTask>;

export const NEEDS = [
  "question",
  "check",
  "together",
  "turn",
  "unchanged",
  "stopped",
  "start",
  "after",
  "host",
  "forge",
] as const;
export type TaskNeed = (typeof NEEDS)[number];

export const TaskChanges = z.object({
  version: z.string().nullable(),
  changed: z.number(),
  added: z.number(),
  removed: z.number(),
  dirty: z.boolean(),
  behind: z.number(),
  base: z.string().nullable(),
});
export type TaskChanges = z.infer<typeof TaskChanges>;

export const Task = z.object({
  id: z.string(),
  title: z.string(),
  project: z.string(),
  projectName: z.string(),
  branch: z.string(),
  worktree: z.string().nullable(),
  provider: z.string(),
  state: z.enum(TASK_STATES),
  reason: z.string().nullable().describe("Why it is in that state"),
  need: z.enum(NEEDS).nullable().describe("What it needs you for"),
  since: Timestamp.describe("When it came into that state"),
  terminal: z.string().nullable().describe("Its agent's"),
  setupTerminal: z.string().optional().describe("That of the set-up which keeps its agent from starting"),
  parked: z.boolean().describe("Its agent has been ended to make room. A message brings it back"),
  sandboxed: z.boolean().optional(),
  refused: RefusedHosts,
  check: WorktreeCheck,
  changes: TaskChanges.nullable().describe("As they were last seen"),
  breaksWith: z.array(z.string()).describe("The branches of ready tasks with which it fails the check, or conflicts"),
  pullRequest: PullRequest.optional(),
  after: z.string().nullable(),
  startedBy: z.string().nullable().describe("The name of the agent that added it"),
  ownerName: z.string(),
  createdAt: Timestamp,
  reply: Reply.optional().describe(
    "Its agent's last, for its owner, while yard has it in memory. A list has only its start",
  ),
  prompt: z.string().optional().describe("The brief, for its owner, until it is merged or discarded. Not in a list"),
});
export type Task = z.infer<typeof Task>;

export const TaskQuery = PageQuery.extend({
  state: z.enum([...TASK_STATES, "open", "all"]).default("open"),
  project: Ref.optional(),
  branch: Name.optional(),
});

export const WaitTask = z.strictObject({
  timeoutMs: z.number().int().min(0).max(MAX_WAIT_MS).default(MAX_WAIT_MS),
});
