/**
 * What a server may ask of a host, and what a host tells it. Released shapes only ever gain optional fields:
 * a host outlives many servers.
 */

import { z } from "zod";
import { Conversation, Explanation, Reply } from "./agent.ts";
import { TaskChanges } from "./backlog.ts";
import type { Colors } from "./colors.ts";
import { FeedbackItem, ForgeRepository, PullFacts } from "./forge.ts";
import type { AttachQuery, ClientFrame, ServerFrame } from "./frames.ts";
import { TerminalPorts } from "./ports.ts";
import { Inspection, LaunchOption, RefusedHosts, Worktree, WorktreeCheck, WorktreeIdentity } from "./project.ts";
import type { PtyDriverName } from "./pty.ts";
import { Renewed, type RenewRequest } from "./renewal.ts";
import {
  type Answer,
  Answered,
  type Exec,
  Executed,
  LineMatch,
  type ScreenQuery,
  ScreenText,
  type Send,
  Sent,
  Uploaded,
  type Wait,
  Waited,
} from "./scripting.ts";
import type { AuditDetail } from "./server.ts";
import {
  Changes,
  Checked,
  Checkpoint,
  Diff,
  FileBytes,
  type FileQuery,
  type Merge,
  Merged,
  type Push,
  Pushed,
  RemovalFacts,
  SummaryOrError,
  type Sync,
  Synced,
  type Undo,
} from "./task.ts";
import { Activity, type Launch, LiveTerminal } from "./terminal.ts";

/** Who acts on a terminal. The server has checked that they may. */
export interface Actor {
  id: string;
  name: string;
  owner: boolean;
  canDrive: boolean;
}

export interface HostSettings {
  enableShell: boolean;
  workspace: string;
  maxTerminals: number;
  /** A flag or a variable gives the limit, so the settings file cannot raise it. */
  maxTerminalsFixed?: boolean;
  /** 0 is never. */
  idleTimeoutMs: number;
  scrollback: number;
  maxWorking?: number;
  parkAfterMs?: number;
  /** Left out for the platform's default. */
  pty?: PtyDriverName;
  /** SHELL_BIN, else $SHELL, of whoever gave these settings. */
  defaultShell?: string;
  /** SSH_AUTH_SOCK, DISPLAY and their kind, of whoever gave these settings. */
  loginVariables?: Record<string, string>;
}

/** What lets a server tell a remote host's successor from a second process with its token. */
export const Whereabouts = z.object({
  machine: z.string().max(64),
  /** The pids of the other remote hosts on that machine. */
  others: z.array(z.number()),
  /** Its operator says that any earlier process is gone. */
  takeOver: z.boolean(),
});
export type Whereabouts = z.infer<typeof Whereabouts>;

/** The process that last joined as a remote host. */
export interface HostProcess {
  instance: string;
  pid: number;
  machine?: string;
}

export const HostInfo = z.object({
  version: z.string(),
  pid: z.number(),
  /** Its keeper's, which stays the same when the host is started again after a crash. */
  keeperPid: z.number().optional(),
  platform: z.string(),
  pty: z.string(),
  enableShell: z.boolean(),
  workspace: z.string(),
  maxTerminals: z.number(),
  idleTimeoutMs: z.number(),
  maxWorking: z.number().optional(),
  parkAfterMs: z.number().optional(),
});
export type HostInfo = z.infer<typeof HostInfo>;

/** Where a launch happens: the default workspace when `project` is left out. */
export interface Place {
  project?: {
    path: string;
    /** Null while nobody has trusted the project. */
    trustedHash: string | null;
  };
  /** An id, branch or path among the project's worktrees. */
  worktree?: string;
  cwd?: string;
}

interface On {
  terminal: string;
}

/** Names one call, so that whoever repeats it is joined to it, or given its result. */
export interface Ticket {
  id: string;
  /** The caller will return after a restart of the server, so the call goes on for a while when the link drops. */
  lasting?: boolean;
  /** The caller has returned to an earlier call. If the host does not know that call, it starts nothing. */
  again?: boolean;
}

