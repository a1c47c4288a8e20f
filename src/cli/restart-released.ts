/** Servers and remote hosts of release 0.1.0 have no control socket, so the kernel is asked how they were started. */
import { readFileSync, readlinkSync } from "node:fs";
import { Command } from "commander";
import type { ServerStatus } from "../client/index.ts";
import { findHome } from "../common/home/paths.ts";
import { isRunning, joinedHosts } from "../common/home/processes.ts";
import { checkServe, restartedEnvironment, restartedFlags, serveCommand } from "../common/home/serve-command.ts";
import { messageOf } from "../protocol/errors.ts";
import type { RestartRequest, Started } from "../protocol/roles.ts";
import { systemctl, unitOf } from "./autostart/systemd.ts";
import { EXIT, Exit, exitCodeOf } from "./exit.ts";
import { note } from "./output.ts";
import { promptly } from "./server-state.ts";
import { addSettingFlags } from "./setting-flags.ts";
import { localClient, localStatus, spawnServer, waitForServer } from "./start.ts";

/** Stops a server that cannot restart in place, as none can on Windows, and starts another. */
export async function replaceServer(
  { serverPid, url }: ServerStatus,
  request: RestartRequest,
  started: Started = howStarted(serverPid),
): Promise<void> {
  const env = restartedEnvironment(started.env, request);
  const mode = { lastPort: Number(new URL(url).port) };
  const command = serveCommand(request.command, restartedFlags(started.flags, request), mode);
  await checkServe(command, env, started.cwd).catch((error: unknown) => {
    throw new Exit(exitCodeOf(error), `${messageOf(error)}\nNothing was restarted: the server carries on as it was.`);
  });
  if (started.env.SYSTEMD_EXEC_PID === String(serverPid)) return restartUnit(serverPid, started, request);
  await promptly((options) => localClient().stop({ all: false }, options));
  await waitForServer(
    () => !isRunning(serverPid),
    () => false,
  );
  await spawnServer(command, env, started.cwd);
  note("The old server could not restart in place, so the new one runs in the background.");
}

/** The remote hosts that run from this YARD_HOME, whether or not they have a control socket. */
export function remoteHostsOfHome(): number[] {
  return (joinedHosts() ?? []).filter((pid) => {
    try {
      const env = environmentOf(pid);
      // A wrapper such as sudo or timeout has the same arguments.
      const isYard = listOf(pid, "cmdline")[1] === "host";
      return isYard && env.HOME === process.env.HOME && findHome(env).dir === findHome().dir;
    } catch {
      return false;
    }
  });
}

function listOf(pid: number, name: "cmdline" | "environ"): string[] {
  return readFileSync(`/proc/${pid}/${name}`, "utf8").split("\0").slice(0, -1);
}

function environmentOf(pid: number): Record<string, string> {
  return Object.fromEntries(listOf(pid, "environ").map((entry) => entry.split(/=(.*)/s, 2)));
}

function howStarted(pid: number): Started {
  try {
    // Stopping a container's first process would end its terminals.
    if (pid <= 1) throw new Error("It is the first process.");
    const argv = listOf(pid, "cmdline");
    const serve = new Command()
      .exitOverride()
      .configureOutput({ writeErr: () => {} })
      .allowUnknownOption()
      .allowExcessArguments();
    const flags = addSettingFlags(serve, "server");
    if (!argv.includes("serve")) throw new Error("The pid is another program's.");
    serve.parse(argv.slice(argv.indexOf("serve") + 1), { from: "user" });
    return {
      flags: flags(),
      env: environmentOf(pid),
      cwd: readlinkSync(`/proc/${pid}/cwd`),
      executable: readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, ""),
    };
  } catch {
    throw new Exit(
      EXIT.failed,
      "The running server is too old to restart itself, and its flags cannot be read here. Run `yard stop`, then `yard start` with its flags; terminals keep running.",
    );
  }
}

/** A server that is started beside its unit would be lost to systemd. */
async function restartUnit(pid: number, { executable }: Started, request: RestartRequest): Promise<void> {
  const unit = unitOf(pid);
  const asItIs = executable === request.command[0] && Object.keys(request.flags).length + request.unset.length === 0;
  const spares = unit && (await systemctl("show", "--value", "-p", "KillMode", unit).catch(() => "")) === "process";
  if (!unit || !asItIs || !spares) {
    throw new Exit(
      EXIT.failed,
      `The running server is too old to restart itself, and belongs to ${unit ?? "a system service"}, which runs ${executable}. Put this executable there, see that the unit has KillMode=process, and restart it with systemctl. Nothing was restarted.`,
    );
  }
  await systemctl("restart", unit);
  const giveUpAt = Date.now() + 30_000;
  if (
    await waitForServer(
      async () => (await localStatus()) !== null,
      () => Date.now() > giveUpAt,
    )
  )
    return;
  throw new Exit(
    EXIT.failed,
    `${unit} did not come back. Terminals keep running. See \`journalctl --user -u ${unit}\`.`,
  );
}
