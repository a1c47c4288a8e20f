/** `yard restart`: the server and the hosts of this YARD_HOME become this executable. */

import { existsSync } from "node:fs";
import { parseSetting } from "../common/home/load-settings.ts";
import { takeLock } from "../common/home/lock.ts";
import { ownLoginVariables } from "../common/home/login-variables.ts";
import { findHome } from "../common/home/paths.ts";
import { prepareHome } from "../common/home/prepare.ts";
import { isRunning } from "../common/home/processes.ts";
import {
  CHECK_MS,
  checkServe,
  restartedEnvironment,
  restartedFlags,
  serveCommand,
} from "../common/home/serve-command.ts";
import { flagOf, keysOf, SETTINGS, type SettingKey, settingNamed } from "../common/home/settings.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import { RESTART_LULL_MS } from "../protocol/limits.ts";
import type { Flags, RestartRequest, RoleName, Roles, RunningRole, Started } from "../protocol/roles.ts";
import { EXIT, Exit, exitCodeOf } from "./exit.ts";
import { note, print, safe } from "./output.ts";
import { reportRenewals } from "./renewal.ts";
import { callControl, runningRoles } from "./running-roles.ts";
import { ANSWER_MS, DISABLED_ADVICE, promptly } from "./server-state.ts";
import { greet, localClient, localStatus, spawnServer, waitForServer } from "./start.ts";

const RETRY_MS = 20;

export async function restart(roles: Roles, flags: Flags, unset: string[]): Promise<void> {
  if (process.env.YARD_URL) note("YARD_URL is set, but this restarts yard on this machine.");
  prepareHome(findHome());
  // A second restart would find the server between its two programs, and take it for gone.
  while (!takeLock(findHome().restartLock)) await Bun.sleep(RETRY_MS);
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
  if (!server && (await localStatus())) {
    const wayOut =
      "Run `yard stop --all` with its own executable, which ends its terminals, and then `yard start` with its flags.";
    throw new Exit(EXIT.failed, `The running server has no control socket, so it cannot restart itself. ${wayOut}`);
  }

  const hadHost = server !== undefined || existsSync(findHome().hostSocket);
  const onlyHosts = !server && hosts.length > 0;
  requireUse(request.flags, [
    ...(onlyHosts ? [] : ["server" as const]),
    ...(hosts.length > 0 ? ["host" as const] : []),
  ]);

  const forServer = requestFor("server", request);
  if (server) {
    await (process.platform === "win32" ? restartOnWindows : restartInPlace)(server, forServer);
    await announce();
  } else if (!onlyHosts) {
    await spawnServer(serveCommand(request.command, forServer.flags));
    await greet("was not running, and is now");
  }
  for (const { pid } of hosts) {
    await callControl(pid, "/restart", requestFor("host", request)).catch((error: unknown) => {
      throw new Exit(exitCodeOf(error), `${messageOf(error)}\nThe host (pid ${pid}) carries on as it was.`);
    });
  }
  const renewals = (await roles.renewHosts(since)).filter(({ host }) => host === "remote" || hadHost);
  reportRenewals(renewals);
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
  await callControl(pid, "/restart", request, CHECK_MS + RESTART_LULL_MS + ANSWER_MS).catch((error: unknown) => {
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
    `The new server ended as it started. Terminals keep running. It said why in its terminal, systemd's or launchd's log or ${findHome().serverLog}; \`yard start\` tries again.`,
  );
}

/** Windows cannot replace a running program, so the server is stopped and another is started. */
async function restartOnWindows({ pid }: RunningRole, request: RestartRequest): Promise<void> {
  const started = await callControl<Started>(pid, "/started");
  const { url } = await promptly(localClient().status);
  const env = restartedEnvironment(started.env, request);
  const mode = { lastPort: Number(new URL(url).port) };
  const command = serveCommand(request.command, restartedFlags(started.flags, request), mode);
  await checkServe(command, env, started.cwd).catch((error: unknown) => {
    throw new Exit(exitCodeOf(error), `${messageOf(error)}\nNothing was restarted: the server carries on as it was.`);
  });
  await promptly((options) => localClient().stop({ all: false }, options));
  await waitForServer(
    () => !isRunning(pid),
    () => false,
  );
  await spawnServer(command, env, started.cwd);
  note("The old server could not restart in place, so the new one runs in the background.");
}

async function announce(): Promise<void> {
  const status = await promptly(localClient().status);
  print(
    `The server (pid ${status.serverPid}) now runs ${safe(process.execPath)}, version ${status.version}, on ${new URL(status.url).host}.`,
  );
  if (!status.terminalsEnabled) print(DISABLED_ADVICE);
}
