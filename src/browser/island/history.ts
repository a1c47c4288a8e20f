import type { IBuffer, Terminal } from "@xterm/xterm";
import { h } from "./dom.ts";

function textOf(buffer: IBuffer): string {
  let text = "";
  for (let y = 0; y < buffer.length; y++) {
    text += buffer.getLine(y)?.translateToString(true) ?? "";
    if (!buffer.getLine(y + 1)?.isWrapped) text += "\n";
  }
  return text.trimEnd();
}

/** Saves the history with wrapped lines joined, followed by a full-screen program's screen if one is up. */
export function downloadHistory(term: Terminal, label: string): void {
  const { normal, active } = term.buffer;
  const text = (active.type === "normal" ? [normal] : [normal, active]).map(textOf).join("\n");
  const href = URL.createObjectURL(new Blob([`${text}\n`], { type: "text/plain;charset=utf-8" }));
  const name = label.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "") || "terminal";
  h("a", { href, download: `${name}.txt` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
