/** The matches of a pattern on the screen and in its history. xterm's own addon miscounts where a wide character wraps. */
import type { IDisposable, IMarker, Terminal } from "@xterm/xterm";
import { type CellPosition, lineAt, linesOf } from "./lines.ts";
import { searchColors } from "./theme.ts";

/** Only this many around the current one are highlighted. */
const HIGHLIGHTED = 500;
const AFTER_OUTPUT_MS = 200;

interface Match {
  /** Where its line starts, and its place in that line's text. */
  row: number;
  offset: number;
  length: number;
}

export class Matches {
  readonly #term: Terminal;
  readonly #counted: (place: string) => void;
  #pattern: RegExp | undefined;
  /** A marker follows its line as the history scrolls and reflows. */
  #current: { line: IMarker; offset: number } | undefined;
  #drawn: (IDisposable | undefined)[] = [];
  #due: ReturnType<typeof setTimeout> | undefined;

  constructor(term: Terminal, counted: (place: string) => void) {
    this.#term = term;
    this.#counted = counted;
    term.onWriteParsed(() => {
      if (this.#pattern) this.#due ??= setTimeout(() => this.again(false), AFTER_OUTPUT_MS);
    });
  }

  clear(): void {
    this.#erase();
    this.#current?.line.dispose();
    this.#pattern = this.#current = undefined;
  }

  /** Selects the next or the previous match, and returns its cells. The first step back is the newest. */
  step(pattern: RegExp, by: 1 | -1): CellPosition | undefined {
    this.#pattern = new RegExp(pattern, `${pattern.flags}g`);
    const all = this.#find();
    const at = this.#indexIn(all);
    return this.#show(all, at < 0 ? (by < 0 ? all.length - 1 : 0) : (at + by + all.length) % all.length, true);
  }

  select(row: number, offset: number): CellPosition | undefined {
    const all = this.#find();
    return this.#show(
      all,
      all.findIndex((match) => match.row === row && match.offset >= offset),
      true,
    );
  }

  /** After the text or its wrapping has changed. */
  again(selects: boolean): CellPosition | undefined {
    this.#due = undefined;
    if (!this.#pattern) return undefined;
    const all = this.#find();
    return this.#show(all, this.#indexIn(all), selects);
  }

  #find(): Match[] {
    const pattern = this.#pattern;
    if (!pattern) return [];
    return linesOf(this.#term.buffer.active).flatMap(({ row, text }) =>
      Array.from(text.matchAll(pattern), ({ index, 0: { length } }) => ({ row, offset: index, length })).filter(
        ({ length }) => length > 0,
      ),
    );
  }

  #indexIn(all: Match[]): number {
    return all.findIndex(({ row, offset }) => row === this.#current?.line.line && offset === this.#current.offset);
  }

  #mark(row: number): IMarker {
    const { baseY, cursorY } = this.#term.buffer.active;
    return this.#term.registerMarker(row - baseY - cursorY);
  }

  #erase(): void {
    for (const each of this.#drawn.splice(0)) each?.dispose();
  }

  #show(all: Match[], at: number, selects: boolean): CellPosition | undefined {
    const term = this.#term;
    const colors = searchColors();
    this.#erase();
    this.#counted(all.length === 0 ? "No results" : at < 0 ? String(all.length) : `${at + 1} of ${all.length}`);
    const lines = new Map<number, CellPosition[]>();
    const cellsOf = ({ row, offset, length }: Match): CellPosition[] => {
      const cells = lines.get(row) ?? lineAt(term.buffer.active, row).cells;
      lines.set(row, cells);
      return cells.slice(offset, offset + length);
    };
    const middle = at < 0 ? all.length : at;
    for (const match of all.slice(Math.max(0, middle - HIGHLIGHTED / 2), middle + HIGHLIGHTED / 2)) {
      const backgroundColor = match === all[at] ? colors.active : colors.match;
      for (const [row, cells] of Map.groupBy(cellsOf(match), ({ row }) => row)) {
        const { col: x, width } = spanOf(cells, term.cols);
        const marker = this.#mark(row);
        const overviewRulerOptions = { color: colors.ruler };
        const layer = match === all[at] ? "top" : "bottom";
        this.#drawn.push(
          term.registerDecoration({ marker, x, width, backgroundColor, overviewRulerOptions, layer }),
          marker,
        );
      }
    }
    const current = all[at];
    if (!current || !selects) return undefined;
    this.#current?.line.dispose();
    this.#current = { line: this.#mark(current.row), offset: current.offset };
    const span = spanOf(cellsOf(current), term.cols);
    term.select(span.col, span.row, span.width);
    const { viewportY } = term.buffer.active;
    if (span.row < viewportY || span.row >= viewportY + term.rows) term.scrollToLine(span.row - (term.rows >> 1));
    return span;
  }
}

function spanOf(cells: CellPosition[], cols: number): CellPosition {
  const [first = { row: 0, col: 0, width: 0 }] = cells;
  const last = cells.at(-1) ?? first;
  return { ...first, width: (last.row - first.row) * cols + last.col + last.width - first.col };
}
