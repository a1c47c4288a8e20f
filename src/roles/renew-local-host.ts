/** Makes hosts become this executable: for `yard restart`, and for a server that finds a local host of another build. */
import { findHome, type Home } from "../common/home/paths.ts";
import type { LocalHost } from "../common/link/local-host.ts";
import { renewHosts } from "../common/link/renew-hosts.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { messageOf } from "../protocol/errors.ts";
import { type HostRenewal, TOO_OLD } from "../protocol/renewal.ts";
import { VERSION } from "../protocol/version.ts";
import { LOCAL_HOST } from "../protocol/words.ts";
import type { Fleet } from "../server/fleet/fleet.ts";
import { report } from "./process.ts";
import { stopLocalHost } from "./stop-local-host.ts";

/** Also the time that scripts have to read the last terminal's screen, which goes with its host. */
const LOOK_MS = 2000;

export function renewOwnHosts(since?: number): Promise<HostRenewal[]> {
  return renewHosts(findHome(), ownCommand(), since);
}

/** Resolves after the first try. Only the host that the server finds is renewed: a later one is someone's choice. */
export async function renewLocalHost(fleet: Fleet, localHost: LocalHost, home: Home): Promise<void> {
  while (!fleet.online(LOCAL_HOST)) await fleet.nextLink(LOCAL_HOST);
  const [link, found] = [fleet.online(LOCAL_HOST), fleet.about(LOCAL_HOST)];
  if (!link || !found || !fleet.outdated(LOCAL_HOST) || Bun.semver.order(found.version, VERSION) > 0) return;
  if (link.can("renew")) {
    const renewed = await link.call("renew", { id: crypto.randomUUID(), command: ownCommand() });
    fleet.noteRenewal(LOCAL_HOST, renewed);
    return;
  }

  fleet.noteRenewal(LOCAL_HOST, TOO_OLD);
  const replace = (): Promise<void> => localHost.replace(() => stopLocalHost(home));
  if (fleet.unused(LOCAL_HOST)) {
    await replace();
    await fleet.link(LOCAL_HOST);
    return;
  }
  let wasUnused = false;
  const looking = setInterval(() => {
    const unused = fleet.unused(LOCAL_HOST);
    const same = fleet.about(LOCAL_HOST)?.pid === found.pid;
    if (!same || (unused && wasUnused)) clearInterval(looking);
    if (same && unused && wasUnused) replace().catch((error) => report(messageOf(error)));
    wasUnused = unused;
  }, LOOK_MS).unref();
}
