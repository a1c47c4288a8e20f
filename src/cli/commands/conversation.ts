/** Reading what an agent said, and why a terminal has its status. */
import { isatty } from "node:tty";
import type { Command } from "commander";
import { createClient } from "../../client/index.ts";
import { transcriptOf } from "../../common/conversation/wording.ts";
import { VERSION } from "../../protocol/version.ts";
import { integer, recordCommand } from "../flags.ts";
import { type JsonFlag, note, print, printJson, printText, STDOUT, safe, safeLines } from "../output.ts";
import { printFields } from "../table.ts";
import { printReply } from "../waiting.ts";

async function reply(ref: string, flags: JsonFlag): Promise<void> {
  const last = await createClient().terminals.reply(ref);
  if (flags.json) printJson(last);
  else printReply(last);
}

async function log(ref: string, { json, last }: JsonFlag & { last?: number }): Promise<void> {
  const conversation = await createClient().terminals.conversation(ref, { last });
  if (json) return void printJson(conversation);
  if (conversation.items.length === 0) note("No agent has had a turn in this terminal. `yard read` prints its screen.");
  const text = transcriptOf({
    ...conversation,
    truncated: conversation.truncated && conversation.items.length !== last,
  });
  printText(isatty(STDOUT) ? safeLines(text.replaceAll("\r\n", "\n")) : text);
}

async function explain(ref: string, { json, content }: JsonFlag & { content?: boolean }): Promise<void> {
  const explanation = await createClient().terminals.explain(ref, { content });
  if (json) return void printJson(explanation);
  const { status, reason, facts, evidence, screen } = explanation;
  const known = Object.entries(facts).map(([name, value]) => [safe(name), value === null ? null : String(value)]);
  printFields({ Status: status, Because: reason, CLI: VERSION, ...Object.fromEntries(known) });
  if (evidence.length > 0) print("\nEvidence, oldest first:");
  for (const { agoMs, what } of evidence) print(`${(agoMs / 1000).toFixed(1).padStart(8)}s ago  ${safe(what)}`);
  if (screen !== undefined) printText(`\nScreen:\n${safeLines(screen)}`);
}

export function addConversation(program: Command): void {
  recordCommand(program, "reply <terminal>", "Print the reply of an agent's last turn").action(reply);
  recordCommand(program, "log <terminal>", "Print an agent's conversation: each message, reply and ending")
    .option("-n, --last <count>", "only the last this many turns", integer(1))
    .action(log);
  recordCommand(program, "explain <terminal>", "Say why a terminal has its status, for a bug report")
    .option("--content", "also quote its screen, which may hold your code or secrets")
    .action(explain);
}
