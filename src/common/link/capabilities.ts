/**
 * A host ignores fields that it does not know, so the server must not send it one. Every call and field that link
 * version 1 lacked is a capability, named by its path. A host lists its own in `hello`, and a call that uses any other
 * is refused before it leaves the server.
 */
import type { AttachOptions, HostParams } from "../../protocol/host.ts";

/** Adding a call or a field to `HostParams` does not compile until it has a row here: what an older host cannot do. */
export const CAPABILITIES: Record<
  Outermost<Exclude<PathsOf<HostParams & { attach: AttachOptions }>, Version1>>,
  string
> = {
  branches: "tell which branch a terminal is on now",
  "attach.preview": "send the screen ahead of its history",
  "attach.visible": "leave a result unseen when a viewer attaches",
  "upload.insert": "store a file without typing its path",
  answer: "answer an agent's question",
  renew: "replace its program",
  "send.ticket": "go on with a send after its server has restarted",
  "exec.ticket": "go on with a command after its server has restarted",
  "wait.ticket": "go on with a wait after its server has restarted",
  conversation: "give an agent's conversation",
  explain: "explain a terminal's status",
  reply: "give an agent's reply",
  "create.launch.model": "choose an agent's model",
  "send.key": "recognise a repeated send",
  "create.script": "set up or tear down a worktree",
  "create.after": "wait for a worktree's set-up",
  "create.loginVariables": "take SSH_AUTH_SOCK and DISPLAY from the caller",
  ports: "list or forward a terminal's ports",
  "attach.forward": "forward a port",
  "create.colors": "give a new terminal its window's colours",
  "create.session": "resume an agent's conversation",
  checkLaunch: "check a launch ahead of time",
  "worktrees.branch": "find a branch's worktree",
  "inspect.brief": "check a project's files alone",
  worktreePage: "list worktrees a page at a time",
  prepareWorktree: "set up a worktree",
  changes: "show a worktree's changes",
  summaries: "show a worktree's changes",
  diff: "show a worktree's changes",
  merge: "merge a worktree",
  push: "push a branch",
  removal: "tell what removing a worktree would lose",
  "removeWorktree.branch": "delete a worktree's branch",
  "exec.key": "recognise a repeated command",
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
type Launch = With<"launch", "kind" | "shell" | "service" | "database" | "provider" | "prompt" | "action">;

/** What every host takes. Never add to it. */
type Version1 =
  | With<"attach", "terminal" | Actor | "offset" | "ack" | "watch" | "typist">
  | With<"create", "id" | Launch | Place | "cols" | "rows" | "keep">
  | With<"describe", "terminals">
  | With<"update", "terminal" | "keep">
  | With<"close" | "activity" | "seen" | "handoff", "terminal">
  | With<"send", "terminal" | Actor | With<"request", "text" | "keys" | "submit" | "force" | With<"wait", Wait>>>
  | With<"screen", "terminal" | "lines" | "format">
  | With<"wait", "terminal" | With<"request", Wait>>
  | With<"exec", "terminal" | Actor | With<"request", "command" | "timeoutMs" | "force">>
  | With<"previews", "terminals" | "lines">
  | With<"search", "terminals" | "text" | "limit">
  | With<"upload", "terminal" | Actor | "upload" | "name" | "data" | "step">
  | With<"inspect" | "worktrees", "path">
  | With<"launches", Place>
  | With<"createWorktree", "path" | "branch" | "from">
  | With<"removeWorktree", "path" | "worktree">;
