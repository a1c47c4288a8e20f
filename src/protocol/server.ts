/** What the server says of itself and of what happens on it. */
import { z } from "zod";
import { Duration, PageQuery, Ref, Timestamp } from "./common.ts";
import type { Host } from "./team.ts";
import type { Terminal } from "./terminal.ts";
import type { TaskState } from "./words.ts";
import { ROLES, SCOPES } from "./words.ts";

export const Health = z.object({
  ok: z.literal(true),
  version: z.string(),
  tickets: z.boolean().optional().describe("Whether it knows the Yard-Ticket header"),
});
export type Health = z.infer<typeof Health>;

export const ServerStatus = z.object({
  url: z.string().describe("The loopback address"),
  publicUrl: z.string().nullable(),
  previewUrl: z.string().nullable().optional(),
  version: z.string(),
  serverPid: z.number(),
  hostPid: z.number().nullable(),
  keeperPid: z
    .number()
    .nullable()
    .describe("The process that starts the local host again after a crash. Null if it has none"),
  hostVersion: z.string().nullable(),
  hostReachable: z.boolean(),
  hostObstacle: z.string().nullable().describe("Why the local host runs and cannot be reached, where that is known"),
  hostOutdated: z.boolean().describe("Whether the local host runs another build than the server"),
  hostRenewal: z.string().nullable().describe("If so: why it has not been renewed, and how it will be"),
  terminalsEnabled: z.boolean(),
});
export type ServerStatus = z.infer<typeof ServerStatus>;

export const Stop = z.strictObject({ all: z.boolean().default(false) });

export const Me = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum([...ROLES, "guest"]),
  scope: z.enum(SCOPES),
  project: z.string().nullable(),
  terminal: z.string().nullable().describe("The one terminal that a guest may see"),
});
export type Me = z.infer<typeof Me>;

export const AuditDetail = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]));
export type AuditDetail = z.infer<typeof AuditDetail>;

export const AuditEntry = z.object({
  id: z.number(),
  at: Timestamp,
  action: z.string().describe("Such as terminal.created or control.granted"),
  user: z.string().nullable(),
  userName: z.string().nullable(),
  terminal: z.string().nullable(),
  detail: AuditDetail,
  names: z
    .record(z.string(), z.string())
    .describe("What the `actor`, the `terminal` and the ids in `detail` were called at the time"),
  summary: z.string().describe("The entry as a sentence"),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const AuditQuery = PageQuery.extend({
  terminal: Ref.optional(),
  only: z.enum(["driving"]).optional().describe("Only who had control or sent input"),
});
export type AuditQuery = z.infer<typeof AuditQuery>;

export const PruneAudit = z.strictObject({ olderThan: Duration });
export const Pruned = z.object({ removed: z.number() });

/** One server-sent event: its name is the `type`, its data the whole object. */
export type YardEvent =
  | { type: "ready" }
  /** Created, changed or ended. */
  | { type: "terminal"; terminal: Terminal }
  /** Its status changed. */
  | { type: "status"; terminal: Terminal }
  /** These printed something. At most one a second for each host. */
  | { type: "output"; terminals: string[] }
  /** No longer visible to this caller. */
  | { type: "hidden"; id: string }
  | { type: "host"; host: Host; removed: boolean }
  | { type: "project"; id: string }
  /** Added, or changed. */
  | { type: "task"; id: string; state: TaskState };
