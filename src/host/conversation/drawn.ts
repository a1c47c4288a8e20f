/** How a message is known again on an agent's screen. */
import type { Exchange } from "../agents/provider.ts";
import { type OpenTurn, squeeze } from "./state.ts";

/** A long message may be drawn only in part. This much of its beginning tells it from another. */
const DRAWN_CHARS = 60;
/** No more of a text is compared, since that is done at every look. */
const COMPARED_CHARS = 4096;

/** Whether a screen's text is this message. */
export function isDrawn({ message, next }: Pick<OpenTurn, "message" | "next">, drawn: string): boolean {
  const sent = wordsOf(message?.slice(0, COMPARED_CHARS) ?? "");
  let shown = "";
  // A note of the agent's own below a message looks like its next paragraph.
  return drawn
    .slice(0, COMPARED_CHARS)
    .split("\n\n")
    .some((paragraph) => {
      shown += wordsOf(paragraph);
      // What was left in the input box goes before a message.
      return sent && (sent.slice(0, DRAWN_CHARS) === shown.slice(0, DRAWN_CHARS) || (next && shown.endsWith(sent)));
    });
}

/** Whether a screen's text is the end of this message, and enough of it. */
export function isEndOf({ message }: OpenTurn, drawn: string): boolean {
  const shown = wordsOf(drawn.slice(-COMPARED_CHARS / 2));
  return shown.length >= DRAWN_CHARS && wordsOf(message?.slice(-COMPARED_CHARS) ?? "").endsWith(shown);
}

/** Whether a screen's first line is this message as Codex pins it to the top: on one line, and cut to fit. */
export function isHeadingOf({ message }: OpenTurn, drawn: string): boolean {
  const [sent, shown] = [squeeze(message?.slice(0, COMPARED_CHARS) ?? ""), squeeze(drawn.split("\n", 1)[0] ?? "")];
  return sent !== "" && (shown === sent || (/.…$/.test(shown) && sent.startsWith(shown.slice(0, -1))));
}

/** Whether a screen could not tell these two messages apart. */
export function looksLike(turn: OpenTurn, text: string): boolean {
  return isDrawn(turn, text) || isEndOf(turn, wordsOf(text.slice(-COMPARED_CHARS)).slice(-DRAWN_CHARS));
}

/** What stays of a text whether or not an agent draws it as Markdown. */
function wordsOf(text: string): string {
  const plain = text
    .replace(/^[ \t]*(```.*|\d+[.)] |[-+*] \[x\] )|&\w+;/gim, "")
    .replace(/(!\[[^\]\n]*\])\(\S*\)/g, "$1");
  return plain.normalize().replace(/[^\p{L}\p{N}]/gu, "") || squeeze(text).replace(/[`*_]/g, "");
}

/** Whether the last exchange is another than when this turn began. A remnant changes with the height of the input box. */
export function isNew(exchange: Exchange | null, { before }: OpenTurn): boolean {
  return !Bun.deepEquals({ ...exchange, remnant: undefined }, { ...before, remnant: undefined });
}
