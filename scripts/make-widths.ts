/** Writes src/common/widths/table.ts from the Unicode version that this Bun has. Run it with `bun`. */
import { join } from "node:path";
import { eastAsianWidth } from "get-east-asian-width";

const CODE_POINTS = 0x110000;
const CONTROLS_MARKS_AND_IGNORABLES = /[\p{Cc}\p{Mn}\p{Me}\p{Default_Ignorable_Code_Point}]/u;
const HANGUL_VOWELS_AND_FINALS = /[\u1160-\u11ff\ud7b0-\ud7c6\ud7cb-\ud7fb]/u;
const SOFT_HYPHEN = 0xad;
/** The Hangul filler that starts a syllable, and circled numbers on black squares. */
const ALSO_WIDE = /[\u115f\u3248-\u324f]/u;

/** By the rules that glibc uses for `wcwidth`. */
function current(code: number): number {
  const character = String.fromCodePoint(code);
  if (code === SOFT_HYPHEN) return 1;
  if (ALSO_WIDE.test(character)) return 2;
  if (CONTROLS_MARKS_AND_IGNORABLES.test(character) || HANGUL_VOWELS_AND_FINALS.test(character)) return 0;
  return eastAsianWidth(code);
}

function table(widthOf: (code: number) => number): string {
  const runs: string[] = [];
  for (let start = 0, code = 1; code <= CODE_POINTS; code++) {
    if (code < CODE_POINTS && widthOf(code) === widthOf(start)) continue;
    runs.push(widthOf(start) + (code - start).toString(36));
    start = code;
  }
  return `\`\n${runs.join(" ").replace(/(.{100,118}) /g, "$1\n")}\``;
}

await Bun.write(
  join(import.meta.dir, "../src/common/widths/table.ts"),
  `// Written by scripts/make-widths.ts. Each word is a run of code points: their width, then their count in base 36.

export const UNICODE_VERSION = "${Number.parseInt(process.versions.unicode as string, 10)}";

export const WIDTH_RUNS = ${table(current)};
`,
);
