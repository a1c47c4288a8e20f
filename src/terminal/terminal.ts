import type { AttachOptions, HostEvent, ViewerHandle, ViewerPort } from "../protocol/host.ts";
import type { Pty, PtyEvents, PtyExit } from "../protocol/pty.ts";
import type { LiveTerminal } from "../protocol/terminal.ts";
import type { Kind, State } from "../protocol/words.ts";
import { type Mark, Screen } from "../screen/screen.ts";
import { Audience } from "./audience.ts";
import { Alarm, type Clock, NEVER } from "./clock.ts";
import { Input, type Stroke } from "./input.ts";
import { Output } from "./output.ts";
import { FIRST_PROMPT_MS, type Marks, Prompt } from "./prompt.ts";
import { Scripts } from "./scripts.ts";
import { Seat } from "./seat.ts";
import type { Reader } from "./send.ts";
import { Attention } from "./status.ts";

/** Titles spin and windows are dragged: such changes are told at most this often. */
const MERGE_MS = 250;
const MAX_TITLE_CHARS = 256;

export interface TerminalOptions {
  id: string;
  kind: Kind;
  cwd: string;
  shell: string | null;
  marks: Marks | null;
  cols: number;
  rows: number;
  scrollback: number;
  keep: boolean;
  /** An agent that was given its first message as it started. */
  prompted: boolean;
  reader: Reader;
  clock: Clock;
  spawn(events: PtyEvents): Pty;
  emit(event: HostEvent): void;
  /** Called for every slice of output. */
  printed(): void;
}

/** One program in a PTY, with its screen and its viewers. Its state only moves forward. */
export class Terminal {
  readonly id: string;
  readonly kind: Kind;
  readonly screen: Screen;
  state: State = "running";
  readonly #options: TerminalOptions;
  readonly #clock: Clock;
  readonly #pty: Pty;
  readonly #input: Input;
  readonly #output: Output;
  readonly #audience: Audience;
  readonly #attention: Attention;
  readonly #prompt: Prompt | null;
  readonly #telling: Alarm;
  readonly #ended = Promise.withResolvers<void>();
  #scripts: Scripts | undefined;
  #keep: boolean;
  #title = "";
  #cwd: string;
  /** The program tells its directory, which is better than the OS's: it keeps the names of symlinks. */
  #tellsCwd = false;
  #closingAs: State | null = null;
  #exit: PtyExit = { exitCode: null, signal: null };
  #endedAt: string | null = null;
  #usedAt: number;
  #toldAt = NEVER;

