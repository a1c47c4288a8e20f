/** The limits and timings that users see or that two rooms share. */

const KiB = 1024;
const MiB = 1024 * KiB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** The longest delay that a timer takes, about 24 days. A longer one fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

// Requests

export const MIN_COLS = 2;
export const MIN_ROWS = 2;
export const MAX_COLS = 500;
export const MAX_ROWS = 300;
export const DEFAULT_COLS = 120;
export const DEFAULT_ROWS = 32;
export const MAX_NAME_CHARS = 160;
export const MAX_SEND_BYTES = MiB;
export const MAX_JSON_BYTES = 64 * KiB;
export const MAX_UPLOAD_BYTES = 25 * MiB;
/** Small enough that an upload shares the link with typing. */
export const UPLOAD_CHUNK_BYTES = 192 * KiB;
/** `exec`, `screen` and `wait` return the tail beyond this. */
export const MAX_TEXT_BYTES = MiB;
/** Characters that a search result shows on each side of its match. */
export const MATCH_CONTEXT_CHARS = 100;
export const DEFAULT_SCREEN_LINES = 200;
export const MAX_WAIT_MS = HOUR;
export const DEFAULT_WAIT_MS = 30 * SECOND;
/** For a wait for an agent's status or end: a turn takes minutes. */
export const DEFAULT_AGENT_WAIT_MS = HOUR;
export const DEFAULT_EXEC_MS = 2 * MINUTE;
/** Programs that report no status have answered when they have printed nothing for this long. */
export const ANSWERED_QUIET_MS = SECOND;
export const MAX_WAITED_TERMINALS = 100;
export const MAX_WAITED_STATUSES = 64;
export const MAX_SEND_KEYS = 4096;
/** Items and fields in one body, counted before it is parsed. Above the longest list that any request takes. */
export const MAX_BODY_VALUES = 10_000;
/** Enough for a long plan or a new file. It travels with each change of its terminal. */
export const MAX_QUESTION_CHARS = 64_000;
export const MAX_CHOICES = 50;
export const MAX_FORM_FIELDS = 50;
/** A terminal's conversation keeps its newest turns, within both of these. */
export const MAX_CONVERSATION_TURNS = 500;
export const MAX_CONVERSATION_CHARS = 2 * MiB;
/** One report from an agent's hook, which may hold a whole file that the agent wants to write. */
export const MAX_REPORT_BYTES = 16 * MiB;
/** For how long a request's Idempotency-Key is remembered. */
export const KEY_KEPT_MS = 10 * MINUTE;
export const MAX_KEY_CHARS = 255;
export const DEFAULT_PAGE_ITEMS = 100;
export const MAX_PAGE_ITEMS = 1000;

/**
 * What one token, login or guest link may have open at once: on a terminal of its person's `own`, on one of `others`,
 * and in `total`.
 */
export const QUOTAS = {
  viewers: { own: 256, others: 32, total: 2048, guest: 16 },
  waits: { own: 128, others: 32, total: 4096, guest: 16 },
  streams: { total: 128, guest: 16 },
  reads: { total: 1024, guest: 128 },
} as const;
/** All of one person's tokens and logins together may have this many times as much. */
export const QUOTA_SHARES_PER_PERSON = 4;

// Terminals

