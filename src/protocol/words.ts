/** The fixed vocabulary, apart from the schemas so that the CLI and the browser load it without zod. */

export const KINDS = ["shell", "service", "database", "agent", "action"] as const;
export type Kind = (typeof KINDS)[number];

export const SHELLS = ["sh", "bash", "zsh", "fish", "pwsh", "powershell", "cmd"] as const;
export type ShellName = (typeof SHELLS)[number];

export const LIVE_STATES = ["starting", "running"] as const;
export const ENDED_STATES = ["exited", "terminated", "expired", "interrupted", "failed"] as const;
export const STATES = [...LIVE_STATES, ...ENDED_STATES] as const;
export type State = (typeof STATES)[number];

export function isLive(state: State): boolean {
  return state === "starting" || state === "running";
}

export const STATUSES = ["working", "needs_input", "done", "idle"] as const;
export type Status = (typeof STATUSES)[number];

/** The statuses of an agent that has ended its turn or cannot go on. */
export const TURN_OVER: Status[] = ["done", "needs_input", "idle"];

export const OUTCOMES = ["ok", "failed"] as const;

/** Null where the driver could not tell how the program ended. */
export function outcomeOfExit({
  exitCode,
  signal,
}: {
  exitCode: number | null;
  signal: string | null;
}): "ok" | "failed" | null {
  return exitCode === 0 ? "ok" : exitCode === null && signal === null ? null : "failed";
}

/** How an agent's turn ended. Only `replied` has the outcome `ok`. */
export const ENDINGS = ["replied", "failed", "interrupted", "not_taken", "unknown"] as const;

export function outcomeOfEnding(ending: (typeof ENDINGS)[number]): "ok" | "failed" | null {
  return ending === "replied" ? "ok" : ending === "failed" ? "failed" : null;
}

/** An agent's own ways of working: it only plans, or it edits files without asking. */
export const MODES = ["plan", "edits"] as const;
export type Mode = (typeof MODES)[number];

export const FINAL_TASK_STATES = ["merged", "discarded"] as const;
export const TASK_STATES = ["queued", "working", "checking", "ready", "needs_you", ...FINAL_TASK_STATES] as const;
export type TaskState = (typeof TASK_STATES)[number];

export const EFFECTS = ["allow", "allow_always", "deny", "other"] as const;

export const SHARINGS = ["private", "watch", "drive"] as const;
export type Sharing = (typeof SHARINGS)[number];

export const ROLES = ["admin", "member"] as const;
export type Role = (typeof ROLES)[number];

export const SCOPES = ["full", "agents", "read"] as const;
export type Scope = (typeof SCOPES)[number];

export const AGENT_CAPTURE = "user_visible_terminal_output_only";

/** The id and the name of the host that the server starts itself. */
export const LOCAL_HOST = "local";

/** A request with this header gives up whatever its credential allows beyond the named scope. */
export const SCOPE_HEADER = "yard-scope";
/** The local CLI's SSH_AUTH_SOCK, DISPLAY and their kind, as a query string. A header, so that an older server ignores it. */
export const LOGIN_VARIABLES_HEADER = "yard-login-variables";

/** `OSC 7420 ; status ; <a Status> ST` sets a terminal's status: `yard notify` writes it. */
export const YARD_OSC = 7420;

/** Where a remote host's link arrives. */
export const LINK_PATH = "/api/v1/link";

/** A repeat of a request with this header gets the first one's result, and does nothing. */
export const KEY_HEADER = "idempotency-key";
/** Names a send, answer, command or wait, so that its caller can come back to it after a restart of the server. */
export const TICKET_HEADER = "yard-ticket";
/** Follows the ticket when the caller comes back. */
export const TICKET_AGAIN = "; again";

/** Holds a terminal's secret, a colon, and the path of the socket on which its host takes reports. */
export const REPORTS_VARIABLE = "YARD_REPORTS";

/** The argument that makes the binary the local host. Only the server passes it. */
export const HOST_ROLE = "--local-host";

/** Carries the first settings to a new local host. */
export const SETTINGS_VARIABLE = "YARD_HOST_SETTINGS";
/** Before a host's own arguments, makes the binary that host's keeper. */
export const KEEPER_ROLE = "--keeper";
/** Tells a host of its keeper. */
export const KEEPER_VARIABLE = "YARD_KEEPER";
/** Begins the last line of a keeper that has given up. */
export const CRASH_LOOP = "yard: The host has crashed";

/** The hidden command that an agent's hooks run, with the name of its provider. */
export const REPORT_COMMAND = "__report";

/** Tells a host's next program where the state is. Released hosts use these three with every later yard. */
export const RENEWAL_VARIABLE = "YARD_RENEWAL";
/** Restores the state on standard input as a trial, and then prints CHECK_PASSED. */
export const CHECK_RENEWAL_COMMAND = "--check-renewal";
export const CHECK_PASSED = "This yard can take over.";

/** Names, for clients with an emulator of their own, how the host's behaves: Unicode 18 widths, and a resize keeps all text. */
export const EMULATION = 2;

/** Under a preview's origin. It needs no login, and takes a WebSocket too. */
export const PREVIEW_HEALTH_PATH = "/.yard/health";
