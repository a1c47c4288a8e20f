/** The server's half of `yard restart`. It keeps its pid, so its terminal, systemd or launchd notices nothing. */
import { checkServe, serveCommand } from "../common/home/serve-command.ts";
import { leaveDeletedDirectory } from "../common/programs/own-command.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { RestartRequest, ServeMode } from "../protocol/roles.ts";
import type { RunningSettings } from "./running-settings.ts";

/** Returns only by throwing, and the server then carries on. */
export async function restartServer(
  request: RestartRequest,
  settings: RunningSettings,
  mode: ServeMode,
  lull: () => Promise<void>,
): Promise<never> {
  const { flags, env } = settings.after(request);
  const command = serveCommand(request.command, flags, mode);
  leaveDeletedDirectory();
  await checkServe(command, env);
  await lull();
  try {
    // Nothing is closed first: the database and the clients take this as they take a kill.
    process.execve?.(command[0] ?? "", command, env);
    throw new Error("this system cannot replace a running program");
  } catch (error) {
    const way = "`yard stop` and then `yard start` replace it; terminals keep running.";
    throw new YardError("launch_failed", `Could not run ${command[0]}: ${messageOf(error)}. ${way}`);
  }
}
