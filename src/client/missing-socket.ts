/** Tells "no server runs" from a server that is starting, is restarting, or has had its socket deleted. */
import { connect } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findHome } from "../common/home/paths.ts";
import { isRunning, lockHolder, restartingServer } from "../common/home/processes.ts";
import { withPlainPath } from "../common/home/socket-path.ts";
import { YardError } from "../protocol/errors.ts";
import { RESTART_PATIENCE_MS } from "../protocol/limits.ts";

/** A server makes a deleted socket again within a second. While `yard restart` runs, it gets longer. */
const PATIENCE_MS = 4000;
const POLL_MS = 20;
/** While a process changes its program, it has no command line to be known by. */
const EXEC_MS = 200;

/** Resolves to true once the server's socket listens, and to false if no server runs. Throws if one runs without it. */
export async function comesBack(socket: string, signal: AbortSignal | undefined): Promise<boolean> {
  const home = findHome({ YARD_HOME: dirname(socket) });
  if (socket !== home.socket) return false;
  const server = (): number | null =>
    lockHolder(home.serverLock, (argv) => argv.includes("serve"), "any") ?? restartingServer(home);
  const restarting = lockHolder(home.restartLock, (argv) => argv.includes("restart"), "any") !== null;
  const pid = server() ?? (restarting ? await sleep(EXEC_MS).then(server) : null);
  if (pid === null) return false;
  const patienceMs = restarting ? RESTART_PATIENCE_MS : PATIENCE_MS;
  for (const giveUpAt = Date.now() + patienceMs; isRunning(pid); await sleep(POLL_MS, null, { signal })) {
    if (await withPlainPath(socket, listens)) return true;
    if (Date.now() < giveUpAt) continue;
    throw new YardError(
      "server_unreachable",
      `A yard server runs as pid ${pid}, but nothing listens on ${socket}. It is still starting, or is suspended. \`kill ${pid}\` and then \`yard start\` replace it; terminals keep running.`,
    );
  }
  return false;
}

function listens(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(path, () => {
      probe.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
