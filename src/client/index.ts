/** The typed client of yard's API, for Bun and Node. Every call throws a YardError when it is refused. */

import type { Page } from "../protocol/common.ts";
import type { Worktree } from "../protocol/project.ts";
import type { Executed, Sent, Uploaded } from "../protocol/scripting.ts";
import type { Health, YardEvent } from "../protocol/server.ts";
import { type BareCall, type Call, type CallOptions, callsTo, type Input, queryString } from "./calls.ts";
import { type ClientOptions, type Endpoint, resolveEndpoint, segment } from "./endpoint.ts";
import { yardEvents } from "./events.ts";
import { sendAgain } from "./ride-through.ts";
import { requestJson } from "./transport.ts";

export type {
  Choice,
  Conversation,
  Ending,
  Explanation,
  Field,
  Outcome,
  Question,
  Reply,
  Turn,
} from "../protocol/agent.ts";
export type { Task } from "../protocol/backlog.ts";
export type { Page } from "../protocol/common.ts";
export { type ErrorCode, YardError } from "../protocol/errors.ts";
export type { ListeningPort } from "../protocol/ports.ts";
export type { LaunchOption, Project, ProjectDetail, Worktree } from "../protocol/project.ts";
export type {
  Answered,
  Executed,
  ScreenText,
  SearchResult,
  Sent,
  Uploaded,
  Waited,
  WaitedAny,
} from "../protocol/scripting.ts";
export type { AuditEntry, Me, ServerStatus, YardEvent } from "../protocol/server.ts";
export type {
  ChangedFile,
  ChangeSummary,
  Changes,
  Checked,
  Checkpoint,
  Diff,
  ListedWorktree,
  Merged,
  Problem,
  Pushed,
  Removal,
  Synced,
} from "../protocol/task.ts";
export type { Host, Login, Share, Token, UnusedLoginLink, User } from "../protocol/team.ts";
export type { Terminal } from "../protocol/terminal.ts";
export type { CallOptions, ClientOptions, Endpoint, Input };