/** The calls that may run for hours. They outlast a renewal. */
export const LONG_CALLS = ["send", "answer", "exec", "wait"] as const;
export type LongCall = (typeof LONG_CALLS)[number];

interface Keyed {
  ticket?: Ticket;
  /** A repeat with this key gets the first result, also when it comes from another server. */
  key?: string;
}

interface InWorktree {
  /** The project's directory. */
  path: string;
  /** An id, branch or path. */
  worktree: string;
}

export type WorktreeScript = "setup" | "teardown" | "check";

/** Names a merge, push or removal, and who asked for it. */
const StepOrder = z.object({
  id: z.string(),
  project: z.string(),
  user: z.object({ id: z.string(), name: z.string() }).nullable(),
});
export type StepOrder = z.infer<typeof StepOrder>;

const DoneStep = StepOrder.extend({
  what: z.enum(["merged", "pushed", "removed", "cut_off"]),
  detail: z.record(z.string(), z.union([z.string(), z.boolean(), z.null()])),
});
export type DoneStep = z.infer<typeof DoneStep>;

interface Trusted {
  trustedHash: string | null;
}

export interface HostParams {
  create: {
    id: string;
    launch: Launch;
    place: Place;
    cols: number;
    rows: number;
    colors?: Colors;
    keep: boolean;
    /** Run this instead of `launch`. `place.worktree` is then an id. */
    script?: WorktreeScript;
    /** The terminal of the set-up that was started for this launch. */
    after?: string;
    /** The login variables of the local CLI that asked, instead of those in the settings. */
    loginVariables?: Record<string, string>;
    /** The conversation that an agent is to continue. */
    session?: string;
    /** The ended terminal whose turns it takes over, or whose first prompt if it never started. */
    continues?: string;
  };
  /** Only a local host takes this from its server. */
  renew: RenewRequest;
  /** Throws what `create` would, unless set-up might yet mend the cause. */
  checkLaunch: { launch: Launch; place: Place };
  /** Fresh facts about those of these terminals that the host knows. */
  describe: { terminals: string[] };
  update: On & { keep: boolean };
  /** Resolves when every process is gone. */
  close: On;
  /** Closes an agent that rests, can be resumed, and has no viewer, draft or job. Otherwise the answer is null. */
  park: On;
  activity: On;
  /** Someone has looked: `done` becomes `idle`. */
  seen: On;
  send: On & Keyed & { actor: Actor; request: Send };
  answer: On & Keyed & { actor: Actor; request: Answer };
  reply: On;
  conversation: On;
  /** Without `content`, the answer quotes nothing that was typed or shown. */
  explain: On & { content?: boolean };
  screen: On & ScreenQuery;
  wait: On & { request: Wait; ticket?: Ticket };
  exec: On & Keyed & { actor: Actor; request: Exec };
  previews: { terminals: string[]; lines: number };
  /** The listening ports of each of these terminals that is live. */
  ports: { terminals: string[] };
  search: { terminals: string[]; text: string; limit: number };
  /** One base64 chunk of the file `upload`, from the controller. The last one types the path in, unless told not to. */
  upload: On & {
    actor: Actor;
    upload: string;
    name: string;
    data: string;
    step: "more" | "last" | "abort";
    insert?: false;
  };
  /** Opens the desktop's terminal program on `yard attach`. */
  handoff: On;
  /** The branch of each checkout, given as its worktree's id and a directory in it. Null is a detached HEAD. */
  branches: { checkouts: { id: string; inside: string }[] };
  /** With `brief`, only as much as a list shows: `files` is empty and `git` is false. */
  inspect: { path: string; brief?: true };
  launches: { place: Place };
  /** With `branch`, only the one that has it checked out. */
  worktrees: { path: string; branch?: string };
  /** `start` and the answer's `next` are places in git's list. `only` are ids. */
  worktreePage: { path: string; only?: string[]; start: number; limit: number };
  createWorktree: { path: string; branch: string; from?: string; sandbox?: true };
  allowHost: InWorktree & { host: string };
  /** Copies files into it and gives it its ports. */
  prepareWorktree: InWorktree & { trustedHash: string };
  changes: InWorktree;
  /** `worktrees` are ids. */
  summaries: { path: string; worktrees: string[]; maxAgeMs: number };
  diff: InWorktree & {
    file?: string;
    context?: number;
    version?: string;
    since?: string;
    side?: "old" | "new";
    turn?: number;
  };
  file: InWorktree & { query: FileQuery };
  /** Notes which version is about to be checked in this terminal, unless there is no check or a script is running. */
  beginCheck: InWorktree & Trusted & On;
  checkTogether: Trusted & { path: string; worktrees: string[] };
  /** Throws unless a task could start so. With `avoid`, the branch gets a name that is not taken. */
  planTask: { place: Place; branch: string; avoid?: string[]; launch?: Launch; from?: string; sandbox?: boolean };
  inspectTask: InWorktree;
  checkpoints: InWorktree;
  undo: InWorktree & { request: Undo };
  sync: InWorktree & { request: Sync };
  merge: InWorktree & Trusted & { request: Merge; step: StepOrder };
  push: InWorktree & { request: Omit<Push, "pr" | "title" | "body" | "draft">; step: StepOrder };
  issue: { path: string; number: number };
  pullText: InWorktree;
  /** Throws unless its pull request would show the changes that yard shows. `open` is whether it has one already. */
  checkProposal: InWorktree & { open: boolean };
  openPull: InWorktree & {
    remote: string;
    given: Pick<Push, "title" | "body" | "draft">;
    usual: { title: string; body: string };
  };
  pulls: { path: string; repository: ForgeRepository; numbers: number[] };
  feedback: { path: string; repository: ForgeRepository; number: number; given: string[] };
  /** The forge has merged `head` as `commit`. */
  pullMerged: InWorktree & { head: string; commit: string };
  restoreWorktree: Trusted & { path: string; branch: string };
  /** Those that have happened and are not audited. `told` are now. With `wait`, those under way end first. */
  steps: { told?: string[]; wait?: boolean };
  /** Unless `intent` is "look", the repository's filters may run. */
  removal: InWorktree & { trustedHash: string | null; intent: "look" | "remove" | "remove-without-teardown" };
  /** "if-untouched" deletes a branch that was made with the worktree and never used. */
  removeWorktree: InWorktree & { branch?: "keep" | "delete" | "if-untouched" | "discard"; step?: StepOrder };
}

