/** Draws a file's lines, unified or side by side. Their text only ever becomes text nodes. */
import { h } from "../island/dom.ts";
import type { Piece } from "./colours.ts";
import { type DiffLine, numberOf, type Pair, pairLines } from "./lines.ts";

const KINDS = { "+": "added", "-": "removed", " ": "same" };

export interface RowOptions {
  split: boolean;
  /** Whether a line is on show. Those that are not are drawn as a gap. */
  shows(index: number): boolean;
  /** Whether the file may go on after the last line. */
  continues: boolean;
}

export function action(name: string, className: string, text: string, value = ""): HTMLButtonElement {
  return h("button", { type: "button", class: className, value, "data-review": name }, text);
}

function cell(lines: DiffLine[], index: number | null, side?: "old" | "new"): HTMLElement {
  const line = lines[index ?? -1];
  if (!line) return h("div", { class: "line none" });
  const { sign, text, unended } = line;
  const gutter = action("line", "gutter", "", String(index));
  gutter.tabIndex = -1;
  gutter.ariaLabel = `Comment on ${sign === "-" ? "removed " : ""}line ${numberOf(line)}`;
  // The stylesheet draws the numbers and the sign, which keeps them out of what is copied or found.
  if (side !== "new") gutter.dataset.old = sign === "+" ? "" : String(line.old);
  if (side !== "old") gutter.dataset.new = sign === "-" ? "" : String(line.new);
  const code = h("code", {}, text);
  if (unended) code.dataset.note = "no newline at the end";
  return h("div", { class: `line ${KINDS[sign]}`, "data-line": String(index) }, gutter, code);
}

/** `from` and `to` are numbers in the new file. */
function gap(from: number, to: number): HTMLElement {
  const count = to - from + 1;
  const text = count === Infinity ? "Show the rest of the file" : `Show ${count} unchanged line${count > 1 ? "s" : ""}`;
  return action("reveal", "gap", text, `${from} ${to}`);
}

export function drawRows(lines: DiffLine[], { split, shows, continues }: RowOptions): HTMLElement[] {
  const pairs = split ? pairLines(lines) : lines.map((_, index): Pair => [index, null]);
  const rows: HTMLElement[] = [];
  let next = 1;
  for (const [left, right] of pairs) {
    const index = right ?? left ?? 0;
    const line = lines[index] as DiffLine;
    if (!shows(index)) continue;
    if (line.new > next && line.sign === " ") rows.push(gap(next, line.new - 1));
    if (line.sign !== "-") next = line.new + 1;
    rows.push(
      split ? h("div", { class: "pair" }, cell(lines, left, "old"), cell(lines, right, "new")) : cell(lines, index),
    );
  }
  const last = lines.at(-1);
  if (continues) rows.push(gap(next, Infinity));
  else if (last && !shows(lines.length - 1)) rows.push(gap(next, last.new));
  return rows;
}

export function paintRows(box: HTMLElement, spans: Piece[][]): void {
  for (const line of box.querySelectorAll<HTMLElement>("[data-line]")) {
    const pieces = spans[Number(line.dataset.line)];
    if (!pieces?.some(([, classes]) => classes)) continue;
    line.lastElementChild?.replaceChildren(
      ...pieces.map(([text, classes]) => (classes ? h("span", { class: classes }, text) : text)),
    );
  }
}
