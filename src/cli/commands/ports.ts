import type { Command } from "commander";
import { createClient } from "../../client/index.ts";
import { recordCommand } from "../flags.ts";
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
}
