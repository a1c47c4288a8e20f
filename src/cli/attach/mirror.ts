/**
 * A copy of the host's screen. The program's bytes go here and never to the outer terminal, which is drawn from the
 * copy. So the outer terminal sees no query that it could answer, and no mode that yard would not know to undo.
 */
import type { IMarker } from "@xterm/headless";
import { createEmulator } from "../../common/xterm/emulator.ts";
import { XTERM_RESET } from "../../common/xterm/guards.ts";
import { type Row, screenRow } from "../../common/xterm/inspect.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, DEFAULT_SCROLLBACK_LINES } from "../../protocol/limits.ts";

export interface MirrorEvents {
  changed(): void;
  /** Called before rows of history are dropped, so that they can be drawn first. */
  due(): void;
  bell(): void;
  title(title: string): void;
  /** The program copied this base64 text. */
  copy(base64: string): void;
}

/**
 * Output is parsed in pieces of this size. A byte scrolls at most one row, so no row leaves the history before it is
 * drawn.
 */
const SLICE_BYTES = 4096;
const DUE_ROWS = DEFAULT_SCROLLBACK_LINES - SLICE_BYTES;
const ALTERNATE_SCREEN_MODES = [47, 1047, 1049];

export class Mirror {
  readonly terminal = createEmulator({ cols: DEFAULT_COLS, rows: DEFAULT_ROWS, scrollback: DEFAULT_SCROLLBACK_LINES });
  /** True while a snapshot is being parsed, when the screen must not be drawn. */
  restoring = false;
  readonly #events: MirrorEvents;
  /** The newest row of history that `takeHistory` gave out. */
  #taken: IMarker | undefined;
  /** The history was rebuilt or rewrapped, and the outer terminal has it already. */
  #historyIsKnown = false;
  #restoredBefore = false;

  constructor(events: MirrorEvents) {
    this.#events = events;
    const { parser } = this.terminal;
    this.terminal.onBell(events.bell);
    this.terminal.onTitleChange(events.title);
    parser.registerCsiHandler({ prefix: "?", final: "h" }, (modes) => {
      if (!this.alternate && ALTERNATE_SCREEN_MODES.some((mode) => modes.includes(mode))) events.due();
      return false;
    });
    parser.registerEscHandler({ final: "c" }, () => {
      this.#taken?.dispose();
      return false;
    });
    parser.registerOscHandler(52, (payload) => {
      const base64 = /^\w*;([\w+/=]+)$/.exec(payload)?.[1];
      if (base64) events.copy(base64);
      return true;
    });
  }

  get alternate(): boolean {
    return this.terminal.buffer.active.type === "alternate";
  }

  /** Row `y` of the screen; below 0 is history. */
  row(y: number): Row {
    return screenRow(this.terminal, y);
  }

  /** How many rows have gone into history since the last call. */
  takeHistory(): number {
    if (this.alternate) return 0;
    const { baseY, cursorY } = this.terminal.buffer.normal;
    const fresh = this.#historyIsKnown ? 0 : this.#freshRows();
    this.#historyIsKnown = false;
    this.#taken?.dispose();
    this.#taken = baseY > 0 ? this.terminal.registerMarker(-cursorY - 1) : undefined;
    return fresh;
  }

  restore({ cols, rows }: GridSize, data: string): void {
    this.terminal.write(XTERM_RESET, () => {
      this.restoring = true;
      this.#historyIsKnown = this.#restoredBefore;
      this.#restoredBefore = true;
      this.terminal.resize(cols, rows);
    });
    this.terminal.write(data, () => {
      this.restoring = false;
      this.#events.due();
    });
  }

  /** `withWindow`: the outer terminal has been resized too, and has moved the same rows into its own history. */
  resize({ cols, rows }: GridSize, withWindow: boolean): void {
    this.afterWrites(() => {
      this.#events.due();
      this.terminal.resize(cols, rows);
      this.#historyIsKnown ||= withWindow;
      this.#events.due();
    });
  }

  write(bytes: Uint8Array, parsed: () => void): void {
    for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
      this.terminal.write(bytes.subarray(at, at + SLICE_BYTES), () => {
        if (this.#freshRows() > DUE_ROWS) this.#events.due();
        if (at + SLICE_BYTES < bytes.length) return;
        this.#events.changed();
        parsed();
      });
    }
  }

  afterWrites(callback: () => void): void {
    this.terminal.write("", callback);
  }

  /** A marker whose row has been dropped is at line -1. */
  #freshRows(): number {
    return Math.max(0, this.terminal.buffer.normal.baseY - 1 - (this.#taken?.line ?? -1));
  }
}
