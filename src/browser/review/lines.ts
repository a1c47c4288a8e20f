/** A file's diff as lines. */

export interface DiffLine {
  sign: "+" | "-" | " ";
  text: string;
  /** Its numbers in the old file and the new. A side that lacks the line has the number of the next. */
  old: number;
  new: number;
  /** Whether lines are left out before it. */
  afterGap: boolean;
  /** Whether it ends its file with no newline. */
  unended?: boolean;
}

/** Characters that would be invisible, or would reorder the code around them. */
const UNSEEN = /[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const CONTROL_PICTURES = 0x2400;

export function visible(text: string): string {
  return text.replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : `‹U+${code.toString(16).toUpperCase()}›`;
  });
}

export function parseLines(hunks: string): DiffLine[] {
  // A CR is worth showing only where some lines end with one and others do not.
  const allCrlf = !/(^|\n)[-+ ]([^\n]*[^\r\n])?\n(?!\\)/.test(hunks);
  const lines: DiffLine[] = [];
  const next = { old: 1, new: 1, afterGap: false };
  for (const row of hunks.split(allCrlf ? /\r?\n/ : "\n")) {
    const sign = row[0];
    const header = sign === "@" && /^@@ -(\d+)\S* \+(\d+)/.exec(row);
    if (header) {
      const [old, now] = [Number(header[1]) || 1, Number(header[2]) || 1];
      Object.assign(next, { old, new: now, afterGap: now > next.new });
    } else if (sign === "\\") Object.assign(lines.at(-1) ?? {}, { unended: true });
    else if (sign === "+" || sign === "-" || sign === " ") {
      lines.push({ sign, text: visible(row.slice(1)), ...next });
      Object.assign(next, { old: next.old + Number(sign !== "+"), new: next.new + Number(sign !== "-") });
      next.afterGap = false;
    }
  }
  return lines;
}

export type Pair = [left: number | null, right: number | null];

/** The indexes of the lines that stand side by side: each removed line faces the added one at its place in the run. */
export function pairLines(lines: DiffLine[]): Pair[] {
  const pairs: Pair[] = [];
  let open = 0;
  for (const [index, { sign }] of lines.entries()) {
    const faced = sign === "+" && pairs[open];
    if (faced) faced[1] = index;
    else pairs.push([sign === "+" ? null : index, sign === "-" ? null : index]);
    if (sign !== "-") open = faced ? open + 1 : pairs.length;
  }
  return pairs;
}

/** The number by which people know a line: in the new file, unless it was removed. */
export function numberOf(line: DiffLine): number {
  return line.sign === "-" ? line.old : line.new;
}
