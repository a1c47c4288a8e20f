import type { IBuffer, Terminal } from "@xterm/xterm";
import { transcriptOf } from "../../common/conversation/wording.ts";
import { historyRules } from "../../common/xterm/guards.ts";
import type { Conversation } from "../../protocol/agent.ts";
import { h } from "./dom.ts";
import { linesOf } from "./lines.ts";

const CUT_NOTE = "[yard: earlier output is missing here, because it no longer fits in this terminal's history]\n";

function textOf(buffer: IBuffer): string {
  return linesOf(buffer)
    .map(({ text }) => text)
    .join("\n")
    .trimEnd();
}

/** An agent's screen holds only the end of what was said. Empty for any other program. */
async function conversationOf(url: URL): Promise<string> {
  const conversation: Partial<Conversation> = await fetch(`${url}/conversation`).then(
    (response) => response.json(),
    () => ({}),
  );
  const { items = [], truncated = false } = conversation;
  return items.length > 0 ? `${transcriptOf({ items, truncated })}\n## The terminal\n\n` : "";
}

/** Saves an agent's conversation, the history with wrapped lines joined, and a full-screen program's screen if one is up. */
export async function downloadHistory(term: Terminal, label: string, url: URL): Promise<void> {
  const said = await conversationOf(url);
  const { normal, active } = term.buffer;
  const text = (active.type === "normal" ? [normal] : [normal, active]).map(textOf).join("\n");
  const href = URL.createObjectURL(
    new Blob([said, historyRules(term).cut ? CUT_NOTE : "", `${text}\n`], { type: "text/plain;charset=utf-8" }),
  );
  const name = label.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "") || "terminal";
  h("a", { href, download: `${name}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
