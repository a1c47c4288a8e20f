/**
 * What happens to rows above the screen, the same in the host and in every viewer. The limit counts lines as they were
 * printed, and a resize loses no text: xterm's own counts rows, and cuts whatever it has no room for.
 */
import { MAX_ROWS } from "../../protocol/limits.ts";
import { blankRow, type Core, type Grid, type Row, savedRow } from "./internals.ts";
import { endOfText, fitRow, type Point, rewrap, splitLines } from "./rewrap.ts";

/** Where rows go when they leave the screen. `limit` is in lines. */
export interface History {
  readonly rows: number;
  /** The lines that have a row in the history. The last may continue at the top of the screen. */
  readonly lines: number;
  /** Old text has been dropped for lack of room since the history was last cleared. */
  cut: boolean;
  /** The screen's first row is about to leave it. */
  beforeScroll(grid: Grid, limit: number): void;
  /**
   * Removes and returns the newest lines that are not in xterm's buffer: at least `count` rows' worth, at up to this
   * width.
   */
  lend(count: number, cols: number): Row[];
  /** Fills the emptied buffer after a resize. The rows before `top` are history. */
  replace(grid: Grid, rows: Row[], top: number, limit: number): void;
  /** Called once xterm has cleared its own. */
  clear(): void;
}

/** The OSC by which a snapshot carries the state of `HistoryRules`. Other terminals ignore it. */
const STATE_OSC = 7421;
const PROMPT_ROW_OSC = 7422;

export class HistoryRules {
  /**
   * Lines past the limit that a resize pushed off the screen. They are kept, so that resizing back restores all text.
   */
  #extra = 0;
  /** A shell redraws its own line after a resize, and counts on finding its rows as it left them. */
  #atPrompt = false;
  /** The screen's row on which that prompt begins. */
  #promptRow = 0;
  readonly #core: Core;
  readonly history: History;
  readonly #scrollback: () => number;

  constructor(core: Core, history: History, scrollback: () => number) {
    this.#core = core;
    this.history = history;
    this.#scrollback = scrollback;
    this.#watchScrolling();
    this.#watchClearing();
    this.#watchSequences();
    const { buffers } = core._bufferService;
    const resize = buffers.resize.bind(buffers);
    buffers.resize = (cols, rows) => this.#resize(buffers.normal, cols, rows, () => resize(cols, rows));
  }

  get limit(): number {
    return this.#scrollback() + this.#extra;
  }

  /** Whether older text is missing. */
  get cut(): boolean {
    return this.history.cut;
  }

