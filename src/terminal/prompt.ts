/**
 * What a shell with yard's marks (OSC 133) is doing:
 *
 *   starting ─A─► drawing ─B─► ready ─C─► running ─D─► drawing …
 *
 * Only marks that carry this terminal's secret count, so no command's output, nested shell or ssh session moves it.
 */
import type { Mark, Screen } from "../screen/screen.ts";
import { type Clock, NEVER } from "./clock.ts";
import type { Stroke } from "./input.ts";

export type MarkedShell = "bash" | "zsh" | "fish";

export interface Marks {
  shell: MarkedShell;
  secret: string;
}

export interface Command {
  /** Its output lies between these offsets. `end` is null while it runs. */
  start: number;
  end: number | null;
  exitCode: number | null;
}

/** A shell that has shown no marked prompt by now has none: a start-up file may have replaced it with another program. */
export const FIRST_PROMPT_MS = 15_000;
/** How long a shell may take to show what was typed. */
const ECHO_MS = 80;

export class Prompt {
  readonly shell: MarkedShell;
  phase: "starting" | "drawing" | "ready" | "running" = "starting";
  /** The newest command. */
  command: Command | null = null;
  /** How many prompts have begun. */
  count = 0;
  readonly #tag: string;
  readonly #screen: Screen;
  readonly #clock: Clock;
  readonly #startedAt: number;
  /** What input may have left in the line editor. `entered` is one line and its Enter, with nothing after. */
  #line: "empty" | "typed" | "entered" | "ahead" = "empty";
  #touchedAt = NEVER;
  #drawn = { text: "", col: 0 };

  constructor({ shell, secret }: Marks, screen: Screen, clock: Clock) {
    this.shell = shell;
    this.#tag = `yard=${secret}`;
    this.#screen = screen;
    this.#clock = clock;
    this.#startedAt = clock.now();
  }

  get ageMs(): number {
    return this.#clock.now() - this.#startedAt;
  }

  /** The line editor has the terminal, and is not about to hand it to a command. */
  get editing(): boolean {
    return this.phase === "ready" && this.#line !== "entered" && this.#line !== "ahead";
  }

  /** How long until the screen can be trusted to show what was typed. */
  get unsettledMs(): number {
    return this.#line === "empty" ? 0 : this.#touchedAt + ECHO_MS - this.#clock.now();
  }

  /** At the prompt with nothing typed. Text that was typed and erased again shows only on the screen. */
  get vacant(): boolean {
    if (this.phase !== "ready") return false;
    if (this.#line === "empty") return true;
    const { text, col } = cursorLine(this.#screen);
    const prompt = this.#drawn;
    // A right-hand prompt may follow at a distance.
    return col === prompt.col && text.startsWith(prompt.text) && /^$|^ {4}/.test(text.slice(prompt.text.length));
  }

  written(stroke: Stroke): void {
    this.#touchedAt = this.#clock.now();
    // A background job may have printed since the prompt was drawn.
    if (this.phase === "ready" && this.#line === "empty") this.#drawn = cursorLine(this.#screen);
    if (!this.editing || stroke === "lines") this.#line = "ahead";
    else this.#line = stroke === "enter" ? "entered" : "typed";
  }

  /** Returns what the mark did to a command, if anything. */
  mark({ kind, params, start, end }: Mark): "began" | "finished" | null {
    if (!params.includes(this.#tag)) return null;
    if (kind === "B") {
      if (this.phase === "running") return null;
      this.phase = "ready";
      // A prompt may be redrawn in front of text that has been typed.
      const { text, col } = cursorLine(this.#screen);
      this.#drawn = { text: text.slice(0, col).trimEnd(), col };
      if (this.#line !== "empty") this.#touchedAt = this.#clock.now();
      return null;
    }
    const running = this.phase === "running" ? this.command : null;
    if (kind === "C") {
      if (running) return null;
      this.phase = "running";
      this.command = { start: end, end: null, exitCode: null };
      return "began";
    }
    if (kind === "A") {
      this.count++;
      this.#line = this.#line === "empty" || this.#line === "entered" ? "empty" : "typed";
    }
    this.phase = "drawing";
    if (!running) return null;
    running.end = start;
    if (kind === "D" && /^\d+$/.test(params[0] ?? "")) running.exitCode = Number(params[0]);
    return "finished";
  }
}

export function cursorLine(screen: Screen): { text: string; col: number } {
  const { row, col } = screen.cursor;
  return { text: screen.linesFrom(screen.top + row)[0]?.text ?? "", col };
}
