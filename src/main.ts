/** Picks the role. Each is imported only when chosen, so a short command does not pay for the server. */
import { messageOf } from "./protocol/errors.ts";
import type { Roles } from "./protocol/roles.ts";
import { INIT_ROLE, WARDEN_ROLE } from "./protocol/sandbox.ts";
import {
  CHECK_RENEWAL_COMMAND,
  HOST_ROLE,
  KEEPER_ROLE,
  KEEPER_VARIABLE,
  RENEWAL_VARIABLE,
  REPORT_COMMAND,
  SETTINGS_VARIABLE,
} from "./protocol/words.ts";
import { report } from "./roles/process.ts";

const roles: Roles = {
  serve: async (flags, mode) => (await import("./roles/serve.ts")).serve(flags, mode),
  join: async (url, flags) => (await import("./roles/join.ts")).join(url, flags),
  mcp: async (options) => (await import("./cli/mcp/mcp.ts")).serveMcp(options),
  stopLocalHost: async () => (await import("./roles/stop-local-host.ts")).stopLocalHost(),
  renewHosts: async (since) => (await import("./roles/renew-local-host.ts")).renewOwnHosts(since),
};

async function run(argv: string[]): Promise<number> {
  if (argv[0] === REPORT_COMMAND) {
    // An agent's hook: anything but an answer that it printed, and any failure, would reach the agent's user or its model.
    const { sendReport } = await import("./client/report.ts");
    const answer = await sendReport(argv[1] ?? "", await Bun.stdin.bytes()).catch(() => null);
    if (answer?.output) await Bun.write(Bun.stdout, JSON.stringify(answer.output));
    return 0;
  }
  if (argv[0] === WARDEN_ROLE) return (await import("./host/sandbox/warden.ts")).runWarden(argv.slice(1));
  if (argv[0] === INIT_ROLE) return (await import("./host/sandbox/init.ts")).runInit(argv.slice(1));
  if (argv[0] === CHECK_RENEWAL_COMMAND) {
    await (await import("./roles/renewed.ts")).checkRenewal();
    return 0;
  }
  if (argv[0] === KEEPER_ROLE) return (await import("./host/keeper/keeper.ts")).runKeeper(argv.slice(1));
  const kept = process.env[KEEPER_VARIABLE]?.startsWith(`{"pid":${process.ppid},`);
  if ((kept || process.env[RENEWAL_VARIABLE]) && (await (await import("./roles/renewed.ts")).carryOn())) return 0;
  if (argv[0] !== HOST_ROLE) return (await import("./cli/cli.ts")).runCli(argv, roles);
  // Before the host's code is loaded, which the keeper has no use for.
  if (!kept && JSON.parse(process.env[SETTINGS_VARIABLE] ?? "{}").pty !== "bun-pty")
    await (await import("./host/keeper/kept.ts")).becomeKeeper({});
  await (await import("./roles/local-host.ts")).runLocalHost();
  return 0;
}

run(process.argv.slice(2)).then(process.exit, (error: unknown) => {
  report(messageOf(error));
  process.exit(1);
});
