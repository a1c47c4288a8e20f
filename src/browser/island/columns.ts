/**
 * Keeps drawn text in the buffer's columns. xterm's DOM renderer measures each cell alone, but a browser draws 👍 and 🏽
 * as one glyph, so everything after them would stand two columns to the left of where the mouse finds it.
 */
import type { IBufferLine, Terminal } from "@xterm/xterm";

const GRAPHEMES = new Intl.Segmenter();
/** Emoji, and scripts whose letters join or run from right to left. */
const SHAPED = /[\u0590-\u1cff\ufb1d-\ufeff\u{1f1e6}-\u{1faff}]|\u200d/u;

function shapedClusters(text: string): [start: number, end: number][] {
  if (!SHAPED.test(text)) return [];
  return [...GRAPHEMES.segment(text)].flatMap(({ segment, index }) =>
    SHAPED.test(segment) ? [[index, index + segment.length]] : [],
  );
}

function fixWidths(row: Element, line: IBufferLine, cellWidth: number): void {
  let col = 0;
  for (const span of row.querySelectorAll("span")) {
    const from = col;
    for (let units = span.textContent.length; col < line.length; col++) {
      const cell = line.getCell(col);
      if (!cell?.getWidth()) continue;
      if (units <= 0) break;
      units -= cell.getChars().length || 1;
    }
    span.style.width = `${(col - from) * cellWidth}px`;
  }
}

/** Each cluster gets a span of its own, and each span in its row the width of its cells. Call after `open`. */
export function holdColumns(term: Terminal, parent: HTMLElement): void {
  term.registerCharacterJoiner(shapedClusters);
  new MutationObserver((changes) => {
    for (const row of new Set(changes.map(({ target }) => target as HTMLElement))) {
      const rows = row.parentElement;
      if (!rows?.classList.contains("xterm-rows") || !SHAPED.test(row.textContent)) continue;
      const { active } = term.buffer;
      const line = active.getLine(active.viewportY + [...rows.children].indexOf(row));
      if (line) fixWidths(row, line, Number.parseFloat(row.style.width) / term.cols);
    }
  }).observe(parent, { childList: true, subtree: true });
}
