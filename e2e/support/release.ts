/** Released versions of yard, built from git history, to run beside today's. */
import { buildReleases, type Release } from "../../scripts/lib/releases.ts";
import type * as Sdk from "../../src/client/index.ts";
import { BINARY, type Yard } from "./yard.ts";

export type { Release };

/** Oldest first. They are built on import, so that a first build counts against no test's time-out. */
export const RELEASES = await buildReleases();

/** Its stored data still opens. Its hosts are refused. */
export const FIRST_RELEASE = RELEASES[0];

/** What its docs show keeps working, and its hosts link and renew. They lack every later capability. */
export const LAST_RELEASE = RELEASES.at(-1);

/** For what was written against the last release: it must work with that program, and with today's. */
export const RELEASE_AND_TODAY = [
  { title: `release ${LAST_RELEASE.name}`, binary: LAST_RELEASE.binary },
  { title: "today", binary: BINARY },
];

/** Typed as today's SDK, which has every call of a released one. */
export function importSdk(release: Release): Promise<typeof Sdk> {
  return import(release.sdk);
}

/** Replaces the server with today's, on the same port. It renews its local host. Remote hosts stay as they are. */
export async function upgradeServer(yard: Yard): Promise<void> {
  await yard.server.end();
  yard.binary = BINARY;
  await yard.startServer();
}
