import { z } from "zod";
import { Choice, Ending, Outcome, Question, Reply, Values } from "./agent.ts";
import { Flag, Ref } from "./common.ts";
import {
  DEFAULT_EXEC_MS,
  DEFAULT_SCREEN_LINES,
  DEFAULT_WAIT_MS,
  MAX_ROWS,
  MAX_SCROLLBACK_LINES,
  MAX_SEND_BYTES,
  MAX_SEND_KEYS,
  MAX_WAIT_MS,
  MAX_WAITED_STATUSES,
  MAX_WAITED_TERMINALS,
} from "./limits.ts";
import { STATUSES } from "./words.ts";

const Offset = z.number().int().min(0);
const Milliseconds = z.number().int().min(0).max(MAX_WAIT_MS);
const Status = z.enum(STATUSES);

/** As a caller gives it. The server knows the terminal, and so which time-out fits. */
export const AskedWait = z
  .strictObject({
    match: z.string().min(1).max(4096).optional().describe("A regular expression; ^ and $ match at each line"),
    quietMs: Milliseconds.optional().describe("Ends after this long without output"),
    exit: z.boolean().optional(),
    status: z
      .union([Status, z.array(Status).min(1).max(MAX_WAITED_STATUSES)], {
        error: ({ input }) =>
          Array.isArray(input) && input.length > MAX_WAITED_STATUSES
            ? `must be at most ${MAX_WAITED_STATUSES} items`
            : undefined,
      })
      .optional(),
    since: Offset.optional().describe("Count output from this offset rather than from now"),
    timeoutMs: Milliseconds.optional().describe("By default an hour for an agent's status or end, else 30 seconds"),
  })
  .refine(
    (wait) => wait.match !== undefined || wait.quietMs !== undefined || wait.exit || wait.status,
    "say what to wait for: match, quietMs, exit or status",
  );
export type AskedWait = z.infer<typeof AskedWait>;

export const Wait = AskedWait.safeExtend({ timeoutMs: Milliseconds.default(DEFAULT_WAIT_MS) });
export type Wait = z.infer<typeof Wait>;

export const Waited = z.object({
  reason: z.enum(["match", "quiet", "exit", "status", "timeout"]),
  text: z.string(),
  offset: Offset,
  status: Status,
  outcome: Outcome,
  ending: Ending.optional(),
  question: Question.nullable(),
  reply: Reply.optional().describe("When an agent's turn has ended"),
  truncated: z.boolean(),
  guessed: z.boolean().describe("The text was told from echo and old output by guessing, not by marks"),
});
export type Waited = z.infer<typeof Waited>;

const { since: _, ...conditions } = AskedWait.shape;

export const WaitAny = z.strictObject({
  terminals: z.array(Ref).min(1).max(MAX_WAITED_TERMINALS),
  ...conditions,
});
export type WaitAny = z.infer<typeof WaitAny>;

export const WaitedAny = Waited.extend({
  terminal: z.string().nullable().describe("The id of the first that met the condition. Null after a time-out"),
  name: z.string().nullable(),
  unreachable: z.array(z.string()).describe("The ids of those that could not be followed to the end"),
});
export type WaitedAny = z.infer<typeof WaitedAny>;

const Message = z.string().refine((text) => new TextEncoder().encode(text).length <= MAX_SEND_BYTES, {
  message: "must be at most 1 MiB",
  params: { tooLarge: true },
});

export const AskedSend = z
  .strictObject({
    text: Message.optional(),
    keys: z.array(z.string().min(1).max(32)).min(1).max(MAX_SEND_KEYS).optional(),
    submit: z.boolean().optional().describe("Press Enter afterwards. True for text, false for keys"),
    force: z.boolean().default(false),
    wait: AskedWait.optional(),
  })
  .refine((send) => (send.text === undefined) !== (send.keys === undefined), "give either text or keys");
export const Send = AskedSend.safeExtend({ wait: Wait.optional(), from: z.literal("yard").optional() });
export type Send = z.infer<typeof Send>;

export const Sent = Waited.partial().extend({
  offset: Offset.describe("Where output stood before the send or, with `wait`, when the wait ended"),
  pasted: z.boolean(),
});
export type Sent = z.infer<typeof Sent>;

