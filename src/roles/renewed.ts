/** The ways in which a host comes to be started by another, or by a keeper: as a trial, in its place, and after its crash. */
import { CHECK_PASSED } from "../protocol/words.ts";
import { checkState, recover, takeOver } from "./hosting.ts";
import { joinAsKept, rejoin } from "./join.ts";
import { serveLocalHost } from "./local-host.ts";
import { stopSignal } from "./process.ts";
import { RunningSettings } from "./running-settings.ts";

export async function checkRenewal(): Promise<void> {
  const role = await checkState();
  if (role.kind === "remote") new RunningSettings("host", role.flags);
  console.log(CHECK_PASSED);
}

/** Resolves when the host stops, or at once to false if this process was no host. */
export async function carryOn(): Promise<boolean> {
  const before = (await takeOver()) ?? (await recover());
  if (!before) return joinAsKept();
  if (before.role.kind === "remote") await rejoin(before.role, before);
  else await serveLocalHost(before.host, stopSignal(), before);
  return true;
}
