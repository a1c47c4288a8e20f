/** The modes that a program has set, as the numbers that set them. */
import type { Core } from "./internals.ts";

const MOUSE_MODES = { NONE: 0, X10: 9, VT200: 1000, DRAG: 1002, ANY: 1003, DEFAULT: 0, SGR: 1006, SGR_PIXELS: 1016 };
const STEADY_CURSORS = { block: 2, underline: 4, bar: 6 };

/** The parameter of DECSCUSR, 0 for the terminal's own choice. */
export function cursorShape({ coreService }: Core): number {
  const { cursorStyle, cursorBlink } = coreService.decPrivateModes;
  return cursorStyle ? STEADY_CURSORS[cursorStyle] - (cursorBlink ? 1 : 0) : 0;
}

/** The DEC modes for what the mouse reports and how it is encoded, each 0 when unset. */
export function mouseModes({ coreMouseService: { activeProtocol, activeEncoding } }: Core): number[] {
  return [MOUSE_MODES[activeProtocol], MOUSE_MODES[activeEncoding]];
}
