/**
 * What a shell with yard's marks (OSC 133) is doing:
 *
 *   starting ─A─► drawing ─B─► ready ─C─► running ─D─► drawing …
 *
 * Only marks that carry this terminal's secret count, so no command's output or ssh session moves it. A nested shell
 * that has been given the marks takes over: its first prompt ends the command that started it.
 */
import { z } from "zod";
import type { Pty } from "../../protocol/pty.ts";
import { SavedTime } from "../../protocol/saved.ts";
import type { Mark, Screen } from "../screen/screen.ts";
import { type Clock, NEVER } from "./clock.ts";
import { CursorPlace, cursorPlace } from "./cursor.ts";
import type { Stroke } from "./input.ts";

export const MARKED_SHELLS = ["bash", "zsh", "fish"] as const;
export type MarkedShell = (typeof MARKED_SHELLS)[number];

const MarkedShell = z.enum(MARKED_SHELLS);

export const Marks = z.object({
  /** Null when the terminal's first program gets none, as sh does. A shell that it starts may still. */
  shell: MarkedShell.nullable(),
  secret: z.string(),
  /** The line that gives the marks to a shell that is already running. */
  loaders: z.record(MarkedShell, z.string()),
});
export type Marks = z.infer<typeof Marks>;

/** Its output lies between these offsets. `end` is null while it runs. */
const Command = z.object({ start: z.number(), end: z.number().nullable(), exitCode: z.number().nullable() });
export type Command = z.infer<typeof Command>;

/** A stretch of the stream, up to where the next one starts. */
const Span = z.object({
  /** `idle` follows a prompt until something is typed, and `line` is the echo of that. */
  kind: z.enum(["output", "prompt", "idle", "line"]),
  start: z.number(),
  /** Input went to the command, so its output may hold an echo. */
  typedInto: z.boolean().optional(),
});
export type Span = z.infer<typeof Span>;

export const SavedPrompt = z.object({
  shell: MarkedShell.nullable(),
  hasKeys: z.boolean(),
  phase: z.enum(["starting", "drawing", "ready", "running"]),
  command: Command.nullable(),
  count: z.number(),
  spans: z.array(Span),
  images: z.array(z.string()),
  unmarkable: z.array(z.string()),
  touchedAt: SavedTime,
  startedAt: SavedTime,
  line: z.enum(["empty", "typed", "entered", "ahead"]),
  writtenOffset: z.number(),
  drawn: CursorPlace.nullable(),
});
export type SavedPrompt = z.infer<typeof SavedPrompt>;

/** A shell that has shown no marked prompt by now has none: a start-up file may have replaced it with another program. */
export const FIRST_PROMPT_MS = 15_000;
/** How long a shell may take to finish showing what was typed, and to begin. Some keys show nothing. */
const ECHO_MS = 80;
const FIRST_ECHO_MS = 1500;
const SPANS_KEPT = 2000;

export class Prompt {
  readonly marks: Marks;
  /** The shell that drew the newest prompt. */
  shell: MarkedShell | null;
  /** Whether its line editor is on, with yard's keys bound. */
  hasKeys = false;
  phase: "starting" | "drawing" | "ready" | "running" = "starting";
  /** The newest command. */
  command: Command | null = null;
  /** How many prompts have begun. */
  count = 0;
  /** Oldest first. */
  readonly spans: Span[] = [{ kind: "output", start: 0 }];
  /** The `image` of each shell that has the marks, and of each that did not take them. */
  readonly images = new Set<string>();
  readonly unmarkable = new Set<string>();
  /** When input was last written, or may last have been drawn. */
  touchedAt = NEVER;
  readonly #screen: Screen;
  readonly #pty: Pty;
  readonly #clock: Clock;
  #startedAt: number;
  /** What input may have left in the line editor. `entered` is one line and its Enter, with nothing after. */
  #line: "empty" | "typed" | "entered" | "ahead" = "empty";
  #writtenOffset = 0;
  /** Where input begins. */
  #drawn: CursorPlace | null = null;

  constructor(marks: Marks, screen: Screen, pty: Pty, clock: Clock) {
    this.marks = marks;
    this.shell = marks.shell;
    this.#screen = screen;
    this.#pty = pty;
    this.#clock = clock;
    this.#startedAt = marks.shell ? clock.now() : NEVER;
  }

  save(): SavedPrompt {
    const { shell, hasKeys, phase, command, count, spans, touchedAt } = this;
    return {
      shell,
      hasKeys,
      phase,
      command,
      count,
      spans,
      touchedAt,
      images: [...this.images],
      unmarkable: [...this.unmarkable],
      startedAt: this.#startedAt,
      line: this.#line,
      writtenOffset: this.#writtenOffset,
      drawn: this.#drawn,
    };
  }