/** The server checks every answer, because a remote host is another person's machine. */
export const HOST_RESULTS = {
  create: z.object({ terminal: LiveTerminal, worktree: WorktreeIdentity.nullable() }),
  renew: Renewed,
  checkLaunch: z.null(),
  describe: z.array(LiveTerminal),
  update: LiveTerminal,
  close: LiveTerminal,
  park: LiveTerminal.nullable(),
  activity: Activity,
  seen: LiveTerminal,
  send: Sent,
  answer: Answered,
  reply: Reply,
  conversation: Conversation,
  explain: Explanation,
  screen: ScreenText,
  wait: Waited,
  exec: Executed,
  previews: z.record(z.string(), z.string()),
  ports: z.record(z.string(), TerminalPorts),
  search: z.object({ items: z.array(LineMatch), truncated: z.boolean() }),
  upload: Uploaded.nullable(),
  handoff: z.object({ program: z.string() }),
  branches: z.record(z.string(), z.string().max(4096).nullable()),
  inspect: Inspection,
  launches: z.array(LaunchOption),
  worktrees: z.array(Worktree),
  worktreePage: z.object({ items: z.array(Worktree), next: z.number().int().min(0).nullable() }),
  createWorktree: Worktree,
  allowHost: Worktree,
  prepareWorktree: z.object({ worktree: Worktree, hasSetup: z.boolean() }),
  changes: Changes,
  summaries: z.record(z.string(), SummaryOrError),
  diff: Diff,
  file: FileBytes,
  beginCheck: z.object({
    worktree: Worktree,
    hasCheck: z.boolean(),
    begins: z.boolean(),
  }),
  planTask: z.object({ branch: z.string(), exists: z.boolean(), sandboxed: z.boolean() }),
  inspectTask: z.object({
    worktree: z.string(),
    changes: TaskChanges,
    merged: z.boolean(),
    check: WorktreeCheck,
    fixAttempts: z.number(),
    refused: RefusedHosts,
  }),
  checkTogether: Checked,
  checkpoints: z.array(Checkpoint),
  undo: z.object({ checkpoint: Checkpoint, worktree: Worktree }),
  sync: Synced,
  restoreWorktree: Worktree,
  steps: z.array(DoneStep),
  merge: Merged,
  push: Pushed,
  issue: z.object({ title: z.string(), body: z.string() }),
  pullText: z.object({ worktree: z.string(), branch: z.string().nullable(), title: z.string(), body: z.string() }),
  openPull: z.object({ repository: ForgeRepository, facts: PullFacts }),
  pulls: z.array(PullFacts),
  feedback: z.array(FeedbackItem),
  pullMerged: z.null(),
  checkProposal: z.null(),
  removal: RemovalFacts,
  removeWorktree: Worktree,
} satisfies Record<keyof HostParams, z.ZodType>;

