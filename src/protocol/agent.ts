/** What an agent asks, what it replies, and how it reports both. */
import { z } from "zod";
import { MAX_CHOICES, MAX_QUESTION_CHARS } from "./limits.ts";
import { EFFECTS, OUTCOMES, STATUSES } from "./words.ts";

export const Outcome = z.enum(OUTCOMES).nullable().describe("Of the last turn, command or program, once it has ended");
export type Outcome = z.infer<typeof Outcome>;

export const Choice = z.object({
  id: z.string().min(1).max(32),
  label: z.string().min(1).max(MAX_QUESTION_CHARS),
  effect: z.enum(EFFECTS).describe("`allow` is for this once. `allow_always` also covers later requests"),
});
export type Choice = z.infer<typeof Choice>;

export const Question = z.object({
  id: z.string().max(64).describe("New each time that a question is put, also when its text is the same"),
  text: z.string().max(MAX_QUESTION_CHARS),
  choices: z.array(Choice).max(MAX_CHOICES).describe("Empty where yard cannot read them: answer with keys"),
});
export type Question = z.infer<typeof Question>;

export const Reply = z.object({
  text: z.string(),
  source: z.enum(["agent", "screen"]).describe("`agent` is its final message, verbatim. `screen` is what it drew"),
  truncated: z.boolean().describe("Whether its beginning is missing"),
});
export type Reply = z.infer<typeof Reply>;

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
  question: Question.omit({ id: true }).extend({ enter: z.boolean() }).optional(),
});
export type Notice = z.infer<typeof Notice>;
