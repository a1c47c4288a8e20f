/** Pull requests, through the user's own `gh`. Whatever text comes from the forge is a stranger's. */
import { z } from "zod";
import { Timestamp } from "./common.ts";

const Address = z.url({ protocol: /^https?$/ });

export const PullRequest = z.object({
  number: z.number(),
  url: Address,
  state: z.enum(["open", "merged", "closed"]),
  draft: z.boolean(),
  checks: z.enum(["none", "pending", "passed", "failed"]),
  review: z.enum(["none", "required", "approved", "changes_requested"]),
  pending: z.number().describe("Failed jobs and unresolved comments that have not been given to its agent"),
  version: z.string().nullable().describe("The version that yard last pushed"),
  checkedAt: Timestamp.describe("When the forge last said so"),
  error: z.string().nullable().describe("Why it could not be asked since"),
});
export type PullRequest = z.infer<typeof PullRequest>;

export const ForgeRepository = z.object({ host: z.string(), owner: z.string(), name: z.string() });
export type ForgeRepository = z.infer<typeof ForgeRepository>;

/** What a host learns of one. `feedback` has the ids of its failed jobs and unresolved comments. */
export const PullFacts = PullRequest.pick({
  number: true,
  url: true,
  state: true,
  draft: true,
  checks: true,
  review: true,
}).extend({
  head: z.string(),
  mergedAs: z.string().nullable(),
  feedback: z.array(z.string()),
});
export type PullFacts = z.infer<typeof PullFacts>;

export const PULL_TEXT = {
  title: z.string().trim().min(1).max(256).optional().describe("By default the task's, or the last commit's subject"),
  body: z.string().max(60_000).optional().describe("By default the repository's template"),
  draft: z.boolean().optional(),
};

export const PullStanding = z.object({
  pullRequest: PullRequest.nullable(),
  title: z.string().describe("What a new one would be called"),
  body: z.string(),
});

export const FeedbackItem = z.object({
  id: z.string(),
  kind: z.enum(["job", "comment"]),
  subject: z.string().describe("A job's name, or a file and its line"),
  text: z.string().describe("The end of its log, or what was said"),
});
export type FeedbackItem = z.infer<typeof FeedbackItem>;

export const Feedback = z.object({ items: z.array(FeedbackItem) });

export const HandOver = z.strictObject({
  items: z.array(z.string()).min(1).max(5000).optional().describe("Only the feedback with these ids, as you saw it"),
});
export const HandedOver = z.object({ terminal: z.string(), count: z.number() });