export const AskedAnswer = z
  .strictObject({
    question: z.string().min(1).max(64).describe("The id of the question that you were shown"),
    choice: z.string().min(1).max(32).optional().describe("A choice's id, `allow` for this once, or `deny`"),
    values: Values.optional(),
    message: Message.regex(/\S/, "must not be empty").optional().describe("After a denial: the next prompt"),
    force: z.boolean().default(false),
    wait: AskedWait.optional(),
  })
  .refine((answer) => (answer.choice === undefined) !== (answer.values === undefined), "give either choice or values");
export const Answer = AskedAnswer.safeExtend({ wait: Wait.optional() });
export type Answer = z.infer<typeof Answer>;

export const Answered = Waited.partial().extend({
  guessed: z.boolean().optional(),
  outcome: Outcome.optional(),
  question: Question.nullable().optional(),
  offset: Offset,
  choice: Choice.describe("The one that was picked. For `values`, its id is `submit`"),
});
export type Answered = z.infer<typeof Answered>;

export const OpenQuestion = z.object({
  question: Question.nullable(),
  given: z.boolean().describe("Whether this route or a wait had already given it to this credential"),
});

export const ConversationQuery = z.object({
  last: z.coerce.number<number>().int().min(1).optional().describe("Only the last this many turns"),
});

export const ExplainQuery = z.object({ content: Flag.optional().describe("Also quote the screen") });

export const ScreenQuery = z.object({
  lines: z.coerce
    .number<number>()
    .int()
    .min(1)
    .max(MAX_SCROLLBACK_LINES + MAX_ROWS)
    .default(DEFAULT_SCREEN_LINES),
  format: z.enum(["text", "ansi"]).default("text"),
});
export type ScreenQuery = z.infer<typeof ScreenQuery>;

export const ScreenText = z.object({
  text: z.string(),
  cursor: z.object({ row: z.number(), col: z.number() }),
  cols: z.number(),
  rows: z.number(),
  altScreen: z.boolean(),
  offset: Offset,
  truncated: z.boolean(),
});
export type ScreenText = z.infer<typeof ScreenText>;

export const Exec = z.strictObject({
  command: z.string().regex(/\S/, "must not be empty"),
  timeoutMs: Milliseconds.default(DEFAULT_EXEC_MS),
  force: z.boolean().default(false),
});
export type Exec = z.infer<typeof Exec>;

export const Executed = z.object({
  output: z.string(),
  exitCode: z.number().nullable(),
  durationMs: z.number(),
  truncated: z.boolean(),
  timedOut: z.boolean(),
  keyboard: z
    .object({ program: z.string(), wayOut: z.string() })
    .optional()
    .describe("After a time-out: the program that is waiting for keys, and how to leave it"),
});
export type Executed = z.infer<typeof Executed>;

export const SearchQuery = z.object({
  q: z.string().min(1).max(500).describe("Plain text; case is ignored"),
  terminal: Ref.optional(),
  project: Ref.optional(),
  host: Ref.optional(),
  limit: z.coerce
    .number<number>()
    .int()
    .min(1)
    .max(1000)
    .default(100)
    .describe("Shared out among the terminals, each of which gives its newest matches"),
});
export type SearchQuery = z.infer<typeof SearchQuery>;

export const LineMatch = z.object({
  terminal: z.string(),
  line: z.number().describe("Counted from 0 at the oldest line that the host keeps"),
  turn: z
    .string()
    .optional()
    .describe("Set for a match in an agent's conversation. `line` then counts within that turn"),
  text: z.string().describe("The line, cut to the part around the match when it is long"),
});
export type LineMatch = z.infer<typeof LineMatch>;

export const SearchResult = z.object({
  items: z.array(LineMatch.extend({ name: z.string() })),
  next: z.null(),
  truncated: z.boolean(),
  more: z.array(z.string()).describe("The terminals that have more matches"),
  unreachable: z.array(z.string()).describe("Hosts that could not be searched"),
});
export type SearchResult = z.infer<typeof SearchResult>;

export const UploadQuery = z.object({
  name: z.string().min(1).max(255),
  insert: z.stringbool().default(true).describe("False stores the file without typing its path"),
});

export const Uploaded = z.object({
  path: z.string().describe("Where the file is on the terminal's host"),
  quoted: z.string().describe("The path as it is typed in"),
});
export type Uploaded = z.infer<typeof Uploaded>;
