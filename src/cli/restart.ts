/** `yard restart`: the server and the hosts of this YARD_HOME become this executable. */

import { existsSync } from "node:fs";
import { parseSetting } from "../common/home/load-settings.ts";
import { ownLoginVariables } from "../common/home/login-variables.ts";
import { findHome } from "../common/home/paths.ts";
import { isRunning } from "../common/home/processes.ts";
import { CHECK_MS, serveCommand } from "../common/home/serve-command.ts";
import { flagOf, keysOf, SETTINGS, type SettingKey, settingNamed } from "../common/home/settings.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import { type HostRenewal, TOO_OLD } from "../protocol/renewal.ts";
import type { Flags, RestartRequest, RoleName, Roles, RunningRole, Started } from "../protocol/roles.ts";
import { EXIT, Exit, exitCodeOf } from "./exit.ts";
import { note, print, safe } from "./output.ts";
import { reportRenewals } from "./renewal.ts";
import { remoteHostsOfHome, replaceServer } from "./restart-released.ts";
import { callControl, runningRoles } from "./running-roles.ts";
import { ANSWER_MS, DISABLED_ADVICE, promptly } from "./server-state.ts";
import { greet, localClient, localStatus, spawnServer, waitForServer } from "./start.ts";

export async function restart(roles: Roles, flags: Flags, unset: string[]): Promise<void> {
  if (process.env.YARD_URL) note("YARD_URL is set, but this restarts yard on this machine.");
  const since = Date.now();
  const request: RestartRequest = {
    command: ownCommand(),
    flags: absolute(flags),
    unset: unset.map(settingNamed),
    loginVariables: ownLoginVariables(),
  };
  const { running, silent } = await runningRoles();
  if (silent[0]) throw new Exit(EXIT.unreachable, `${silent[0]} Nothing was restarted.`);
  const server = running.find(({ role }) => role === "server");
  const hosts = running.filter(({ role }) => role === "host");
  const released = server ? null : await localStatus();

  const hadHost = Boolean(server || released) || existsSync(findHome().hostSocket);
  const oldHosts = remoteHostsOfHome().filter((pid) => !hosts.some((host) => host.pid === pid));
  const onlyHosts = !server && !released && hosts.length + oldHosts.length > 0;
  requireUse(request.flags, [
    ...(onlyHosts ? [] : ["server" as const]),
    ...(hosts.length + oldHosts.length > 0 ? ["host" as const] : []),
  ]);

  const forServer = requestFor("server", request);
  if (server) await (process.platform === "win32" ? restartOnWindows : restartInPlace)(server, forServer);
  else if (released) await replaceServer(released, forServer);
  if (server || released) await announce();
  else if (!onlyHosts) {
    await spawnServer(serveCommand(request.command, forServer.flags));
    await greet("was not running, and is now");
  }
  for (const { pid } of hosts) {
    await callControl(pid, "/restart", requestFor("host", request)).catch((error: unknown) => {
      throw new Exit(exitCodeOf(error), `${messageOf(error)}\nThe host (pid ${pid}) carries on as it was.`);
    });
  }
  const tooOld = oldHosts.map((pid): HostRenewal => ({ host: "remote", pid, ...TOO_OLD }));
  const renewals = (await roles.renewHosts(since)).filter(({ host }) => host === "remote" || hadHost);
  reportRenewals([...renewals, ...tooOld]);
}

function requireUse(flags: Flags, roles: RoleName[]): void {
  const stray = Object.keys(flags).find((key) => !roles.flatMap(keysOf).includes(key as SettingKey));
  if (!stray) return;
  const owner = SETTINGS[stray as SettingKey].only === "host" ? "a remote host" : "a server";
  throw new Exit(EXIT.usage, `${flagOf(stray)} is for ${owner}, and none runs here. Nothing was restarted.`);
}

function requestFor(role: RoleName, request: RestartRequest): RestartRequest {
  const own = Object.entries(request.flags).filter(([key]) => keysOf(role).includes(key as SettingKey));
  return { ...request, flags: Object.fromEntries(own) };
}

/** The running server has another working directory. */
function absolute(flags: Flags): Flags {
  const entries = Object.entries(flags).map(([key, text]) => {
    const value = parseSetting(key as SettingKey, text, flagOf(key));
    return [key, /^<(dir|file)>$/.test(SETTINGS[key as SettingKey].takes) ? String(value) : text];
  });
  return Object.fromEntries(entries);
}

async function restartInPlace({ pid, readyAt }: RunningRole, request: RestartRequest): Promise<void> {
  await callControl(pid, "/restart", request, CHECK_MS + ANSWER_MS).catch((error: unknown) => {
    // It hangs up by becoming the new program.
    if (error instanceof YardError && error.code === "server_unreachable") return;
    throw new Exit(exitCodeOf(error), `${messageOf(error)}\nNothing was restarted: the server carries on as it was.`);
  });
  const isUp = (): Promise<boolean> =>
    callControl<RunningRole>(pid, "/describe").then(
      (now) => now.readyAt !== null && now.readyAt !== readyAt,
      () => false,
    );
  if (await waitForServer(isUp, () => !isRunning(pid))) return;
  throw new Exit(
    EXIT.failed,
    `The new server ended as it started. Terminals keep running. It said why in its terminal, its service's log or ${findHome().serverLog}; \`yard start\` tries again.`,
  );
}

async function restartOnWindows({ pid }: RunningRole, request: RestartRequest): Promise<void> {
  const started = await callControl<Started>(pid, "/started");
  await replaceServer(await promptly(localClient().status), request, started);
}

async function announce(): Promise<void> {
  const status = await promptly(localClient().status);
  print(
    `The server (pid ${status.serverPid}) now runs ${safe(process.execPath)}, version ${status.version}, on ${new URL(status.url).host}.`,
  );
  if (!status.terminalsEnabled) print(DISABLED_ADVICE);
}
