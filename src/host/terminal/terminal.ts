import type { Outcome } from "../../protocol/agent.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { AttachOptions, HostEvent, ViewerHandle, ViewerPort } from "../../protocol/host.ts";
import type { Listening, Pty, PtyEvents, PtyExit } from "../../protocol/pty.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import type { Kind, State } from "../../protocol/words.ts";
import { outcomeOfExit } from "../../protocol/words.ts";
import { type Mark, Screen } from "../screen/screen.ts";
import type { Clock } from "./clock.ts";
import { Heading } from "./heading.ts";
import { InputQueue, type Stroke } from "./input.ts";
import { News } from "./news.ts";
import { TerminalOutput } from "./output.ts";
import { OutputSaver, type ScreenAndRing } from "./output-saver.ts";
import { FIRST_PROMPT_MS, type Marks, Prompt } from "./prompt.ts";
import type { SavedTerminal } from "./saved-terminal.ts";
import type { StatusTracker } from "./status.ts";
import { ViewerCommands } from "./viewers/commands.ts";
import type { Control } from "./viewers/control.ts";
import { Viewers } from "./viewers/viewers.ts";
import type { WatchedProgram, Watcher } from "./watcher.ts";
import type { Sequel, Witness } from "./witness.ts";

export interface TerminalOptions {
  id: string;
  kind: Kind;
  cwd: string;
  shell: string | null;
  marks: Marks | null;
  cols: number;
  rows: number;
  colors?: Colors;
  scrollback: number;
  keep: boolean;
  /** A set-up, check or teardown, which is at work until it exits. */
  batch?: boolean;
  clock: Clock;
  spawn(events: PtyEvents): Pty;
  watch(program: WatchedProgram): Watcher;
  emit(event: HostEvent): void;
  /** Called for every slice of output. */
  printed(): void;
  witness?: Witness;
}

/** What scripts work on. */
export interface ScriptContext {
  pty: Pty;
  input: InputQueue;
  output: TerminalOutput;
  control: Control;
  tracker: StatusTracker;
  /** Null unless the program is a shell with marks. */
  prompt: Prompt | null;
  /** It was started as an agent. */
  agent: boolean;
  watcher: Watcher;
  scrollback: number;
  exit(): PtyExit;
}

/** One program in a PTY, with its screen and its viewers. Its state only moves forward. */
export class HostedTerminal {
  readonly id: string;
  readonly kind: Kind;
  readonly screen: Screen;
  readonly watcher: Watcher;
  readonly outputSaver: OutputSaver;
  state: State = "running";
  readonly #options: TerminalOptions;
  readonly #clock: Clock;
  readonly #pty: Pty;
  readonly #input: InputQueue;
  readonly #output: TerminalOutput;
  readonly #viewers: Viewers;
  readonly #prompt: Prompt | null;
  readonly #heading: Heading;
  readonly #news: News;
  readonly #ended = Promise.withResolvers<void>();
  #keep: boolean;
  readonly #batch: boolean | undefined;
  #closingAs: State | null = null;
  #exit: PtyExit = { exitCode: null, signal: null };
  #endedAt: string | null = null;
  /** How the program ended, from before its last output has been drawn. */
  #ptyExit: PtyExit | null = null;
  #usedAt: number;
  #controlWasAsked = false;
  /** The queries in the output that is being drawn have been answered by an earlier host. */
  #answered = false;

