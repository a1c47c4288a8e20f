/** The sentences of the status bar. */
import type { Outage, TerminalExit } from "../../viewer/transport.ts";

export const OUTAGES: Record<Outage, string> = {
  network: "Reconnecting. The terminal keeps running.",
  host: "Its host is not answering. Retrying.",
  logged_out: "Logged out. Open a new login link to continue.",
  revoked: "You no longer have access to this terminal.",
};

export function describeExit({ state, exitCode, signal }: TerminalExit): string {
  const status = signal ? ` (${signal})` : exitCode === null ? "" : ` (exit code ${exitCode})`;
  switch (state) {
    case "terminated":
      return `Closed${status}.`;
    case "expired":
      return "Closed after being idle for too long.";
    case "interrupted":
      return "Interrupted: its host stopped. Open a new terminal to continue.";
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

export function describeLifetime(idleTimeoutMs: number): string {
  if (!idleTimeoutMs) return "Closing this page leaves it running until you close the terminal.";
  const [unit, size] = UNITS.find(([, size]) => idleTimeoutMs % size === 0) ?? ["second", 1000];
  const count = idleTimeoutMs / size;
  return `Closing this page leaves it running until it has been idle for ${count} ${unit}${count === 1 ? "" : "s"}.`;
}
