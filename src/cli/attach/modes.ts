import type { Mirror } from "./mirror.ts";

const MOUSE_MODE = { NONE: 0, X10: 9, VT200: 1000, DRAG: 1002, ANY: 1003 } as const;
const MOUSE_ENCODING_MODE = { DEFAULT: 0, SGR: 1006, SGR_PIXELS: 1016 } as const;
const STEADY_CURSOR = { block: 2, underline: 4, bar: 6 } as const;

/** Sequences that change the outer terminal, each with the sequence that undoes it. */
export type OuterModes = Map<string, string>;

/** The program's modes that the outer terminal must share. Only a controller's keys and mouse reach the program. */
export function modesOf({ core }: Mirror, controls: boolean, cursorInView: boolean): OuterModes {
  const { isCursorHidden, decPrivateModes: dec } = core.coreService;
  const { activeProtocol, activeEncoding } = core.coreMouseService;
  const modes: OuterModes = new Map([["\x1b[?7l", "\x1b[?7h"]]);
  if (isCursorHidden || !cursorInView) modes.set("\x1b[?25l", "\x1b[?25h");
  if (dec.cursorStyle) modes.set(`\x1b[${STEADY_CURSOR[dec.cursorStyle] - (dec.cursorBlink ? 1 : 0)} q`, "\x1b[0 q");
  if (!controls) return modes;
  if (dec.applicationKeypad) modes.set("\x1b=", "\x1b>");
  const numbers = [
    dec.applicationCursorKeys && 1,
    dec.sendFocus && 1004,
    dec.bracketedPasteMode && 2004,
    MOUSE_MODE[activeProtocol],
    MOUSE_ENCODING_MODE[activeEncoding],
  ];
  for (const number of numbers) if (number) modes.set(`\x1b[?${number}h`, `\x1b[?${number}l`);
  return modes;
}

export function changeModes(from: OuterModes, to: OuterModes): string {
  const undone = [...from].flatMap(([set, undo]) => (to.has(set) ? [] : undo));
  return [...undone, ...[...to.keys()].filter((set) => !from.has(set))].join("");
}
