import type { HostRenewal } from "../protocol/renewal.ts";
import { EXIT, Exit } from "./exit.ts";
import { note, print, safe } from "./output.ts";

const WAY_OUT = {
  local: "It is replaced once it has no live terminals; `yard stop --all` closes them.",
  remote: "Once its terminals can be closed, stop `yard host join` and start it again.",
};

/** Says what became of each host. Fails if one did not become this executable. */
export function reportRenewals(renewals: HostRenewal[]): void {
  for (const { host, pid, outcome, reason } of renewals) {
    const name = `${host === "local" ? "The local host" : "The host"} (pid ${pid})`;
    const wayOut = outcome === "impossible" ? ` ${WAY_OUT[host]}` : "";
    if (outcome === "renewed") print(`${name} is renewed. Its terminals carry on.`);
    else note(`${name} was not renewed, and carries on as it was. ${safe(reason ?? "")}${wayOut}`);
  }
  if (renewals.some(({ outcome }) => outcome === "refused")) throw new Exit(EXIT.failed);
  if (renewals.some(({ outcome }) => outcome !== "renewed")) throw new Exit(EXIT.busy);
}
