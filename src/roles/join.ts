import { hostToken } from "../common/home/host-token.ts";
import { findHome } from "../common/home/paths.ts";
import { prepareHome } from "../common/home/prepare.ts";
import { linkUrl, stayLinked } from "../common/link/remote-host.ts";
import { TerminalHost } from "../host/host.ts";
import { becomeKeeper } from "../host/keeper/kept.ts";
import type { HostRole } from "../host/renewal/handover.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Flags } from "../protocol/roles.ts";
import { isLive } from "../protocol/words.ts";
import { openControl } from "./control.ts";
import { lastingPid, linkHost, memory, type TakenOver } from "./hosting.ts";
import { keepHome } from "./keep-home.ts";
import { report, stopSignal, surviveBugs } from "./process.ts";
import { RunningSettings } from "./running-settings.ts";

/** Lets the terminals' last frames reach the server. */
const LAST_FRAMES_MS = 200;

/** The token's file may be a pipe, which can be read only once. */
const JOINING_VARIABLE = "YARD_JOINING";
const joining = process.env[JOINING_VARIABLE];
delete process.env[JOINING_VARIABLE];

type RemoteRole = Extract<HostRole, { kind: "remote" }>;

/** A remote host. Its terminals end with this process. */
export async function join(server: string, flags: Flags): Promise<void> {
  const settings = new RunningSettings("host", flags);
  const token = hostToken(settings.values.token_file);
  const url = linkUrl(server, settings.values.insecure);
  const home = findHome();
  prepareHome(home);
  const role: RemoteRole = { kind: "remote", url: url.href, token, flags };
  if (settings.host.pty !== "bun-pty") await becomeKeeper({ [JOINING_VARIABLE]: JSON.stringify(role) });
  await serveHost(await TerminalHost.start(settings.host, { home }), role, settings);
}

/** The rest of `join`, in the child of the keeper that it has become. Resolves at once to false in any other process. */
export async function joinAsKept(): Promise<boolean> {
  if (!memory || !joining) return false;
  const role: RemoteRole = JSON.parse(joining);
  const settings = new RunningSettings("host", role.flags);
  await serveHost(await TerminalHost.start(settings.host, { home: findHome(), memory }), role, settings);
  return true;
}

/** The settings file was read a moment ago, in the check. One that has broken since must not end the terminals. */
export function rejoin(role: RemoteRole, before: TakenOver): Promise<void> {
  let settings: RunningSettings | undefined;
  try {
    settings = new RunningSettings("host", role.flags);
    before.host.configure(settings.host);
    if (settings.values.token_file && !before.crash) role.token = hostToken(settings.values.token_file);
  } catch (error) {
    report(`${messageOf(error)} The earlier settings stay in force.`);
  }
  return serveHost(before.host, role, settings, before);
}

async function serveHost(
  host: TerminalHost,
  role: RemoteRole,
  settings: RunningSettings | undefined,
  before?: TakenOver,
): Promise<void> {
  const [url, token] = [new URL(role.url), role.token];
  const { links, renew } = linkHost(
    host,
    { local: false, role: () => ({ ...role, flags: settings?.flags ?? role.flags }) },
    before,
  );
  surviveBugs();
  settings?.follow((changed) => links.configure(changed));
  const home = findHome();
  using control =
    settings &&
    openControl({
      home,
      role: "host",
      pid: lastingPid,
      settings,
      restart: (request) => settings.adopt(request),
      renew,
    });
  control?.ready();
  using _keeping = keepHome(home, [() => control?.mend(), () => host.mend()]);
  if (!host.info().enableShell)
    report("Terminals are off on this host. `yard restart --enable-shell` switches them on.");
  const hasTerminals = (): boolean => host.terminals().some(({ state }) => isLive(state));
  const takeOver = (): boolean => settings?.values.take_over ?? false;
  try {
    await Promise.race([stopSignal(), stayLinked({ url, token, links, hasTerminals, takeOver, report: console.log })]);
  } finally {
    await host.close();
    await Bun.sleep(LAST_FRAMES_MS);
  }
}
