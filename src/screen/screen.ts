/**
 * The host's picture of one terminal. Output takes the cheapest of three ways that leave the same screen:
 *
 *   write ─► Backlog (plain floods wait, and mostly are never drawn)
 *               └─► Feed ─► drawDirectly (text, colours, cursor moves)
 *                      └──► xterm's parser (everything else, a whole sequence at a time)
 */
import type { Terminal } from "@xterm/headless";
import type { ScreenQuery, ScreenText } from "../protocol/scripting.ts";
import { createEmulator, type ScreenSize } from "../xterm/emulator.ts";
import { type Core, coreOf, type Grid } from "../xterm/internals.ts";
import { archiveHistory } from "./archive.ts";
import { Backlog } from "./backlog.ts";
import { Feed } from "./feed.ts";
import { ALERT_OSCS, type Alert, type Mark, parseAlert, parseDirectory, parseMark } from "./notices.ts";
import { Palette } from "./palette.ts";
import { Prompts } from "./prompts.ts";
import { answerQueries } from "./queries.ts";
import { snapshotOf } from "./snapshot.ts";
import { type Line, Lines } from "./text.ts";

export type { Alert, Line, Mark, ScreenSize };

/** All are called from inside `write`, and may read the screen but not write to it. */
export interface ScreenEvents {
  reply(text: string): void;
  title(text: string): void;
  cwd(path: string): void;
  mark(mark: Mark): void;
  alert(alert: Alert): void;
}

export interface Modes {
  bracketedPaste: boolean;
  applicationCursor: boolean;
  applicationKeypad: boolean;
  /** The program is in the middle of a frame (mode 2026). */
  synchronized: boolean;
  altScreen: boolean;
  cursorVisible: boolean;
  focusEvents: boolean;
  mouse: boolean;
}

/** Smaller writes are someone typing or a prompt, not the start of a flood. */
const MIN_FLOOD_BYTES = 256;
/** One unusual sequence keeps this much around it out of the backlog. */
const SLICE_BYTES = 32 * 1024;
const NEVER = Number.POSITIVE_INFINITY;

export class Screen {
  /** Bytes taken so far. */
  offset = 0;
  readonly terminal: Terminal;
  readonly #core: Core;
  readonly #feed: Feed;
  readonly backlog: Backlog;
  readonly palette = new Palette();
  readonly #prompts = new Prompts();
  readonly #scrollback: number;
  /** A mark whose terminator has not yet been seen whole. */
  #mark: Pick<Mark, "kind" | "params"> | undefined;
  #normal: Grid;
  /** The absolute number of the oldest row kept. */
  #firstRow = 0;
  readonly #events: Partial<ScreenEvents>;

  constructor(size: ScreenSize, events: Partial<ScreenEvents> = {}) {
    this.#events = events;
    this.terminal = createEmulator(size);
    this.#core = coreOf(this.terminal);
    this.#scrollback = size.scrollback;
    this.#feed = new Feed(this.#core, (start, end) => this.#reportMark(start, end));
    this.backlog = new Backlog(this.#feed);
    this.backlog.fit(size.cols, size.rows, size.scrollback);
    this.#normal = this.#countRows();
    this.#listen();
  }

  get cols(): number {
    return this.#core._bufferService.cols;
  }

  get rows(): number {
    return this.#core._bufferService.rows;
  }

  /** Costs nothing, even in a flood. The other readers first draw up to a history's worth of waiting output. */
  get modes(): Modes {
    const { decPrivateModes: modes, isCursorHidden } = this.#core.coreService;
    return {
      bracketedPaste: modes.bracketedPasteMode,
      applicationCursor: modes.applicationCursorKeys,
      applicationKeypad: modes.applicationKeypad,
      synchronized: modes.synchronizedOutput,
      altScreen: this.#core._bufferService.buffer !== this.#normal,
      cursorVisible: !isCursorHidden,
      focusEvents: modes.sendFocus,
      mouse: this.#core.coreMouseService.activeProtocol !== "NONE",
    };
  }

  get cursor(): { row: number; col: number } {
    const { x, y } = this.#drawn();
    return { row: y, col: Math.min(x, this.cols - 1) };
  }

  /**
   * The absolute number of the screen's first row. A row keeps its number while it scrolls through history, and a
   * resize keeps the number of the cursor's row. Rows of a flood that were never drawn get no numbers.
   */
  get top(): number {
    this.#drawn();
    return this.#firstRow + this.#normal.ybase;
  }

  /** Bytes of an unfinished UTF-8 character, which a snapshot cannot hold: it stands at `offset - pendingBytes`. */
  get pendingBytes(): number {
    this.#drawn();
    return this.#feed.pendingBytes;
  }

  /**
   * Takes bytes until `performance.now()` passes the deadline, and returns how many. Every call makes progress, but
   * that may be on output taken earlier: it can return 0.
   */
  write(bytes: Uint8Array, deadline: number = NEVER): number {
    const base = this.offset;
    let at = 0;
    while (at < bytes.length) {
      const end = Math.min(bytes.length, at + SLICE_BYTES);
      if (this.#mayHold(end - at) && this.backlog.hold(end - at === bytes.length ? bytes : bytes.subarray(at, end))) {
        at = end;
      } else if (this.backlog.drain(deadline)) at = this.#feed.run(bytes, at, end, base, deadline);
      this.offset = base + at;
      if (at < bytes.length && performance.now() > deadline) break;
    }
    return at;
  }

  resize(cols: number, rows: number): void {
    if (cols === this.cols && rows === this.rows) return;
    const cursorRow = this.top + this.#normal.y;
    this.#prompts.follow(this.#normal, this.#firstRow, () => {
      this.terminal.resize(cols, rows);
      this.#firstRow = Math.max(0, cursorRow - this.#normal.ybase - this.#normal.y);
      return this.#firstRow;
    });
    this.backlog.fit(cols, rows, this.#scrollback);
    // Left to itself, xterm does this on timers, and complains on the console when the machine is busy.
    const { normal, alt } = this.#core._bufferService.buffers;
    for (const grid of [normal, alt]) grid._memoryCleanupQueue.flush();
  }

