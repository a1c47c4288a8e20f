/**
 * A host ignores fields that it does not know, so the server must not send it one. Every call and field that link
 * version 1 lacks is a capability, named by its path. A host lists its own in `hello`, and a call that uses any other
 * is refused before it leaves the server.
 */
import type { AttachOptions, HostParams } from "../../protocol/host.ts";

/** Adding a call or a field to `HostParams` does not compile until it has a row here: what an older host cannot do. */
export const CAPABILITIES: Record<
  Outermost<Exclude<PathsOf<HostParams & { attach: AttachOptions }>, Version1>>,
  string
> = {
  "answer.request.values": "fill in the form of an agent's question",
  "create.launch.mode": "choose an agent's mode",
  "checkLaunch.launch.mode": "choose an agent's mode",
  "diff.version": "show an earlier version",
  "diff.since": "compare two versions",
  "diff.side": "compare two versions",
  file: "read a file of a version",
  "merge.request.expect": "merge one version only",
  "merge.request.force": "merge while an agent works",
  "push.request.expect": "push one version only",
  "push.request.force": "push while an agent works",
  "push.request.lease": "push with a lease",
  "send.request.from": "send a message of yard's own",
  "merge.request.check": "check a merge",
  "merge.trustedHash": "merge without working in your checkout",
  "merge.step": "merge without working in your checkout",
  "push.step": "push one version",
  "removeWorktree.step": "remove a worktree and keep track of that",
  "diff.turn": "show one turn's changes",
  beginCheck: "run a check",
  checkTogether: "run a check",
  checkpoints: "keep checkpoints",
  undo: "undo a turn",
  sync: "bring a base in",
  restoreWorktree: "restore a worktree",
  steps: "say what it has finished",
  issue: "work with pull requests",
  checkProposal: "work with pull requests",
  pullText: "work with pull requests",
  openPull: "work with pull requests",
  pulls: "work with pull requests",
  feedback: "work with pull requests",
  pullMerged: "work with pull requests",
  "createWorktree.sandbox": "build a sandbox",
  allowHost: "build a sandbox",
  planTask: "run tasks",
  inspectTask: "run tasks",
  park: "park an agent",
  "create.continues": "carry a conversation over",
  conversation: "give an agent's conversation",
  explain: "explain a terminal's status",
};

/** What the call would need the host to do that it cannot. Null if it can take the call. */
export function missingCapability(listed: readonly string[], method: string, params: object): string | null {
  for (const [path, purpose] of Object.entries<string>(CAPABILITIES)) {
    if (!listed.includes(path) && valueAt({ [method]: params }, path) !== undefined) return purpose;
  }
  return null;
}

function valueAt(root: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);
}

/** Such as "send", "send.request" and "send.request.text". */
type PathsOf<T> = T extends readonly unknown[]
  ? never
  : T extends object
    ? { [K in keyof T & string]-?: K | `${K}.${PathsOf<NonNullable<T[K]>>}` }[keyof T & string]
    : never;

/** The fields of a new call need no rows of their own. */
type Outermost<Paths extends string> = Exclude<Paths, `${Paths}.${string}`>;

type With<Name extends string, Fields extends string> = Name | `${Name}.${Fields}`;
type Actor = With<"actor", "id" | "name" | "owner" | "canDrive">;
type Wait = "match" | "quietMs" | "exit" | "status" | "since" | "timeoutMs";
type Place = With<"place", With<"project", "path" | "trustedHash"> | "worktree" | "cwd">;
type Launch = With<"launch", "kind" | "shell" | "service" | "database" | "provider" | "prompt" | "model" | "action">;
type Ticket = With<"ticket", "id" | "lasting" | "again">;
type Typing = "terminal" | Actor | Ticket | "key";
type InWorktree = "path" | "worktree";

/** What every host takes. Never add to it. */
type Version1 =
  | With<"attach", "terminal" | Actor | "offset" | "ack" | "watch" | "visible" | "preview" | "typist" | "forward">
  | With<"create", "id" | Launch | Place | "cols" | "rows" | "keep" | "script" | "after" | "session">
  | With<"create", With<"colors", "foreground" | "background" | "ansi"> | With<"loginVariables", string>>
  | With<"renew", "id" | "command" | "since">
  | With<"checkLaunch", Launch | Place>
  | With<"describe" | "ports", "terminals">
  | With<"update", "terminal" | "keep">
  | With<"close" | "activity" | "seen" | "reply" | "handoff", "terminal">
  | With<"send", Typing | With<"request", "text" | "keys" | "submit" | "force" | With<"wait", Wait>>>
  | With<"answer", Typing | With<"request", "question" | "choice" | "message" | "force" | With<"wait", Wait>>>
  | With<"exec", Typing | With<"request", "command" | "timeoutMs" | "force">>
  | With<"wait", "terminal" | Ticket | With<"request", Wait>>
  | With<"screen", "terminal" | "lines" | "format">
  | With<"previews", "terminals" | "lines">
  | With<"search", "terminals" | "text" | "limit">
  | With<"upload", "terminal" | Actor | "upload" | "name" | "data" | "step" | "insert">
  | With<"branches", "checkouts">
  | With<"inspect", "path" | "brief">
  | With<"launches", Place>
  | With<"worktrees", "path" | "branch">
  | With<"worktreePage", "path" | "only" | "start" | "limit">
  | With<"createWorktree", "path" | "branch" | "from">
  | With<"prepareWorktree", InWorktree | "trustedHash">
  | With<"changes", InWorktree>
  | With<"summaries", "path" | "worktrees" | "maxAgeMs">
  | With<"diff", InWorktree | "file" | "context">
  | With<"merge", InWorktree | With<"request", "message" | "squash">>
  | With<"push", InWorktree | With<"request", "message" | "remote">>
  | With<"removal", InWorktree | "trustedHash" | "intent">
  | With<"removeWorktree", InWorktree | "branch">;
