/** Times are milliseconds since 1970. Nothing here may hold what a terminal printed or was sent. */

import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { AddTask, TaskChanges, TaskNeed } from "../../protocol/backlog.ts";
import type { ForgeRepository, PullFacts } from "../../protocol/forge.ts";
import type { HostProcess, WorktreeScript } from "../../protocol/host.ts";
import type { ProjectFile, WorktreeCheck } from "../../protocol/project.ts";
import type { AuditDetail } from "../../protocol/server.ts";
import {
  KINDS,
  type Mode,
  ROLES,
  SCOPES,
  SHARINGS,
  type ShellName,
  STATES,
  TASK_STATES,
  type TaskState,
} from "../../protocol/words.ts";

/** `seq` orders and pages a table; `id` is what callers see. */
const record = () => ({
  seq: integer().primaryKey({ autoIncrement: true }),
  id: text().notNull().unique(),
  name: text().notNull(),
  createdAt: integer().notNull(),
});

/** Removed users and hosts keep their rows, so that old terminals and the audit trail keep their names. */
export const users = sqliteTable(
  "users",
  { ...record(), role: text({ enum: ROLES }).notNull(), removedAt: integer() },
  (table) => [uniqueIndex("users_name").on(table.name).where(sql`removed_at is null`)],
);

export const hosts = sqliteTable(
  "hosts",
  {
    ...record(),
    ownerId: text()
      .notNull()
      .references(() => users.id),
    joinedAt: integer(),
    removedAt: integer(),
    process: text({ mode: "json" }).$type<HostProcess>(),
  },
  (table) => [uniqueIndex("hosts_name").on(table.name).where(sql`removed_at is null`)],
);

export const projects = sqliteTable(
  "projects",
  {
    ...record(),
    hostId: text()
      .notNull()
      .references(() => hosts.id),
    path: text().notNull(),
    verdict: text({ enum: ["pending", "trusted", "rejected"] }).notNull(),
    /** The hash and the text of the project's files when it was last trusted or rejected. */
    manifestHash: text().notNull(),
    files: text({ mode: "json" }).$type<ProjectFile[]>().notNull(),
  },
  (table) => [uniqueIndex("projects_path").on(table.hostId, table.path), index("projects_name").on(table.name)],
);

/** What was asked for besides its kind and target, without the prompt. Null in the first release's records. */
export interface LaunchRequest {
  shell?: ShellName;
  model?: string;
  mode?: Mode;
  script?: WorktreeScript;
  inProject: boolean;
  worktree?: string;
  cwd?: string;
  /** As its host said. */
  sandboxed?: boolean;
}

export const terminals = sqliteTable(
  "terminals",
  {
    ...record(),
    named: integer({ mode: "boolean" }).notNull(),
    kind: text({ enum: KINDS }).notNull(),
    /** The name of the provider, service, database or action. */
    target: text(),
    hostId: text()
      .notNull()
      .references(() => hosts.id),
    projectId: text().references(() => projects.id, { onDelete: "set null" }),
    worktreeId: text(),
    branch: text(),
    ownerId: text()
      .notNull()
      .references(() => users.id),
    sharing: text({ enum: SHARINGS }).notNull().default("private"),
    keep: integer({ mode: "boolean" }).notNull(),
    /** The directory in which it started. Later directories are not stored, since they reveal what a person typed. */
    cwd: text().notNull(),
    shell: text(),
    pid: integer(),
    cols: integer().notNull(),
    rows: integer().notNull(),
    state: text({ enum: STATES }).notNull(),
    exitCode: integer(),
    signal: text(),
    outputBytes: integer().notNull().default(0),
    endedAt: integer(),
    request: text({ mode: "json" }).$type<LaunchRequest>(),
    /** An agent's id for its conversation, once something has been said in it. */
    session: text(),
    /** `open` while an agent is in a turn. `cut` from when it was stopped in one until its successor begins another. */
    turn: text({ enum: ["open", "cut"] }),
    resumedFrom: text(),
    /** The terminal was lost with its host, and its owner has not dismissed the offer to resume it. */
    offered: integer({ mode: "boolean" }).notNull().default(false),
    /** Names the last event of which its owner was told, or which they saw. */
    told: text(),
    /** It ended with a failure that nobody has seen. That outlasts its host, which holds every other status. */
    unseenFailure: integer({ mode: "boolean" }).notNull().default(false),
  },
  (table) => [
    index("terminals_name").on(table.name),
    index("terminals_state").on(table.state),
    index("terminals_owner").on(table.ownerId),
    index("terminals_project").on(table.projectId),
    index("terminals_sharing").on(table.sharing),
    index("terminals_kind").on(table.kind),
    index("terminals_host").on(table.hostId),
    index("terminals_ended").on(table.endedAt),
    index("terminals_offered").on(table.offered),
    uniqueIndex("terminals_resumed").on(table.resumedFrom),
  ],
);

/**
 * Every secret, as a SHA-256 hash. A token or a host has `secretHash` from the start. A login or a share starts with
 * `linkHash` alone, and gains the `secretHash` of its cookie when the link is opened, which can happen once.
 */
export const credentials = sqliteTable(
  "credentials",
  {
    ...record(),
    kind: text({ enum: ["token", "login", "share", "host"] }).notNull(),
    secretHash: text().unique(),
    linkHash: text().unique(),
    /** The user as whom the credential acts. For a share or a host, the user who made it. */
    userId: text()
      .notNull()
      .references(() => users.id),
    /** A share is `read` to watch and `full` to drive. */
    scope: text({ enum: SCOPES }).notNull().default("full"),
    projectId: text().references(() => projects.id, { onDelete: "cascade" }),
    terminalId: text().references(() => terminals.id, { onDelete: "cascade" }),
    hostId: text().references(() => hosts.id),
    lastUsedAt: integer(),
    expiresAt: integer(),
    /** Why it ended early. The row stays for a while, so that its holder can be told. */
    ended: text({ enum: ["revoked", "user_removed"] }),
  },
  (table) => [index("credentials_user").on(table.userId), index("credentials_terminal").on(table.terminalId)],
);

