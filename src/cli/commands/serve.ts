/** The commands that stay in the foreground as a server or a remote host. */
import { type Command, Option } from "commander";
import type { Roles, ServeMode } from "../../protocol/roles.ts";
import { serverUrl } from "../flags.ts";
import { addSettingFlags } from "../setting-flags.ts";

export function addServe(program: Command, roles: Roles): void {
  const serve = program.command("serve").description("Run the server in the foreground; terminals outlive it");
  const flags = addSettingFlags(serve, "server");
  serve
    .option("--no-link", "print no login link, as when the output goes to a log")
    .option("--check", "only find out whether it could start, with these settings and this database")
    .addOption(new Option("--last-port <port>").argParser(Number).hideHelp())
    .action(({ link, check, lastPort }: ServeMode) => roles.serve(flags(), { link, check, lastPort }));
}

export function addJoin(host: Command, roles: Roles): void {
  const join = host
    .command("join")
    .description("Offer this machine's terminals to a server")
    .argument("<url>", "the server's address", serverUrl);
  const flags = addSettingFlags(join, "host");
  join.action((url: string) => roles.join(url, flags()));
}
