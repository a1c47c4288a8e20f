/** Runs the state machine for one built-in agent: reads its screen, keeps its alarm, and carries out its effects. */
import { dialogText } from "../agents/drawing.ts";
import type { AgentScreen, AgentView, Provider } from "../agents/provider.ts";
import type { Screen } from "../screen/screen.ts";
import { Alarm, type Clock, NEVER } from "../terminal/clock.ts";
import { advance } from "./machine.ts";
import type { AgentState, Effect, Evidence } from "./state.ts";

/** A look follows output by this much, so that one repaint costs one look. */
const LOOK_MS = 20;
/** A repaint that has not ended by now never will. */
const REPAINT_MS = 1000;
/** History in which an agent that does not use the whole screen may have left its reply. */
const REPLY_ROWS = 5000;
/** After an alarm this late, output may wait that the host has yet to read. */
const LATE_MS = 500;
/** For how long a screen must stand unchanged against its title. */
const BELIED_MS = 5000;
const TAIL_LINES = 15;
const TRAIL_KEPT = 30;

export interface Followed {
  screen: Screen;
  clock: Clock;
  title(): string;
  forgetTitle(): void;
  hasUnreadInput(): boolean;
  isStalled(): boolean;
  /** Called after every step. */
  stepped(effects: Effect[]): void;
}

export class Follower {
  /** Its input box or one of its dialogs has been seen, so this version draws what the reader expects. */
  recognised = false;
  /** The latest evidence, without its content. */
  readonly trail: { at: number; what: string }[] = [];
  readonly #followed: Followed;
  readonly #look: Alarm;
  readonly #wake: Alarm;
  /** Since when each look has found the screen half drawn. */
  #drawingSince: number | null = null;
  #wakeAt: number | null = null;
  #outputAt = NEVER;

  constructor(
    readonly provider: Provider,
    public state: AgentState,
    followed: Followed,
  ) {
    this.#followed = followed;
    this.#look = new Alarm(followed.clock, () => this.look());
    this.#wake = new Alarm(followed.clock, () => this.look());
  }

  /** The last look found the screen half drawn, so the state has what it showed before. */
  get drawing(): boolean {
    return this.#drawingSince !== null && this.#followed.clock.now() - this.#drawingSince < REPAINT_MS;
  }

  output(): void {
    this.#outputAt = this.#followed.clock.now();
    this.#look.within(LOOK_MS);
  }

  stop(): void {
    this.note({ type: "exited" });
    this.#look.cancel();
  }

  /** Whether the agent or the host is being held up, as a wait ends that was due at `dueAt`. */
  isStalled(dueAt: number): boolean {
    return this.#followed.clock.now() - dueAt > LATE_MS || this.#followed.isStalled();
  }

  note(evidence: Evidence): void {
    const dueAt = this.#wakeAt;
    const due = dueAt !== null && dueAt <= this.#followed.clock.now();
    if (due && this.state.turns.some(({ result }) => !result) && this.isStalled(dueAt)) this.#step({ type: "stalled" });
    this.#step(evidence);
  }

  #step(evidence: Evidence): void {
    const now = this.#followed.clock.now();
    const { state, effects, wakeAt } = advance(this.state, evidence, now);
    const what = describe(evidence, state);
    if (what !== this.trail.at(-1)?.what && this.trail.push({ at: now, what }) > TRAIL_KEPT) this.trail.shift();
    this.state = state;
    this.#wakeAt = wakeAt;
    this.#wake.restore(wakeAt);
    this.#followed.stepped(effects);
  }

  /** Reads the screen and acts on it, unless it is half drawn. */
  look(): AgentView {
    const { screen, clock, title } = this.#followed;
    const { state, provider } = this;
    const shown = agentScreen(screen, title());
    this.#doubtTitle(shown);
    shown.title = title();
    const view = provider.screen.view(shown);
    const { input, dialog, busy, starting } = view;
    // Gemini CLI clears the screen to draw it again. The question that nobody has answered keeps its id meanwhile.
    const vanished = state.view.dialog !== null && !state.keyed && !input && !dialog;
    this.#drawingSince = screen.modes.synchronized || vanished ? (this.#drawingSince ?? clock.now()) : null;
    if (this.drawing) {
      this.output();
      return state.view;
    }
    this.recognised ||= input !== null || dialog !== null || starting === true;
    // The history is read only once a turn is over, and only if it may hold that turn's beginning.
    const deep = !busy && !screen.modes.altScreen;
    const lines = deep ? screen.linesFrom(screen.top - REPLY_ROWS).map(({ text }) => text.trimEnd()) : shown.lines;
    const exchange = input ? provider.screen.exchange(lines) : state.exchange;
    const tail = input || dialog ? "" : dialogText(shown.lines.filter(Boolean).slice(-TAIL_LINES));
    this.note({ type: "screen", view, exchange, tail, unread: this.#followed.hasUnreadInput() });
    return view;
  }

  #doubtTitle(shown: AgentScreen): void {
    const { clock, forgetTitle } = this.#followed;
    const { resizedAt, since } = this.state;
    if (resizedAt === null || resizedAt < since || !this.provider.screen.beliesTitle?.(shown)) return;
    const dueAt = this.#outputAt + BELIED_MS;
    if (clock.now() < dueAt) this.#look.within(dueAt - clock.now());
    else if (this.isStalled(dueAt)) this.output();
    else forgetTitle();
  }
}

function describe(evidence: Evidence, { sign }: AgentState): string {
  if (evidence.type === "screen") return `screen: ${sign.split(" ", 1)[0]}`;
  if (evidence.type === "report") return `report: ${evidence.report.type}`;
  return evidence.type === "key" ? `key: ${evidence.stroke}` : evidence.type;
}

export function agentScreen(screen: Screen, title: string): AgentScreen {
  const { top, cursor, rows, cols } = screen;
  const shown = screen.linesFrom(top);
  const lines = shown.map(({ text }) => text.trimEnd());
  const line = shown.findLastIndex(({ row }) => row <= top + cursor.row);
  return {
    lines,
    cols,
    cursor: { line, col: cursor.col, visible: screen.modes.cursorVisible },
    title,
    styled(index) {
      const styled = screen.read({ lines: rows, format: "ansi" }).text.split("\n");
      return styled.findLast((text) => Bun.stripANSI(text).trimEnd() === lines[index]) ?? "";
    },
  };
}
