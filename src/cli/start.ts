/** `yard start`, and what `yard restart` shares with it. */
import { closeSync, existsSync, openSync, readFileSync, statSync } from "node:fs";
import { type Client, createClient, type ServerStatus } from "../client/index.ts";
import { NoServerError } from "../client/transport.ts";
import { parseSetting } from "../common/home/load-settings.ts";
import { isLocked } from "../common/home/lock.ts";
import { findHome } from "../common/home/paths.ts";
import { prepareHome } from "../common/home/prepare.ts";
import { flagArguments, serveCommand } from "../common/home/serve-command.ts";
import { flagOf, type SettingKey, written } from "../common/home/settings.ts";
import { quote } from "../common/programs/find.ts";
import { ownCommand } from "../common/programs/own-command.ts";
import { YardError } from "../protocol/errors.ts";
import type { Flags, RunningRole } from "../protocol/roles.ts";
import { EXIT, Exit } from "./exit.ts";
import { type JsonFlag, note, print, printJson, safe } from "./output.ts";
import { callControl, runningRoles } from "./running-roles.ts";
import { DISABLED_ADVICE, hostAdvice, promptly, serverAdvice } from "./server-state.ts";

/** Long enough for a migration of a large database. */
const START_MS = 120_000;
const POLL_MS = 15;
/** A log is emptied at the next start once it is this large. */
const MAX_LOG_BYTES = 2 ** 20;

/** This machine's server, whatever YARD_URL says. */
export function localClient(): Client {
  return createClient({ socket: findHome().socket });
}

export function localStatus(): Promise<ServerStatus | null> {
  return promptly(localClient().status).catch((error: unknown) => {
    if (error instanceof NoServerError) return null;
    throw error;
  });
}

/** Resolves once `isUp` does, or to false once `isGone` does. */
export async function waitForServer(isUp: () => Promise<boolean> | boolean, isGone: () => boolean): Promise<boolean> {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await Bun.sleep(POLL_MS)) {
    if (await isUp()) return true;
    if (isGone()) return false;
  }
  throw new Exit(EXIT.timeout, `The server is still starting after ${START_MS / 1000} s. See \`yard status\`.`);
}

/** Resolves when it answers. If it ends instead, throws what it said, with its exit code. */
export async function spawnServer(command: string[], env = process.env, cwd?: string): Promise<void> {
  const home = findHome();
  prepareHome(home);
  const size = statSync(home.serverLog, { throwIfNoEntry: false })?.size ?? 0;
  const from = size > MAX_LOG_BYTES ? 0 : size;
  const log = openSync(home.serverLog, from < size ? "w" : "a", 0o600);
  // With the id of the terminal in which this runs, the server would end with that terminal.
  const { YARD_TERMINAL_ID: _, ...outside } = env;
  const child = Bun.spawn(command, {
    env: outside,
    cwd,
    stdio: ["ignore", "ignore", log],
    detached: true,
    windowsHide: true,
  });
  closeSync(log);
  const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
  const isUp = (): Promise<boolean> =>
    callControl<RunningRole>(child.pid, "/describe").then(
      ({ readyAt }) => readyAt !== null,
      // A control socket that could not be made must not hide a server that works.
      async () => existsSync(home.socket) && (await localStatus().catch(() => null))?.serverPid === child.pid,
    );
  if (await waitForServer(isUp, hasEnded)) return;
  const said = readFileSync(home.serverLog)
    .subarray(from)
    .toString()
    .trim()
    .replace(/^yard: /, "");
  throw new Exit(
    child.exitCode || EXIT.failed,
    said || `The server ended at once (${child.signalCode ?? child.exitCode}).`,
  );
}

export async function start(flags: Flags, { json }: JsonFlag): Promise<void> {
  if (process.env.YARD_URL) note("YARD_URL is set, but this starts the server of this machine.");
  let running = (await localStatus()) !== null;
  if (!running) {
    await spawnServer(serveCommand(ownCommand(), flags)).catch(async (error: unknown) => {
      // If the server's lock is held, another `yard start` came first, and its server will answer.
      const { serverLock } = findHome();
      if (!existsSync(serverLock) || !isLocked(serverLock)) throw error;
      const giveUpAt = Date.now() + 10_000;
      running = await waitForServer(
        async () => (await localStatus()) !== null,
        () => Date.now() > giveUpAt,
      );
      if (!running) throw error;
    });
  }
  if (running) await requireFlags(flags);
  await greet(running ? "is already running" : "is running", json);
}

async function requireFlags(flags: Flags): Promise<void> {
  const server = (await runningRoles()).running.find(({ role }) => role === "server");
  const differing = Object.entries(flags).filter(([name, text]) => {
    const key = name as SettingKey;
    return !Bun.deepEquals(written(key, parseSetting(key, text, flagOf(key))), server?.settings[key]?.value);
  });
  if (differing.length === 0) return;
  const words = quote(...flagArguments(Object.fromEntries(differing)));
  throw new YardError(
    "conflict",
    `A server is already running, without ${words}. \`yard restart ${words}\` applies that; terminals keep running.`,
  );
}

/** Says where the server is and gives a login link. Fails if its host did not start. */
export async function greet(state: string, json = false): Promise<void> {
  const client = localClient();
  const status = await promptly(client.status);
  const link = await client.logins.createLink({});
  if (json) printJson({ ...status, link });
  else {
    print(
      `yard ${status.version} ${state} on ${new URL(status.url).host}, with pid ${status.serverPid}. \`yard stop\` stops it.`,
    );
    printAdvice(status);
    print(`Log in with this one-time link (\`yard open\` gives another):\n\n  ${safe(link.url)}\n`);
  }
  if (status.hostPid === null)
    throw new Exit(EXIT.unreachable, `Its host did not start. ${findHome().hostLog} may say why.`);
}

function printAdvice(status: ServerStatus): void {
  const advice = [!status.terminalsEnabled && DISABLED_ADVICE, serverAdvice(status), hostAdvice(status)];
  for (const line of advice) if (line) print(safe(line));
}
