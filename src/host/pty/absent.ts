import type { Pty } from "../../protocol/pty.ts";

/** A PTY with nothing behind it: for a restored terminal that ended under `bun-pty`, and for a renewal's trial run. */
export function absentPty(pid: number): Pty {
  return {
    pid,
    write: async (bytes) => bytes.length,
    resize() {},
    pause() {},
    resume() {},
    lineMode: () => null,
    unreadInput: () => null,
    isStalled: () => false,
    hasForegroundJob: () => null,
    foreground: () => [],
    lineage: () => [],
    hasJobs: () => false,
    excuseHelpers() {},
    listening: async () => ({ ports: [], processes: 0 }),
    cwd: () => null,
    close: async () => {},
  };
}
