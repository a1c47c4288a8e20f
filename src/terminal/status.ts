/**
 * Whether a terminal needs someone. Evidence is ranked, and weaker evidence never undoes stronger until new input
 * starts another round:
 *
 *   report (an agent's hook or title, `yard notify`)  >  alert (bell, OSC 9, 777)  >  shell mark  >  output, quiet
 */
import { PROVIDERS } from "../agents/providers.ts";
import type { Status } from "../protocol/words.ts";
import type { Alert } from "../screen/screen.ts";
import { Alarm, type Clock, NEVER } from "./clock.ts";
import type { Stroke } from "./input.ts";

const ACTIVITY = 0;
const MARK = 1;
const ALERT = 2;
const REPORT = 3;

/** Silence after which a program counts as having finished. Spinners and progress bars are quicker. */
const QUIET_MS = 2000;
/** Output or a bell this soon after a keystroke or a resize is the program's reaction to it, not news. */
const REACTION_MS = 500;
/** Output that nobody asked for is worth a `done` only if it went on for this long. */
const NOTABLE_MS = 3000;
/** How long an agent that reports may be silent between starting up and taking on its first prompt. */
const OPENING_MS = 6000;
/** A title that stops spinning means `done`, unless a hook says within this long that the agent has a question. */
const TITLE_SETTLE_MS = 300;

/** The last line of a dialog that no hook reports, such as an agent's first-run questions. */
const QUESTION = /enter (?:to )?(?:confirm|continue|select)|[[(]y(?:es)?\/no?[\])]|\(Y\)es\/\(N\)o/i;

export interface StatusEvidence {
  /** Whether someone is looking. */
  watched(): boolean;
  /** Whether a shell with marks is between commands. */
  atPrompt(): boolean;
  /** Whether silence means work: a shell's command that is not waiting for keys. */
  worksSilently(): boolean;
  /** The last line on an agent's screen. Empty for other programs. */
  lastLine(): string;
  /** Output has stopped. */
  quiet(): void;
  changed(): void;
}

export class StatusTracker {
  status: Status = "idle";
  /** Hear every verdict: one that repeats the last, and a `done` that is seen at once, too. */
  readonly listeners = new Set<(status: Status) => void>();
  readonly #clock: Clock;
  readonly #evidence: StatusEvidence;
  readonly #quiet: Alarm;
  #rank = ACTIVITY;
  readonly #titleSettled: Alarm;
  /** Null until the program's title has said something. */
  #title: "asking" | "busy" | "plain" | null = null;
  /** The program announces its work itself, so its output is no evidence. */
  #hooked = false;
  #firstTitleAt = NEVER;
  /** It was started with a prompt and has not yet reported on it: signs of rest come from its start-up. */
  #opening = false;
  /** The present work was asked for. */
  #asked = false;
  #workingAt = NEVER;
  #activeAt = NEVER;
  #touchedAt = NEVER;

