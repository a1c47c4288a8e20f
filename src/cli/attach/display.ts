import { Prediction } from "../../client/viewer/prediction.ts";
import type { GridSize } from "../../protocol/frames.ts";
import { STDOUT, safe, write } from "../output.ts";
import { Mirror } from "./mirror.ts";
import { changeModes, modesOf, type OuterModes } from "./modes.ts";
import { type LastRow, WindowPainter } from "./painter.ts";

/** An echo is drawn at once; a flood, this often. */
const DRAW_INTERVAL_MS = 10;
/** A program that opens a synchronized update and never closes it is drawn after this long. */
const SYNCHRONIZED_MS = 250;
/** How long the first drawing waits for the grid to take the window's size. */
const FIT_MS = 2000;
const NO_BAR: LastRow = { text: "", badge: "" };
const SAVE_TITLE = "\x1b[22;0t";
const RESTORE_TITLE = "\x1b[23;0t";

/** The outer terminal, from the first drawing until it has been put back as it was. */
export class Display {
  readonly mirror: Mirror;
  readonly prediction: Prediction;
  readonly #painter: WindowPainter;
  #modes: OuterModes = new Map();
  #bar = NO_BAR;
  #controls = false;
  #types = false;
  #titled = false;
  #state: "untouched" | "drawn" | "closed" = "untouched";
  #drawnAt = 0;
  #waitingSince: number | undefined;
  #timer: Timer | undefined;
  #fitting: Timer | undefined;
  #windowResized = false;

  constructor(window: GridSize, typingPaused: () => void) {
    this.mirror = new Mirror({
      changed: () => {
        this.prediction.drawn();
        this.#drawSoon();
      },
      // The last drawing leaves out the bar, which would otherwise stay on the screen afterwards.
      due: () => {
        this.#draw(NO_BAR);
        if (this.#bar.text || this.#bar.badge) this.#drawSoon();
      },
      bell: () => this.#write("\x07"),
      title: (title) => {
        if (title || this.#titled) this.#write(`${this.#titled ? "" : SAVE_TITLE}\x1b]2;${safe(title)}\x07`);
        this.#titled ||= title !== "";
      },
      copy: (base64) => this.#controls && this.#write(`\x1b]52;c;${base64}\x07`),
    });
    this.#painter = new WindowPainter(this.mirror, window);
    this.prediction = new Prediction(this.mirror.terminal, { changed: () => this.#drawSoon(), paused: typingPaused });
    this.mirror.terminal.onResize(() => this.prediction.forget());
  }

  get drawn(): boolean {
    return this.#state === "drawn";
  }

  /** An empty `bar` gives the last row back to the program. `types` is whether keys pressed here reach it. */
  show(bar: LastRow, controls: boolean, types: boolean): void {
    this.#types = types;
    this.#bar = { ...bar, text: safe(bar.text) };
    this.#controls = controls;
    this.#drawSoon();
  }

  /** Drawing before the coming resize would put rows in the scrollback that it then brings back onto the screen. */
  awaitResize(): void {
    this.#fitting = setTimeout(() => this.#stopFitting(), FIT_MS);
  }

  resizeGrid(grid: GridSize): void {
    this.mirror.resize(grid, this.#windowResized);
    this.mirror.afterWrites(() => this.#stopFitting());
    this.#windowResized = false;
  }

  resizeWindow(window: GridSize): void {
    this.#windowResized = this.#controls;
    this.#painter.resize(window);
    this.#drawSoon();
  }

  pan(right: number, down: number): void {
    this.#painter.pan(right, down);
    this.#drawSoon();
  }

  close(): void {
    this.prediction.forget();
    this.#stopFitting();
    clearTimeout(this.#timer);
    if (this.#state === "drawn") {
      this.#draw(NO_BAR);
      this.#write(this.#painter.end() + changeModes(this.#modes, new Map()));
    }
    if (this.#titled) this.#write(RESTORE_TITLE);
    this.#state = "closed";
  }

  #stopFitting(): void {
    if (!this.#fitting) return;
    clearTimeout(this.#fitting);
    this.#fitting = undefined;
    this.#draw(this.#bar);
  }

  #write(text: string): void {
    if (this.#state !== "closed") write(STDOUT, text);
  }

  #drawSoon(): void {
    clearTimeout(this.#timer);
    if (this.mirror.restoring || this.#state === "closed") return;
    const now = performance.now();
    this.#waitingSince ??= now;
    const synchronizing = this.mirror.terminal.modes.synchronizedOutputMode;
    const due = synchronizing ? this.#waitingSince + SYNCHRONIZED_MS : this.#drawnAt + DRAW_INTERVAL_MS;
    if (due <= now) this.#draw(this.#bar);
    else this.#timer = setTimeout(() => this.#drawSoon(), due - now);
  }

  #draw(bar: LastRow): void {
    if (this.#state === "closed" || this.#fitting) return;
    const opening = this.#state === "untouched" ? this.#painter.begin() : "";
    const { text, cursorInView } = this.#painter.paint(bar, this.prediction.guess);
    const modes = modesOf(this.mirror, { keys: this.#types, mouse: this.#controls, cursor: cursorInView });
    this.#write(`\x1b[?2026h${opening}${changeModes(this.#modes, modes)}${text}\x1b[?2026l`);
    this.#modes = modes;
    this.#state = "drawn";
    this.#drawnAt = performance.now();
    this.#waitingSince = undefined;
  }
}
