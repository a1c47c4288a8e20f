/** Expressions that run in a contender's page, and read its xterm. */
import { PROMPT } from "./session.ts";

export const XTERM = `(document.querySelector("yard-terminal") ?? window).term`;

/** The text of the row that is this many above the cursor's. Undefined until there is a terminal. */
export function lineAbove(rows: number): string {
  return `((buffer) =>
    buffer?.getLine(buffer.baseY + buffer.cursorY - ${rows})?.translateToString().trim())(${XTERM}?.buffer.active)`;
}

export const CURSOR_LINE = lineAbove(0);
export const AT_PROMPT = `${CURSOR_LINE} === "${PROMPT}"`;
