/** A second build of today's sources, and renewing hosts into one or the other. */
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { compile } from "../../scripts/build.ts";
import { findHome } from "../../src/home/paths.ts";
import { renewHosts } from "../../src/link/renew-hosts.ts";
import { BINARY, type Machine } from "./yard.ts";

const OTHER = resolve(import.meta.dir, "../../dist/yard-other");

export async function otherBuild(): Promise<string> {
  const fresh = existsSync(OTHER) && statSync(OTHER).mtimeMs > statSync(BINARY).mtimeMs;
  return fresh ? OTHER : compile({ outfile: OTHER, build: "other" });
}

/** What `yard restart` does to the machine's one host, without restarting a server. */
export async function tryRenewal(machine: Machine, binary = machine.binary) {
  const [renewal] = await renewHosts(findHome(machine.env), [binary]);
  if (!renewal) throw new Error("This machine has no host.");
  return renewal;
}

export async function renew(machine: Machine, binary?: string): Promise<void> {
  const { outcome, reason } = await tryRenewal(machine, binary);
  if (outcome !== "renewed") throw new Error(`The renewal was ${outcome}: ${reason}`);
}