/** Wherever a call takes an `id`, a name does too. */
export interface Client {
  endpoint: Endpoint;
  health(options?: CallOptions): Promise<Health>;
  status: BareCall<"GET /status">;
  stop: Call<"POST /stop">;
  me: BareCall<"GET /me">;
  search: Call<"GET /search">;
  /** Changes as they happen, after a first event of type `ready`. Leaving the loop hangs up. */
  events(options?: CallOptions): AsyncGenerator<YardEvent>;
  terminals: {
    create: Call<"POST /terminals">;
    list: Call<"GET /terminals">;
    get: BareCall<"GET /terminals/:id">;
    update: Call<"PATCH /terminals/:id">;
    close: BareCall<"DELETE /terminals/:id">;
    resume: Call<"POST /terminals/:id/resume">;
    resumeAll: Call<"POST /resume">;
    dismiss: Call<"POST /dismiss">;
    /** A string is short for `{ text }`. */
    send(id: string, input: string | Input<"send">, options?: CallOptions): Promise<Sent>;
    read: Call<"GET /terminals/:id/screen">;
    wait: Call<"POST /terminals/:id/wait">;
    waitAny: Call<"POST /wait">;
    answer: Call<"POST /terminals/:id/answer">;
    reply: BareCall<"GET /terminals/:id/reply">;
    question: BareCall<"GET /terminals/:id/question">;
    conversation: Call<"GET /terminals/:id/conversation">;
    explain: Call<"GET /terminals/:id/explain">;
    /** A string is short for `{ command }`. */
    exec(id: string, input: string | Input<"exec">, options?: CallOptions): Promise<Executed>;
    activity: BareCall<"GET /terminals/:id/activity">;
    ports: BareCall<"GET /terminals/:id/ports">;
    markSeen: BareCall<"POST /terminals/:id/seen">;
    handoff: BareCall<"POST /terminals/:id/handoff">;
    upload(id: string, file: { name: string; data: string | Uint8Array }, options?: CallOptions): Promise<Uploaded>;
  };
  launches: { list: Call<"GET /launches"> };
  shares: {
    create: Call<"POST /terminals/:id/shares">;
    list: Call<"GET /terminals/:id/shares">;
    listAll: Call<"GET /shares">;
    revoke: BareCall<"DELETE /shares/:id">;
  };
  projects: {
    add: Call<"POST /projects">;
    list: Call<"GET /projects">;
    get: BareCall<"GET /projects/:id">;
    update: Call<"PATCH /projects/:id">;
    trust: Call<"POST /projects/:id/trust">;
    reject: BareCall<"POST /projects/:id/reject">;
    remove: BareCall<"DELETE /projects/:id">;
  };
  tasks: {
    add: Call<"POST /tasks">;
    list: Call<"GET /tasks">;
    get: BareCall<"GET /tasks/:id">;
    wait: Call<"POST /tasks/:id/wait">;
    retry: BareCall<"POST /tasks/:id/retry">;
    discard: BareCall<"DELETE /tasks/:id">;
    /** For `startedBy`: the agent's terminal on this server in which this process runs, if any. */
    ownTerminal(): Promise<string | undefined>;
  };
  worktrees: {
    markReviewed: Call<"POST /projects/:id/worktrees/:item/reviewed">;
    create: Call<"POST /projects/:id/worktrees">;
    list: Call<"GET /projects/:id/worktrees">;
    setUp: BareCall<"POST /projects/:id/worktrees/:item/setup">;
    changes: BareCall<"GET /projects/:id/worktrees/:item/changes">;
    diff: Call<"GET /projects/:id/worktrees/:item/diff">;
    file: Call<"GET /projects/:id/worktrees/:item/file">;
    checkpoints: BareCall<"GET /projects/:id/worktrees/:item/checkpoints">;
    undo: Call<"POST /projects/:id/worktrees/:item/undo">;
    check: Call<"POST /projects/:id/worktrees/:item/check">;
    pullRequest: Call<"GET /projects/:id/worktrees/:item/pull-request">;
    feedback: Call<"GET /projects/:id/worktrees/:item/feedback">;
    handOver: Call<"POST /projects/:id/worktrees/:item/feedback">;
    sync: Call<"POST /projects/:id/worktrees/:item/sync">;
    allow: Call<"POST /projects/:id/worktrees/:item/allow">;
    restore: Call<"POST /projects/:id/restore">;
    merge: Call<"POST /projects/:id/worktrees/:item/merge">;
    push: Call<"POST /projects/:id/worktrees/:item/push">;
    removal: BareCall<"GET /projects/:id/worktrees/:item/removal">;
    remove(id: string, item: string, options?: Input<"removeWorktree"> & CallOptions): Promise<Worktree>;
    prune: Call<"POST /projects/:id/prune">;
  };
  users: { create: Call<"POST /users">; list: Call<"GET /users">; remove: BareCall<"DELETE /users/:id"> };
  tokens: { create: Call<"POST /tokens">; list: Call<"GET /tokens">; revoke: BareCall<"DELETE /tokens/:id"> };
  logins: {
    createLink: Call<"POST /login-links">;
    listLinks: Call<"GET /login-links">;
    revokeLink: BareCall<"DELETE /login-links/:id">;
    list: Call<"GET /logins">;
    revoke: BareCall<"DELETE /logins/:id">;
  };
  push: {
    setup: BareCall<"GET /push">;
    subscribe: Call<"POST /logins/:id/push">;
    unsubscribe: BareCall<"DELETE /logins/:id/push">;
    test: BareCall<"POST /logins/:id/push/test">;
  };
  hosts: { create: Call<"POST /hosts">; list: Call<"GET /hosts">; remove: BareCall<"DELETE /hosts/:id"> };
  audit: { list: Call<"GET /audit">; prune: Call<"POST /audit/prune"> };
}

