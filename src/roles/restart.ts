/** The server's half of `yard restart`. It keeps its pid, so its terminal, systemd or launchd notices nothing. */
import { checkServe, serveCommand } from "../common/home/serve-command.ts";
import { leaveDeletedDirectory } from "../common/programs/own-command.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import { RESTART_LULL_MS } from "../protocol/limits.ts";
import type { RestartRequest, ServeMode } from "../protocol/roles.ts";
import type { RunningSettings } from "./running-settings.ts";

/** A caller that has connected sends its request within this long. */
const LAST_REQUESTS_MS = 100;
/** Well within the time for which a caller waits for a missing socket. */
const CLOSED_MS = 1000;

export interface Entrance {
  lull(giveUpAt: number): Promise<boolean>;
  /** Takes away the socket's name, so that new callers wait for the next server. Those that have connected are served. */
  close(): void;
  open(): void;
}

/** A request that has reached the socket and has not been read would be reset, and its caller could not tell what was done. */
async function drain(entrance: Entrance): Promise<void> {
  const giveUpAt = performance.now() + RESTART_LULL_MS;
  const lullWithin = (ms: number): Promise<boolean> => entrance.lull(Math.min(giveUpAt, performance.now() + ms));
  for (;;) {
    entrance.close();
    await Bun.sleep(LAST_REQUESTS_MS);
    if ((await lullWithin(CLOSED_MS)) || performance.now() >= giveUpAt) return;
    // A slow request must not keep everyone else out.
    entrance.open();
    await lullWithin(RESTART_LULL_MS);
  }
}

/** Returns only by throwing, and the server then carries on. */
export async function restartServer(
  request: RestartRequest,
  settings: RunningSettings,
  mode: ServeMode,
  entrance: Entrance,
): Promise<never> {
  const { flags, env } = settings.after(request);
  const command = serveCommand(request.command, flags, mode);
  leaveDeletedDirectory();
  await checkServe(command, env);
  await drain(entrance);
  try {
    // Nothing is closed first: the database and the clients take this as they take a kill.
    process.execve?.(command[0] ?? "", command, env);
    throw new Error("this system cannot replace a running program");
  } catch (error) {
    entrance.open();
    const way = "`yard stop` and then `yard start` replace it; terminals keep running.";
    throw new YardError("launch_failed", `Could not run ${command[0]}: ${messageOf(error)}. ${way}`);
  }
}