export const DEFAULT_PORT = 7420;
export const DEFAULT_MAX_TERMINALS = 5;
export const DEFAULT_IDLE_TIMEOUT_MS = 30 * MINUTE;
export const DEFAULT_SCROLLBACK_LINES = 5000;
export const MAX_SCROLLBACK_LINES = 100_000;
/** Ended terminals whose last screen a host keeps. */
export const ENDED_SCREENS_KEPT = 100;
/** Between SIGTERM and SIGKILL. */
export const KILL_GRACE_MS = 2 * SECOND;
/** Agents read an Enter that follows fast input within ~120 ms as part of that input. */
export const SUBMIT_GAP_MS = 150;
/** Scripts keep out of a line that a person may still be typing. */
export const TYPING_GUARD_MS = 3 * SECOND;
/** Input that ends a line or abandons it: Enter, Ctrl-C, Ctrl-D, Ctrl-U or Esc. ESC CR is an agent's new line. */
export const LINE_END = /(?<!\x1b)\r$|[\n\x03\x04\x15\x1b]$/;
/** After this pause in the middle of a line, control passes to a viewer that was waiting for the line's end. */
export const LINE_PAUSE_MS = SECOND;
/** Long enough for a page reload to keep control. */
export const CONTROL_GRACE_MS = 5 * SECOND;

// Worktrees

/** `changes` lists no more files than this. It counts them all. */
export const MAX_CHANGED_FILES = 3000;
export const MAX_DIFF_BYTES = 4 * MiB;
/** Unchanged lines around each change: enough for a whole file. */
export const MAX_DIFF_CONTEXT = 1_000_000;
/** A larger file is listed as large. Looking neither reads it nor counts its lines. */
export const LARGE_FILE_BYTES = 8 * MiB;
/** Of uncommitted files, one look reads no more than this. The largest are then listed as large too. */
export const MAX_SNAPSHOT_BYTES = 128 * MiB;
/** How long a version can be shown and compared after it was last seen, and how much room all of them may take. */
export const VERSION_KEPT_MS = 14 * DAY;
export const MAX_SNAPSHOT_STORE_BYTES = 512 * MiB;
export const MAX_CHANGES_AGE_MS = MINUTE;
/** How many other worktrees are read to find overlaps. */
export const MAX_OVERLAP_WORKTREES = 32;
/** It is one argument of git's, and Linux takes 128 KiB for one. */
export const MAX_COMMIT_MESSAGE_CHARS = 16_000;
/** Set-ups and teardowns at once on one host. They do not count as open terminals. */
export const MAX_WORKTREE_SCRIPTS = 32;
export const TEARDOWN_WAIT_MS = 10 * MINUTE;

// Ports

/** A terminal's list holds its lowest ports. Higher ones can still be forwarded. */
export const MAX_LISTED_PORTS = 1000;
/** Forwards that one person may have open on a server. */
export const MAX_FORWARDS = 16;
/** Open at once through one forward. A browser opens six, and one for each WebSocket. */
export const MAX_FORWARD_CONNECTIONS = 128;
/** Bytes in flight each way on one forwarded connection. */
export const CONNECTION_WINDOW_BYTES = 256 * KiB;

// Streams

/** Output that a returning viewer can resume from. */
export const RING_BYTES = MiB;
/** The same, while much of it is on its way to a far viewer. */
export const WIDE_RING_BYTES = 4 * MiB;
export const MAX_OUTPUT_FRAME_BYTES = 32 * KiB;
export const MAX_INPUT_FRAME_BYTES = 64 * KiB;
export const MAX_CONTROL_FRAME_BYTES = KiB;
/** Output in flight to one viewer between host and server: a flood queues no more than this ahead of others. */
export const OUTPUT_WINDOW_BYTES = 256 * KiB;
/** Input in flight from one viewer before its socket is paused. */
export const INPUT_WINDOW_BYTES = 256 * KiB;
/** Output sent but not yet drawn, for viewers that ack: it is what Ctrl-C has to wait for. */
export const ACK_WINDOW_BYTES = 128 * KiB;
/**
 * With high latency both output windows grow, up to these. Each is small enough that output lost with a socket is still in
 * the ring.
 */
