import { basename, isAbsolute } from "node:path";
import { findProgram, isProgram } from "../programs/find.ts";
import type { Env } from "../programs/run.ts";
import { YardError } from "../protocol/errors.ts";

const WINDOWS = process.platform === "win32";
const FALLBACKS = WINDOWS ? ["pwsh", "powershell", "cmd"] : ["/bin/bash", "bash", "/bin/sh", "sh"];
/** What service accounts have for $SHELL. */
const NO_SHELL = ["nologin", "false"];

export function shellName(path: string): string {
  return basename(path, ".exe");
}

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
  const cause = chosen ? `The shell ${chosen} does not exist or cannot be run` : "This host has neither bash nor sh";
  throw new YardError("launch_failed", `${cause}. Ask for another shell, or set SHELL_BIN and restart yard.`);
}
