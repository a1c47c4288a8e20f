import { basename } from "node:path";
import { messageOf, YardError } from "../protocol/errors.ts";

export type Env = Record<string, string>;

export interface ChildOptions {
  cwd: string;
  env: Env;
  deadlineMs: number;
  /** Stops reading once the output holds this: a daemon that the child left behind may keep the pipe open. */
  until?: string;
}

export interface ChildResult {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Far more than git or Compose say about one project. */
const MAX_OUTPUT_CHARS = 4 * 1024 * 1024;
const MAX_CAUSE_CHARS = 500;

/** Runs a program to its end, with no terminal to ask questions on. Throws `launch_failed` past the deadline. */
export async function runChild(argv: string[], options: ChildOptions): Promise<ChildResult> {
  const { cwd, env, deadlineMs, until } = options;
  const name = basename(argv[0] ?? "");
  let child: Bun.Subprocess<"ignore", "pipe", "pipe">;
  try {
    child = Bun.spawn(argv, { cwd, env, stdio: ["ignore", "pipe", "pipe"], detached: true });
  } catch (error) {
    throw new YardError("launch_failed", `Could not run ${name}: ${messageOf(error)}`);
  }
  const stop = new AbortController();
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    killGroup(child);
    late.reject(
      new YardError("launch_failed", `${name} did not finish in ${deadlineMs / 1000} s. Try it in a shell to see why.`),
    );
  }, deadlineMs);
  const finish = async (): Promise<ChildResult> => {
    const stderr = collect(child.stderr, stop.signal);
    const stdout = await collect(child.stdout, stop.signal, until);
    return { ok: (await child.exited) === 0, stdout, stderr: until ? "" : await stderr };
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

async function collect(stream: ReadableStream<Uint8Array>, stop: AbortSignal, until?: string): Promise<string> {
  const reader = stream.getReader();
  const decoder = new TextDecoder();
  stop.addEventListener("abort", () => void reader.cancel().catch(() => {}));
  let text = "";
  while (!(until && text.includes(until))) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (!value) break;
    if (text.length < MAX_OUTPUT_CHARS) text += decoder.decode(value, { stream: true });
  }
  return text;
}

function killGroup(child: Bun.Subprocess): void {
  try {
    if (child.pid > 1) process.kill(-child.pid, "SIGKILL");
  } catch {
    child.kill("SIGKILL");
  }
}
