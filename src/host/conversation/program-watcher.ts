/**
 * Follows a program whose screen yard cannot read: a shell, a tool, or a user's own agent. Evidence is ranked, and
 * weaker evidence never undoes stronger until new input starts another round:
 *
 *   report (`yard notify`, an agent's title)  >  alert (bell, OSC 9, 777)  >  shell mark  >  output, silence
 */

import type { Outcome, Reply } from "../../protocol/agent.ts";
import type { Status } from "../../protocol/words.ts";
import { dialogText } from "../agents/drawing.ts";
import type { Dialog } from "../agents/provider.ts";
import { Alarm, NEVER } from "../terminal/clock.ts";
import type { Stroke } from "../terminal/input.ts";
import type { StatusEvent, StatusTracker, TurnResult } from "../terminal/status.ts";
import type { WatchedProgram } from "../terminal/watcher.ts";
import { questionOf } from "./questions.ts";
import type { SavedProgramWatcher } from "./saved.ts";
import type { Posed } from "./state.ts";

const ACTIVITY = 0;
const MARK = 1;
const ALERT = 2;
const REPORT = 3;

const EVIDENCE = [
  "its output and its silence",
  "its shell's marks",
  "a bell or a notification",
  "its own report or title",
];

/** How long an agent may seem at rest before it takes on the message that it was started with. */
const FIRST_MESSAGE_MS = 15_000;
/** Silence after which a program counts as having finished. Spinners and progress bars are quicker. */
const QUIET_MS = 2000;
/** Output or a bell this soon after a keystroke or a resize is the program's reaction to it. */
const REACTION_MS = 500;
/** Output that nobody asked for is worth a `done` only if it went on for this long. */
const NOTABLE_MS = 3000;
/** A title that stops spinning means `done`, unless a question follows within this long. */
const TITLE_SETTLE_MS = 300;
/** The exit code of a command that was interrupted, which is no failure. */
const INTERRUPTED = 130;
const DIALOG_LINES = 15;

const YES_OR_NO = /([[(]y(es)?\/no?[\])]|\(Y\)es\/\(N\)o)/i;
/** The last line of a menu, as in an agent's first-run questions. */
const MENU_HINT = /enter (?:to )?(?:confirm|continue|select)/i;

export interface ProgramReport {
  status: Status;
  reply?: Reply;
  failed?: boolean;
  dialog?: Dialog;
}

export class ProgramWatcher {
  /** The program announces its work itself, so its output is no evidence. */
  reportsWork = false;
  readonly #program: WatchedProgram;
  readonly #tracker: StatusTracker;
  readonly #quiet: Alarm;
  readonly #titleSettled: Alarm;
  #rank = ACTIVITY;
  /** Null until the program's title has said something. */
  #title: "asking" | "busy" | "plain" | null = null;
  /** The present work: when it began, on which row, and whether someone asked for it. */
  #work: { at: number; row: number | null; requested: boolean };
  /** The prompt at which a key was typed that may or may not have answered it. */
  #prompt: { row: number; text: string; dialog: Dialog | null } | null = null;
  /** That of the open question. */
  #dialog: Dialog | null = null;
  #activeAt = NEVER;
  #touchedAt = NEVER;