  constructor(options: TerminalOptions) {
    const { id, clock, cols, rows, scrollback, marks, witness } = options;
    this.id = id;
    this.kind = options.kind;
    this.#options = options;
    this.#clock = clock;
    this.#keep = options.keep;
    this.#batch = options.batch;
    this.#usedAt = clock.now();
    this.#news = new News(
      clock,
      () => this.describe(),
      (event) => {
        witness?.changed();
        options.emit(event);
      },
    );
    this.#heading = new Heading(options.cwd, clock, {
      systemCwd: () => (this.live ? this.#pty.cwd() : null),
      retitled: (title) => this.watcher.title(title),
      changed: () => this.#news.soon(),
    });
    this.screen = new Screen(
      { cols, rows, scrollback },
      {
        reply: (text) => this.#answered || this.#input.reply(text),
        title: (title) => this.#heading.retitle(title),
        cwd: (path) => this.#heading.reportCwd(path),
        mark: (mark) => this.#mark(mark),
        alert: (alert) => this.watcher.alert(alert),
      },
    );
    this.screen.colors = options.colors;
    this.#pty = options.spawn({
      reading: witness && (() => witness.reading()),
      data: (bytes) => this.#read(bytes),
      exit: (exit) => this.#finish(exit),
    });
    this.#input = new InputQueue(this.#pty, clock, (stroke) => this.#written(stroke), witness);
    this.#output = new TerminalOutput(this.screen, this.#pty, clock);
    this.#prompt = marks && new Prompt(marks, this.screen, this.#pty, clock);
    this.#viewers = new Viewers(
      this.#output,
      { cols, rows, scrollback },
      {
        audit: (action, user, detail) => options.emit({ type: "audit", terminal: id, action, user, detail }),
        changed: () => this.#onControlChange(),
        halfTyped: () => this.#halfTyped,
        // Otherwise the next Enter would run the start of their line. Ctrl-Y brings it back.
        displaced: () => void (this.#halfTyped && this.#input.type(Buffer.from("\x05\x15"), () => {})),
      },
    );
    this.outputSaver = new OutputSaver(this.#output, this.#viewers.sizes);
    this.watcher = options.watch({
      screen: this.screen,
      clock,
      agent: this.kind === "agent",
      atPrompt: () => this.#atPrompt,
      worksSilently: () => this.#worksSilently,
      readsLines: () => this.#pty.lineMode()?.canonical === true,
      hasUnreadInput: () => Boolean(this.#pty.unreadInput()),
      isStalled: () => this.#pty.isStalled(),
      attended: () => this.#viewers.control.holder?.visible === true,
      watched: () => this.#viewers.watched,
      changed: () => this.#news.next(),
    });
    this.#output.listen(() => {
      if (this.#output.ended) return;
      if (!this.#answered) witness?.drawn(this.#output.ring.end);
      this.#viewers.offer();
      this.watcher.output(this.#output.lastAt);
      this.#heading.printed();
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

  get scriptContext(): ScriptContext {
    return {
      pty: this.#pty,
      input: this.#input,
      output: this.#output,
      control: this.#viewers.control,
      tracker: this.#tracker,
      prompt: this.#prompt,
      agent: this.kind === "agent",
      watcher: this.watcher,
      scrollback: this.#options.scrollback,
      exit: () => this.#exit,
    };
  }

  /** The user who has control. */
  get controller(): string | null {
    return this.#viewers.control.controller?.user ?? null;
  }

  /** Where it started and where it is now. */
  get directories(): string[] {
    return [this.#options.cwd, this.#pty.cwd() ?? this.#heading.cwd];
  }

  /** Whether closing it would end more than a shell or client that waits for input. */
  get hasJob(): boolean {
    if (!this.live) return false;
    if (this.kind === "agent" || this.kind === "action" || this.#worksSilently) return true;
    return this.#pty.hasForegroundJob() === true || this.#pty.hasJobs();
  }

  /** Someone is attached or waiting, or has begun to write. */
  get inUse(): boolean {
    return !this.#viewers.empty || this.#tracker.listeners.size > 0 || this.#input.taken || this.#input.draft.personal;
  }

  /** For how long nobody has been attached, waited, read or written. 0 for a terminal that never expires. */
  get idleMs(): number {
    const awaited = this.#tracker.listeners.size > 0;
    // After `exec vite`, the command is the first program itself, and reads keys as a shell would.
    const runsCommand = Boolean(this.#prompt?.marks.shell) && this.#prompt?.phase === "running";
    if (!this.live || this.#keep || this.kind === "agent" || !this.#viewers.empty || awaited || runsCommand) return 0;
    return this.#clock.now() - Math.max(this.#usedAt, this.#output.lastAt);
  }

  /** Whether it can outlive the host's program. */
  get movable(): boolean {
    return !this.live || this.#pty.save !== undefined;
  }

  /** What a renewal would cut short right now. */
  get unfinished(): string | null {
    if (this.live && this.#closingAs) return "is being closed";
    return this.#input.taken ? "is being typed into by a script" : null;
  }

  save(output: ScreenAndRing = this.outputSaver.save()): SavedTerminal {
    const { id, kind, cwd, shell, marks, scrollback } = this.#options;
    const { cols, rows, colors } = this.screen;
    return {
      options: { id, kind, cwd, shell, marks, cols, rows, colors, scrollback, keep: this.#keep, batch: this.#batch },
      pid: this.#pty.pid,
      pty: this.#pty.save?.() ?? null,
      state: this.state,
      exit: this.#ptyExit,
      endedAt: this.#endedAt,
      usedAt: this.#usedAt,
      ...this.#heading.save(),
      ...output,
      output: this.#output.save(),
      input: this.#input.save(),
      prompt: this.#prompt?.save() ?? null,
      viewers: this.#viewers.save(),
    };
  }

  /** For a new terminal that was made with `saved.options`. */
  restore(saved: SavedTerminal, restoreWatcher: () => void, sequel?: Sequel): void {
    ({ state: this.state, endedAt: this.#endedAt, usedAt: this.#usedAt } = saved);
    this.#ptyExit = saved.exit;
    this.#heading.restore(saved);
    const { ring } = this.#output;
    ring.restore(saved.ring);
    this.screen.restore(saved.screen, ring.end, () => ring.views(saved.screen.at));
    this.#output.restore(saved.output);
    this.#input.restore(saved.input);
    if (saved.prompt) this.#prompt?.restore(saved.prompt);
    this.#viewers.restore(saved.viewers);
    restoreWatcher();
    if (sequel) this.#catchUp(sequel);
    if (saved.exit && this.live) this.#finish(saved.exit);
    else if (saved.exit) this.#retire(saved.exit);
  }

  /** Its state has changed in a way that nothing here has heard of. */
  changed(now = false): void {
    this.#options.witness?.changed(now);
  }

  listening(): Promise<Listening> {
    return this.#pty.listening();
  }

  describe(): LiveTerminal {
    const { cols, rows } = this.screen;
    return {
      id: this.id,
      state: this.state,
      pid: this.#pty.pid,
      cwd: this.#heading.findCwd(),
      shell: this.#options.shell,
      cols,
      rows,
      ...this.#exit,
      status: this.#tracker.status,
      outcome: this.#tracker.outcome,
      ending: this.#tracker.ending,
      question: this.#tracker.question,
      turn: this.watcher.turn,
      attentionAt: this.#tracker.attentionAt,
      agent: this.watcher.agentName,
      session: this.#tracker.session,
      sessionEmpty: this.#tracker.sessionEmpty || undefined,
      ...this.#viewers.control.asked,
      title: this.#heading.title,
      keep: this.#keep,
      outputBytes: this.#output.ring.end,
      endedAt: this.#endedAt,
    };
  }

  keep(keep: boolean): void {
    this.#keep = keep;
    this.markUsed();
    this.#news.now();
  }

  markUsed(): void {
    this.#usedAt = this.#clock.now();
  }

  seen(): void {
    this.#tracker.seen();
    this.watcher.viewersChanged();
  }

  attach(options: AttachOptions, port: ViewerPort): ViewerHandle {
    const viewer = this.#viewers.join(options, port);
    if (viewer.visible) this.seen();
    return new ViewerCommands(viewer, this.#viewers, this.#input, {
      live: () => this.live,
      seen: () => this.seen(),
      recolor: () => this.#takeControllersColors(),
      readsSecret: () => {
        const mode = this.#pty.lineMode();
        return mode?.canonical === true && !mode.echo;
      },
      resize: (cols, rows) => this.#resize(cols, rows),
      left: () => this.markUsed(),
      witness: this.#options.witness,
    });
  }

  /** Resolves when every process is gone, those that outlived the first program too. */
  async close(as: "terminated" | "expired"): Promise<void> {
    this.#closingAs ??= as;
    this.#output.hurry();
    await Promise.all([this.#pty.close(), this.ended]);
  }

  get #tracker(): StatusTracker {
    return this.watcher.tracker;
  }

  get #atPrompt(): boolean {
    const prompt = this.#prompt;
    return (
      prompt !== null && prompt.phase !== "running" && (prompt.phase !== "starting" || prompt.ageMs < FIRST_PROMPT_MS)
    );
  }

  /** A shell's command is running, and has not taken the keyboard as an editor or another shell would. */
  get #worksSilently(): boolean {
    if (this.#batch) return true;
    // sh prints no mark when a marked shell that it started has exited.
    if (this.#prompt?.marks.shell === null && this.#pty.hasForegroundJob() === false) return false;
    return this.#prompt?.phase === "running" && this.#pty.lineMode()?.canonical !== false;
  }

  /** Other programs take single keys as commands, so what was typed into them says nothing. */
  get #halfTyped(): boolean {
    const inLine = this.#prompt?.phase === "ready" ? !this.#prompt.vacant : this.kind === "agent";
    return inLine && this.#input.draft.personal;
  }

  /** They stay when it leaves: the next to look is likely to be the same window. */
  #takeControllersColors(): void {
    this.screen.colors = this.#viewers.control.holder?.colors ?? this.screen.colors;
  }

  #onControlChange(): void {
    this.#takeControllersColors();
    this.watcher.viewersChanged();
    const asked = this.#viewers.control.asked !== undefined;
    if (asked || this.#controlWasAsked) this.#news.soon();
    this.#controlWasAsked = asked;
  }

  #catchUp({ drawn, undrawn, size: { cols, rows }, notice }: Sequel): void {
    this.#answered = true;
    this.#output.catchUp(drawn, undrawn);
    this.#answered = false;
    this.#resize(cols, rows);
    if (notice) this.#read(new TextEncoder().encode(notice));
  }

  #read(bytes: Uint8Array): void {
    this.#options.witness?.read(bytes);
    if (bytes.length > 0) this.#output.push(bytes);
  }

  #resize(cols: number, rows: number): void {
    if (cols === this.screen.cols && rows === this.screen.rows) return;
    this.#options.witness?.resized(cols, rows);
    this.screen.resize(cols, rows);
    this.#pty.resize(cols, rows);
    this.watcher.touched("resize");
    this.#viewers.resize({ cols, rows });
    this.#news.soon();
  }

  #written(stroke: Stroke | null): void {
    this.#viewers.expectEcho();
    this.#output.redrawNow();
    if (!this.live) return;
    if (!stroke) {
      this.watcher.touched("pointer");
      return;
    }
    this.watcher.written(stroke);
    this.#prompt?.written(stroke);
  }

  #mark(mark: Mark): void {
    const event = this.#prompt?.mark(mark);
    if (event === "began") this.watcher.commandBegan();
    else if (event) this.watcher.commandFinished(this.#prompt?.command?.exitCode ?? null);
  }

  #finish(exit: PtyExit): void {
    this.#ptyExit = exit;
    this.changed(true);
    this.#output.finish(() => this.#end(exit));
  }

  #end(exit: PtyExit): void {
    this.state = this.#closingAs ?? "exited";
    this.#exit = exit;
    this.#endedAt = new Date().toISOString();
    const outcome: Outcome = this.state !== "exited" ? null : outcomeOfExit(exit);
    const notable = this.state === "exited" && (this.kind !== "shell" || outcome === "failed");
    this.watcher.stop();
    this.#tracker.apply({ type: "exited", outcome, notable });
    this.#news.now();
    this.#retire(exit);
  }

  #retire(exit: PtyExit): void {
    this.#exit = exit;
    this.#viewers.end({ type: "exit", state: this.state, ...exit });
    this.#ended.resolve();
  }
}
