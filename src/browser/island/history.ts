import type { IBuffer, Terminal } from "@xterm/xterm";
import { historyRules } from "../../common/xterm/guards.ts";
import { h } from "./dom.ts";
import { linesOf } from "./lines.ts";

const CUT_NOTE = "[yard: earlier output is missing here, because it no longer fits in this terminal's history]\n";

function textOf(buffer: IBuffer): string {
  return linesOf(buffer)
    .map(({ text }) => text)
    .join("\n")
    .trimEnd();
}

/** Saves the history with wrapped lines joined, followed by a full-screen program's screen if one is up. */
export function downloadHistory(term: Terminal, label: string): void {
  const { normal, active } = term.buffer;
  const text = (active.type === "normal" ? [normal] : [normal, active]).map(textOf).join("\n");
  const href = URL.createObjectURL(
    new Blob([historyRules(term).cut ? CUT_NOTE : "", `${text}\n`], { type: "text/plain;charset=utf-8" }),
  );
  const name = label.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "") || "terminal";
  h("a", { href, download: `${name}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
