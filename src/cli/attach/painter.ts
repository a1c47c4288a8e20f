/**
 * Draws a mirror into a window that may have another size.
 *
 * `#shown` holds what each row of the window shows, so only changed rows are sent. Rows that enter the mirror's history
 * are drawn on the top row and scrolled off, which puts them in the outer terminal's own scrollback, where its
 * scrolling, search and selection work on them. The outer terminal's autowrap is off throughout.
 */

import type { Guess } from "../../client/viewer/prediction.ts";
import { widthOf } from "../../common/widths/widths.ts";
import { endOfContent, linkUri, type Row } from "../../common/xterm/inspect.ts";
import { endOfStyle, sgr, styleOfCell } from "../../common/xterm/style.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { cut } from "../table.ts";
import type { Mirror } from "./mirror.ts";

const PLAIN = "\x1b[0m";
const UNDERLINE = "\x1b[4m";
const BADGE = process.env.NO_COLOR ? "\x1b[1;7m" : "\x1b[30;103m";
const LINK_END = "\x1b]8;;\x1b\\";
/** Terminals disagree on the width of these characters, so the cursor's column is set again after each. */
const DISPUTED_WIDTH = /\p{Extended_Pictographic}|\p{Regional_Indicator}/u;

/** What yard says on the last row. Either may be empty. */
export interface LastRow {
  text: string;
  /**
   * Text at the right end of the last row. It may stay for hours, so it covers the program's row instead of moving all
   * rows up.
   */
  badge: string;
}

function at(row: number, col = 0): string {
  return `\x1b[${row + 1};${col + 1}H`;
}

function clamp(value: number, most: number): number {
  return Math.max(0, Math.min(value, most));
}

export class WindowPainter {
  readonly #mirror: Mirror;
  #window: GridSize;
  #shown: ({ cells: string; join: string } | undefined)[] = [];
  #alternate = false;
  /** How far the viewer has moved the window over a larger grid. */
  #pan = { x: 0, y: 0 };
  /** The window's last row with text of the normal screen on it. */
  #lastRow = 0;

  constructor(mirror: Mirror, window: GridSize) {
    this.#mirror = mirror;
    this.#window = window;
  }

  /** Scrolls what the window shows into its scrollback, rather than erasing it. */
  begin(): string {
    return `\r${"\n".repeat(this.#window.rows - 1)}${at(0)}`;
  }

  /** Leaves the cursor on a fresh line below the text. */
  end(): string {
    return `${this.#alternate ? "\x1b[?1049l" : ""}${PLAIN}${at(this.#lastRow)}\r\n`;
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.#shown = [];
  }

  /** Moves by half windows. */
  pan(right: number, down: number): void {
    this.#pan.x += right * (this.#window.cols >> 1);
    this.#pan.y += down * (this.#window.rows >> 1);
  }

