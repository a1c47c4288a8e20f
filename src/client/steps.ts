/** Steps of more than one call that the CLI and the MCP server both take. */
import type { Client, Input } from "./index.ts";

/** Programs that report no status have answered when they have printed nothing for this long. */
const ANSWERED_QUIET_MS = 1000;

/** The wait as given or, if it names no condition, one for the end of an agent's turn or of another program's output. */
export async function untilAnswered(client: Client, terminal: string, wait: Input<"wait">): Promise<Input<"wait">> {
  if (wait.match !== undefined || wait.quietMs !== undefined || wait.exit || wait.status) return wait;
  const { kind } = await client.terminals.get(terminal);
  if (kind !== "agent") return { ...wait, quietMs: ANSWERED_QUIET_MS };
  return { ...wait, status: ["done", "needs_input", "idle"] };
}
