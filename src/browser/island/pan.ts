/**
 * Scrolls a grid that is larger than its box: to the cursor, unless the reader has revealed other cells or panned
 * away.
 */
import type { Terminal } from "@xterm/xterm";
import type { CellPosition } from "./lines.ts";

/** Agents and editors keep a few lines of status under the cursor. */
const ROWS_UNDER_CURSOR = 3;
const MARGIN_PX = 24;
/** The cursor's moves this soon after a key are its echo. */
const ECHO_MS = 1000;

export class Pan {
  readonly #term: Terminal;
  readonly #box: HTMLElement;
  /** Where following the cursor last left the box. */
  #followedTo = 0;
  #typedAt = Number.NEGATIVE_INFINITY;
  /** Shows again what was last revealed, until the reader moves on. */
  #revealAgain: (() => void) | undefined;

  /** `box` scrolls when the grid is larger than it. */
  constructor(term: Terminal, box: HTMLElement) {
    this.#term = term;
    this.#box = box;
    term.onCursorMove(() => this.#follow());
    term.onResize(() => this.forget());
    for (const type of ["pointerdown", "wheel"]) {
      box.addEventListener(type, () => (this.#revealAgain = undefined), { passive: true, capture: true });
    }
  }

  /** Keeps the view where it was across `change`, which resizes the box or the text. */
  across(change: () => void): void {
    const box = this.#box;
    const { scrollLeft, scrollTop } = box;
    const following = scrollTop >= this.#followedTo - 1;
    change();
    box.scrollTo(scrollLeft, scrollTop);
    if (following) this.#followedTo = box.scrollTop;
    if (this.#revealAgain) this.#revealAgain();
    else this.#follow();
  }

  /** Shows these cells, clear of `cover`, which floats over the top of the grid. */
  reveal(cells: CellPosition, cover?: HTMLElement): void {
    const [term, box] = [this.#term, this.#box];
    this.forget();
    const hiddenPx = (): number => {
      const [target, over] = [this.#rectOf(cells), cover?.getBoundingClientRect()];
      return over && target.right > over.left && target.left < over.right ? Math.max(0, over.bottom - target.top) : 0;
    };
    const { viewportY, baseY } = term.buffer.active;
    if (cells.row < viewportY || cells.row >= viewportY + term.rows || hiddenPx() > 0) {
      term.scrollToLine(Math.min(baseY, Math.max(0, cells.row - (term.rows >> 1))));
    }
    this.#panAcross(cells);
    const [target, view] = [this.#rectOf(cells), box.getBoundingClientRect()];
    if (target.top < view.top || target.bottom > view.top + box.clientHeight || hiddenPx() > 0) {
      box.scrollTop += target.top - view.top - box.clientHeight / 2;
    }
    // The first rows of the history cannot be scrolled lower, so the whole grid is moved down from under the cover.
    if (hiddenPx() > 0) box.style.translate = `0 ${Math.ceil(hiddenPx()) + 4}px`;
    this.#revealAgain = () => this.reveal(cells, cover);
  }

  /** Stops keeping the revealed cells in view. */
  forget(): void {
    this.#revealAgain = undefined;
    this.#box.style.translate = "";
  }

  /** A key was pressed: follows the cursor sideways too. */
  typed(): void {
    this.#typedAt = performance.now();
    this.#returnToCursor();
  }

  /** A whole line was sent: its output will start at the left edge. */
  submitted(): void {
    this.#typedAt = Number.NEGATIVE_INFINITY;
    this.#box.scrollLeft = 0;
    this.#returnToCursor();
  }

  #returnToCursor(): void {
    this.forget();
    this.#followedTo = 0;
    this.#follow();
  }

  #rectOf({ row, col, width }: CellPosition): DOMRect {
    const { cols, rows, buffer } = this.#term;
    const grid = (this.#box.querySelector(".xterm-screen") ?? this.#box).getBoundingClientRect();
    const [cellWidth, cellHeight] = [grid.width / cols, grid.height / rows];
    const top = grid.top + (row - buffer.active.viewportY) * cellHeight;
    return new DOMRect(grid.left + col * cellWidth, top, Math.min(width, cols - col) * cellWidth, cellHeight);
  }

  /** If the cells do not all fit, their start is shown. */
  #panAcross(cells: CellPosition): void {
    const box = this.#box;
    const [target, { left }] = [this.#rectOf(cells), box.getBoundingClientRect()];
    const [toStart, toEnd] = [target.left - left - MARGIN_PX, target.right - left - box.clientWidth + MARGIN_PX];
    box.scrollLeft += Math.min(toStart, Math.max(0, toEnd));
  }

  #follow(): void {
    const box = this.#box;
    if (!box.hasAttribute("data-pans") || this.#revealAgain || box.scrollTop < this.#followedTo - 1) return;
    const { cursorX, cursorY, baseY } = this.#term.buffer.active;
    const rowHeight = box.scrollHeight / this.#term.rows;
    const top = cursorY * rowHeight;
    const bottom = top + (1 + ROWS_UNDER_CURSOR) * rowHeight;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, bottom - box.clientHeight));
    this.#followedTo = box.scrollTop;
    if (performance.now() - this.#typedAt < ECHO_MS) this.#panAcross({ row: baseY + cursorY, col: cursorX, width: 1 });
  }
}
