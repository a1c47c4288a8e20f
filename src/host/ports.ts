import { MAX_LISTED_PORTS } from "../protocol/limits.ts";
import type { TerminalPorts } from "../protocol/ports.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

/** The ports of those terminals that are live, by id. */
export async function listPorts(terminals: HostedTerminal[]): Promise<Record<string, TerminalPorts>> {
  const lists = terminals
    .filter(({ live }) => live)
    .map(async (terminal) => {
      const { ports, processes } = await terminal.listening();
      const changing = ports.length > 0 || processes > 1 || terminal.kind === "action";
      return [terminal.id, { ports: ports.slice(0, MAX_LISTED_PORTS), changing }] as const;
    });
  return Object.fromEntries(await Promise.all(lists));
}
