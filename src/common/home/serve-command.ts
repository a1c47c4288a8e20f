/** The command line and the environment of a server that yard itself starts. */

import { YardError } from "../../protocol/errors.ts";
import type { Flags, RestartRequest, ServeMode } from "../../protocol/roles.ts";
import { runChild } from "../programs/run.ts";
import { withLoginVariables } from "./login-variables.ts";
import { flagOf, SETTINGS, type SettingKey, variableOf } from "./settings.ts";

/** What `serve --check` prints when it could start. An exit code of 0 is not proof: an empty file gives one too. */
export const COULD_START = "This server could start.";
export const CHECK_MS = 30_000;

type Env = Record<string, string | undefined>;

export function flagArguments(flags: Flags): string[] {
  return Object.entries(flags).map(([key, value]) =>
    SETTINGS[key as SettingKey]?.takes === "switch" ? flagOf(key) : `${flagOf(key)}=${value}`,
  );
}

export function serveCommand(yard: string[], flags: Flags, { lastPort }: ServeMode = {}): string[] {
  return [...yard, "serve", ...flagArguments(flags), "--no-link", ...(lastPort ? [`--last-port=${lastPort}`] : [])];
}

export function restartedFlags(running: Flags, { flags, unset }: RestartRequest): Flags {
  return { ...Object.fromEntries(Object.entries(running).filter(([key]) => !unset.includes(key))), ...flags };
}

export function restartedEnvironment(running: Env, { unset, loginVariables }: RestartRequest): Record<string, string> {
  const dropped = unset.map((key) => variableOf(key as SettingKey));
  const kept = Object.entries(running).filter(([name, value]) => value !== undefined && !dropped.includes(name));
  return withLoginVariables(Object.fromEntries(kept) as Record<string, string>, loginVariables);
}

/** Has the new executable try its settings, its port and the database, while the old server still runs. */
export async function checkServe(command: string[], env: Record<string, string>, cwd = "."): Promise<void> {
  const { stdout, stderr, exitCode } = await runChild([...command, "--check"], { cwd, env, deadlineMs: CHECK_MS });
  if (stdout.includes(COULD_START)) return;
  const cause =
    stderr.trim().replace(/^yard: /, "") || `${command[0]} ended with code ${exitCode} instead of starting.`;
  throw new YardError(exitCode === 2 ? "invalid_request" : "launch_failed", cause);
}
