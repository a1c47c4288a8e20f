/** `yard service install` and `remove`. */
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import { hostToken } from "../../common/home/host-token.ts";
import { loadSettings, parseSetting, requireWorkspace } from "../../common/home/load-settings.ts";
import { findHome } from "../../common/home/paths.ts";
import { prepareHome } from "../../common/home/prepare.ts";
import { flagOf, keysOf, type SettingKey, variableOf, written } from "../../common/home/settings.ts";
import { configDir, readSettingsFile, settingsPath, writeSetting } from "../../common/home/settings-file.ts";
import { ownCommand } from "../../common/programs/own-command.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Flags, RoleName, RunningRole } from "../../protocol/roles.ts";
import { EXIT, Exit } from "../exit.ts";
import { print, safe } from "../output.ts";
import { runningRoles } from "../running-roles.ts";
import { greet, localStatus, waitForServer } from "../start.ts";
import { type AutostartManager, MARK } from "./job.ts";
import { launchd } from "./launchd.ts";
import { systemd } from "./systemd.ts";

const START_MS = 15_000;
/** A host whose token is refused ends within this. */
const JOIN_MS = 1500;
/** They say where yard's files are or how it runs, and the manager would not have them. */
const PASSED_ON = ["XDG_CONFIG_HOME", "SHELL_BIN", "NODE_EXTRA_CA_CERTS"];

const say = (line: string): void => void print(safe(line));

function autostartManager(): AutostartManager {
  if (process.platform === "linux") return systemd;
  if (process.platform === "darwin") return launchd;
  throw new Exit(
    EXIT.failed,
    "yard installs services for systemd and launchd only. `yard start` runs it until you log out.",
  );
}

/** With `server`, the job is a remote host that joins it. */
export async function install(flags: Flags, server?: string): Promise<void> {
  const role = server ? "host" : "server";
  const manager = autostartManager();
  await saveSettings(role, flags);
  prepareHome(findHome());

  const path = manager.path(role);
  const args = server ? ["host", "join", server] : ["serve", "--no-link"];
  const passed = PASSED_ON.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  const env = { YARD_HOME: findHome().dir, ...Object.fromEntries(passed) };
  const text = manager.text({ role, yard: lastingCommand(), args, env });
  mkdirSync(dirname(path), { recursive: true });
  setAside(path);
  await writeHomeFile(dirname(path), basename(path), text, 0o644);
  say(`Wrote ${path}.`);
  await manager.enable(role).catch((error: unknown) => {
    const way = "Run this again from a login of your own, not through su or sudo; or use `yard start`.";
    throw new Exit(EXIT.failed, `${messageOf(error)} The service is not enabled. ${way}`);
  });

  const hints = await manager.hints(role);
  say(`It starts when you log in. ${hints.advice ?? ""}`.trim());
  const running = await runningAs(role);
  for (const line of lostSettings(role, running)) say(line);
  if (await manager.pid(role)) return say("It is running already. `yard restart` makes it this executable now.");
  if (role === "server" ? await localStatus() : running) {
    const stop = role === "server" ? "`yard stop` (terminals keep running)" : "stop it, which closes its terminals,";
    return say(
      `A ${role} is running outside the service, and is left alone. To switch now: ${stop} and then \`${hints.start}\`.`,
    );
  }
  await manager.start(role);
  if (!(await comesUp(role))) throw new Exit(EXIT.failed, `The service did not start. \`${hints.log}\` says why.`);
  if (role === "server") return greet("is running as a service");
  say(`The host is running as a service; \`${hints.log}\` shows whether it has joined.`);
  say("Stopping the service closes its terminals. `yard restart` renews it and keeps them.");
}

