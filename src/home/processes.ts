import { readFileSync } from "node:fs";

export function isRunning(pid: number): boolean {
  try {
    // A process that its parent has not collected still takes signal 0.
    if (process.platform === "linux") return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
