/** The settings in force: a flag beats a variable, which beats the file. */
import { statSync } from "node:fs";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { HostSettings } from "../../protocol/host.ts";
import type { Flags, SettingSource } from "../../protocol/roles.ts";
import { loginVariablesOf } from "./login-variables.ts";
import { flagOf, SETTINGS, type SettingKey, type SettingValues, variableOf } from "./settings.ts";
import { readSettingsFile, settingsPath } from "./settings-file.ts";

export interface LoadedSettings {
  values: SettingValues;
  sources: Record<SettingKey, SettingSource>;
}

/** Throws `invalid_request`, naming the flag, the variable or the file's line. */
export function loadSettings(
  keys: SettingKey[],
  flags: Flags,
  env: Record<string, string | undefined> = process.env,
): LoadedSettings {
  const file = readSettingsFile(settingsPath());
  const values: Record<string, unknown> = {};
  const sources: Record<string, SettingSource> = {};
  for (const key of keys) {
    // An empty variable counts as unset.
    const variable = SETTINGS[key].takes === "list" ? "" : (env[variableOf(key)] ?? "");
    const flag = flags[key];
    if (flag !== undefined) [values[key], sources[key]] = [parseSetting(key, flag, flagOf(key)), "flag"];
    else if (variable.trim()) [values[key], sources[key]] = [parseSetting(key, variable, variableOf(key)), "variable"];
    else if (key in file) [values[key], sources[key]] = [file[key], "file"];
    else [values[key], sources[key]] = [SETTINGS[key].default, "default"];
  }
  return { values, sources } as unknown as LoadedSettings;
}

/** `name` begins the message of a refusal. */
export function parseSetting(key: SettingKey, text: string, name: string): unknown {
  try {
    return SETTINGS[key].parse(text, ".");
  } catch (error) {
    throw new YardError("invalid_request", `${name} is ${JSON.stringify(text)}, but ${messageOf(error)}.`);
  }
}

export function requireWorkspace(workspace: string): void {
  if (statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) return;
  throw new YardError(
    "invalid_request",
    `The workspace ${workspace} is not a directory. Create it, or choose another with --workspace or \`yard config workspace\`.`,
  );
}

export function hostSettings({ values, sources }: LoadedSettings, cwd: string): HostSettings {
  return {
    enableShell: values.enable_shell,
    workspace: values.workspace ?? cwd,
    maxTerminals: values.max_terminals,
    maxTerminalsFixed: sources.max_terminals === "flag" || sources.max_terminals === "variable",
    idleTimeoutMs: values.idle_timeout,
    maxWorking: values.max_working,
    parkAfterMs: values.park_after,
    scrollback: values.scrollback,
    pty: values.pty,
    defaultShell: configuredShell(),
    loginVariables: loginVariablesOf(process.env),
  };
}

/** On Windows, $SHELL comes from Git Bash or Cygwin and names a path that only they understand. */
export function configuredShell(): string | undefined {
  return process.env.SHELL_BIN || (process.platform !== "win32" && process.env.SHELL) || undefined;
}
