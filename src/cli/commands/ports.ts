import type { Command } from "commander";
import { createClient } from "../../client/index.ts";
import { integer, recordCommand } from "../flags.ts";
import { type JsonFlag, note, printJson } from "../output.ts";
import { printTable } from "../table.ts";

async function ports(ref: string, flags: JsonFlag): Promise<void> {
  const page = await createClient().terminals.ports(ref);
  if (flags.json) return void printJson(page);
  if (page.items.length === 0) return note("No process of this terminal listens on a port.");
  printTable(page.items, {
    PORT: (row) => String(row.port),
    ADDRESS: (row) => row.address,
    PID: (row) => String(row.pid),
  });
}

export function addPorts(program: Command): void {
  recordCommand(program, "ports <terminal>", "List the ports on which a terminal's processes listen").action(ports);
  program
    .command("forward")
    .description("Bring a port on which a terminal listens to this machine, until Ctrl-C")
    .argument("<terminal>")
    .argument("<port>", "see `yard ports`", integer(1, 65535))
    .option("--local <port>", "listen here; 0 takes any free port (default: the same, if free)", integer(0, 65535))
    .option("--json", "print the local port as a line of JSON")
    .action(async (ref: string, port: number, flags) => {
      const client = createClient();
      const [terminal, { forward }] = await Promise.all([client.terminals.get(ref), import("../forward/forward.ts")]);
      await forward(client, terminal, port, flags);
    });
}
