/** The sentences of the status bar. */
import type { Outage, TerminalExit } from "../../client/viewer/transport.ts";

/** Who is looking at the terminal. */
export interface Reader {
  role: string;
  /** The owner's name, unless the reader is the owner. */
  sharedBy: string | null;
}

export function describeOutage(outage: Outage, { role, sharedBy }: Reader): string {
  if (outage === "network") return "Reconnecting. The terminal keeps running.";
  if (outage === "host") return "Its host is not answering. Retrying.";
  if (role === "guest") return `Your link has expired or was withdrawn. Ask ${sharedBy} for a new one.`;
  if (outage === "revoked") {
    return `You no longer have access to this terminal.${sharedBy ? ` Ask ${sharedBy} to share it again.` : ""}`;
  }
  return role === "admin"
    ? "Logged out. Open a new login link to continue."
    : "You were logged out or removed. Ask an administrator for a login link.";
}

export function describeExit({ state, exitCode, signal }: TerminalExit): string {
  const status = signal ? ` (${signal})` : exitCode === null ? "" : ` (exit code ${exitCode})`;
  switch (state) {
    case "terminated":
      return `Closed${status}.`;
    case "expired":
      return "Closed after being idle for too long.";
    case "interrupted":
      return "Interrupted: yard has lost it with its host.";
    case "failed":
      return `Failed to start${status}.`;
    default:
      if (signal) return `Killed by ${signal}.`;
      return exitCode === null ? "Exited with an unknown status." : `Exited with code ${exitCode}.`;
  }
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function describeLifetime(idleTimeoutMs: number, sharedBy: string | null = null): string {
  if (sharedBy) return "Closing this page leaves it running.";
  if (!idleTimeoutMs) return "Closing this page leaves it running until you close the terminal.";
  const [unit, size] = UNITS.find(([, size]) => idleTimeoutMs % size === 0) ?? ["second", 1000];
  const count = idleTimeoutMs / size;
  return `Closing this page leaves it running until it has been idle for ${count} ${unit}${count === 1 ? "" : "s"}.`;
}
