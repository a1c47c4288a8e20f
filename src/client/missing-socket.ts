import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findHome } from "../home/paths.ts";
import { isRunning, lockHolder } from "../home/processes.ts";
import { YardError } from "../protocol/errors.ts";

/** A server looks for its socket once a second. */
const PATIENCE_MS = 3000;
const POLL_MS = 20;

/** Resolves to true once the server's socket is there, and to false if no server runs. Throws if one runs without it. */
export async function comesBack(socket: string, signal: AbortSignal | undefined): Promise<boolean> {
  const home = findHome({ YARD_HOME: dirname(socket) });
  const pid = socket === home.socket && !existsSync(socket) ? lockHolder(home.serverLock, "serve", "any") : null;
  if (pid === null) return false;
  for (const giveUpAt = Date.now() + PATIENCE_MS; isRunning(pid); await sleep(POLL_MS, null, { signal })) {
    if (existsSync(socket)) return true;
    if (Date.now() < giveUpAt) continue;
    throw new YardError(
      "server_unreachable",
      `A yard server runs as pid ${pid}, but ${socket} is missing. It is still starting, is suspended, or is too old to make that again. \`kill ${pid}\` and then \`yard start\` replace it; terminals keep running.`,
    );
  }
  return false;
}