  constructor(options: TerminalOptions) {
    const { id, clock, cols, rows, scrollback, marks } = options;
    this.id = id;
    this.kind = options.kind;
    this.#options = options;
    this.#clock = clock;
    this.#keep = options.keep;
    this.#cwd = options.cwd;
    this.#usedAt = clock.now();
    this.#telling = new Alarm(clock, () => this.#tell());
    this.screen = new Screen(
      { cols, rows, scrollback },
      {
        reply: (text) => this.#input.reply(text),
        title: (title) => this.#retitle(title),
        cwd: (path) => {
          this.#tellsCwd = true;
          this.#moveTo(path);
        },
        mark: (mark) => this.#mark(mark),
        alert: (alert) => this.#attention.alert(alert),
      },
    );
    this.#pty = options.spawn({
      data: (bytes) => this.#output.push(bytes),
      exit: (exit) => this.#output.finish(() => this.#end(exit)),
    });
    this.#input = new Input(this.#pty, clock, (stroke) => this.#written(stroke));
    this.#output = new Output(this.screen, this.#pty, clock);
    this.#prompt = marks && new Prompt(marks, this.screen, clock);
    this.#audience = new Audience(this.#output, { cols, rows, scrollback }, (action, user, detail) =>
      options.emit({ type: "audit", terminal: id, action, user, detail }),
    );
    this.#attention = new Attention(
      clock,
      {
        watched: () => this.#audience.watched,
        atPrompt: () => this.#atPrompt,
        worksSilently: () => this.#worksSilently,
        lastLine: () => (this.kind === "agent" ? this.screen.read({ lines: 1, format: "text" }).text : ""),
        quiet: () => this.#findCwd(),
        changed: () => this.#telling.within(0),
      },
      options.prompted,
    );
    this.#output.listen(() => {
      if (this.#output.ended) return;
      this.#audience.offer();
      this.#attention.output(this.#output.lastAt);
      options.printed();
    });
  }

  get live(): boolean {
    return this.state === "running";
  }

  /** Resolves after the last byte. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  get scripts(): Scripts {
    this.#usedAt = this.#clock.now();
    this.#scripts ??= new Scripts(
      {
        pty: this.#pty,
        input: this.#input,
        output: this.#output,
        control: this.#audience.control,
        attention: this.#attention,
        prompt: this.#prompt,
      },
      { reader: this.#options.reader, scrollback: this.#options.scrollback, exit: () => this.#exit },
    );
    return this.#scripts;
  }

  /** The user who has control. */
  get controller(): string | null {
    return this.#audience.control.controller?.user ?? null;
  }

  /** Where it started and where it is now. */
  get directories(): string[] {
    return [this.#options.cwd, this.#pty.cwd() ?? this.#cwd];
  }

  /** Whether closing it would end more than a shell or client that waits for input. */
  get hasJob(): boolean {
    if (!this.live) return false;
    if (this.kind === "agent" || this.#worksSilently) return true;
    return this.#pty.hasForegroundJob() === true || this.#pty.hasJobs();
  }

  /** For how long nobody has been attached, waited, read or written. 0 for a terminal that never expires. */
  get idleMs(): number {
    const awaited = this.#attention.listeners.size > 0;
    if (!this.live || this.#keep || this.kind === "agent" || !this.#audience.empty || awaited) return 0;
    return this.#clock.now() - Math.max(this.#usedAt, this.#output.lastAt);
  }

  describe(): LiveTerminal {
    const { cols, rows } = this.screen;
    return {
      id: this.id,
      state: this.state,
      pid: this.#pty.pid,
      cwd: this.#findCwd(),
      shell: this.#options.shell,
      cols,
      rows,
      ...this.#exit,
      status: this.#attention.status,
      title: this.#title,
      keep: this.#keep,
      outputBytes: this.#output.ring.end,
      endedAt: this.#endedAt,
    };
  }

  keep(keep: boolean): void {
    this.#keep = keep;
    this.#usedAt = this.#clock.now();
    this.#tell();
  }

  seen(): void {
    this.#attention.seen();
  }

  attach(options: AttachOptions, port: ViewerPort): ViewerHandle {
    const viewer = this.#audience.join(options, port);
    this.seen();
    return new Seat(viewer, this.#audience, this.#input, {
      live: () => this.live,
      seen: () => this.seen(),
      resize: (cols, rows) => this.#resize(cols, rows),
      left: () => {
        this.#usedAt = this.#clock.now();
      },
    });
  }

  /** Resolves when every process is gone, those that outlived the first program too. */
  async close(as: "terminated" | "expired"): Promise<void> {
    this.#closingAs ??= as;
    this.#output.hurry();
    await Promise.all([this.#pty.close(), this.ended]);
  }

  get #atPrompt(): boolean {
    const prompt = this.#prompt;
    return (
      prompt !== null && prompt.phase !== "running" && (prompt.phase !== "starting" || prompt.ageMs < FIRST_PROMPT_MS)
    );
  }

  /** A shell's command is running, and has not taken the keyboard as an editor or another shell would. */
  get #worksSilently(): boolean {
    return this.#prompt?.phase === "running" && this.#pty.lineMode()?.canonical !== false;
  }

  #resize(cols: number, rows: number): void {
    if (cols === this.screen.cols && rows === this.screen.rows) return;
    this.screen.resize(cols, rows);
    this.#pty.resize(cols, rows);
    this.#attention.touched();
    this.#audience.resize({ cols, rows });
    this.#tellSoon();
  }

  #written(stroke: Stroke | null): void {
    this.#audience.expectEcho();
    if (!this.live) return;
    if (!stroke) {
      this.#attention.touched();
      return;
    }
    this.#attention.written(stroke);
    this.#prompt?.written(stroke);
  }

  #mark(mark: Mark): void {
    const event = this.#prompt?.mark(mark);
    if (event) this.#attention.command(event);
  }

  #retitle(text: string): void {
    const title = text
      .slice(0, MAX_TITLE_CHARS)
      .replace(/\p{Cc}/gu, "")
      .toWellFormed();
    if (title === this.#title) return;
    this.#title = title;
    this.#attention.title(title);
    this.#tellSoon();
  }

  #findCwd(): string {
    if (this.live && !this.#tellsCwd) this.#moveTo(this.#pty.cwd() ?? this.#cwd);
    return this.#cwd;
  }

  #moveTo(cwd: string): void {
    if (cwd === this.#cwd) return;
    this.#cwd = cwd;
    this.#tellSoon();
  }

  #end(exit: PtyExit): void {
    this.state = this.#closingAs ?? "exited";
    this.#exit = exit;
    this.#endedAt = new Date().toISOString();
    this.#attention.end(this.state === "exited" && this.kind !== "shell");
    this.#tell();
    this.#audience.end({ type: "exit", state: this.state, ...exit });
    this.screen.archive();
    this.#ended.resolve();
  }

  #tellSoon(): void {
    this.#telling.within(this.#toldAt + MERGE_MS - this.#clock.now());
  }

  #tell(): void {
    const terminal = this.describe();
    this.#telling.cancel();
    this.#toldAt = this.#clock.now();
    this.#options.emit({ type: "terminal", terminal });
  }
}
