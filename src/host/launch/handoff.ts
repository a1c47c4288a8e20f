import { basename, join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import { findProgram, quote } from "../../common/programs/find.ts";
import { ownCommand } from "../../common/programs/own-command.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostResult } from "../../protocol/host.ts";
import type { Account } from "./account.ts";

/**
 * How long to wait for a terminal program to fail. One that cannot reach the display exits at once, and one that works
 * may never exit.
 */
const EARLY_FAILURE_MS = 700;

/** What goes between each program and the command that it should run. The desktop's own choice comes first. */
const PROGRAMS = new Map([
  ["xdg-terminal-exec", []],
  ["x-terminal-emulator", ["-e"]],
  ["ghostty", ["-e"]],
  ["kitty", []],
  ["wezterm", ["start", "--"]],
  ["alacritty", ["-e"]],
  ["ptyxis", ["--"]],
  ["kgx", ["--"]],
  ["gnome-terminal", ["--"]],
  ["konsole", ["-e"]],
  ["xfce4-terminal", ["-x"]],
  ["mate-terminal", ["-x"]],
  ["terminator", ["-x"]],
  ["foot", []],
  ["xterm", ["-e"]],
]);

/** Opens a window on this machine's desktop that runs `yard attach`. */
export async function handOff(terminal: string, account: Account): Promise<HostResult<"handoff">> {
  const { homeDir } = account;
  const env = await account.loginEnv("fresh");
  const refusal = (cause: string): YardError =>
    new YardError("launch_failed", `${cause}. Run \`yard attach ${terminal}\` in a terminal of your own.`);
  const attach = [...ownCommand(), "attach", "--take", terminal];
  // Many terminal programs open windows from a server of their own, which does not see our environment.
  const command = ["/usr/bin/env", `YARD_HOME=${homeDir}`, ...attach];
  let argv: string[] | null;
  if (process.platform === "darwin") {
    const script = `#!/bin/sh\nrm -f "$0"\nexec ${quote(...command)}\n`;
    argv = [
      "/usr/bin/open",
      await writeHomeFile(join(homeDir, "handoff"), `${crypto.randomUUID()}.command`, script, 0o700),
    ];
  } else if (process.platform === "win32") {
    const windowsTerminal = findProgram("wt", env);
    argv = windowsTerminal ? [windowsTerminal, ...attach] : null;
  } else {
    if (!env.DISPLAY && !env.WAYLAND_DISPLAY) throw refusal("This host has no desktop to open a window on");
    argv = desktopProgram(env, command);
  }
  if (!argv) throw refusal("No terminal program was found on this host. Name yours in $TERMINAL");
  const name = basename(argv[0] ?? "");
  const window = Bun.spawn(argv, {
    cwd: "/",
    env: { ...env, YARD_HOME: homeDir },
    stdio: ["ignore", "ignore", "ignore"],
    detached: true,
  });
  window.unref();
  const code = await Promise.race([window.exited, Bun.sleep(EARLY_FAILURE_MS)]);
  if (code) throw refusal(`${name} could not open a window (exit status ${code})`);
  return { program: name };
}

function desktopProgram(env: Env, command: string[]): string[] | null {
  for (const name of [...(env.TERMINAL ? [env.TERMINAL] : []), ...PROGRAMS.keys()]) {
    const path = findProgram(name, env);
    if (path) return [path, ...(PROGRAMS.get(basename(name)) ?? ["-e"]), ...command];
  }
  return null;
}
