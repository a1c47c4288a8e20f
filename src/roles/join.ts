import { hostToken } from "../home/host-token.ts";
import { findHome } from "../home/paths.ts";
import { prepareHome } from "../home/prepare.ts";
import { TerminalHost } from "../host/host.ts";
import { HostLinks } from "../link/host-end.ts";
import { linkUrl, stayLinked } from "../link/remote-host.ts";
import type { Flags } from "../protocol/roles.ts";
import { isLive } from "../protocol/words.ts";
import { openControl } from "./control.ts";
import { report, stopSignal, surviveBugs } from "./process.ts";
import { RunningSettings } from "./running-settings.ts";

/** Lets the terminals' last frames reach the server. */
const LAST_FRAMES_MS = 200;

/** A remote host. Its terminals end with this process. */
export async function join(server: string, flags: Flags): Promise<void> {
  const settings = new RunningSettings("host", flags);
  const token = hostToken(settings.values.token_file);
  const url = linkUrl(server, settings.values.insecure);
  const home = findHome();
  prepareHome(home);
  const host = await TerminalHost.start(settings.host, { home });
  const links = new HostLinks(host, false);
  surviveBugs();
  settings.follow((changed) => links.configure(changed));
  using _control = openControl({ home, role: "host", settings });
  if (!settings.host.enableShell)
    report("Terminals are off on this host. Restart with --enable-shell to switch them on.");
  const hasTerminals = (): boolean => host.terminals().some(({ state }) => isLive(state));
  try {
    await Promise.race([stopSignal(), stayLinked({ url, token, links, hasTerminals, report: console.log })]);
  } finally {
    await host.close();
    await Bun.sleep(LAST_FRAMES_MS);
  }
}
