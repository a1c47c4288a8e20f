/** What an agent asks, what it replies, and how it reports both. */
import { z } from "zod";
import { Timestamp } from "./common.ts";
import { MAX_CHOICES, MAX_FORM_FIELDS, MAX_QUESTION_CHARS } from "./limits.ts";
import { EFFECTS, ENDINGS, OUTCOMES, STATUSES } from "./words.ts";

export const Outcome = z.enum(OUTCOMES).nullable().describe("Of the last turn, command or program, once it has ended");
export type Outcome = z.infer<typeof Outcome>;

export const Ending = z
  .enum(ENDINGS)
  .describe("How an agent's turn ended. `not_taken`: the model never got the message. `unknown`: yard has no proof");
export type Ending = z.infer<typeof Ending>;

export const Choice = z.object({
  id: z.string().min(1).max(32),
  label: z.string().min(1).max(MAX_QUESTION_CHARS),
  effect: z.enum(EFFECTS).describe("`allow` is for this once. `allow_always` also covers later requests"),
});
export type Choice = z.infer<typeof Choice>;

const Text = z.string().max(MAX_QUESTION_CHARS);
const FieldId = z.string().min(1).max(200);

export const Field = z.object({
  id: FieldId,
  text: Text,
  multiple: z.boolean().describe("Several options may be picked"),
  free: z.boolean().describe("It takes free text"),
  optional: z.boolean().optional().describe("It may be left out"),
  options: z.array(z.object({ id: Choice.shape.id, label: Text, description: Text })).max(MAX_CHOICES),
});
export type Field = z.infer<typeof Field>;

export const Values = z
  .record(FieldId, z.union([z.array(Choice.shape.id).max(MAX_CHOICES), Text]))
  .refine((values) => Object.keys(values).length <= MAX_FORM_FIELDS, `must be at most ${MAX_FORM_FIELDS} fields`)
  .meta({ maxProperties: MAX_FORM_FIELDS })
  .describe("For each field's id: the ids of the options that are picked, or free text");
export type Values = z.infer<typeof Values>;

export const Question = z.object({
  id: z.string().max(64).describe("New each time that a question is put, also when its text is the same"),
  kind: z.enum(["permission", "form"]).optional().describe("Only a permission has a choice that allows"),
  text: Text,
  truncated: z.boolean().optional().describe("Whether its text lacks anything. An older host does not say"),
  choices: z.array(Choice).max(MAX_CHOICES).describe("Empty where yard cannot read them: answer with keys"),
  fields: z.array(Field).max(MAX_FORM_FIELDS).optional().describe("Of a form that can be answered with `values`"),
});
export type Question = z.infer<typeof Question>;

export const Reply = z.object({
  text: z.string(),
  source: z.enum(["agent", "screen"]).describe("`agent` is its final message, verbatim. `screen` is what it drew"),
  truncated: z.boolean().describe("Whether its beginning is missing"),
});
export type Reply = z.infer<typeof Reply>;

export const Turn = z.object({
  id: z.string().max(200),
  at: Timestamp.describe("When it began"),
  message: z.string().nullable().describe("Null where it was typed in the terminal and the agent did not report it"),
  reply: Reply.nullable(),
  ending: Ending.nullable().describe("Null while it is under way"),
  cause: z.enum(["rate_limit", "overloaded"]).optional().describe("Of a failure that may pass by itself"),
  from: z.literal("yard").optional().describe("The message is one of yard's own"),
});
export type Turn = z.infer<typeof Turn>;

export const Conversation = z.object({
  items: z.array(Turn).describe("Oldest first"),
  truncated: z.boolean().describe("Whether earlier turns have been dropped"),
});
export type Conversation = z.infer<typeof Conversation>;

export const Explanation = z.object({
  status: z.enum(STATUSES),
  reason: z.string().describe("Why it has that status"),
  facts: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])),
  evidence: z.array(z.object({ agoMs: z.number(), what: z.string() })).describe("The latest, oldest first"),
  screen: z.string().optional().describe("Only when content was asked for"),
});
export type Explanation = z.infer<typeof Explanation>;

export const SessionId = z
  .string()
  .regex(/^[\w.:@/+=-]{1,200}$/, "must be up to 200 letters, digits and . : @ / + = _ -");

/** What `yard notify` sends to its terminal's host. */
export const Notice = z.object({
  status: z.enum(STATUSES),
  reply: z.string().optional(),
  failed: z.boolean().optional(),
  session: SessionId.optional(),
  /** A choice is picked by typing its id and, with `enter`, Enter. */
  question: Question.pick({ text: true, choices: true }).extend({ enter: z.boolean() }).optional(),
});
export type Notice = z.infer<typeof Notice>;
