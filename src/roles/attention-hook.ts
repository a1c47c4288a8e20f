/** Runs `on_attention`. Nothing waits for it. */
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import pLimit from "p-limit";
import { settingsPath } from "../common/home/settings-file.ts";
import { type Env, runChild } from "../common/programs/run.ts";
import { messageOf } from "../protocol/errors.ts";
import { HOOK_DEADLINE_MS, MAX_RUNNING_HOOKS, MAX_WAITING_HOOKS } from "../protocol/limits.ts";
import type { AttentionEvent } from "../protocol/notifications.ts";
import { report } from "./process.ts";

/** A notifier may leave a process behind that keeps its output open. */
const LINGER_MS = 100;

const limit = pLimit(MAX_RUNNING_HOOKS);

export function runAttentionHook([program, ...args]: readonly string[], event: AttentionEvent): void {
  if (program === undefined) return;
  const failed = (cause: string): void => report(`on_attention failed for ${event.id}. ${cause}`);
  if (limit.pendingCount >= MAX_WAITING_HOOKS) {
    failed(`${MAX_WAITING_HOOKS} earlier runs are still waiting to start.`);
    return;
  }
  const cwd = dirname(settingsPath());
  const path = /[/\\]/.test(program) ? resolve(cwd, program.replace(/^~(?=[/\\])/, homedir)) : program;
  const input = Buffer.from(`${JSON.stringify(event)}\n`);
  const options = { cwd, env: process.env as Env, input, deadlineMs: HOOK_DEADLINE_MS, lingerMs: LINGER_MS };
  limit(() => runChild([path, ...args], options)).then(
    // What it printed stays out of the log: it may have read the terminal.
    ({ ok, exitCode }) => ok || failed(`${program} exited with code ${exitCode}.`),
    (error) => failed(messageOf(error)),
  );
}
