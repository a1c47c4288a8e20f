import type { AuditEntry } from "../../src/protocol/server.ts";

/** A stretch of time in which one person had control, or sent input from a script or a card. */
export interface Stint {
  name: string;
  how: "control" | "sent";
  from: string;
  /** Null while it lasts. */
  to: string | null;
}

const INPUT = /^terminal\.(sent|answered|executed|uploaded)$/;

/** `entries` are one terminal's, of driving only. Both lists have the newest first. */
export function stintsOf(entries: AuditEntry[]): Stint[] {
  const stints: (Stint & { user: unknown })[] = [];
  let holder: (typeof stints)[number] | undefined;
  for (const { action, at, user, detail, names } of entries.toReversed()) {
    const name = names.actor ?? "someone";
    if (INPUT.test(action)) {
      const last = stints.at(-1);
      if (last?.how === "sent" && last.user === user) last.to = at;
      else if (holder?.user !== user) stints.push({ user, name, how: "sent", from: at, to: at });
      continue;
    }
    const next =
      action === "control.granted"
        ? { user: detail.to, name: names.to ?? "someone" }
        : action === "control.taken"
          ? { user, name }
          : undefined;
    if (next && next.user === holder?.user) continue;
    if (holder) holder.to = at;
    holder = next && { ...next, how: "control", from: at, to: null };
    if (holder) stints.push(holder);
  }
  return stints.reverse();
}
