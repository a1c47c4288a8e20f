import type { Problem } from "./task.ts";

/** Every error code, with the HTTP status that carries it. */
export const ERROR_STATUS = {
  unauthorized: 401,
  forbidden: 403,
  terminals_disabled: 403,
  untrusted_project: 403,
  outside_workspace: 403,
  launch_denied: 403,
  not_found: 404,
  terminal_ended: 409,
  controlled: 409,
  busy: 409,
  awaiting_answer: 409,
  limit_reached: 409,
  conflict: 409,
  host_outdated: 409,
  too_large: 413,
  invalid_request: 422,
  launch_failed: 422,
  rate_limited: 429,
  internal: 500,
  host_unreachable: 503,
  storage_unavailable: 503,
  /** No server answers, or the one that took a call has gone and its result with it. */
  server_unreachable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

/** What a `not_found` looked for: a noun such as "worktree", and the id or name that was given. */
export interface Missing {
  noun: string;
  ref: string;
}

export interface ErrorBody {
  error: { code: ErrorCode; message: string; problem?: Problem; missing?: Missing };
}

/** The one error type. Its message is shown to people: it names the cause and the way out. */
export class YardError extends Error {
  override readonly name = "YardError";
  readonly code: ErrorCode;
  /** Set when a worktree's agent could mend the cause. */
  readonly problem: Problem | undefined;

  constructor(code: ErrorCode, message: string, problem?: Problem) {
    super(message);
    this.code = code;
    this.problem = problem;
  }

  get status(): number {
    return ERROR_STATUS[this.code] ?? 500;
  }

  get body(): ErrorBody {
    return { error: { code: this.code, message: this.message, problem: this.problem } };
  }
}

export class NotFound extends YardError {
  readonly missing: Missing;

  constructor(missing: Missing, message: string) {
    super("not_found", message);
    this.missing = missing;
  }

  override get body(): ErrorBody {
    return { error: { ...super.body.error, missing: this.missing } };
  }
}

/** A failure after which something may have been typed, so that the request must not be tried again. */
export class PartlyDone extends YardError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
