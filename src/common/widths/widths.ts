/** How many columns a character takes. It comes from a table, since each browser knows another version of Unicode. */
import type { IUnicodeVersionProvider } from "@xterm/headless";
import { UNICODE_VERSION, WIDTH_RUNS } from "./table.ts";

const CODE_POINTS = 0x110000;
const PRINTABLE_ASCII = /^[ -~]*$/;

let table: Uint8Array | undefined;

function wcwidth(code: number): 0 | 1 | 2 {
  table ??= unpack(WIDTH_RUNS);
  return ((table[code] as number) ^ 1) as 0 | 1 | 2;
}

export function cellsOf(character: string): number {
  return wcwidth(character.codePointAt(0) as number);
}

/** Of text without control sequences. */
export function widthOf(text: string): number {
  if (PRINTABLE_ASCII.test(text)) return text.length;
  let width = 0;
  for (const character of text) width += cellsOf(character);
  return width;
}

export const WIDTHS: IUnicodeVersionProvider = {
  version: UNICODE_VERSION,
  wcwidth,
  // The answer, like `preceding`, is `width << 1 | joins`. A mark joins the cell before it, and has that cell's width.
  charProperties(code, preceding) {
    const width = wcwidth(code);
    return width === 0 && preceding >> 1 > 0 ? preceding | 1 : width << 1;
  },
};

/** Holds `width ^ 1`, so that the planes of narrow characters stay zeros, which take no memory. */
function unpack(runs: string): Uint8Array {
  const table = new Uint8Array(CODE_POINTS);
  let code = 0;
  for (const run of runs.trim().split(/\s/)) {
    const end = code + Number.parseInt(run.slice(1), 36);
    if (run[0] !== "1") table.fill(Number(run[0]) ^ 1, code, end);
    code = end;
  }
  return table;
}