  /** Escape sequences that bring a fresh terminal of this size to this state. */
  snapshot(): string {
    this.#drawn();
    return (
      this.palette.snapshot() + snapshotOf(this.#core, this.#prompts.sequences(this.#firstRow)) + this.#feed.unfinished
    );
  }

  read({ lines, format }: ScreenQuery): ScreenText {
    const { cols, rows, cursor, offset } = this;
    const { text, truncated } = this.#linesOf(this.#drawn()).tail(lines, format);
    return { text, cursor, cols, rows, altScreen: this.modes.altScreen, offset, truncated };
  }

  /** The newest matches, oldest first. `line` counts rows from the oldest kept; an alternate screen's come last. */
  search(text: string, limit: number): { line: number; text: string }[] {
    const active = this.#drawn();
    const onAlt = active === this.#normal ? [] : this.#linesOf(active).search(text, limit);
    const onNormal = this.#linesOf(this.#normal).search(text, limit - onAlt.length);
    const altStart = this.#normal.ybase + this.rows;
    return [
      ...onNormal.map(({ row, text }) => ({ line: row, text })),
      ...onAlt.map(({ row, text }) => ({ line: altStart + row, text })),
    ];
  }

  /** The active buffer's lines, from the one that holds this absolute row (or the oldest kept) to its last row. */
  linesFrom(absoluteRow: number): Line[] {
    const grid = this.#drawn();
    const first = this.top - grid.ybase;
    return this.#linesOf(grid)
      .from(absoluteRow - first)
      .map(({ row, text }) => ({ row: first + row, text }));
  }

  /** Makes it small. Call once, after the last write and resize; it can still be read. */
  archive(): void {
    this.#drawn();
    archiveHistory(this.#normal);
  }

  dispose(): void {
    this.terminal.dispose();
  }

  #mayHold(count: number): boolean {
    if (!this.backlog.empty) return true;
    const { scrollTop, scrollBottom } = this.#core._bufferService.buffer;
    return count >= MIN_FLOOD_BYTES && this.#feed.atRest && scrollTop === 0 && scrollBottom === this.rows - 1;
  }

  /** The active buffer, with everything taken so far in it. */
  #drawn(): Grid {
    this.backlog.drain(NEVER);
    return this.#core._bufferService.buffer;
  }

  #linesOf(grid: Grid): Lines {
    return new Lines(grid, this.cols, this.rows);
  }

  #countRows(): Grid {
    const { normal } = this.#core._bufferService.buffers;
    normal.lines.onTrim((count) => {
      this.#firstRow += count;
    });
    return normal;
  }

  #listen(): void {
    const terminal = this.terminal;
    const core = this.#core;
    const events = this.#events;
    const { buffers } = core._bufferService;
    const onOsc = (osc: number, handle: (payload: string) => void): void => {
      core.registerOscHandler(osc, (payload) => {
        handle(payload);
        return true;
      });
    };

    answerQueries(terminal, (text) => events.reply?.(text));
    terminal.onTitleChange((title) => events.title?.(title));
    terminal.onBell(() => events.alert?.({ kind: "bell" }));
    core._inputHandler.onColor((requests) => {
      for (const request of requests) {
        const answer = this.palette.handle(request);
        if (answer) events.reply?.(answer + (this.#feed.endedInBell ? "\x07" : "\x1b\\"));
      }
    });
    // A full reset replaces the buffers.
    buffers.onBufferActivate(() => {
      if (buffers.normal === this.#normal) return;
      this.#firstRow += this.#normal.lines.length;
      this.#normal = this.#countRows();
    });
    onOsc(7, (payload) => {
      const path = parseDirectory(payload);
      if (path) events.cwd?.(path);
    });
    onOsc(133, (payload) => {
      this.#mark = parseMark(payload);
    });
    for (const osc of ALERT_OSCS) {
      onOsc(osc, (payload) => {
        const alert = parseAlert(osc, payload);
        if (alert) events.alert?.(alert);
      });
    }
  }

  #reportMark(start: number, end: number): void {
    if (!this.#mark) return;
    const mark = { ...this.#mark, start, end };
    this.#mark = undefined;
    this.offset = end;
    if (!this.modes.altScreen) this.#prompts.note(mark, this.top + this.#normal.y, this.#firstRow);
    this.#events.mark?.(mark);
  }
}
