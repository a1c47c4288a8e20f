/** The commands that stay in the foreground as a server or a remote host. */
import type { Command } from "commander";
import type { Roles } from "../../protocol/roles.ts";
import { serverUrl } from "../flags.ts";
import { addSettingFlags } from "../setting-flags.ts";

export function addServe(program: Command, roles: Roles): void {
  const serve = program.command("serve").description("Run the server in the foreground; terminals outlive it");
  const flags = addSettingFlags(serve, "server");
  serve.action(() => roles.serve(flags()));
}

export function addJoin(host: Command, roles: Roles): void {
  const join = host
    .command("join")
    .description("Offer this machine's terminals to a server")
    .argument("<url>", "the server's address", serverUrl);
  const flags = addSettingFlags(join, "host");
  join.action((url: string) => roles.join(url, flags()));
}