export function createClient(options: ClientOptions = {}): Client {
  const endpoint = resolveEndpoint(options);
  const { call, long, bare } = callsTo(endpoint);
  const send = long("POST /terminals/:id/send");
  const exec = long("POST /terminals/:id/exec");
  return {
    endpoint,
    health: async ({ signal } = {}) =>
      (await requestJson(endpoint, { method: "GET", path: "/health", signal })) as Health,
    status: bare("GET /status"),
    stop: call("POST /stop"),
    me: bare("GET /me"),
    search: call("GET /search"),
    events: ({ signal } = {}) => yardEvents(endpoint, signal),
    terminals: {
      create: call("POST /terminals"),
      list: call("GET /terminals"),
      get: bare("GET /terminals/:id"),
      update: call("PATCH /terminals/:id"),
      close: bare("DELETE /terminals/:id"),
      resume: call("POST /terminals/:id/resume"),
      resumeAll: call("POST /resume"),
      dismiss: call("POST /dismiss"),
      send: (id, input, options) => send(id, typeof input === "string" ? { text: input } : input, options),
      read: call("GET /terminals/:id/screen"),
      wait: long("POST /terminals/:id/wait"),
      waitAny: long("POST /wait"),
      answer: long("POST /terminals/:id/answer"),
      reply: bare("GET /terminals/:id/reply"),
      question: bare("GET /terminals/:id/question"),
      conversation: call("GET /terminals/:id/conversation"),
      explain: call("GET /terminals/:id/explain"),
      exec: (id, input, options) => exec(id, typeof input === "string" ? { command: input } : input, options),
      activity: bare("GET /terminals/:id/activity"),
      ports: bare("GET /terminals/:id/ports"),
      markSeen: bare("POST /terminals/:id/seen"),
      handoff: bare("POST /terminals/:id/handoff"),
      upload: async (id, { name, data }, { signal } = {}) =>
        (await sendAgain(endpoint, {
          method: "POST",
          path: `/terminals/${segment(id)}/uploads${queryString({ name })}`,
          headers: { "content-type": "application/octet-stream" },
          body: data,
          signal,
        })) as Uploaded,
    },
    launches: { list: call("GET /launches") },
    shares: {
      create: call("POST /terminals/:id/shares"),
      list: call("GET /terminals/:id/shares"),
      listAll: call("GET /shares"),
      revoke: bare("DELETE /shares/:id"),
    },
    projects: {
      add: call("POST /projects"),
      list: call("GET /projects"),
      get: bare("GET /projects/:id"),
      update: call("PATCH /projects/:id"),
      trust: call("POST /projects/:id/trust"),
      reject: bare("POST /projects/:id/reject"),
      remove: bare("DELETE /projects/:id"),
    },
    tasks: {
      add: call("POST /tasks"),
      list: call("GET /tasks"),
      get: bare("GET /tasks/:id"),
      wait: long("POST /tasks/:id/wait"),
      retry: bare("POST /tasks/:id/retry"),
      discard: bare("DELETE /tasks/:id"),
      async ownTerminal() {
        const id = process.env.YARD_TERMINAL_ID;
        const own = id ? await bare("GET /terminals/:id")(id).catch(() => null) : null;
        return own?.kind === "agent" ? own.id : undefined;
      },
    },
    worktrees: {
      markReviewed: call("POST /projects/:id/worktrees/:item/reviewed"),
      create: call("POST /projects/:id/worktrees"),
      list: call("GET /projects/:id/worktrees"),
      setUp: bare("POST /projects/:id/worktrees/:item/setup"),
      changes: bare("GET /projects/:id/worktrees/:item/changes"),
      diff: call("GET /projects/:id/worktrees/:item/diff"),
      file: call("GET /projects/:id/worktrees/:item/file"),
      checkpoints: bare("GET /projects/:id/worktrees/:item/checkpoints"),
      undo: call("POST /projects/:id/worktrees/:item/undo"),
      check: call("POST /projects/:id/worktrees/:item/check"),
      pullRequest: call("GET /projects/:id/worktrees/:item/pull-request"),
      feedback: call("GET /projects/:id/worktrees/:item/feedback"),
      handOver: call("POST /projects/:id/worktrees/:item/feedback"),
      sync: call("POST /projects/:id/worktrees/:item/sync"),
      allow: call("POST /projects/:id/worktrees/:item/allow"),
      restore: call("POST /projects/:id/restore"),
      merge: long("POST /projects/:id/worktrees/:item/merge"),
      push: long("POST /projects/:id/worktrees/:item/push"),
      removal: bare("GET /projects/:id/worktrees/:item/removal"),
      remove: (id, item, { signal, close, deleteBranch, teardown, discard, force } = {}) =>
        call("DELETE /projects/:id/worktrees/:item")(
          id,
          item,
          { close, deleteBranch, teardown, discard, force },
          { signal },
        ),
      prune: call("POST /projects/:id/prune"),
    },
    users: { create: call("POST /users"), list: call("GET /users"), remove: bare("DELETE /users/:id") },
    tokens: { create: call("POST /tokens"), list: call("GET /tokens"), revoke: bare("DELETE /tokens/:id") },
    logins: {
      createLink: call("POST /login-links"),
      listLinks: call("GET /login-links"),
      revokeLink: bare("DELETE /login-links/:id"),
      list: call("GET /logins"),
      revoke: bare("DELETE /logins/:id"),
    },
    push: {
      setup: bare("GET /push"),
      subscribe: call("POST /logins/:id/push"),
      unsubscribe: bare("DELETE /logins/:id/push"),
      test: bare("POST /logins/:id/push/test"),
    },
    hosts: { create: call("POST /hosts"), list: call("GET /hosts"), remove: bare("DELETE /hosts/:id") },
    audit: { list: call("GET /audit"), prune: call("POST /audit/prune") },
  };
}

/** The items of every page: `await allItems((cursor) => client.terminals.list({ cursor }))`. */
export async function allItems<T>(list: (cursor: string | undefined) => Promise<Page<T>>): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    items.push(...page.items);
    cursor = page.next ?? undefined;
  } while (cursor);
  return items;
}
