/**
 * The host's picture of one terminal. Output takes the cheapest of three ways that leave the same screen:
 *
 *   write ─► DeferredOutput (a flood of plain text waits, and most of it is never drawn)
 *               └─► SequenceReader ─► drawDirectly (text, colours, cursor moves)
 *                                └──► xterm's parser (everything else, a whole sequence at a time)
 */

import { finish, type Steps } from "../../common/slices/slices.ts";
import { createEmulator, type ScreenSize } from "../../common/xterm/emulator.ts";
import { HostEmulator, type Line, type Modes, ROWS_PER_STEP } from "../../common/xterm/host-emulator.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { ScreenQuery, ScreenText } from "../../protocol/scripting.ts";
import { DeferredOutput } from "./deferred-output.ts";
import { ALERT_OSCS, type Alert, type Mark, parseAlert, parseDirectory, parseMark } from "./notices.ts";
import { Palette } from "./palette.ts";
import { Prompts } from "./prompts.ts";
import { pack, Redraw, type SavedScreen } from "./saved-screen.ts";

export type { Alert, Line, Mark, Modes, ScreenSize };

/** All are called from inside `write`, and may read the screen but not write to it. */
export interface ScreenEvents {
  reply(text: string): void;
  title(text: string): void;
  cwd(path: string): void;
  mark(mark: Mark): void;
  alert(alert: Alert): void;
}

/** Smaller writes are someone typing or a prompt, not the start of a flood. */
const MIN_FLOOD_BYTES = 256;
/** A write is deferred in slices of this size, so a sequence that cannot wait forces only its own slice to be drawn. */
const SLICE_BYTES = 32 * 1024;
/** 5,000 rows of coloured logs take a tenth of this limit. */
const MAX_SNAPSHOT_HISTORY_CHARS = 6_000_000;
/** A snapshot with less history than this fits in the first packets of a connection. */
const MIN_PREVIEW_ROWS = 100;
const QUICK_ROWS = 4 * ROWS_PER_STEP;
const STEP_MS = 2;
const MAX_CATCH_UP_STEPS = 50;
const NEVER = Number.POSITIVE_INFINITY;

export class Screen {
  /** Bytes taken so far. */
  offset = 0;
  /** What a program is told of the colours that it has not set itself. Those of the dark theme, if undefined. */
  colors: Colors | undefined;
  readonly #emulator: HostEmulator;
  readonly #deferred: DeferredOutput;
  readonly #palette = new Palette();
  readonly #prompts = new Prompts();
  /** A mark whose terminator has not yet been seen whole. */
  #mark: Pick<Mark, "kind" | "params"> | undefined;
  readonly #events: Partial<ScreenEvents>;
  #redraw: Redraw | null = null;

