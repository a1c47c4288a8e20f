import { type ErrorBody, type ErrorCode, messageOf, YardError } from "../protocol/errors.ts";

export const EXIT = {
  failed: 1,
  usage: 2,
  unreachable: 3,
  notFound: 4,
  denied: 5,
  /** Worth trying again later. */
  busy: 6,
  ended: 7,
  /** As timeout(1). */
  timeout: 124,
  /** As ssh: the lower codes belong to the command that `exec` ran. */
  execFailed: 255,
} as const;

const EXIT_OF_ERROR: Partial<Record<ErrorCode, number>> = {
  invalid_request: EXIT.usage,
  too_large: EXIT.usage,
  server_unreachable: EXIT.unreachable,
  host_unreachable: EXIT.unreachable,
  not_found: EXIT.notFound,
  forbidden: EXIT.denied,
  unauthorized: EXIT.denied,
  terminals_disabled: EXIT.denied,
  untrusted_project: EXIT.denied,
  outside_workspace: EXIT.denied,
  launch_denied: EXIT.denied,
  busy: EXIT.busy,
  controlled: EXIT.busy,
  awaiting_answer: EXIT.busy,
  limit_reached: EXIT.busy,
  rate_limited: EXIT.busy,
  terminal_ended: EXIT.ended,
};

/** Ends a command with this code. A message goes to stderr. */
export class Exit extends Error {
  readonly exitCode: number;

  constructor(exitCode: number, message = "", cause?: unknown) {
    super(message, { cause });
    this.exitCode = exitCode;
  }
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof Exit) return error.exitCode;
  return (error instanceof YardError && EXIT_OF_ERROR[error.code]) || EXIT.failed;
}

/** A failure as the API would give it. One of the CLI's own gets the first error code that has its exit code. */
export function bodyOf(error: unknown): ErrorBody {
  const cause = error instanceof Exit ? error.cause : error;
  const message = messageOf(error);
  if (cause instanceof YardError) return { error: { ...cause.body.error, message } };
  const codes = Object.keys(EXIT_OF_ERROR) as ErrorCode[];
  const code = codes.find((each) => EXIT_OF_ERROR[each] === exitCodeOf(error));
  return { error: { code: code ?? (error instanceof Exit ? "conflict" : "internal"), message } };
}
