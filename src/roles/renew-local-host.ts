/** Makes hosts become this executable: for `yard restart`, and for a server that finds a local host of another build. */
import { findHome } from "../common/home/paths.ts";
import { renewHosts } from "../common/link/renew-hosts.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import type { HostRenewal } from "../protocol/renewal.ts";
import { VERSION } from "../protocol/version.ts";
import { LOCAL_HOST } from "../protocol/words.ts";
import type { Fleet } from "../server/fleet/fleet.ts";

export function renewOwnHosts(since?: number): Promise<HostRenewal[]> {
  return renewHosts(findHome(), ownCommand(), since);
}

/** Resolves after the first try. Only the host that the server finds is renewed: a later one is someone's choice. */
export async function renewLocalHost(fleet: Fleet): Promise<void> {
  while (!fleet.online(LOCAL_HOST)) await fleet.nextLink(LOCAL_HOST);
  const [link, found] = [fleet.online(LOCAL_HOST), fleet.about(LOCAL_HOST)];
  if (!link || !found || !fleet.outdated(LOCAL_HOST) || Bun.semver.order(found.version, VERSION) > 0) return;
  fleet.noteRenewal(LOCAL_HOST, await link.call("renew", { id: crypto.randomUUID(), command: ownCommand() }));
}
