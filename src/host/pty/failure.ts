import { accessSync, constants, statSync } from "node:fs";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { PtyOptions } from "../../protocol/pty.ts";

const CAUSES: Record<string, string> = {
  EMFILE: "the host has run out of file descriptors. Close some terminals, or raise its limit (ulimit -n)",
  ENFILE: "the system has run out of file descriptors. Close some terminals or other programs",
  ENOSPC: "the system has run out of PTYs. Close some terminals, or raise the limit (sysctl kernel.pty.max)",
  EAGAIN: "this account may start no more processes. End some, or raise the limit (ulimit -u)",
  ENOMEM: "the system has run out of memory. Close some terminals or other programs",
  E2BIG: "its arguments and environment are too long. Shorten them",
  ENOEXEC: "it is not a program for this machine. If it is a script, give it a #! line",
  ENOENT: "a file that it needs is missing. If it is a script, check its #! line",
};

function refusal(options: PtyOptions, cause: string): YardError {
  return new YardError("launch_failed", `Cannot start ${options.argv[0]}: ${cause}.`);
}

function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? "";
}

/** Puts a system error from starting a program into words. */
export function launchFailure(options: PtyOptions, error: unknown): YardError {
  return refusal(options, CAUSES[codeOf(error)] ?? messageOf(error));
}

function faultOf(path: string, kind: "file" | "directory"): string | null {
  try {
    if (statSync(path).isDirectory() !== (kind === "directory")) return `is not a ${kind}`;
    accessSync(path, constants.X_OK);
    return null;
  } catch (error) {
    if (codeOf(error) !== "EACCES") return "does not exist";
    return kind === "file" ? "is not executable" : "may not be entered";
  }
}

/** Checked beforehand, because the OS gives one error number for a missing program and a missing directory. */
export function checkOptions(options: PtyOptions): void {
  const { argv, cwd, env } = options;
  if ([...argv, cwd, ...Object.entries(env).flat()].some((text) => text.includes("\0"))) {
    throw refusal(options, "an argument or a variable holds a NUL character. Remove it");
  }
  const directory = faultOf(cwd, "directory");
  if (directory) throw refusal(options, `the directory ${cwd} ${directory}. Choose another`);
  const program = faultOf(argv[0] ?? "", "file");
  if (program) throw refusal(options, `it ${program}. Install it, or check its path and permissions`);
}
