import { readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Home } from "./paths.ts";

export function isRunning(pid: number): boolean {
  try {
    // A process that its parent has not collected still takes signal 0.
    if (process.platform === "linux") return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** This machine's other processes whose arguments pass the test. Null where only Linux's /proc could tell. */
export function processesWith(test: (argv: string[]) => boolean): number[] | null {
  if (process.platform !== "linux") return null;
  const argvOf = (pid: number): string[] => orNone(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"));
  const pids = orNone(() => readdirSync("/proc")).map(Number);
  return pids.filter((pid) => pid > 0 && pid !== process.pid && test(argvOf(pid)));
}

/** Between its two programs a server holds no lock, but its control socket's file still has its pid. */
export function restartingServer(home: Home): number | null {
  const pids = orNone(() => readdirSync(home.control)).map((name) => Number.parseInt(name, 10));
  if (pids.length === 0) return null;
  return processesWith((argv) => argv.includes("serve"))?.find((pid) => pids.includes(pid)) ?? null;
}

/** This machine's other `yard host join` processes. */
export function joinedHosts(): number[] | null {
  return processesWith((argv) => argv.some((word, index) => word === "host" && argv[index + 1] === "join"));
}

/**
 * The process with such arguments that has the lock's file open. The kernel still knows that once the file is deleted,
 * when the lock itself keeps nobody out.
 */
export function lockHolder(path: string, wanted: (argv: string[]) => boolean, which: "deleted" | "any"): number | null {
  const real = resolvedPath(path);
  const names = which === "any" ? [real, `${real} (deleted)`] : [`${real} (deleted)`];
  const holds = (pid: number): boolean =>
    orNone(() => readdirSync(`/proc/${pid}/fd`))
      .flatMap((fd) => orNone(() => [readlinkSync(`/proc/${pid}/fd/${fd}`)]))
      .some((target) => names.includes(target));
  return processesWith(wanted)?.find(holds) ?? null;
}

/** The path with its symlinks resolved, as /proc shows it, even if its folders have been deleted. */
function resolvedPath(path: string): string {
  const [real] = orNone(() => [realpathSync(path)]);
  return real ?? (dirname(path) === path ? path : join(resolvedPath(dirname(path)), basename(path)));
}

/** Reading /proc fails for a process that has ended, or belongs to another user. */
function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
