import type { Line, Screen } from "../screen/screen.ts";
import { cursorPlace } from "../terminal/cursor.ts";
import type { SentText } from "./guess/echo.ts";

/** How many rows of history are copied too, for programs that repaint more than the screen. */
const HISTORY_ROWS = 300;
/** How many copies are kept, each for an offset that a caller may pass back as `since`. */
const BASELINES_KEPT = 4;

/** A copy of the screen at an offset, in case a wait from there has to guess. */
export interface Baseline {
  offset: number;
  /** The screen's first row, and the first row of `lines`. */
  top: number;
  row: number;
  lines: Line[];
  altScreen: boolean;
  /** What stood before the cursor. */
  prompt: string;
  /** The screen as it stood just before Enter, with the sent text in the program's input box. */
  typed?: string[];
  sent?: SentText;
  /** Where the output of the shell command that was sent begins. Nothing before it is new. */
  commandAt?: number;
  /** The send went to something like `sh`: it has no marks, and never repaints old output. */
  linear?: boolean;
}

export class Baselines {
  readonly #screen: Screen;
  readonly #kept: Baseline[] = [];

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  save(): Baseline[] {
    return this.#kept;
  }

  restore(saved: Baseline[]): void {
    this.#kept.push(...saved);
  }

  /** Copies the screen's text, and remembers the copy for a later `since`. */
  take(): Baseline {
    const screen = this.#screen;
    const { offset, top } = screen;
    const row = top - HISTORY_ROWS;
    const lines = screen.linesFrom(row);
    const prompt = cursorPlace(screen).before;
    const baseline = { offset, top, row, lines, prompt, altScreen: screen.modes.altScreen };
    // The last send's copy is kept, however often the screen is read after it.
    const lastSent = this.#kept.findLast(({ sent }) => sent);
    if (this.#kept.push(baseline) > BASELINES_KEPT) this.#kept.splice(this.#kept[0] === lastSent ? 1 : 0, 1);
    return baseline;
  }

  find(offset: number): Baseline | null {
    if (offset === 0) return { offset, top: 0, row: 0, lines: [], prompt: "", altScreen: false };
    return this.#kept.findLast((baseline) => baseline.offset === offset) ?? null;
  }
}