  /** `terminal` must be new, packed and of this size. */
  constructor(size: ScreenSize, events: Partial<ScreenEvents> = {}, terminal = createEmulator(size, true)) {
    this.#events = events;
    this.#emulator = new HostEmulator(terminal, {
      reply: (text) => this.#heard.reply?.(text),
      title: (text) => this.#heard.title?.(text),
      bell: () => this.#heard.alert?.({ kind: "bell" }),
      color: (request) => this.#palette.handle(request, this.colors),
      stringEnded: (start, end) => this.#reportMark(start, end),
    });
    this.#deferred = new DeferredOutput(this.#emulator);
    this.#listenForNotices();
  }

  get cols(): number {
    return this.#emulator.cols;
  }

  get rows(): number {
    return this.#emulator.rows;
  }

  /** Costs nothing, even in a flood. The other readers first draw up to a history's worth of deferred output. */
  get modes(): Modes {
    return this.#redraw && !this.#redraw.drawing ? this.#redraw.saved.modes : this.#emulator.modes;
  }

  get cursor(): { row: number; col: number } {
    return this.#drawn().cursor;
  }

  /**
   * The absolute number of the screen's first row. A row keeps its number while it scrolls through history, and a
   * resize keeps the number of the cursor's row. Rows of a flood that were never drawn get no numbers.
   */
  get top(): number {
    return this.#drawn().top;
  }

  /** As `top`, leaving out the output that has yet to be drawn. */
  get topSoFar(): number {
    return this.#redraw?.saved.top ?? this.#emulator.top;
  }

  /** Whether a snapshot takes only a few milliseconds. */
  get quickToPaint(): boolean {
    return !this.awaitsRedraw && !this.defers && this.#emulator.top - this.#emulator.firstRow < QUICK_ROWS;
  }

  /** Whether the newest output is a flood of plain text. */
  get defers(): boolean {
    return this.#deferred.bytes >= SLICE_BYTES;
  }

  /** Bytes of an unfinished UTF-8 character, which a snapshot cannot hold: it stands at `offset - pendingBytes`. */
  get pendingBytes(): number {
    return this.#drawn().reader.pendingBytes;
  }

  /**
   * Takes bytes until `performance.now()` passes the deadline, and returns how many. Every call makes progress, but
   * that may be on output taken earlier: it can return 0.
   */
  write(bytes: Uint8Array, deadline: number = NEVER): number {
    if (!this.redraw(deadline)) return 0;
    const base = this.offset;
    let at = 0;
    while (at < bytes.length) {
      const end = Math.min(bytes.length, at + SLICE_BYTES);
      if (
        this.#mayDefer(end - at) &&
        this.#deferred.hold(end - at === bytes.length ? bytes : bytes.subarray(at, end))
      ) {
        at = end;
      } else if (this.#deferred.drain(deadline)) at = this.#emulator.reader.run(bytes, at, end, base, deadline);
      this.offset = base + at;
      if (at < bytes.length && performance.now() > deadline) break;
    }
    return at;
  }

  resize(cols: number, rows: number): void {
    if (cols === this.cols && rows === this.rows) return;
    const emulator = this.#drawn();
    this.#prompts.renumber((byRow) => emulator.resize(cols, rows, byRow));
  }

  /** Escape sequences that bring a fresh terminal of this size to this state, with up to so much history. */
  snapshot(): string {
    return finish(this.#painting(MAX_SNAPSHOT_HISTORY_CHARS));
  }

  /** A snapshot in steps. `began` is called at the moment that it shows. */
  *snapshotting(began: () => void): Steps<string> {
    yield* this.#catchingUp();
    began();
    return yield* this.#painting(MAX_SNAPSHOT_HISTORY_CHARS);
  }

  /** The screen for the host's next program. */
  *saving(): Steps<SavedScreen> {
    if (this.#redraw) return this.#redraw.saved;
    yield* this.#catchingUp();
    const facts = { at: this.offset - this.pendingBytes, top: this.top, modes: this.modes };
    // The snapshot ends with the first half of this mark's terminator.
    const mark = this.#mark ? `]133;${[this.#mark.kind, ...this.#mark.params].join(";")}\x1b` : "";
    const snapshot = (yield* this.#painting(Number.POSITIVE_INFINITY)) + mark;
    return { snapshot: pack(snapshot), ...facts };
  }

  /** For a new screen of the size that was saved. `since` gives the output from `saved.at` up to `offset`. */
  restore(saved: SavedScreen, offset: number, since: () => Uint8Array[]): void {
    this.offset = offset;
    this.#redraw = new Redraw(saved, since);
  }

  /** Draws a restored screen until the deadline, and returns whether that is done. */
  redraw(deadline: number = NEVER): boolean {
    const redraw = this.#redraw;
    if (!redraw || redraw.drawing) return true;
    if (!redraw.run(this.#emulator.reader, this.offset, deadline)) return false;
    this.#redraw = null;
    const by = redraw.saved.top - this.top;
    this.#emulator.renumber(by);
    this.#prompts.renumber((byRow) => new Map(byRow.entries().map(([row, prompt]) => [row + by, prompt])));
    this.#emulator.compress();
    return true;
  }

  /** Whether the screen was restored by a renewal and is still to be drawn, with enough history for that to be slow. */
  get awaitsRedraw(): boolean {
    return this.#redraw?.slow ?? false;
  }

  /** A snapshot without history, to show until the whole one has arrived. Null while there is little history. */
  preview(): string | null {
    const emulator = this.#drawn();
    return emulator.top - emulator.firstRow < MIN_PREVIEW_ROWS ? null : this.#palette.snapshot() + emulator.preview();
  }

  read(query: ScreenQuery): ScreenText {
    return finish(this.reading(query));
  }

  /** The text as it is when this is called, however late the steps are taken. */
  reading({ lines, format }: ScreenQuery): Steps<ScreenText> {
    const { cols, rows, cursor, offset } = this;
    const { altScreen } = this.modes;
    const tail = this.#drawn()
      .lines("active", lines >= ROWS_PER_STEP)
      .tail(lines, format);
    // The first step takes all that is not frozen.
    const first = tail.next();
    return (function* () {
      const { text, truncated } = first.done ? first.value : yield* tail;
      return { text, cursor, cols, rows, altScreen, offset, truncated };
    })();
  }

  /** The newest matches, oldest first. `line` counts rows from the oldest kept; an alternate screen's come last. */
  search(text: string, limit: number): { line: number; text: string }[] {
    const emulator = this.#drawn();
    const onAlt = this.modes.altScreen ? emulator.lines("active").search(text, limit) : [];
    const onNormal = emulator.lines("normal").search(text, limit - onAlt.length);
    const altStart = emulator.top - emulator.firstRow + this.rows;
    return [
      ...onNormal.map(({ row, text }) => ({ line: row, text })),
      ...onAlt.map(({ row, text }) => ({ line: altStart + row, text })),
    ];
  }

  /** The active buffer's lines, from the one that holds this absolute row (or the oldest kept) to its last row. */
  linesFrom(absoluteRow: number): Line[] {
    const emulator = this.#drawn();
    // The alternate screen has no history.
    const first = this.modes.altScreen ? emulator.top : emulator.firstRow;
    return emulator
      .lines("active")
      .from(absoluteRow - first)
      .map(({ row, text }) => ({ row: first + row, text }));
  }

  /** The cursor's line up to the cursor, with the rows that it has wrapped over, and the rest of the cursor's row. */
  textAroundCursor(): { before: string; after: string } {
    return this.#drawn().textAroundCursor();
  }

  /** Frees the buffers that speed up a flood. They are made again when needed. */
  compress(): void {
    if (!this.#redraw) this.#drawn().compress();
  }

  dispose(): void {
    this.#emulator.dispose();
  }

  *#painting(historyChars: number): Steps<string> {
    const emulator = this.#drawn();
    return (
      this.#palette.snapshot() + (yield* emulator.snapshot(this.#prompts.sequences(emulator.firstRow), historyChars))
    );
  }

  /** Draws what is waiting. Against a flood it gives up, and the caller draws the rest at once. */
  *#catchingUp(): Steps<void> {
    const drawSome = (): boolean => {
      const deadline = performance.now() + STEP_MS;
      return this.redraw(deadline) && this.#deferred.drain(deadline);
    };
    if (!this.awaitsRedraw && this.#deferred.bytes < SLICE_BYTES) return;
    for (let step = 0; step < MAX_CATCH_UP_STEPS && !drawSome(); step++) yield;
  }

  get #heard(): Partial<ScreenEvents> {
    return this.#redraw ? {} : this.#events;
  }

  #mayDefer(count: number): boolean {
    if (!this.#deferred.empty) return true;
    return count >= MIN_FLOOD_BYTES && this.#emulator.reader.atRest && this.#emulator.wholeScreenScrolls;
  }

  /** The emulator, after drawing any deferred output into it. */
  #drawn(): HostEmulator {
    this.redraw();
    this.#deferred.drain(NEVER);
    return this.#emulator;
  }

  #listenForNotices(): void {
    this.#emulator.onOsc(7, (payload) => {
      const path = parseDirectory(payload);
      if (path) this.#heard.cwd?.(path);
    });
    this.#emulator.onOsc(133, (payload) => {
      this.#mark = parseMark(payload);
    });
    for (const osc of ALERT_OSCS) {
      this.#emulator.onOsc(osc, (payload) => {
        const alert = parseAlert(osc, payload);
        if (alert) this.#heard.alert?.(alert);
      });
    }
  }

  #reportMark(start: number, end: number): void {
    if (!this.#mark) return;
    const mark = { ...this.#mark, start, end };
    this.#mark = undefined;
    if (!this.#redraw) this.offset = end;
    if (!this.modes.altScreen) this.#prompts.note(mark, this.top + this.cursor.row, this.#emulator.firstRow);
    this.#heard.mark?.(mark);
  }
}
