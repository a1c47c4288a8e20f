/** A viewer's history. It stays in xterm's own buffer, which is made as long as its lines need. */
import { MAX_COLS } from "../../protocol/limits.ts";
import type { History } from "./history.ts";
import type { Core, Grid, Row } from "./internals.ts";

/** Each row is an object of some hundred bytes, however narrow. */
const MAX_HISTORY_ROWS = 500_000;

export class RowHistory implements History {
  cut = false;
  /** Stale after xterm's own `clear`, until the next row comes. */
  #lines = 0;
  readonly #screen: Core["_bufferService"];
  readonly #options: Core["optionsService"]["options"];

  constructor(core: Core) {
    this.#screen = core._bufferService;
    this.#options = core.optionsService.options;
  }

  get rows(): number {
    return this.#screen.buffers.normal.ybase;
  }

  get lines(): number {
    return this.#lines;
  }

  beforeScroll(grid: Grid, limit: number): void {
    const { lines, ybase } = grid;
    if (ybase === 0) this.#lines = 0;
    this.cut ||= limit === 0;
    if (limit === 0) return;
    if (ybase === 0 || !lines.get(ybase).isWrapped) this.#lines++;
    let drop = 0;
    if (this.#lines > limit) for (drop = 1; lines.get(drop).isWrapped; ) drop++;
    else if (ybase >= this.#mostRows(limit)) drop = 1;
    if (drop > 0 && !lines.get(drop).isWrapped) this.#lines--;
    this.cut ||= drop > 0;

    // A full buffer drops one row by itself, and uses it again.
    if (drop === 1 && lines.isFull) return;
    if (drop > 0) {
      lines.trimStart(drop);
      grid.ybase -= drop;
      grid.ydisp = Math.max(0, grid.ydisp - drop);
    } else if (lines.isFull) lines.maxLength *= 2;
  }

  lend(): Row[] {
    return [];
  }

  replace(grid: Grid, rows: Row[], top: number, limit: number): void {
    let first = top;
    this.#lines = 0;
    for (; first > 0 && top - first < this.#mostRows(limit); first--) {
      const endsLine = first === top || !rows[first]?.isWrapped;
      if (endsLine && this.#lines === limit) break;
      if (endsLine) this.#lines++;
    }
    this.cut ||= first > 0;
    // xterm turns the wheel into arrow keys when its buffer has no room for history.
    grid.lines.maxLength = rows.length - Math.min(first, top - this.#options.scrollback);
    for (const row of rows.slice(first)) grid.lines.push(row);
  }

  clear(): void {
    this.#lines = 0;
    this.cut = false;
  }

  /** At least what the host keeps: as much text as the limit's worth of the widest rows. */
  #mostRows(limit: number): number {
    return Math.min(MAX_HISTORY_ROWS, limit * (1 + Math.ceil((1.5 * MAX_COLS) / this.#screen.cols)));
  }
}
