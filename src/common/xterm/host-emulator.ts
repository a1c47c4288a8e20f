/** Everything that the host asks of xterm. It is written to synchronously, and never through xterm's own queue. */
import type { Terminal } from "@xterm/headless";
import { finish, type Steps } from "../slices/slices.ts";
import { historyRules } from "./guards.ts";
import type { HistoryRules } from "./history.ts";
import { type ColorRequest, type Core, coreOf, type Grid } from "./internals.ts";
import { type Line, Lines } from "./lines.ts";
import type { PackedHistory } from "./packed-history.ts";
import { answerQueries } from "./queries.ts";
import { SequenceReader } from "./sequence-reader.ts";
import { snapshotOf } from "./snapshot.ts";

export { ROWS_PER_STEP } from "./packed-history.ts";
export type { ColorRequest, Line, SequenceReader };

export interface EmulatorEvents {
  reply(text: string): void;
  title(text: string): void;
  bell(): void;
  /** Returns the answer, without its terminator, if the request is a question. */
  color(request: ColorRequest): string | undefined;
  /** The stream offsets of an OSC or DCS string, after its handler has run. */
  stringEnded(start: number, end: number): void;
}

export interface Modes {
  bracketedPaste: boolean;
  applicationCursor: boolean;
  applicationKeypad: boolean;
  /** The program is in the middle of a synchronized update (mode 2026). */
  synchronized: boolean;
  altScreen: boolean;
  cursorVisible: boolean;
  focusEvents: boolean;
  mouse: boolean;
}

export class HostEmulator {
  readonly reader: SequenceReader;
  readonly #terminal: Terminal;
  readonly #core: Core;
  readonly #rules: HistoryRules;
  readonly #history: PackedHistory;
  #normal: Grid;
  /** What resets and resizes have added to the numbers of rows. */
  #renumbered = 0;

  /** Takes a new, packed terminal from `createEmulator`. */
  constructor(terminal: Terminal, events: EmulatorEvents) {
    this.#terminal = terminal;
    this.#core = coreOf(terminal);
    this.reader = new SequenceReader(this.#core, events.stringEnded);
    this.#rules = historyRules(terminal);
    this.#history = this.#rules.history as PackedHistory;
    this.#normal = this.#core._bufferService.buffers.normal;

    answerQueries(terminal, events.reply);
    terminal.onTitleChange(events.title);
    terminal.onBell(events.bell);
    this.#core._inputHandler.onColor((requests) => {
      for (const request of requests) {
        const answer = events.color(request);
        if (answer) events.reply(answer + (this.reader.endedInBell ? "\x07" : "\x1b\\"));
      }
    });
    const { buffers } = this.#core._bufferService;
    // A full reset replaces the buffers.
    buffers.onBufferActivate(() => {
      if (buffers.normal === this.#normal) return;
      this.#renumbered += this.rows;
      this.#normal = buffers.normal;
    });
  }

  get cols(): number {
    return this.#core._bufferService.cols;
  }

  get rows(): number {
    return this.#core._bufferService.rows;
  }

  get modes(): Modes {
    const { decPrivateModes: modes, isCursorHidden } = this.#core.coreService;
    return {
      bracketedPaste: modes.bracketedPasteMode,
      applicationCursor: modes.applicationCursorKeys,
      applicationKeypad: modes.applicationKeypad,
      synchronized: modes.synchronizedOutput,
      altScreen: this.#active !== this.#normal,
      cursorVisible: !isCursorHidden,
      focusEvents: modes.sendFocus,
      mouse: this.#core.coreMouseService.activeProtocol !== "NONE",
    };
  }

  get cursor(): { row: number; col: number } {
    const { x, y } = this.#active;
    return { row: y, col: Math.min(x, this.cols - 1) };
  }

  /** The absolute number of the oldest row kept. */
  get firstRow(): number {
    return this.#renumbered + this.#history.droppedRows;
  }