  /** `prompted` is for an agent that was given its first message as it started. */
  constructor(
    program: WatchedProgram,
    tracker: StatusTracker,
    prompted: boolean,
    private readonly ended: (result: TurnResult) => void,
  ) {
    this.#program = program;
    this.#tracker = tracker;
    this.#work = { at: program.clock.now(), row: 0, requested: prompted };
    this.#quiet = new Alarm(program.clock, () => this.#checkQuiet());
    this.#titleSettled = new Alarm(program.clock, () => {
      if (tracker.state === "working") this.#conclude(REPORT);
    });
  }

  save(): SavedProgramWatcher {
    return {
      reportsWork: this.reportsWork,
      rank: this.#rank,
      title: this.#title,
      work: this.#work,
      prompt: this.#prompt,
      dialog: this.#dialog,
      activeAt: this.#activeAt,
      touchedAt: this.#touchedAt,
      quiet: this.#quiet.save(),
      titleSettled: this.#titleSettled.save(),
    };
  }

  restore(saved: SavedProgramWatcher): void {
    ({ reportsWork: this.reportsWork, rank: this.#rank, title: this.#title, work: this.#work } = saved);
    ({ prompt: this.#prompt, activeAt: this.#activeAt, touchedAt: this.#touchedAt } = saved);
    this.#dialog = saved.dialog ?? null;
    this.#quiet.restore(saved.quiet);
    this.#titleSettled.restore(saved.titleSettled);
  }

  get posed(): Posed | null {
    const { question } = this.#tracker;
    return question && this.#dialog && { question, dialog: this.#dialog };
  }

  get reason(): string {
    return `yard reads no agent's screen here. The status rests on ${EVIDENCE[this.#rank]}.`;
  }

  /** Whether it works, and will say itself when that is over. */
  get reportedWorking(): boolean {
    return this.#tracker.state === "working" && this.reportsWork;
  }

  output(now: number): void {
    const tracker = this.#tracker;
    this.#activeAt = now;
    if (!this.#quiet.armed) this.#quiet.within(QUIET_MS);
    if (tracker.status === "working" || this.#rank > MARK || this.reportsWork) return;
    if (now - this.#touchedAt < REACTION_MS || this.#program.atPrompt()) return;
    this.#begin(ACTIVITY, false);
  }

  /** The program is about to repaint for a reason that is no work of its own. */
  touched(): void {
    this.#touchedAt = this.#program.clock.now();
  }

  written(stroke: Stroke): void {
    const { state } = this.#tracker;
    const submits = stroke === "enter" || stroke === "lines";
    this.#touchedAt = submits ? NEVER : this.#program.clock.now();
    if (submits || stroke === "interrupt") this.#prompt = null;
    if (this.#program.atPrompt()) {
      this.#tracker.seen();
      this.#apply({ type: "rested" }, ACTIVITY);
    } else if (state === "asking" && stroke === "text") {
      if (this.#program.readsLines()) return;
      this.#prompt = { ...this.#cursorLine(), dialog: this.posed?.dialog ?? null };
      this.#begin(ACTIVITY, true);
    } else if (state === "asking" ? stroke !== "navigation" : submits) {
      // A program may report nothing about a refusal or a local command, so silence can end this.
      this.#begin(state === "working" && !this.#titleSettled.armed ? this.#rank : ACTIVITY, true);
    } else if (state === "working" && stroke === "interrupt") {
      // Agents run no hook for an interrupted turn, so only silence will tell that it is over.
      this.#begin(ACTIVITY, true);
    } else {
      this.#tracker.seen();
    }
  }

  report({ status, reply, failed, dialog }: ProgramReport): void {
    const tracker = this.#tracker;
    if (status === "working" || status === "idle") this.reportsWork = true;
    if (status !== "working") this.#titleSettled.cancel();
    if (status === "working") this.#begin(REPORT, tracker.state !== "starting" || this.#work.requested);
    else if (status === "needs_input") this.#ask(REPORT, dialog);
    else if (status === "done" || failed || reply) this.#finish(REPORT, failed ? "failed" : "ok", reply);
    else if (tracker.state !== "starting" || !this.#work.requested) {
      // The exception is an agent that has started up and has yet to take on its first prompt.
      tracker.seen();
      this.#apply({ type: "rested" }, REPORT);
    }
  }

  alert(kind: "bell" | "notification"): void {
    const reaction = kind === "bell" && this.#program.clock.now() - this.#touchedAt < REACTION_MS;
    const reported = (this.reportsWork || this.#rank === REPORT) && this.#tracker.status !== "working";
    if (!reaction && !reported && this.#title === null && !this.posed) this.#ask(ALERT);
  }

  /** What a built-in agent's title says, where its screen is not one that yard knows. */
  title(sign: "asking" | "busy" | null): void {
    const before = this.#title;
    const title = sign ?? (before && "plain");
    if (title === before || this.#program.atPrompt()) return;
    this.#title = title;
    this.reportsWork = true;
    this.#titleSettled.cancel();
    if (title === "asking") {
      this.#ask(REPORT, this.#unreadDialog());
    } else if (this.#tracker.state !== "asking" || before === "asking" || this.#rank < REPORT) {
      // A spinner may be painted once more just after a hook has reported a question, which must stand.
      if (title === "busy" || before === "asking") this.#begin(REPORT, true);
      if (title === "plain") this.#titleSettled.within(TITLE_SETTLE_MS);
    }
  }

  commandBegan(): void {
    this.reset();
    this.#begin(MARK, true);
  }

  commandFinished(exitCode: number | null): void {
    const outcome = exitCode === null || exitCode === INTERRUPTED ? null : exitCode === 0 ? "ok" : "failed";
    const { state, last } = this.#tracker;
    // What `yard notify` said stands, unless the command went on to fail or its question has lost its reader.
    const reported = this.#rank > MARK && state !== "working" && !this.posed;
    const overruled = outcome === "failed" && state === "ready" && last.outcome !== "failed";
    this.reset();
    if (!reported || overruled) this.#finish(MARK, outcome, overruled ? (last.reply ?? undefined) : undefined);
  }

  /** Forgets the program: another has taken its place, or another watcher has. */
  reset(): void {
    this.#title = null;
    this.#prompt = null;
    this.reportsWork = false;
    this.#quiet.cancel();
    this.#titleSettled.cancel();
  }

  #begin(rank: number, requested: boolean): void {
    const { clock, agent } = this.#program;
    const tracker = this.#tracker;
    const fresh = tracker.state === "ready" || (tracker.state === "starting" && requested);
    if (fresh) this.#work = { at: clock.now(), row: agent && requested ? this.#nextRow() : null, requested };
    else this.#work.requested ||= requested;
    if (requested) tracker.seen();
    this.#titleSettled.cancel();
    this.#activeAt = clock.now();
    this.#quiet.within(QUIET_MS);
    this.#apply({ type: "began" }, rank);
  }

  #ask(rank: number, dialog = this.#yesOrNo()): void {
    this.#quiet.within(QUIET_MS);
    this.#pose(dialog, rank);
  }

  #pose(dialog: Dialog | null, rank: number): void {
    this.#dialog = dialog;
    this.#apply({ type: "asked", question: dialog && questionOf(`q_${crypto.randomUUID().slice(-12)}`, dialog) }, rank);
  }

  #finish(rank: number, outcome: Outcome, reply = this.#screenReply()): void {
    this.#work = { ...this.#work, row: null, requested: false };
    const ending = !this.#program.agent ? undefined : outcome === "ok" ? "replied" : (outcome ?? "unknown");
    this.ended({ outcome, ending, reply });
    this.#apply({ type: "finished", outcome, ending, reply }, rank);
  }

  #conclude(rank: number): void {
    const { at, requested } = this.#work;
    if (requested || this.#activeAt - at >= NOTABLE_MS) this.#finish(rank, null);
    else this.#apply({ type: "rested" }, rank);
  }

  #apply(event: StatusEvent, rank: number): void {
    this.#rank = rank;
    this.#tracker.apply(event);
  }

  #checkQuiet(): void {
    const { clock, agent } = this.#program;
    const { state, status, question } = this.#tracker;
    const silentMs = clock.now() - this.#activeAt;
    const quietMs = state === "starting" && this.reportsWork ? FIRST_MESSAGE_MS : QUIET_MS;
    if (silentMs < quietMs) {
      this.#quiet.within(quietMs - silentMs);
      return;
    }
    const prompt = this.#prompt;
    this.#prompt = null;
    // The bell may have come before the question's text.
    const late = state === "asking" && !question ? this.#yesOrNo() : null;
    const dialog = agent && this.#rank <= MARK ? (this.#yesOrNo() ?? this.#menu()) : late;
    if (dialog) this.#pose(dialog, Math.max(this.#rank, ALERT));
    else if (this.#rank > MARK) return;
    else if (prompt && this.#onlyEchoed(prompt)) this.#pose(prompt.dialog, ALERT);
    else if (status === "working" && !this.#program.worksSilently()) this.#conclude(ACTIVITY);
  }

  /** A line editor such as readline shows the key after its prompt, and goes on waiting for Enter. */
  #onlyEchoed(prompt: { row: number; text: string }): boolean {
    const { row, text } = this.#cursorLine();
    return row === prompt.row && text !== prompt.text && prompt.text !== "" && text.startsWith(prompt.text);
  }

  #cursorLine(): { row: number; text: string } {
    const { screen } = this.#program;
    const row = screen.top + screen.cursor.row;
    return { row, text: screen.linesFrom(row)[0]?.text.trimEnd() ?? "" };
  }

  /** Where the next output begins: below the line that was typed, if the cursor is still on it. */
  #nextRow(): number {
    const { top, cursor } = this.#program.screen;
    return top + cursor.row + Math.sign(cursor.col);
  }

  #lastLines(count: number): string {
    return this.#program.screen.read({ lines: count, format: "text" }).text;
  }

  #yesOrNo(): Dialog | null {
    const text = this.#lastLines(1).trim();
    const hint = YES_OR_NO.exec(text);
    if (!hint || this.#program.atPrompt()) return null;
    const readsLine = this.#program.readsLines();
    const choice = (word: string, label: string, effect: "allow" | "deny"): Dialog["choices"][number] => {
      const id = hint[2] ? word : word.charAt(0);
      return { id, label, effect, keys: [...id, ...(readsLine || hint[2] ? ["Enter"] : [])] };
    };
    return { text, choices: [choice("yes", "Yes", "allow"), choice("no", "No", "deny")], accepts: /^(yes|no|.)$/i };
  }

  #menu(): Dialog | null {
    return MENU_HINT.test(this.#lastLines(1)) ? this.#unreadDialog() : null;
  }

  #unreadDialog(): Dialog {
    return { text: dialogText(this.#lastLines(DIALOG_LINES).split("\n")), choices: [], cut: true };
  }

  /** What an agent printed between its message and its next prompt. */
  #screenReply(): Reply | null {
    const { screen, agent } = this.#program;
    const { row } = this.#work;
    if (!agent || row === null) return null;
    const { altScreen } = screen.modes;
    const lines = screen.linesFrom(altScreen ? 0 : row);
    const end = altScreen ? Number.POSITIVE_INFINITY : this.#cursorLine().row;
    const printed = lines.filter((line) => line.row < end);
    const text = (printed.length > 0 ? printed : lines).map((line) => line.text).join("\n");
    return {
      text: text.replace(/^\n+/, "").trimEnd(),
      source: "screen",
      truncated: altScreen || (lines[0]?.row ?? 0) > row,
    };
  }
}
