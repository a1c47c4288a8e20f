/** Everything that the host asks of xterm. It is written to synchronously, and never through xterm's own queue. */
import type { Terminal } from "@xterm/headless";
import { archiveHistory } from "./archive.ts";
import { type ColorRequest, type Core, coreOf, type Grid, type Row } from "./internals.ts";
import { type Line, Lines } from "./lines.ts";
import { answerQueries } from "./queries.ts";
import { SequenceReader } from "./sequence-reader.ts";
import { snapshotOf } from "./snapshot.ts";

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
  #normal: Grid;
  #firstRow = 0;

  /** Takes a new terminal from `createEmulator`. */
  constructor(terminal: Terminal, events: EmulatorEvents) {
    this.#terminal = terminal;
    this.#core = coreOf(terminal);
    this.reader = new SequenceReader(this.#core, events.stringEnded);
    this.#normal = this.#countTrimmedRows();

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
      this.#firstRow += this.#normal.lines.length;
      this.#normal = this.#countTrimmedRows();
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
    return this.#firstRow;
  }

  /** The absolute number of the screen's first row. */
  get top(): number {
    return this.#firstRow + this.#normal.ybase;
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
      return true;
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

  lines(buffer: "active" | "normal"): Lines {
    return new Lines(buffer === "active" ? this.#active : this.#normal, this.cols, this.rows);
  }

  /** Rewrapping renumbers rows. `labels` is keyed by absolute row, and comes back in row order with the new numbers. */
  resize<Label>(cols: number, rows: number, labels: Map<number, Label>): Map<number, Label> {
    const { lines } = this.#normal;
    // The first row of each line is still the same object after rewrapping.
    const byRow = new Map<Row, Label>();
    for (const [row, label] of labels) {
      const y = row - this.#firstRow;
      if (y >= 0 && y < lines.length) byRow.set(lines.get(y), label);
    }
    const cursorRow = this.top + this.#normal.y;
    this.#terminal.resize(cols, rows);
    this.#firstRow = Math.max(0, cursorRow - this.#normal.ybase - this.#normal.y);
    // Left to itself, xterm does this on timers, and complains on the console when the machine is busy.
    const { normal, alt } = this.#core._bufferService.buffers;
    for (const grid of [normal, alt]) grid._memoryCleanupQueue.flush();

    const moved = new Map<number, Label>();
    for (let y = 0; y < lines.length; y++) {
      const label = byRow.get(lines.get(y));
      if (label !== undefined) moved.set(this.#firstRow + y, label);
    }
    return moved;
  }

  /** Adds to the number of every row. */
  renumber(by: number): void {
    this.#firstRow += by;
  }

  /** `marks` holds sequences to send at the start of rows of the normal buffer, counted from the oldest kept. */
  snapshot(marks: Map<number, string>): string {
    return snapshotOf(this.#core, marks) + this.reader.unfinished;
  }

  /** Compresses the history. Nothing may be written or resized afterwards. */
  archive(): void {
    archiveHistory(this.#normal);
  }

  dispose(): void {
    this.#terminal.dispose();
  }

  #countTrimmedRows(): Grid {
    const { normal } = this.#core._bufferService.buffers;
    normal.lines.onTrim((count) => {
      this.#firstRow += count;
    });
    return normal;
  }
}