  /** What brings the window up to date, with `bar` on its last row, and whether the cursor is in view. */
  paint(bar: LastRow, guess?: Guess): { text: string; cursorInView: boolean } {
    const mirror = this.#mirror;
    const { cols, rows, buffer } = mirror.terminal;
    const height = this.#window.rows - (bar.text ? 1 : 0);
    let text = this.#switchScreens();
    this.#pan.x = clamp(this.#pan.x, cols - this.#window.cols);

    text += this.#scrollOff(mirror.takeHistory());

    const { cursorX, cursorY } = buffer.active;
    let last = rows - 1;
    while (last > cursorY && endOfContent(mirror.row(last)) === 0) last--;
    // A full-screen program keeps its place under the bar, or mouse clicks would land a row off.
    const natural = clamp((mirror.alternate ? cursorY : last) + 1 - height, cursorY);
    const top = clamp(natural + this.#pan.y, rows - height);
    this.#pan.y = top - natural;
    const guessed = guess?.row === buffer.active.baseY + cursorY ? guess : undefined;
    const x = Math.min(guessed ? guessed.col + guessed.text.length : cursorX, cols - 1) - this.#pan.x;
    const y = cursorY - top;
    const badgeCol = Math.max(0, this.#window.cols - widthOf(` ${bar.badge} `));
    const badge = bar.badge && `\x1b[${badgeCol + 1}G${BADGE} ${bar.badge} ${PLAIN}`;
    const typesUnderBadge = Math.max(x, endOfContent(mirror.row(cursorY)) - this.#pan.x) >= badgeCol;
    for (let row = 0; row < height; row++) {
      const covered = row === this.#window.rows - 1 && !(row === y && typesUnderBadge);
      const over = (row === y && guessed ? this.#guessCells(guessed) : "") + (covered ? badge : "");
      text += top + row < rows ? this.#putRow(row, top + row, over) : this.#put(row, over);
    }
    if (bar.text) text += this.#put(height, this.#barCells(bar.text, badge ? badgeCol : this.#window.cols) + badge);
    if (!mirror.alternate) this.#lastRow = clamp(last - top, height - 1);

    const cursorInView = x >= 0 && x < this.#window.cols && y >= 0 && y < height;
    return { text: cursorInView ? text + at(y, x) : text, cursorInView };
  }

  #switchScreens(): string {
    if (this.#alternate === this.#mirror.alternate) return "";
    this.#alternate = this.#mirror.alternate;
    this.#shown = [];
    return this.#alternate ? "\x1b[?1049h" : "\x1b[?1049l";
  }

  /** Passes the newest `count` rows of history through the top of the window. */
  #scrollOff(count: number): string {
    const { rows } = this.#window;
    let text = "";
    let y = -count;
    // In a flood every shown row will scroll away, so rows are printed one after another until the last is at the top.
    if (count > rows) {
      text += `${this.#putRow(0, y)}${at(0)}\r\n\x1b[J`;
      for (y++; y < -1; y++) text += `${this.#join(y)}${this.#visibleCells(y)}\r\n`;
      text += `${this.#join(y)}${this.#visibleCells(y)}${"\n".repeat(rows - 1)}`;
      this.#shown = [{ cells: this.#visibleCells(y), join: "" }];
    }
    for (; y < 0; y++) {
      text += this.#putRow(0, y);
      if (this.#mirror.row(y + 1).isWrapped) text += this.#putRow(1, y + 1);
      text += `${at(rows - 1)}\n`;
      this.#shown.shift();
    }
    return text;
  }

  #barCells(text: string, width: number): string {
    if (!text || width === 0) return "";
    const label = cut(` ${text}`, width);
    return `\x1b[7m${label}${" ".repeat(width - widthOf(label))}${PLAIN}`;
  }

  #put(y: number, cells: string, join = ""): string {
    const shown = this.#shown[y];
    // The top row is not redrawn from its start, which would lose its soft wrap.
    if (shown?.cells === cells && (shown.join === join || y === 0)) return "";
    this.#shown[y] = { cells, join };
    // Erasing a row also removes its soft wrap into the next.
    if (this.#shown[y + 1]?.join) this.#shown[y + 1] = undefined;
    return `${at(y)}\x1b[2K${join}${cells}`;
  }

  #putRow(y: number, source: number, over = ""): string {
    return this.#put(y, this.#visibleCells(source) + over, y > 0 ? this.#join(source) : "");
  }

  #guessCells({ col, text, rest }: Guess): string {
    return col < this.#pan.x ? "" : `\x1b[${col - this.#pan.x + 1}G${UNDERLINE}${text}${PLAIN}${rest}`;
  }

  #visibleCells(source: number): string {
    return this.#cells(this.#mirror.row(source), this.#pan.x, this.#pan.x + this.#window.cols);
  }

  /**
   * The outer terminal copies and rewraps two rows as one line only if text really wrapped from the first into the
   * second.
   */
  #join(source: number): string {
    const { cols } = this.#window;
    const row = this.#mirror.row(source);
    if (!row.isWrapped || row.length !== cols) return "";
    const above = this.#mirror.row(source - 1);
    const from = cols - (above.getWidth(cols - 1) === 0 ? 2 : 1);
    const edge = this.#cells(above, from, cols, from);
    return edge && `\x1b[A\x1b[${from + 1}G\x1b[?7h${edge} \x1b[?7l\r`;
  }

  /** Columns `from` up to `to`, for a cursor in the window's column `origin`. */
  #cells(row: Row, from: number, to: number, origin = 0): string {
    const end = Math.min(to, endOfContent(row));
    let text = "";
    for (let x = from; x < end; ) {
      const style = styleOfCell(row, x);
      let run = "";
      for (const stop = endOfStyle(row, x, end); x < stop; x++) {
        const width = row.getWidth(x);
        if (width === 0 && x > from) continue;
        const char = (x + width <= to && row.getString(x)) || " ";
        run += char;
        if (char > "\u2000" && x + width < end && DISPUTED_WIDTH.test(char)) {
          run += `\x1b[${origin + x + width - from + 1}G`;
        }
      }
      const uri = style.link ? linkUri(this.#mirror.terminal, style.link) : undefined;
      if (uri && /^https?:[\x21-\x7e]+$/.test(uri)) run = `\x1b]8;;${uri}\x1b\\${run}${LINK_END}`;
      text += style.fg || style.bg ? sgr(style) + run + PLAIN : run;
    }
    return text;
  }
}
