import { renderUnicodeCompact } from "uqr";
import { hasColour, STDOUT } from "./output.ts";

/** Blocks stand for the light modules, so the colours are fixed: a light theme would invert the code. */
export function qrCode(text: string): string {
  const code = renderUnicodeCompact(text, { border: 2 });
  return hasColour(STDOUT) ? code.replace(/.+/g, "\x1b[97;40m$&\x1b[0m") : code;
}
