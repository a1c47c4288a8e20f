/** Telling people who have no page open. Nothing here may hold what a terminal printed or was sent. */
import { z } from "zod";
import { MAX_PUSH_ENDPOINT_CHARS } from "./limits.ts";
import { Login } from "./team.ts";
import type { Terminal } from "./terminal.ts";

const Key = z
  .string()
  .max(128)
  .regex(/^[\w-]+=*$/, "must be base64url");

/** What a browser's `PushSubscription.toJSON()` gives. */
export const Subscribe = z.strictObject({
  endpoint: z.url().max(MAX_PUSH_ENDPOINT_CHARS),
  expirationTime: z.number().int().nullish().describe("Milliseconds since 1970"),
  keys: z.object({ p256dh: Key, auth: Key }),
});
export type Subscribe = z.infer<typeof Subscribe>;

export const PushSetup = z.object({
  publicKey: z.string().describe("The `applicationServerKey` to subscribe with, in base64url"),
  login: Login.nullable().describe("The caller's own. Null for a token and on the Unix socket"),
});
export type PushSetup = z.infer<typeof PushSetup>;

/** What static/notification-worker.js receives. */
export interface PushMessage {
  /** Null in a test. */
  terminal: string | null;
  /** The same in a message that arrives twice. */
  event: string;
  title: string;
  body: string;
}

/** What `on_attention` reads. */
export interface AttentionEvent
  extends Pick<Terminal, "id" | "name" | "project" | "projectName" | "branch" | "ownerName" | "status" | "outcome"> {
  url: string;
  /** Such as "review needs input". */
  message: string;
}
