/** The systemd user unit: the one in deploy/, with this executable and its variables put in. */
import { join } from "node:path";
import serverUnit from "../../../deploy/yard.service" with { type: "text" };
import hostUnit from "../../../deploy/yard-host.service" with { type: "text" };
import { configDir } from "../../common/home/settings-file.ts";
import { type AutostartManager, type Job, MARK } from "./job.ts";
import { runManager } from "./manager-command.ts";

const UNITS = { server: "yard.service", host: "yard-host.service" } as const;

function systemctl(...args: string[]): Promise<string> {
  return runManager("systemctl", "--user", ...args);
}

/** One word, by systemd.syntax(7). `%` would begin a specifier. */
function word(text: string): string {
  const escaped = text
    .replace(/[\\"]/g, "\\$&")
    .replace(/[\x00-\x1f\x7f]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`)
    .replaceAll("%", "%%");
  return /^[\w/.:=@+-]+$/.test(text) ? text : `"${escaped}"`;
}

function commandLine(argv: string[]): string {
  // systemd refuses quotes, backslashes and patterns in a program's path, and reads `$` there unlike in an argument.
  const viaShell = /["'\\$*?[\x00-\x1f\x7f]/.test(argv[0] ?? "") ? ["/bin/sh", "-c", 'exec "$0" "$@"'] : [];
  return [...viaShell, ...argv].map((each) => word(each).replaceAll("$", "$$$$")).join(" ");
}

export const systemd: AutostartManager = {
  path: (role) => join(configDir(), "systemd", "user", UNITS[role]),

  text({ role, yard, args, env }: Job) {
    const variables = Object.entries(env).map(([name, value]) => `Environment=${word(`${name}=${value}`)}\n`);
    return (role === "server" ? serverUnit : hostUnit)
      .replace(
        /^#.*/,
        `# ${MARK}, and replaced by the next one. Add to it with \`systemctl --user edit ${UNITS[role]}\`.`,
      )
      .replace(/^ExecStart=.*/m, () => `${variables.join("")}ExecStart=${commandLine([...yard, ...args])}`)
      .replace(/^ExecReload=.*/m, () => `ExecReload=${commandLine([...yard, "restart"])}`);
  },

  async enable(role) {
    // By its path, since the manager may not share this XDG_CONFIG_HOME.
    await systemctl("enable", this.path(role));
    await systemctl("daemon-reload");
  },

  async start(role) {
    await systemctl("reset-failed", UNITS[role]).catch(() => {});
    await systemctl("start", UNITS[role]);
  },

  pid: async (role) => Number(await systemctl("show", "--value", "-p", "MainPID", UNITS[role])) || null,

  async disable(role, stop, remove) {
    // While the file is there: without its KillMode, stopping would end the terminals too.
    if (stop) await systemctl("stop", UNITS[role]);
    await systemctl("disable", UNITS[role]);
    remove();
    await systemctl("daemon-reload");
  },

  async hints(role) {
    const user = String(process.getuid?.());
    const lingers =
      (await runManager("loginctl", "show-user", user, "--value", "-p", "Linger").catch(() => "")) === "yes";
    return {
      start: `systemctl --user start ${UNITS[role]}`,
      stop: `systemctl --user stop ${UNITS[role]}`,
      log: `journalctl --user -u ${UNITS[role]}`,
      advice: lingers
        ? undefined
        : "systemd ends it and its terminals when you log out. `loginctl enable-linger` keeps them, and starts yard at boot.",
    };
  },
};
