import { messageOf, YardError } from "../../protocol/errors.ts";
import type { PtyDriverName, SpawnPty } from "../../protocol/pty.ts";

export interface PtyDriver {
  name: PtyDriverName;
  spawn: SpawnPty;
}

const LOADERS: Record<PtyDriverName, () => Promise<SpawnPty>> = {
  libc: async () => (await import("./libc.ts")).spawn,
  "bun-pty": async () => (await import("./portable.ts")).spawn,
};

/** With no name: `libc` where it loads, else `bun-pty`. A driver that was asked for by name is never swapped. */
export async function loadPtyDriver(name?: PtyDriverName): Promise<PtyDriver> {
  const candidates: PtyDriverName[] = name ? [name] : ["libc", "bun-pty"];
  const causes: string[] = [];
  for (const candidate of candidates) {
    try {
      return { name: candidate, spawn: await LOADERS[candidate]() };
    } catch (error) {
      causes.push(`The ${candidate} PTY driver cannot load: ${messageOf(error)}.`);
    }
  }
  const advice = name ? " Leave out --pty to let yard choose." : "";
  throw new YardError("launch_failed", causes.join(" ") + advice);
}
