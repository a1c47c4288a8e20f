/** How many columns a character takes. It comes from a table, since each browser knows another version of Unicode. */
import type { IUnicodeVersionProvider } from "@xterm/headless";
import { UNICODE_11, UNICODE_18 } from "./width-tables.ts";

const CODE_POINTS = 0x110000;

export const WIDTHS = { 11: provider("11", UNICODE_11), 18: provider("18", UNICODE_18) };

function provider(version: string, runs: string): IUnicodeVersionProvider {
  let table: Uint8Array | undefined;
  const wcwidth = (code: number): 0 | 1 | 2 => {
    table ??= unpack(runs);
    return ((table[code] as number) ^ 1) as 0 | 1 | 2;
  };
  return {
    version,
    wcwidth,
    // The answer, like `preceding`, is `width << 1 | joins`. A mark joins the cell before it, and has that cell's width.
    charProperties(code, preceding) {
      const width = wcwidth(code);
      return width === 0 && preceding >> 1 > 0 ? preceding | 1 : width << 1;
    },
  };
}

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