  constructor(clock: Clock, around: StatusEvidence, prompted: boolean) {
    if (prompted) {
      this.status = "working";
      this.#opening = true;
      this.#asked = true;
    }
    this.#clock = clock;
    this.#evidence = around;
    this.#quiet = new Alarm(clock, () => this.#checkQuiet());
    this.#titleSettled = new Alarm(clock, () => {
      if (this.status === "working") this.#conclude(REPORT);
    });
  }

  output(now: number): void {
    this.#activeAt = now;
    if (!this.#quiet.armed) this.#quiet.within(QUIET_MS);
    if (this.status === "working" || this.#rank > MARK || this.#hooked) return;
    if (now - this.#touchedAt < REACTION_MS || this.#evidence.atPrompt()) return;
    this.#asked ||= this.status === "done";
    this.#set("working", ACTIVITY);
  }

  /** The program is about to repaint for a reason that is no work of its own. */
  touched(): void {
    this.#touchedAt = this.#clock.now();
  }

  written(stroke: Stroke): void {
    const submits = stroke === "enter" || stroke === "lines";
    this.#touchedAt = submits ? NEVER : this.#clock.now();
    if (this.#evidence.atPrompt()) {
      if (this.status !== "idle" || this.#rank !== ACTIVITY) this.#set("idle", ACTIVITY);
    } else if (this.status === "needs_input" ? stroke !== "navigation" : submits) {
      // An agent may report nothing about a refusal or a local command, so silence can end this.
      this.#ask(this.status === "working" && !this.#titleSettled.armed ? this.#rank : ACTIVITY);
    } else if (this.status === "working" && stroke === "interrupt") {
      // Agents run no hook for an interrupted turn, so only silence will tell that it is over.
      this.#ask(ACTIVITY);
    } else {
      this.seen();
    }
  }

  alert(alert: Alert): void {
    if (alert.kind === "status") {
      if (alert.status === "working" || alert.status === "idle") this.#hooked = true;
      if (alert.status === "idle" && this.#opening) return;
      this.#opening = false;
      if (alert.status !== "working") this.#titleSettled.cancel();
      this.#set(alert.status, REPORT);
    } else if (alert.kind !== "progress") {
      const reaction = alert.kind === "bell" && this.#clock.now() - this.#touchedAt < REACTION_MS;
      const outranked = this.#title !== null || ((this.#hooked || this.#rank === REPORT) && this.status !== "working");
      if (!reaction && !outranked) this.#set("needs_input", ALERT);
    }
  }

  title(text: string): void {
    const before = this.#title;
    const shows = (sign: "asking" | "busy"): boolean => PROVIDERS.some(({ titles }) => titles?.[sign]?.test(text));
    const title = shows("asking") ? "asking" : shows("busy") ? "busy" : before && "plain";
    if (title === before || this.#evidence.atPrompt()) return;
    this.#title = title;
    this.#hooked = true;
    // Codex spins for an instant as it starts. Anything longer or later is a turn.
    const turn = before === "busy" && this.#clock.now() - this.#firstTitleAt >= TITLE_SETTLE_MS;
    this.#asked ||= turn;
    this.#opening &&= !turn;
    if (before === null) this.#firstTitleAt = this.#clock.now();
    this.#titleSettled.cancel();
    if (title === "asking") {
      this.#set("needs_input", REPORT);
    } else if (title === "plain" && this.#opening) {
      this.#ask(ACTIVITY);
    } else if (this.status !== "needs_input" || before === "asking" || this.#rank < REPORT) {
      // A spinner may be painted once more just after a hook has reported a question, which must stand.
      if (title === "busy" || before === "asking") this.#set("working", REPORT);
      if (title === "plain") this.#titleSettled.within(TITLE_SETTLE_MS);
    }
  }

  command(event: "began" | "finished"): void {
    this.#title = null;
    this.#hooked = false;
    if (event === "began") this.#ask(MARK);
    else if (this.#rank <= MARK || this.status === "working") this.#set("done", MARK);
  }

  seen(): void {
    if (this.status === "done") this.#set("idle", this.#rank);
  }

  /** `notable` is whether the end is news: the program finished by itself. */
  end(notable: boolean): void {
    this.#quiet.cancel();
    this.#titleSettled.cancel();
    this.#set(notable ? "done" : "idle", REPORT);
  }

  #ask(rank: number): void {
    this.#asked = true;
    this.#titleSettled.cancel();
    this.#activeAt = this.#clock.now();
    this.#quiet.within(QUIET_MS);
    this.#set("working", rank);
  }

  #checkQuiet(): void {
    const silentMs = this.#clock.now() - this.#activeAt;
    if (silentMs < QUIET_MS) {
      this.#quiet.within(QUIET_MS - silentMs);
      return;
    }
    this.#evidence.quiet();
    if (this.#rank > MARK) return;
    if (QUESTION.test(this.#evidence.lastLine())) this.#set("needs_input", ALERT);
    else if (this.#opening && this.#hooked && silentMs < OPENING_MS) this.#quiet.within(QUIET_MS);
    else if (this.status === "working" && !this.#evidence.worksSilently()) this.#conclude(ACTIVITY);
  }

  #conclude(rank: number): void {
    this.#opening = false;
    this.#set(this.#asked || this.#activeAt - this.#workingAt >= NOTABLE_MS ? "done" : "idle", rank);
  }

  #set(verdict: Status, rank: number): void {
    const before = this.status;
    if (verdict === "working" && before !== "working") this.#workingAt = this.#clock.now();
    if (verdict === "done" || verdict === "idle") this.#asked = false;
    this.status = verdict === "done" && this.#evidence.watched() ? "idle" : verdict;
    this.#rank = rank;
    for (const listener of this.listeners) {
      listener(verdict);
      if (this.status !== verdict) listener(this.status);
    }
    if (this.status !== before) this.#evidence.changed();
  }
}
