/** The server's half of `yard restart`. It keeps its pid, so its terminal or its service manager notices nothing. */
import { checkServe, restartedEnvironment, restartedFlags, serveCommand } from "../home/serve-command.ts";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { Flags, RestartRequest, ServeMode } from "../protocol/roles.ts";

/** Returns only by throwing, and the server then carries on. */
export async function restartServer(request: RestartRequest, flags: Flags, mode: ServeMode): Promise<never> {
  const command = serveCommand(request.command, restartedFlags(flags, request), mode);
  const env = restartedEnvironment(process.env, request);
  await checkServe(command, env);
  try {
    // Nothing is closed first: the database and the clients take this as they take a kill.
    process.execve?.(command[0] ?? "", command, env);
    throw new Error("this system cannot replace a running program");
  } catch (error) {
    const way = "`yard stop` and then `yard start` replace it; terminals keep running.";
    throw new YardError("launch_failed", `Could not run ${command[0]}: ${messageOf(error)}. ${way}`);
  }
}