  /**
   * Gives another terminal this state. It must come before the rows, and again after any shell marks among them.
   * `leftOut` says that they start later than this history does.
   */
  sequence(hasMarks: boolean, leftOut: boolean): string {
    const state = [this.#extra, Number(this.#atPrompt), Number(this.history.cut || leftOut)];
    const prompt = this.#atPrompt ? `\x1b]${PROMPT_ROW_OSC};${this.#promptRow}\x1b\\` : "";
    return hasMarks || state.some(Boolean) ? `\x1b]${STATE_OSC};${state.join(";")}\x1b\\${prompt}` : "";
  }

  #watchScrolling(): void {
    const screen = this.#core._bufferService;
    const scroll = screen.scroll.bind(screen);
    screen.scroll = (fill, isWrapped) => {
      const grid = screen.buffer;
      if (grid.scrollTop > 0 || grid !== screen.buffers.normal) return scroll(fill, isWrapped);
      // As in stock xterm.js, a saved cursor moves up with its text until the history has as many rows as its limit.
      const saved = grid.savedY - grid.ybase - Number(this.history.rows < this.#scrollback());
      this.history.beforeScroll(grid, this.limit);
      scroll(fill, isWrapped);
      grid.savedY = grid.ybase + saved;
      if (this.#promptRow > 0) this.#promptRow--;
    };
  }

  #watchClearing(): void {
    const { _inputHandler: handler, _bufferService: screen } = this.#core;
    const { buffers } = screen;
    const eraseInDisplay = handler.eraseInDisplay.bind(handler);
    handler.eraseInDisplay = (params, selective) => {
      const handled = eraseInDisplay(params, selective);
      if (params.params[0] === 3 && screen.buffer === buffers.normal) this.history.clear();
      return handled;
    };
    const reset = buffers.reset.bind(buffers);
    buffers.reset = () => {
      this.#extra = 0;
      this.#atPrompt = false;
      reset();
      this.history.clear();
    };
  }

  #watchSequences(): void {
    // Handlers that are added later come first, and must pass the sequence on.
    this.#core.registerOscHandler(133, ([kind]) => {
      if (kind === "A" || kind === "C") this.#atPrompt = kind === "A";
      const { y } = this.#core._bufferService.buffers.normal;
      // After Ctrl-L, bash draws its prompt at the top with a B alone.
      if (kind === "A" || (kind === "B" && y < this.#promptRow)) this.#promptRow = y;
      return true;
    });
    this.#core.registerOscHandler(PROMPT_ROW_OSC, (payload) => {
      if (/^\d{1,4}$/.test(payload)) this.#promptRow = Number(payload);
      return true;
    });
    this.#core.registerOscHandler(STATE_OSC, (payload) => {
      const [, extra, atPrompt, cut] = /^(\d+);([01]);([01])$/.exec(payload) ?? [];
      if (extra === undefined) return true;
      this.#extra = Math.max(this.#extra, Math.min(Number(extra), MAX_ROWS));
      this.#atPrompt = atPrompt === "1";
      this.history.cut ||= cut === "1";
      return true;
    });
  }

  /** `resizeRest` is xterm's own resize, which is given an empty normal buffer. */
  #resize(grid: Grid, cols: number, rows: number, resizeRest: () => void): void {
    const { lines, ybase, markers } = grid;
    const [oldCols, oldRows] = [lines.get(0).length, lines.length - ybase];
    const lent = this.history.lend(rows + 1, Math.max(cols, oldCols));
    const old = [...lent, ...Array.from({ length: lines.length }, (_, y) => lines.get(y))];
    const oldTop = lent.length + ybase;
    const isShown = grid === this.#core._bufferService.buffer;

    const saved = { row: oldTop + savedRow(grid, oldRows), x: grid.savedX };
    // Behind a full-screen program, the cursor that counts is the one that will be restored.
    const cursor = { row: oldTop + grid.y, x: isShown ? grid.x : saved.row === oldTop + grid.y ? saved.x : 0 };
    const view = { row: lent.length + grid.ydisp, x: 0 };
    const prompt = { row: Math.min(oldTop + this.#promptRow, cursor.row), x: 0 };
    const promptRows = cursor.row - prompt.row;
    const marked = markers.map(({ line }) => ({ row: lent.length + line, x: 0 }));

    // A taller screen takes rows back from the history only if the cursor is on its last row.
    const wanted = Math.min(grid.y === oldRows - 1 ? Math.max(grid.y, rows - 1) : grid.y, cursor.row, rows - 1);
    const hasHistory = cursor.row > wanted;
    const blank = blankRow(this.#core, cols);
    const keepsRows = this.#atPrompt && isShown;
    const others = [saved, view, prompt, ...marked];
    const all = cols === oldCols ? old : rewrapAll(old, blank, cursor, keepsRows, others);
    if (keepsRows) padAbove(all, cursor, promptRows - (cursor.row - prompt.row), blank, others);

    const lastUsed = Math.max(
      cursor.row,
      all.findLastIndex((row) => endOfText(row) > 0),
    );
    const top = Math.max(hasHistory ? cursor.row - wanted : 0, lastUsed + 1 - rows, 0);
    while (all.length < top + rows) all.push(blank.clone());
    all.length = top + rows;

    const followsOutput = grid.ydisp === ybase;
    lines.length = 0;
    resizeRest();
    this.history.replace(grid, all, top, this.#scrollback() + MAX_ROWS);
    this.#extra = Math.max(0, this.history.lines - this.#scrollback());

    const gone = all.length - lines.length;
    grid.ybase = top - gone;
    grid.ydisp = followsOutput ? grid.ybase : Math.max(0, Math.min(view.row - gone, grid.ybase));
    grid.scrollTop = 0;
    this.#promptRow = Math.max(0, prompt.row - top);
    grid.y = Math.max(0, cursor.row - top);
    grid.x = Math.min(cursor.x, cursor.row < top ? cols - 1 : cols);
    grid.savedY = grid.ybase + Math.max(0, Math.min(saved.row - top, rows - 1));
    grid.savedX = Math.min(saved.x, cols - 1);
    for (const [index, marker] of [...markers].entries()) {
      marker.line = (marked[index] as Point).row - gone;
      if (marker.line < 0 || marker.line >= lines.length) marker.dispose();
    }
  }
}

/** Moves `cursor` and `others` with their text. With `keepsRows`, the cursor's line is cut or padded instead. */
function rewrapAll(old: Row[], blank: Row, cursor: Point, keepsRows: boolean, others: Point[]): Row[] {
  const waiting = [cursor, ...others].sort((one, other) => other.row - one.row);
  const all: Row[] = [];
  let first = 0;
  for (const line of splitLines(old)) {
    const points: Point[] = [];
    while ((waiting.at(-1)?.row ?? old.length) < first + line.length) points.push(waiting.pop() as Point);
    for (const point of points) point.row -= first;
    const isKept = keepsRows && points.includes(cursor);
    if (isKept) cursor.x = Math.min(cursor.x, blank.length - 1);
    const rows = isKept ? line.map((row) => fitRow(row, blank)) : rewrap(line, blank, points);
    for (const point of points) point.row += all.length;
    for (const row of rows) all.push(row);
    first += line.length;
  }
  return all;
}

/**
 * Adds `count` empty rows above the cursor's line. A shell goes up by as many rows as its prompt had before it redraws,
 * and would erase output if earlier lines of the prompt now took fewer.
 */
function padAbove(rows: Row[], cursor: Point, count: number, blank: Row, others: Point[]): void {
  if (count <= 0) return;
  let first = cursor.row;
  while (first > 0 && rows[first]?.isWrapped) first--;
  rows.splice(first, 0, ...Array.from({ length: count }, () => blank.clone()));
  for (const point of [cursor, ...others]) if (point.row >= first) point.row += count;
}
