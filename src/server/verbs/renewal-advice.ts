import { LOCAL_HOST } from "../../protocol/words.ts";
import type { Fleet } from "../fleet/fleet.ts";

/** Why a host runs another build than the server, and how to renew it. Null if it runs the same one. */
export function renewalAdvice(fleet: Fleet, hostId: string): string | null {
  const about = fleet.about(hostId);
  if (!about || !fleet.outdated(hostId)) return null;
  const tried = fleet.lastRenewal(hostId);
  if (hostId !== LOCAL_HOST) {
    const how =
      about.pty === "libc"
        ? "Install the server's yard on its machine and run `yard restart` there: its terminals carry on."
        : "It cannot hand its terminals over. Once they can be closed, start `yard host join` again with the server's yard.";
    return `This host runs another build than the server, and keeps working. ${how}`;
  }
  const next = tried?.outcome === "deferred" ? "" : " `yard restart` renews it, and its terminals carry on.";
  return `The host runs another build than the server, and keeps working.${tried?.reason ? ` ${tried.reason}` : ""}${next}`;
}
