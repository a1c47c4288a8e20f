import { isatty } from "node:tty";
import { widthOf } from "../common/widths/widths.ts";
import { print, STDOUT, safe, styled, type TextStyle } from "./output.ts";

type Cell = string | null | { text: string; style: TextStyle | undefined };

/** Headings, each with the way to get its cell from a row. */
export type Columns<T> = Record<string, (row: T) => Cell>;

const GAP = 2;
/** A narrow window cuts no column below this, so ids stay whole. */
const MIN_CUT_WIDTH = 20;

/** A path loses its start, and other text its end. */
export function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const chars = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  const isPath = text.startsWith("/");
  let kept = "";
  for (const char of isPath ? chars.reverse() : chars) {
    if (widthOf(kept + char) >= width) break;
    kept = isPath ? char + kept : kept + char;
  }
  return isPath ? `…${kept}` : `${kept}…`;
}

/** Narrows the widest columns until the table fits. */
function fit(widths: number[], room: number): void {
  for (let excess = widths.reduce((sum, width) => sum + width + GAP, -GAP) - room; excess > 0; excess--) {
    const widest = Math.max(...widths);
    if (widest <= MIN_CUT_WIDTH) return;
    widths[widths.indexOf(widest)] = widest - 1;
  }
}

/** Columns with nothing in them are left out. Cells are cut only to fit a terminal's window, never in a pipe. */
export function formatTable<T>(rows: T[], columns: Columns<T>, room: number): string {
  const filled = Object.entries(columns)
    .map(([heading, cellOf]) => [
      { text: heading, style: "dim" as TextStyle | undefined },
      ...rows.map(cellOf).map((cell) => {
        const { text, style } = typeof cell === "object" && cell ? cell : { text: cell ?? "", style: undefined };
        return { text: safe(text), style };
      }),
    ])
    .filter((cells) => cells.slice(1).some(({ text }) => text));
  const widths = filled.map((cells) => cells.reduce((most, { text }) => Math.max(most, widthOf(text)), 0));
  fit(widths, room);
  const lines = Array.from({ length: rows.length + 1 }, () => "");
  filled.forEach((cells, column) => {
    const width = widths[column] ?? 0;
    cells.forEach(({ text, style }, row) => {
      // Prose in the last column is there to be read, and may run on.
      const whole = column === filled.length - 1 && !text.startsWith("/");
      const shown = whole ? text || "-" : cut(text || "-", width);
      lines[row] += styled(style, shown) + " ".repeat(Math.max(0, width + GAP - widthOf(shown)));
    });
  });
  return lines.map((line) => line.trimEnd()).join("\n");
}

export function printTable<T>(rows: T[], columns: Columns<T>): void {
  print(formatTable(rows, columns, (isatty(STDOUT) && process.stdout.columns) || Number.POSITIVE_INFINITY));
}

/** One record, a field to a line. Fields without a value are left out. */
export function printFields(fields: Record<string, string | number | null | undefined>): void {
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined && value !== "");
  const width = Math.max(...given.map(([label]) => label.length)) + GAP;
  for (const [label, value] of given) print(styled("dim", label.padEnd(width)) + safe(String(value)));
}

const UNIT_SECONDS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** "5m ago" or "in 2h". */
export function relative(timestamp: string | null): string {
  if (!timestamp) return "never";
  const seconds = (Date.parse(timestamp) - Date.now()) / 1000;
  const [unit, size] = UNIT_SECONDS.find(([, size]) => Math.abs(seconds) >= size * 0.99) ?? ["s", 1];
  const span = `${Math.round(Math.abs(seconds) / size)}${unit}`;
  return seconds > 0.5 ? `in ${span}` : `${span} ago`;
}
