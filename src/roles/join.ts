import { findHome } from "../home/paths.ts";
import { prepareHome } from "../home/prepare.ts";
import { TerminalHost } from "../host/host.ts";
import { HostLinks } from "../link/host-end.ts";
import { linkUrl, stayLinked } from "../link/remote-host.ts";
import type { JoinOptions } from "../protocol/roles.ts";
import { isLive } from "../protocol/words.ts";
import { report, stopSignal, surviveBugs } from "./process.ts";

/** Lets the terminals' last frames reach the server. */
const LAST_FRAMES_MS = 200;

/** A remote host. Its terminals end with this process. */
export async function join({ host: settings, url: server, token, insecure }: JoinOptions): Promise<void> {
  const url = linkUrl(server, insecure);
  const home = findHome();
  prepareHome(home);
  const host = await TerminalHost.start(settings, { home });
  const links = new HostLinks(host, false);
  surviveBugs();
  if (!settings.enableShell) report("Terminals are off on this host. Restart with --enable-shell to switch them on.");
  const hasTerminals = (): boolean => host.terminals().some(({ state }) => isLive(state));
  try {
    await Promise.race([stopSignal(), stayLinked({ url, token, links, hasTerminals, report: console.log })]);
  } finally {
    await host.close();
    await Bun.sleep(LAST_FRAMES_MS);
  }
}
