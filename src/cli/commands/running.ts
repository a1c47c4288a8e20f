/** The commands that set yard up and keep it running. */
import type { Command } from "commander";
import type { Roles } from "../../protocol/roles.ts";
import { recordCommand, serverUrl } from "../flags.ts";
import { addSettingFlags } from "../setting-flags.ts";

export function addRunning(program: Command, roles: Roles): void {
  const start = recordCommand(program, "start", "Run the server in the background, and print a login link");
  const startFlags = addSettingFlags(start, "server");
  start.action(async (flags: object) => (await import("../start.ts")).start(startFlags(), flags));

  const restart = program
    .command("restart")
    .description("Make the server and the host this executable, and read the settings again; terminals carry on")
    .option("--unset <key...>", "drop the flag and the variable that yard runs with, so that the file counts")
    .addHelpText("after", "\nThe flags that yard runs with are kept, unless they are given again here.");
  const restartFlags = addSettingFlags(restart, "server", "host");
  restart.action(async ({ unset = [] }: { unset?: string[] }) =>
    (await import("../restart.ts")).restart(roles, restartFlags(), unset),
  );

  recordCommand(program, "config", "Show each setting with where it comes from, or set one")
    .argument("[key]", "such as max_terminals")
    .argument("[value...]", "a list takes several words; put -- before one that starts with a dash")
    .option("--unset", "remove the key from the file")
    .action(async (key: string | undefined, words: string[], flags: object) =>
      (await import("../config.ts")).config(key, words, flags),
    );

  const autostart = program.command("service").description("Start yard at login, through systemd or launchd");
  const install = autostart
    .command("install")
    .description("Write the job for this executable, and start it. Flags are saved in the settings file")
    .option("--join <url>", "run a remote host that joins this server, instead of a server", serverUrl);
  const installFlags = addSettingFlags(install, "server", "host");
  install.action(async ({ join }: { join?: string }) =>
    (await import("../autostart/autostart.ts")).install(installFlags(), join),
  );
  autostart
    .command("remove")
    .description("Remove the job. Terminals keep running")
    .option("--host", "the remote host's job, where the server has one too")
    .action(async ({ host = false }: { host?: boolean }) => (await import("../autostart/autostart.ts")).remove(host));
}
