import { basename, isAbsolute } from "node:path";
import { findProgram, isProgram } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { SHELLS, type ShellName } from "../../protocol/words.ts";

const WINDOWS = process.platform === "win32";
const WINDOWS_SHELLS = ["pwsh", "powershell", "cmd"] as const;
const FALLBACKS = WINDOWS ? WINDOWS_SHELLS : ["/bin/bash", "bash", "/bin/sh", "sh"];
/** What system accounts have for $SHELL. */
const NO_SHELL = ["nologin", "false"];

/** The shells to look for on this system. */
export const OFFERED_SHELLS: readonly ShellName[] = WINDOWS
  ? WINDOWS_SHELLS
  : SHELLS.filter((name) => name !== "powershell" && name !== "cmd");

export function shellArgv(path: string): string[] {
  return WINDOWS ? [path] : [path, "-l"];
}

/** `configured` is SHELL_BIN or $SHELL. One that is missing is an error, not a reason to start another. */
export async function defaultShell(configured: string | undefined, env: Env): Promise<string> {
  const chosen = configured && !NO_SHELL.includes(basename(configured)) ? configured : null;
  for (const candidate of chosen ? [chosen] : FALLBACKS) {
    const path = isAbsolute(candidate) ? candidate : findProgram(candidate, env);
    if (path && (await isProgram(path))) return path;
  }
  const none = `This host has neither ${WINDOWS ? "PowerShell nor cmd" : "bash nor sh"}`;
  const cause = chosen ? `The shell ${chosen} does not exist or cannot be run` : none;
  throw new YardError("launch_failed", `${cause}. Ask for another shell, or set SHELL_BIN and restart yard.`);
}
