/** A second build of today's sources, and renewing hosts into one or the other. */
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { compile } from "../../scripts/build.ts";
import { findHome } from "../../src/common/home/paths.ts";
import { renewHosts } from "../../src/common/link/renew-hosts.ts";
import { BINARY, type Machine } from "./yard.ts";

const OTHER = resolve(import.meta.dir, "../../dist/yard-other");

/** Test files run side by side, and share it. */
export async function otherBuild(): Promise<string> {
  const fresh = () => existsSync(OTHER) && statSync(OTHER).mtimeMs > statSync(BINARY).mtimeMs;
  if (fresh()) return OTHER;
  const own = await compile({ outfile: `${OTHER}-${process.pid}`, build: "other" });
  if (fresh()) rmSync(own);
  else renameSync(own, OTHER);
  return OTHER;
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
