/** Steps of more than one call that the CLI and the MCP server both take. */
import { ANSWERED_QUIET_MS } from "../protocol/limits.ts";
import { TURN_OVER } from "../protocol/words.ts";
import type { Client, Input } from "./index.ts";

/**
 * Fills in a wait that names no condition: the end of the turn for an agent, and a pause in output for other programs.
 */
export async function untilAnswered(client: Client, terminal: string, wait: Input<"wait">): Promise<Input<"wait">> {
  if (wait.match !== undefined || wait.quietMs !== undefined || wait.exit || wait.status) return wait;
  if (!(await showsAgent(client, terminal))) return { ...wait, quietMs: ANSWERED_QUIET_MS };
  return { ...wait, status: TURN_OVER };
}

export async function showsAgent(client: Client, terminal: string): Promise<boolean> {
  const { kind, agent } = await client.terminals.get(terminal);
  return kind === "agent" || Boolean(agent);
}