export const MAX_OUTPUT_WINDOW_BYTES = (RING_BYTES * 3) / 4;
export const MAX_ACK_WINDOW_BYTES = (WIDE_RING_BYTES * 3) / 4;
/** With a shorter round trip than this, windows stay as they are. */
export const NEAR_MS = 10;
/** A controller that takes nothing for this long stops holding the program back. */
export const CONTROLLER_STALL_MS = 5 * SECOND;
/** A viewer that takes nothing for this long is closed. */
export const SLOW_CONSUMER_MS = 30 * SECOND;
/** How often the link, viewers' sockets and event streams show that they are alive. */
export const HEARTBEAT_MS = 2 * SECOND;
/** Silence after which the other end of a link counts as unreachable. */
export const LINK_SILENCE_MS = 8 * SECOND;
/** Silence after which a viewer's socket counts as dead. Longer than the link's: phones stall. */
export const VIEWER_SILENCE_MS = 15 * SECOND;

// Renewal

/** How long a new executable may take to try the state. It draws every screen. */
export const RENEWAL_CHECK_MS = MINUTE;
export const RENEWAL_ANSWER_MS = 3 * MINUTE;
/** How long callers and hooks wait for a host that is being renewed or started again, before it counts as unreachable. */
export const RENEWAL_GAP_MS = 20 * SECOND;
/** How long a server that is to restart waits for the requests that are under way, such as uploads. */
export const RESTART_LULL_MS = 10 * SECOND;
/** How long a client's open call waits for a server that has hung up to come back. */
export const RESTART_PATIENCE_MS = 15 * SECOND;
/**
 * How long a host keeps a call whose server has hung up, or its result. The caller may also have to wait for the host's
 * link.
 */
export const TICKET_KEPT_MS = 3 * RESTART_PATIENCE_MS;

// Notifications

/** No notification is sent if the need is met within this time, as when a script answers. */
export const ATTENTION_SETTLE_MS = 500;
/** How long a push service keeps a message for a device that is switched off: a night, and no longer than it matters. */
export const PUSH_TTL_MS = 12 * HOUR;
export const PUSH_TIMEOUT_MS = 10 * SECOND;
/** The pauses before further tries. Together they outlast a restart of the router. */
export const PUSH_RETRIES_MS = [SECOND, 10 * SECOND, MINUTE, 5 * MINUTE];
/** Edge's endpoints are the longest, at about 500. */
export const MAX_PUSH_ENDPOINT_CHARS = 2048;
/** `on_attention` is killed after this long. A desktop notifier may wait for a click. */
export const HOOK_DEADLINE_MS = MINUTE;
/** Runs of `on_attention` at once, and in the queue behind them: one that hangs must not use up the machine. */
export const MAX_RUNNING_HOOKS = 32;
export const MAX_WAITING_HOOKS = 1000;

// Access

export const LOGIN_LINK_MS = 15 * MINUTE;
export const INVITE_LINK_MS = 7 * DAY;
export const LOGIN_MS = 30 * DAY;
/** For how long the holder of an expired or revoked link or login is told why it ended. */
export const ENDED_ACCESS_KEPT_MS = 30 * DAY;
export const DEFAULT_SHARE_MS = HOUR;
export const MAX_SHARE_MS = 30 * DAY;
export const FAILED_LOGINS_PER_MINUTE = 20;
export const DEFAULT_AUDIT_RETENTION_MS = 90 * DAY;

export const DISCARDED_KEPT_MS = 30 * 24 * HOUR;
/** Of one worktree. Earlier ones are dropped. */
export const MAX_CHECKPOINTS = 200;
export const MAX_CHECKED_TOGETHER = 32;
/** A check that runs for longer is taken to hang, unless yard.toml gives it longer. */
export const DEFAULT_CHECK_MS = HOUR / 2;
/** How often a failed check goes back to a task's agent. */
export const DEFAULT_FIX_ATTEMPTS = 2;
export const DEFAULT_MAX_WORKING = 3;
export const DEFAULT_PARK_AFTER_MS = HOUR / 6;
export const MAX_QUEUED_TASKS = 1000;
/** Of one sandbox. */
export const MAX_REFUSED_HOSTS = 20;