export type HostMethod = keyof HostParams;
export type HostResult<M extends HostMethod> = z.infer<(typeof HOST_RESULTS)[M]>;

/** `signal` aborts when the caller hangs up or the link drops. Handlers throw YardError. */
export type HostHandlers = {
  [M in Exclude<HostMethod, "renew">]: (
    params: HostParams[M],
    signal: AbortSignal,
  ) => HostResult<M> | Promise<HostResult<M>>;
};

export type HostEvent =
  /** Anything but `outputBytes` changed. Changes of title, directory and size may be merged. */
  | { type: "terminal"; terminal: LiveTerminal }
  /** These terminals printed something. At most one a second from a host. */
  | { type: "output"; terminals: string[] }
  /** The host has been told to stop, as at a shutdown, and is about to close its terminals. */
  | { type: "stopping" }
  /** The sandbox of this terminal has been refused another host. */
  | { type: "refused"; terminal: string }
  /** A change of control, as `control.<verb>`. */
  | { type: "audit"; terminal: string; action: string; user: string | null; detail: AuditDetail };

export interface AttachOptions extends AttachQuery {
  terminal: string;
  actor: Actor;
  /** Makes the stream a forward to this port instead of a viewer. */
  forward?: number;
}

/** The connection to one viewer, as a terminal sees it. */
export interface ViewerPort {
  /** Bytes of output that the connection can take now. A snapshot may exceed this. */
  readonly room: number;
  /** Copies `bytes`. */
  data(bytes: Uint8Array): void;
  frame(frame: ServerFrame): void;
  /** This much of the viewer's input has been written or dropped, so that it may send more. */
  inputDone(bytes: number): void;
  /** Nothing more is called on the viewer's handle, not even `detach`. */
  close(code: number, reason: string): void;
}

/** One viewer's place in a terminal, as the link sees it. */
export interface ViewerHandle {
  /** The terminal may keep `bytes`. */
  input(bytes: Uint8Array): void;
  frame(frame: ClientFrame): void;
  /** The port's `room` has grown. */
  drained(): void;
  detach(): void;
}

/** A host, as its link sees it. */
export interface HostEndpoint {
  readonly handlers: HostHandlers;
  info(): HostInfo;
  /** The live terminals and the ended ones still kept. */
  terminals(): LiveTerminal[];
  /** A local host takes the settings of each new server. Only the idle time-out reaches open terminals. */
  configure(settings: HostSettings): void;
  /** While no server is connected, nobody can use a terminal, so none expires. */
  setReachable(reachable: boolean): void;
  /** Throws `not_found`. May call the port before it returns. */
  attach(options: AttachOptions, port: ViewerPort): ViewerHandle;
  /** Returns the function that stops listening. */
  listen(listener: (event: HostEvent) => void): () => void;
}
