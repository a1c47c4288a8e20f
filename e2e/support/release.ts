/** Released versions of yard, built from git history, to run beside today's. */
import { buildReleases, type Release } from "../../scripts/lib/releases.ts";
import type * as Sdk from "../../src/client/index.ts";
import { BINARY, startYard, type Yard, type YardOptions } from "./yard.ts";

export type { Release };

/** Oldest first. They are built on import, so that a first build counts against no test's time-out. */
export const RELEASES = await buildReleases();

/** It lacks everything that was added later, so its host is the one to get `host_outdated` from. */
export const FIRST_RELEASE = RELEASES[0];

/** For what was written against a release: it must work with the program it was written for, and with today's. */
export const RELEASES_AND_TODAY = [
  ...RELEASES.map(({ version, binary }) => ({ title: `release ${version}`, binary })),
  { title: "today", binary: BINARY },
];

/** Typed as today's SDK, which has every call of a released one. */
export function importSdk(release: Release): Promise<typeof Sdk> {
  return import(release.sdk);
}

/** Replaces the server with today's, on the same port. Hosts and their terminals run on. */
export async function upgradeServer(yard: Yard): Promise<void> {
  await yard.server.end();
  yard.binary = BINARY;
  await yard.startServer();
}

/**
 * Today's server with a released local host, and one shell, without which the server would replace that host.
 * For a released remote one: `yard.addHost(name, { binary })`.
 */
export async function startYardWithReleasedHost(release = FIRST_RELEASE, options: YardOptions = {}): Promise<Yard> {
  const yard = await startYard({ ...options, binary: release.binary });
  try {
    await yard.hostReachable();
    await yard.newShell({ name: "earlier" });
    await upgradeServer(yard);
    await yard.hostReachable();
    return yard;
  } catch (error) {
    await yard[Symbol.asyncDispose]();
    throw error;
  }
}
