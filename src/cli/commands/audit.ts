import type { Command } from "commander";
import { type AuditEntry, createClient } from "../../client/index.ts";
import { DEFAULT_PAGE_ITEMS } from "../../protocol/limits.ts";
import { recordCommand } from "../flags.ts";
import { type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, report } from "../output.ts";

function localTime(timestamp: string): string {
  const time = new Date(timestamp);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

function list(flags: ListFlags & { terminal?: string; driving?: boolean; all?: boolean }): Promise<void> {
  const { audit } = createClient();
  return printList<AuditEntry>(
    { limit: flags.all ? undefined : DEFAULT_PAGE_ITEMS, ...flags },
    (paging) => audit.list({ ...paging, terminal: flags.terminal, only: flags.driving ? "driving" : undefined }),
    {
      TIME: (row) => localTime(row.at),
      ACTION: (row) => row.action,
      WHAT: (row) => row.summary,
    },
    "The audit trail is empty.",
  );
}

export function addAudit(program: Command): void {
  // Positional, or this command would take the --json that belongs to `prune`.
  const audit = listCommand(program, "audit", "Show who did what, newest first")
    .option("--terminal <terminal>", "only this terminal's entries")
    .option("--driving", "only who had control or sent input")
    .option("--all", "print every page")
    .enablePositionalOptions()
    .action(list);
  recordCommand(audit, "prune", "Delete old entries")
    .requiredOption("--older-than <duration>", "such as 30d")
    .action(async (flags: JsonFlag & { olderThan: string }) => {
      const pruned = await createClient().audit.prune({ olderThan: flags.olderThan });
      report(flags, pruned, `Removed ${pruned.removed} ${pruned.removed === 1 ? "entry" : "entries"}.`);
    });
}
