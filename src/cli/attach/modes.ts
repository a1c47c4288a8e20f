import { cursorAndMouseModes } from "../../common/xterm/inspect.ts";
import type { Mirror } from "./mirror.ts";

/** Sequences that change the outer terminal, each with the sequence that undoes it. */
export type OuterModes = Map<string, string>;

/** Whether keys and the mouse reach the program, and whether the program's cursor is inside the window. */
interface Shared {
  keys: boolean;
  mouse: boolean;
  cursor: boolean;
}

/** The program's modes that the outer terminal must share. Focus reports are always on, to tell if anyone is looking. */
export function modesOf({ terminal }: Mirror, shared: Shared): OuterModes {
  const { cursorHidden, cursorShape, mouse } = cursorAndMouseModes(terminal);
  const modes: OuterModes = new Map([
    ["\x1b[?7l", "\x1b[?7h"],
    ["\x1b[?1004h", "\x1b[?1004l"],
  ]);
  if (cursorHidden || !shared.cursor) modes.set("\x1b[?25l", "\x1b[?25h");
  if (cursorShape) modes.set(`\x1b[${cursorShape} q`, "\x1b[0 q");
  if (!shared.keys) return modes;
  const { applicationKeypadMode, applicationCursorKeysMode, bracketedPasteMode } = terminal.modes;
  if (applicationKeypadMode) modes.set("\x1b=", "\x1b>");
  const numbers = [applicationCursorKeysMode && 1, bracketedPasteMode && 2004, ...(shared.mouse ? mouse : [])];
  for (const number of numbers) if (number) modes.set(`\x1b[?${number}h`, `\x1b[?${number}l`);
  return modes;
}

export function changeModes(from: OuterModes, to: OuterModes): string {
  const undone = [...from].flatMap(([set, undo]) => (to.has(set) ? [] : undo));
  return [...undone, ...[...to.keys()].filter((set) => !from.has(set))].join("");
}