  /** The absolute number of the screen's first row. */
  get top(): number {
    return this.firstRow + this.#history.rows;
  }

  /** How many printed lines the history keeps. */
  get historyLimit(): number {
    return this.#rules.limit;
  }

  /** False while a program has set scroll margins. */
  get wholeScreenScrolls(): boolean {
    const { scrollTop, scrollBottom } = this.#active;
    return scrollTop === 0 && scrollBottom === this.rows - 1;
  }

  get #active(): Grid {
    return this.#core._bufferService.buffer;
  }

  onOsc(osc: number, handle: (payload: string) => void): void {
    this.#core.registerOscHandler(osc, (payload) => {
      handle(payload);
      return false;
    });
  }

  textAroundCursor(): { before: string; after: string } {
    const buffer = this.#terminal.buffer.active;
    const at = (y: number): ReturnType<typeof buffer.getLine> => buffer.getLine(buffer.baseY + y);
    // Unlike `cursor.col`, `cursorX` is past the last column when a row has just been filled.
    const { cursorX, cursorY } = buffer;
    let before = at(cursorY)?.translateToString(false, 0, cursorX) ?? "";
    for (let y = cursorY; y > 0 && at(y)?.isWrapped; y--) before = at(y - 1)?.translateToString(true) + before;
    return { before, after: at(cursorY)?.translateToString(false, cursorX).trimEnd() ?? "" };
  }

  /** With `frozen`, those of the normal buffer stay as they are now. */
  lines(buffer: "active" | "normal", frozen = false): Lines {
    const grid = buffer === "active" ? this.#active : this.#normal;
    return new Lines(
      grid !== this.#normal ? grid : frozen ? this.#history.frozen(grid, this.rows) : this.#history.view(grid),
      this.cols,
      this.rows,
    );
  }

  /** Rewrapping renumbers rows. `labels` is keyed by absolute row, in order, and comes back with the new numbers. */
  resize<Label>(cols: number, rows: number, labels: Map<number, Label>): Map<number, Label> {
    const byLine = new Map<number, Label>();
    const before = this.#lineStarts();
    let line = -1;
    for (const [row, label] of labels) {
      while ((before[line + 1] ?? Number.POSITIVE_INFINITY) <= row - this.firstRow) line++;
      if (line >= 0) byLine.set(this.#history.droppedLines + line, label);
    }
    const cursorRow = this.top + this.#normal.y;
    this.#terminal.resize(cols, rows);
    this.#renumbered += Math.max(-this.firstRow, cursorRow - this.top - this.#normal.y);

    const after = this.#lineStarts();
    const moved = new Map<number, Label>();
    for (const [number, label] of byLine) {
      const row = after[number - this.#history.droppedLines];
      if (row !== undefined) moved.set(this.firstRow + row, label);
    }
    return moved;
  }

  /** Adds to the number of every row. */
  renumber(by: number): void {
    this.#renumbered += by;
  }

  /** `marks` holds sequences to send at the start of rows of the normal buffer, counted from the oldest kept. */
  *snapshot(marks: Map<number, string>, historyChars: number): Steps<string> {
    const { unfinished } = this.reader;
    return (
      (yield* snapshotOf(this.#terminal, this.#history.frozen(this.#normal, this.rows), marks, historyChars)) +
      unfinished
    );
  }

  /** A snapshot that leaves out the history. */
  preview(): string {
    return finish(snapshotOf(this.#terminal, this.#normal, new Map(), 0));
  }

  compress(): void {
    this.#history.compress();
  }

  dispose(): void {
    this.#terminal.dispose();
  }

  /** The first row of each line of the normal buffer, counted from the oldest kept. */
  #lineStarts(): number[] {
    const starts = [...this.#history.lineStarts()];
    for (let y = 0; y < this.rows; y++) {
      if (starts.length === 0 || !this.#normal.lines.get(y).isWrapped) starts.push(this.#history.rows + y);
    }
    return starts;
  }
}