export const pushSubscriptions = sqliteTable("push_subscriptions", {
  loginId: text()
    .primaryKey()
    .references(() => credentials.id, { onDelete: "cascade" }),
  endpoint: text().notNull().unique(),
  p256dh: text().notNull(),
  auth: text().notNull(),
  expiresAt: integer(),
  /** Why the push service did not take the last message. */
  failure: text(),
});

/** One row: the pair with which the server signs push messages, which is why it cannot be hashed. */
export const pushKeys = sqliteTable("push_keys", { publicKey: text().primaryKey(), privateKey: text().notNull() });

/** No foreign keys: an entry outlives what it speaks of. */
export const audit = sqliteTable(
  "audit",
  {
    seq: integer().primaryKey({ autoIncrement: true }),
    at: integer().notNull(),
    action: text().notNull(),
    userId: text(),
    userName: text(),
    terminalId: text(),
    /** Who may read it besides whoever acted and administrators: the terminal's owner. */
    readerId: text(),
    detail: text({ mode: "json" }).$type<AuditDetail>().notNull(),
    /** What the terminal and the ids in `detail` were called at the time. Null in entries from format 1. */
    names: text({ mode: "json" }).$type<Record<string, string>>(),
  },
  (table) => [
    index("audit_at").on(table.at),
    index("audit_terminal").on(table.terminalId),
    index("audit_reader").on(table.readerId),
    index("audit_user").on(table.userId),
  ],
);

/** The state that a task's last turn or check led to. */
export interface Verdict {
  state: TaskState;
  need?: TaskNeed;
  /** In yard's own words: nothing that a terminal printed. */
  reason?: string;
}

export interface TaskPlan
  extends Pick<AddTask, "from" | "after" | "model" | "mode" | "startedBy" | "issue" | "sandbox"> {
  /** Its branch was there before it. */
  joined?: boolean;
}

/** How far a task has got. */
export interface TaskRun {
  verdict: Verdict;
  need?: TaskNeed;
  /** The host's process when it was added, or last told to go on. */
  hostPid?: number;
  /** Its terminal has an id, and may or may not have been opened. */
  launching?: boolean;
  /** The ended terminal whose place the next launch takes: its agent never had the brief. */
  replaces?: string;
  /** The terminal of the set-up that keeps its agent from starting. */
  setup?: string;
  /** Its agent has had the brief. */
  taken?: boolean;
  /** Its agent did not take the brief after all, so a retry sends that again. */
  unheard?: boolean;
  parked?: boolean;
  /** The last turn that has been dealt with. */
  turn?: string;
  /** A message of yard's own that is to be sent. */
  message?: { kind: "retry" | "check" | "base"; key: string };
  retries?: number;
  retryAt?: number;
  fixes?: number;
  /** How many checks have been started since the last turn or edit. `again` asks for one more of the same version. */
  checks?: number;
  again?: boolean;
  worktree?: string;
  check?: WorktreeCheck;
  changes?: TaskChanges;
  /** The hosts that its sandbox may not reach. */
  refused?: string[];
  /** The tasks with which it fails, and their versions then. */
  clash?: { with: string[]; versions: string[] };
}

/** `name` is the title. */
export const tasks = sqliteTable(
  "tasks",
  {
    ...record(),
    projectId: text()
      .notNull()
      .references(() => projects.id, { onDelete: "cascade" }),
    ownerId: text()
      .notNull()
      .references(() => users.id),
    branch: text().notNull(),
    provider: text().notNull(),
    state: text({ enum: TASK_STATES }).notNull(),
    reason: text(),
    stateAt: integer().notNull(),
    terminalId: text(),
    plan: text({ mode: "json" }).$type<TaskPlan>().notNull(),
    run: text({ mode: "json" }).$type<TaskRun>().notNull(),
    /** Until the task is merged or discarded. It is last, so that reading the others does not page through it. */
    brief: text(),
  },
  (table) => [
    index("tasks_state").on(table.state),
    index("tasks_branch").on(table.branch),
    index("tasks_terminal").on(table.terminalId),
  ],
);

/** The version of a worktree that each person last saw whole. */
export const reviews = sqliteTable(
  "reviews",
  {
    userId: text()
      .notNull()
      .references(() => users.id),
    projectId: text()
      .notNull()
      .references(() => projects.id, { onDelete: "cascade" }),
    worktree: text().notNull(),
    version: text().notNull(),
  },
  (table) => [uniqueIndex("reviews_own").on(table.userId, table.projectId, table.worktree)],
);

export interface PullRun {
  repository: ForgeRepository;
  facts: PullFacts;
  /** The ids of the feedback that its user has been told of, and that its agent has been given. */
  told: string[];
  given: string[];
  version: string | null;
  checkedAt: number;
  error: string | null;
}

/** Each worktree's pull request. `userId` opened it. */
export const pulls = sqliteTable(
  "pulls",
  {
    projectId: text()
      .notNull()
      .references(() => projects.id, { onDelete: "cascade" }),
    worktree: text().notNull(),
    branch: text().notNull(),
    userId: text()
      .notNull()
      .references(() => users.id),
    run: text({ mode: "json" }).$type<PullRun>().notNull(),
  },
  (table) => [uniqueIndex("pulls_own").on(table.projectId, table.worktree)],
);
