import { cursorAndMouseModes } from "../../xterm/inspect.ts";
import type { Mirror } from "./mirror.ts";

/** Sequences that change the outer terminal, each with the sequence that undoes it. */
export type OuterModes = Map<string, string>;

/** The program's modes that the outer terminal must share. Only a controller's keys and mouse reach the program. */
export function modesOf({ terminal }: Mirror, controls: boolean, cursorInView: boolean): OuterModes {
  const { cursorHidden, cursorShape, mouse } = cursorAndMouseModes(terminal);
  const modes: OuterModes = new Map([["\x1b[?7l", "\x1b[?7h"]]);
  if (cursorHidden || !cursorInView) modes.set("\x1b[?25l", "\x1b[?25h");
  if (cursorShape) modes.set(`\x1b[${cursorShape} q`, "\x1b[0 q");
  if (!controls) return modes;
  const { applicationKeypadMode, applicationCursorKeysMode, sendFocusMode, bracketedPasteMode } = terminal.modes;
  if (applicationKeypadMode) modes.set("\x1b=", "\x1b>");
  const numbers = [applicationCursorKeysMode && 1, sendFocusMode && 1004, bracketedPasteMode && 2004, ...mouse];
  for (const number of numbers) if (number) modes.set(`\x1b[?${number}h`, `\x1b[?${number}l`);
  return modes;
}

export function changeModes(from: OuterModes, to: OuterModes): string {
  const undone = [...from].flatMap(([set, undo]) => (to.has(set) ? [] : undo));
  return [...undone, ...[...to.keys()].filter((set) => !from.has(set))].join("");
}