/** Flags go into the settings file, so that the autostart job, `yard start` and `yard config` agree. */
async function saveSettings(role: RoleName, flags: Flags): Promise<void> {
  const keys = keysOf(role);
  const stray = Object.keys(flags).find((key) => !keys.includes(key as SettingKey));
  if (stray)
    throw new Exit(
      EXIT.usage,
      `${flagOf(stray)} is for ${role === "host" ? "a server, not with" : "a host, with"} --join.`,
    );
  const { values } = loadSettings(keys, flags);
  if (values.workspace) requireWorkspace(values.workspace);
  const saved = { ...flags };
  if (role === "host") {
    const token = hostToken(values.token_file);
    const path = values.token_file ?? (await writeHomeFile(join(configDir(), "yard"), "host.token", `${token}\n`));
    if (path !== readSettingsFile(settingsPath()).token_file) saved.token_file = path;
  }
  for (const [key, text] of Object.entries(saved) as [SettingKey, string][]) {
    await writeSetting(settingsPath(), key, written(key, parseSetting(key, text, flagOf(key))));
  }
  if (Object.keys(saved).length > 0) say(`Saved ${Object.keys(saved).join(", ")} in ${settingsPath()}.`);
}

/** The settings that are in force now, and that the autostart job would lack. */
function lostSettings(role: RoleName, running: RunningRole | undefined): string[] {
  const file = readSettingsFile(settingsPath());
  const lost = keysOf(role).filter((key) => {
    const current = running?.settings[key];
    const given = current?.source === "flag" || current?.source === "variable";
    return given
      ? !Bun.deepEquals(current.value, written(key, file[key]))
      : process.env[variableOf(key)] && !(key in file);
  });
  const lines = [
    lost.length > 0 &&
      `The service takes its settings from the file, not from today's flags or variables: keep ${lost.join(", ")} with \`yard config KEY VALUE\`.`,
    !file.enable_shell &&
      (running || role === "host") &&
      "Terminals are off in the service until `yard config enable_shell true`.",
  ];
  return lines.filter((line) => typeof line === "string");
}

/** A link on PATH outlives an upgrade that a package manager puts in a new folder. */
function lastingCommand(): string[] {
  const linked = Bun.which("yard");
  return linked && realpathSync(linked) === process.execPath ? [linked] : ownCommand();
}

/** Keeps a file that a person wrote. */
function setAside(path: string): void {
  if (!existsSync(path) || readFileSync(path, "utf8").includes(MARK)) return;
  let backup = `${path}.bak`;
  for (let count = 2; existsSync(backup); count++) backup = `${path}.bak${count}`;
  renameSync(path, backup);
  say(`Kept your own ${basename(path)} as ${backup}. Its flags no longer apply: \`yard config\` sets them.`);
}

async function runningAs(role: RoleName): Promise<RunningRole | undefined> {
  return (await runningRoles()).running.find((each) => each.role === role);
}

async function comesUp(role: RoleName): Promise<boolean> {
  const giveUpAt = Date.now() + START_MS;
  const isUp = async (): Promise<boolean> => (await runningAs(role)) !== undefined;
  if (!(await waitForServer(isUp, () => Date.now() > giveUpAt))) return false;
  if (role === "host") await Bun.sleep(JOIN_MS);
  return isUp();
}

/** No terminal is closed: a server stops alone, and a remote host runs on. */
export async function remove(onlyHost: boolean): Promise<void> {
  const manager = autostartManager();
  const role = (onlyHost ? (["host"] as const) : (["server", "host"] as const)).find((each) =>
    existsSync(manager.path(each)),
  );
  if (!role) return say("No service is installed.");
  const path = manager.path(role);
  const deleteFile = (): void => {
    setAside(path);
    rmSync(path, { force: true });
  };
  const pid = await manager.pid(role).catch(() => null);
  // Someone's own unit may stop the terminals with the server.
  const stop = role === "server" && readFileSync(path, "utf8").includes(MARK);
  await manager.disable(role, stop, deleteFile).catch((error: unknown) => {
    deleteFile();
    throw new Exit(EXIT.failed, `Removed ${path}, but ${messageOf(error)} If yard runs, it still does.`);
  });
  say(`Removed ${path}. yard no longer starts when you log in.`);
  if (!pid) return;
  if (stop)
    return say(
      "Stopped the server. Terminals keep running: `yard start` reaches them, and `yard stop --all` closes them.",
    );
  say(`The ${role} runs on, with its terminals. \`${(await manager.hints(role)).stop}\` closes them.`);
}
