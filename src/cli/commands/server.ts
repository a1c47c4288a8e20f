import { spawn } from "node:child_process";
import type { Command } from "commander";
import { isLocalUrl } from "../../client/endpoint.ts";
import { type Client, createClient } from "../../client/index.ts";
import { NoServerError } from "../../client/transport.ts";
import { isRunning } from "../../common/home/processes.ts";
import type { Roles } from "../../protocol/roles.ts";
import { EXIT, Exit } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { type JsonFlag, note, print, printJson, safe } from "../output.ts";
import { DISABLED_ADVICE, hostAdvice, NO_KEEPER, promptly, serverAdvice } from "../server-state.ts";
import { printFields, relative } from "../table.ts";

const STOP_MS = 30_000;
const STOP_POLL_MS = 15;

async function status(flags: JsonFlag): Promise<void> {
  const server = await promptly(createClient().status);
  if (flags.json) return void printJson(server);
  const host = [`pid ${server.hostPid}`, server.hostVersion && `version ${server.hostVersion}`];
  printFields({
    URL: server.url,
    "Public URL": server.publicUrl,
    Server: `pid ${server.serverPid}, version ${server.version}`,
    Host: server.hostPid === null ? "not running" : host.filter(Boolean).join(", "),
    Keeper: server.keeperPid ? `pid ${server.keeperPid}` : server.hostReachable ? NO_KEEPER : null,
  });
  const advice = [!server.terminalsEnabled && DISABLED_ADVICE, serverAdvice(server), hostAdvice(server)];
  for (const line of advice) if (line) print(`\n${safe(line)}`);
}

/** A server reached by URL may be on another machine, where its pids mean something else. */
async function isStopping(client: Client, pids: number[]): Promise<boolean> {
  if (client.endpoint.socket) return pids.some(isRunning);
  return client.health().then(
    () => true,
    () => false,
  );
}

async function stop(roles: Roles, all: boolean): Promise<void> {
  const client = createClient();
  const server = await promptly((options) => client.stop({ all }, options), STOP_MS).catch((error: unknown) => {
    if (!(error instanceof NoServerError)) throw error;
  });
  if (!server) {
    const stopped = all && (await roles.stopLocalHost());
    return void print(stopped ? "Stopped the host and closed its terminals." : "No server is running.");
  }
  const pids = all && server.hostPid ? [server.serverPid, server.keeperPid ?? server.hostPid] : [server.serverPid];
  const deadline = Date.now() + STOP_MS;
  while (await isStopping(client, pids)) {
    if (Date.now() > deadline) {
      throw new Exit(EXIT.timeout, `yard was told to stop but still runs. See \`ps -p ${pids.join(",")}\`.`);
    }
    await Bun.sleep(STOP_POLL_MS);
  }
  print(
    all
      ? "Stopped the server and the host, and closed its terminals."
      : "Stopped the server. Terminals keep running; `yard stop --all` closes them.",
  );
}

function openBrowser(url: string): void {
  const desktop = process.platform !== "linux" || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  const opener = { darwin: "open", win32: "explorer" }[process.platform as string] ?? "xdg-open";
  const program = process.env.BROWSER || (desktop && opener);
  if (program && Bun.which(program)) spawn(program, [url], { stdio: "ignore", detached: true }).unref();
  else note("No browser was found here: open the link yourself.");
}

async function open(flags: JsonFlag & { print?: boolean; qr?: boolean; user?: string }): Promise<void> {
  const link = await createClient().logins.createLink({ user: flags.user });
  if (flags.json) return void printJson(link);
  if (flags.qr) print((await import("../qr.ts")).qrCode(link.url));
  print(safe(link.url));
  if (flags.print) return;
  note(`The link works once, and expires ${relative(link.expiresAt)}.`);
  if (flags.qr && isLocalUrl(link.url))
    note("A phone cannot reach this address. Serve with --public-url behind a TLS proxy.");
  if (!flags.qr && !flags.user) openBrowser(link.url);
}

export function addServer(program: Command, roles: Roles): void {
  recordCommand(program, "status", "Show the server and its host; fails when none runs").action(status);
  program
    .command("stop")
    .description("Stop the server, leaving terminals running")
    .option("--all", "also close the local terminals and stop their host")
    .action((flags: { all?: boolean }) => stop(roles, flags.all ?? false));
  recordCommand(program, "open", "Log a browser in with a one-time link")
    .option("--print", "write only the link")
    .option("--qr", "show the link as a QR code, for a phone")
    .option("--user <user>", "make the link for someone else")
    .action(open);
  recordCommand(program, "doctor", "Check the set-up and say how to mend it").action(async (flags: JsonFlag) =>
    (await import("../doctor.ts")).doctor(flags),
  );
}
