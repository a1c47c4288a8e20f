import { copyFile, mkdir, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import { findProgram, quote } from "../../common/programs/find.ts";
import { ownCommand } from "../../common/programs/own-command.ts";
import type { Env } from "../../common/programs/run.ts";
import { PROVIDERS } from "../agents/providers.ts";
import { withUtf8Locale } from "./locale.ts";

/** Variables that describe yard, or whatever yard was started from. `*` stands for any ending. */
const NOT_INHERITED = [
  // yard's own settings and secrets, and its runtime's
  "YARD_* ENABLE_TERMINAL_SHELL SHELL_BIN BUN_BE_BUN BUN_PTY_LIB COMPOSE_PROJECT_NAME",
  // The shell, package script or git hook that ran it
  "SHLVL PWD OLDPWD _ COLUMNS LINES INIT_CWD npm_command npm_execpath npm_node_execpath npm_lifecycle_* npm_package_*",
  "npm_config_local_prefix npm_config_user_agent GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_PREFIX GIT_COMMON_DIR",
  // systemd
  "NOTIFY_SOCKET INVOCATION_ID JOURNAL_STREAM LISTEN_FDS LISTEN_PID LISTEN_FDNAMES WATCHDOG_* SYSTEMD_EXEC_PID",
  "CREDENTIALS_DIRECTORY MEMORY_PRESSURE_*",
  // Multiplexers
  "TMUX TMUX_PANE STY WINDOW TERMCAP ZELLIJ ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID BYOBU_* SHPOOL_*",
  // Terminals and editors
  "TERM_PROGRAM* TERM_SESSION_ID TERM_FEATURES TERMINAL_EMULATOR COLORFGBG WINDOWID SSH_TTY GPG_TTY LC_TERMINAL*",
  "ITERM_* KITTY_* WEZTERM_* ALACRITTY_* GHOSTTY_* KONSOLE_* GNOME_TERMINAL_* VTE_VERSION XTERM_* TILIX_ID",
  "TERMINATOR_* WARP_* WT_SESSION WT_PROFILE_ID VSCODE_* ZED_TERM INSIDE_EMACS NVIM NVIM_LISTEN_ADDRESS VIM_TERMINAL",
  // A running agent. Its settings and keys, such as CODEX_HOME, are the user's and stay.
  "AI_AGENT CURSOR_AGENT CURSOR_TRACE_ID",
  ...PROVIDERS.map(({ sessionVariables }) => sessionVariables),
];
const DROPPED = new RegExp(`^(${NOT_INHERITED.join(" ").replaceAll(" ", "|").replaceAll("*", ".*")})$`);
const FALLBACK_PATH = "/usr/local/bin:/usr/bin:/bin";

export function inheritable(source: Record<string, string | undefined>): Env {
  const env: Env = {};
  for (const [name, value] of Object.entries(source)) {
    // Windows spells it Path.
    if (value !== undefined && !DROPPED.test(name)) env[name === "Path" ? "PATH" : name] = value;
  }
  // VS Code's askpass helper does not work without the VSCODE_ variables, which have just been removed.
  if (source.VSCODE_GIT_ASKPASS_MAIN) delete env.GIT_ASKPASS;
  return env;
}

/** What every terminal of this host starts with. */
export function baseEnvironment(source: Record<string, string | undefined>): Promise<Env> {
  const env = inheritable(source);
  env.PATH ||= FALLBACK_PATH;
  env.HOME ||= homedir();
  return withUtf8Locale(env);
}

/** Adds what tells a program that it runs in this terminal, and lets it call `yard`. */
export function terminalEnvironment(base: Env, id: string, cwd: string, homeDir: string): Env {
  const bin = binOf(homeDir);
  return {
    ...base,
    PATH: findProgram("yard", base) ? (base.PATH ?? "") : `${base.PATH}${delimiter}${bin}`,
    PWD: cwd,
    TERM: "xterm-256color",
    COLORTERM: "truecolor",
    YARD_TERMINAL_ID: id,
    YARD_HOME: homeDir,
    // /etc/profile may replace PATH. The shell's marks then put this back.
    YARD_BIN_DIR: bin,
  };
}

/** A folder that holds only `yard`, so that adding it to PATH adds nothing else. */
export async function writeOwnCommand(homeDir: string): Promise<void> {
  if (process.platform === "win32") return placeExecutable(ownCommandPath(homeDir));
  await writeHomeFile(binOf(homeDir), "yard", `#!/bin/sh\nexec ${quote(...ownCommand())} "$@"\n`, 0o700);
}

/** The executable itself: through a batch file, an argument that holds `&` would run a command. */
async function placeExecutable(path: string): Promise<void> {
  if (!Bun.isStandaloneExecutable) return;
  await mkdir(dirname(path), { recursive: true });
  await rm(path, { force: true });
  await copyFile(process.execPath, path);
}

/** The script that runs the host's yard, whichever executable a renewal has made that since. */
export function ownCommandPath(homeDir: string): string {
  return join(binOf(homeDir), process.platform === "win32" ? "yard.exe" : "yard");
}

function binOf(homeDir: string): string {
  return join(homeDir, "bin");
}