  restore({ images, unmarkable, startedAt, line, writtenOffset, drawn, ...plain }: SavedPrompt): void {
    Object.assign(this, plain, { images: new Set(images), unmarkable: new Set(unmarkable) });
    this.#startedAt = startedAt;
    this.#line = line;
    this.#writtenOffset = writtenOffset;
    this.#drawn = drawn;
  }

  /** Infinite when no first prompt is to be expected. */
  get ageMs(): number {
    return this.#clock.now() - this.#startedAt;
  }

  /** The line editor has the terminal, and is not about to hand it to a command. */
  get editing(): boolean {
    return this.phase === "ready" && this.#line !== "entered" && this.#line !== "ahead";
  }

  /** Positive while the screen may not yet show what was typed: how long to wait before asking again. */
  get unsettledMs(): number {
    if (this.#line === "empty") return 0;
    const sinceMs = this.#clock.now() - this.touchedAt;
    const answered = this.#screen.offset > this.#writtenOffset && !this.#pty.unreadInput();
    return answered ? ECHO_MS - sinceMs : Math.min(ECHO_MS, FIRST_ECHO_MS - sinceMs);
  }

  /** At the prompt with nothing typed. Text that was typed and erased again shows only on the screen. */
  get vacant(): boolean {
    const drawn = this.#drawn;
    if (this.phase !== "ready" || !drawn) return false;
    if (this.#line === "empty") return true;
    const { row, col, after } = cursorPlace(this.#screen);
    const wrapped = drawn.col === this.#screen.cols - 1 && row === drawn.row + 1 && col === 0;
    // A right-hand prompt may follow at a distance.
    return (wrapped || (row === drawn.row && col === drawn.col)) && (after === drawn.after || /^$|^ {2}/.test(after));
  }

  written(stroke: Stroke): void {
    this.touchedAt = this.#clock.now();
    this.#writtenOffset = this.#screen.offset;
    const span = this.spans.at(-1) as Span;
    if (span.kind === "output" && stroke !== "interrupt") span.typedInto = true;
    if (span.kind === "idle") this.#begin("line", this.#screen.offset);
    // A background job may have printed since the prompt was drawn.
    if (this.phase === "ready" && this.#line === "empty") this.#drawn = cursorPlace(this.#screen);
    if (!this.editing || stroke === "lines") this.#line = "ahead";
    else this.#line = stroke === "enter" ? "entered" : "typed";
  }

  /** Returns what the mark did to a command, if anything. */
  mark({ kind, params, start, end }: Mark): "began" | "finished" | null {
    if (!params.includes(`yard=${this.marks.secret}`)) return null;
    const running = this.phase === "running" ? this.command : null;
    if (kind === "B") {
      if (!running) this.#inputBegins(end);
      return null;
    }
    if (kind === "E") {
      if (params[0] === "empty" && this.editing) this.#line = "empty";
      return null;
    }
    if (kind === "C") {
      if (running) return null;
      this.phase = "running";
      this.command = { start: end, end: null, exitCode: null };
      this.#begin("output", end);
      return "began";
    }
    if (kind === "A") this.#promptBegins(params);
    if (this.phase !== "drawing") this.#begin("prompt", start);
    this.phase = "drawing";
    if (!running) return null;
    running.end = start;
    if (kind === "D" && /^\d+$/.test(params[0] ?? "")) running.exitCode = Number(params[0]);
    return "finished";
  }

  #promptBegins(params: string[]): void {
    this.shell = MARKED_SHELLS.find((shell) => params.includes(`shell=${shell}`)) ?? this.shell;
    this.hasKeys = params.includes("keys=1");
    if (this.count++ === 0) {
      for (const { image } of this.#pty.foreground()) this.images.add(image);
      // A line that was typed ahead may have started a job by now.
      if (this.#line === "empty") this.#pty.excuseHelpers();
    }
    this.#line = this.#line === "empty" || this.#line === "entered" ? "empty" : "typed";
  }

  #inputBegins(offset: number): void {
    if (this.phase !== "ready") this.#begin(this.#line === "empty" ? "idle" : "line", offset);
    this.phase = "ready";
    this.#drawn = cursorPlace(this.#screen);
    // A prompt may be redrawn in front of text that has been typed.
    this.#drawn.after = "";
    if (this.#line !== "empty") this.touchedAt = this.#clock.now();
  }

  #begin(kind: Span["kind"], start: number): void {
    if (this.spans.push({ kind, start }) > SPANS_KEPT) this.spans.shift();
  }
}
