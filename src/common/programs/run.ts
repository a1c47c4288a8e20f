import { type FileHandle, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { messageOf, YardError } from "../../protocol/errors.ts";

export type Env = Record<string, string>;

export interface ChildOptions {
  cwd: string;
  env: Env;
  deadlineMs: number;
  /** Stops reading once the output holds this: a daemon that the child left behind may keep the pipe open. */
  until?: string;
  /** Stops reading this long after the child's exit, for the same reason. */
  lingerMs?: number;
  /** Bytes, or an open file. */
  input?: Uint8Array | number;
  /** Of stdout. latin1 gives one character for each byte. */
  encoding?: "utf8" | "latin1";
  /** A child that prints more is ended, and its result is `cut`. */
  maxChars?: number;
  /** Ends it, with its process group, if this process dies. Not on Windows. */
  tied?: boolean;
  /** It is to finish even if this process dies. So its errors go to a file: writing to a pipe that nobody reads would kill it. */
  outlives?: boolean;
}

export interface ChildResult {
  ok: boolean;
  exitCode: number;
  cut: boolean;
  stdout: string;
  stderr: string;
}

/** Far more than git or Compose say about one project. */
const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;
const MAX_ERROR_BYTES = 64 * 1024;
const MAX_CAUSE_CHARS = 500;
const TETHER =
  '( (while kill -0 $$; do kill -0 $PPID || kill -KILL -$$; sleep 0.2; done) & ) >/dev/null 2>&1; exec "$@"';

/** The program could not be started, or did not finish in time. */
export class ChildError extends YardError {
  /** The cause without the advice, for a caller that has its own. */
  readonly fault: string;

  constructor(fault: string, advice?: string) {
    super("launch_failed", advice ? `${fault}. ${advice}` : fault);
    this.fault = fault;
  }
}

/** Runs a program to its end, with no terminal to ask questions on. Throws a ChildError past the deadline. */
export async function runChild(argv: string[], options: ChildOptions): Promise<ChildResult> {
  const { cwd, env, deadlineMs, until, lingerMs, input = "ignore", encoding, maxChars } = options;
  const name = basename(argv[0] ?? "");
  await using errors = options.outlives ? await namelessFile() : null;
  let child: Bun.Subprocess<"ignore" | Uint8Array | number, "pipe", "pipe" | number>;
  try {
    // On Windows a detached program has no console, so each one that it starts would open a window.
    const detached = process.platform !== "win32";
    const command = options.tied && detached ? ["/bin/sh", "-c", TETHER, "sh", ...argv] : argv;
    child = Bun.spawn(command, { cwd, env, stdio: [input, "pipe", errors?.fd ?? "pipe"], detached, windowsHide: true });
  } catch (error) {
    throw new ChildError(`Could not run ${name}: ${messageOf(error)}`);
  }
  const stop = new AbortController();
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    killGroup(child);
    late.reject(new ChildError(`${name} did not finish in ${deadlineMs / 1000} s`, "Try it in a shell to see why."));
  }, deadlineMs);
  if (lingerMs !== undefined) void child.exited.then(() => setTimeout(() => stop.abort(), lingerMs).unref());
  const finish = async (): Promise<ChildResult> => {
    const isTooLong = (text: string): boolean => maxChars !== undefined && text.length > maxChars;
    const isEnough = (text: string): boolean => isTooLong(text) || (until !== undefined && text.includes(until));
    const piped = child.stderr instanceof ReadableStream && collect(child.stderr, stop.signal);
    const stdout = await collect(child.stdout, stop.signal, { isEnough, encoding, maxChars });
    const cut = isTooLong(stdout);
    if (cut) killGroup(child);
    const exitCode = await child.exited;
    const stderr = until ? "" : await (piped || readAll(errors));
    return { ok: exitCode === 0 && !cut, exitCode, cut, stdout, stderr };
  };
  try {
    return await Promise.race([finish(), late.promise]);
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

/** What a failed program said, as one line for an error message. */
export function causeOf({ stderr, stdout }: ChildResult): string {
  const said = Bun.stripANSI(stderr.trim() || stdout.trim()).replace(/^(fatal|error): /gim, "");
  return said.replace(/\s+/g, " ").slice(-MAX_CAUSE_CHARS).replace(/\.$/, "") || "it gave no reason";
}

async function collect(
  stream: ReadableStream<Uint8Array>,
  stop: AbortSignal,
  options: Pick<ChildOptions, "encoding" | "maxChars"> & { isEnough?(text: string): boolean } = {},
): Promise<string> {
  const { isEnough, encoding } = options;
  const reader = stream.getReader();
  const decoder = new StringDecoder(encoding);
  stop.addEventListener("abort", () => void reader.cancel().catch(() => {}));
  let text = "";
  while (!isEnough?.(text)) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (!value) break;
    text += decoder.write(value);
    // Without a limit of the caller's, the end is kept: that is where a program says why it failed.
    if (options.maxChars === undefined && text.length > 2 * MAX_OUTPUT_CHARS) text = text.slice(-MAX_OUTPUT_CHARS);
  }
  return text;
}

async function namelessFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `yard-errors-${crypto.randomUUID()}`);
  return open(path, "ax+", 0o600).finally(() => rm(path).catch(() => {}));
}

async function readAll(file: FileHandle | null): Promise<string> {
  const read = await file?.read({ buffer: Buffer.alloc(MAX_ERROR_BYTES), position: 0 });
  return read?.buffer.toString("utf8", 0, read.bytesRead) ?? "";
}

function killGroup(child: Bun.Subprocess): void {
  try {
    if (child.pid > 1) process.kill(-child.pid, "SIGKILL");
  } catch {
    child.kill("SIGKILL");
  }
}
