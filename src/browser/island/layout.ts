/**
 * Fits the grid to its box. The grid's size is the host's to change: a viewer that sets the size proposes one, and
 * any other shrinks its font until the grid fits, then pans once the text would be too small to read.
 */
import { FitAddon } from "@xterm/addon-fit";
import type { Terminal } from "@xterm/xterm";
import type { GridSize } from "../../protocol/frames.ts";
import { MAX_COLS, MAX_ROWS, MIN_COLS, MIN_ROWS } from "../../protocol/limits.ts";
import type { Pan } from "./pan.ts";

/** Resizes wait this long, so that dragging the window's edge makes the program redraw once. */
const RESIZE_DEBOUNCE_MS = 80;
const FONT_STEP_PX = 0.5;

export interface LayoutListener {
  fontSize(): number;
  smallestFontSize(): number;
  setsSize(): boolean;
  propose(size: GridSize): void;
  shown(visible: boolean): void;
}

export class Layout {
  /** What the box holds at the chosen font size. Undefined while hidden. */
  natural: GridSize | undefined;

  readonly #term: Terminal;
  readonly #box: HTMLElement;
  readonly #pan: Pan;
  readonly #listener: LayoutListener;
  readonly #fit = new FitAddon();
  readonly #observer = new ResizeObserver(() => this.#onBox());
  #timer: ReturnType<typeof setTimeout> | undefined;
  #visible = false;

  /** `box` scrolls, and holds the terminal's parent. */
  constructor(term: Terminal, box: HTMLElement, pan: Pan, listener: LayoutListener) {
    this.#term = term;
    this.#box = box;
    this.#pan = pan;
    this.#listener = listener;
    term.loadAddon(this.#fit);
    term.onResize(() => {
      if (!listener.setsSize()) this.update();
    });
    this.#observer.observe(box, { box: "border-box" });
  }

  dispose(): void {
    clearTimeout(this.#timer);
    this.#observer.disconnect();
  }

  update(): void {
    this.#pan.across(() => this.#fitGrid());
    if (this.#listener.setsSize()) this.#box.scrollTo(0, 0);
  }

  #fitGrid(): void {
    const { options, cols, rows } = this.#term;
    const setsSize = this.#listener.setsSize();
    this.#box.toggleAttribute("data-pans", false);
    this.natural = undefined;
    if (!this.#hasArea()) return;

    const chosen = this.#listener.fontSize();
    options.fontSize = chosen;
    this.natural = this.#measure();
    if (!this.natural) return;
    if (setsSize) {
      this.#listener.propose(this.natural);
      return;
    }

    const smallest = Math.min(chosen, this.#listener.smallestFontSize());
    const scale = Math.min(1, this.natural.cols / cols, this.natural.rows / rows);
    options.fontSize = Math.max(smallest, Math.ceil((chosen * scale) / FONT_STEP_PX) * FONT_STEP_PX);
    // Cells are rounded to whole pixels, so the estimate can be a step or two too large.
    while (!this.#fits() && options.fontSize > smallest) options.fontSize -= FONT_STEP_PX;
    this.#box.toggleAttribute("data-pans", !this.#fits());
  }

  #hasArea(): boolean {
    return this.#box.offsetWidth > 0 && this.#box.offsetHeight > 0;
  }

  #onBox(): void {
    clearTimeout(this.#timer);
    if (this.#visible === this.#hasArea()) {
      this.#timer = setTimeout(() => this.update(), RESIZE_DEBOUNCE_MS);
      return;
    }
    this.#visible = !this.#visible;
    this.#listener.shown(this.#visible);
    this.update();
  }

  #measure(): GridSize | undefined {
    const size = this.#fit.proposeDimensions();
    if (!size || Number.isNaN(size.cols + size.rows)) return undefined;
    return {
      cols: Math.min(MAX_COLS, Math.max(MIN_COLS, size.cols)),
      rows: Math.min(MAX_ROWS, Math.max(MIN_ROWS, size.rows)),
    };
  }

  #fits(): boolean {
    const size = this.#measure();
    return !size || (size.cols >= this.#term.cols && size.rows >= this.#term.rows);
  }
}
