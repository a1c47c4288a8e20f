/**
 * Whether a process that joins with a host's token may take the place of an earlier one. Admitting it marks the earlier
 * one's terminals as interrupted, so there must be evidence that they have ended: silence is none.
 */
import { readdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { HostProcess, Whereabouts } from "../../protocol/host.ts";
import { findHome } from "../home/paths.ts";
import { isRunning, joinedHosts } from "../home/processes.ts";

export function ownWhereabouts(takeOver: boolean): Whereabouts {
  const joined = joinedHosts();
  // Without /proc only the hosts of this YARD_HOME can be listed, so each YARD_HOME counts as a machine of its own.
  const reach = joined ? machineId() : findHome().dir;
  const machine = new Bun.CryptoHasher("sha256").update(`${hostname()}\n${reach}`).digest("hex").slice(0, 16);
  return { machine, others: joined ?? othersOfHome(), takeOver };
}

function machineId(): string {
  try {
    return readFileSync("/etc/machine-id", "utf8");
  } catch {
    return "";
  }
}

function othersOfHome(): number[] {
  try {
    const pids = readdirSync(findHome().control).map((name) => Number.parseInt(name, 10));
    return pids.filter((pid) => pid !== process.pid && isRunning(pid));
  } catch {
    return [];
  }
}

/**
 * Why the newcomer must wait, in the 123 bytes that a close frame holds. Null if the earlier process is gone.
 * `hungUp` says that the earlier one's socket was closed from its side, and that it has had time to dial again.
 */
export function successionObstacle(
  earlier: HostProcess,
  newcomer: Whereabouts | undefined,
  hungUp: boolean,
): string | null {
  if (newcomer?.takeOver) return null;
  if (newcomer && newcomer.machine === earlier.machine) {
    if (!newcomer.others.includes(earlier.pid)) return null;
    return `Another process has joined with this host's token: pid ${earlier.pid} here, with terminals. Wake it or stop it.`;
  }
  if (hungUp) return null;
  return `Another process has joined with this host's token (pid ${earlier.pid}) and is silent. If it is gone, add --take-over.`;
}
