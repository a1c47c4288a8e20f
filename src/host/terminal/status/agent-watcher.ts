/**
 * Follows a built-in agent. Its reports say what happened, and its screen says when that is so: Claude Code reports a
 * question before it draws the dialog, and the end of a turn before the user's own hook has had the chance to prolong
 * it. So each look at the screen gives one `sign`, and an event follows once that sign has lasted long enough:
 *
 *   a dialog    asked, once the agent takes keys
 *   busy        began
 *   at rest     finished, as soon as the report is there. With none, the screen gives the result
 */

import type { AgentScreen, AgentView, Dialog, Exchange, Provider, ScreenReader } from "../../agents/provider.ts";
import type { Screen } from "../../screen/screen.ts";
import { Alarm, type Clock } from "../clock.ts";
import type { Stroke } from "../input.ts";
import type { SavedAgentWatcher } from "./saved-status.ts";
import { FIRST_MESSAGE_MS, type StatusTracker } from "./tracker.ts";
import { type FinishedReport, resultOf, Turn } from "./turn.ts";

/** A look follows output by this much, so that one repaint costs one look. */
const LOOK_MS = 20;
/** A repaint that has not ended by now never will. */
const UPDATE_MS = 1000;
/** A dialog or an input box counts once it has been up this long: agents draw in several steps. */
const SETTLE_MS = 150;
/** An agent that still looks unsettled after this long has started: its banner may be turned off. */
const UNSETTLED_MS = 5000;
/** Between two queued messages, an agent is at rest for a moment. */
const REST_MS = 250;
/** A command for the agent itself that has shown no work by now starts no turn. */
const LOCAL_COMMAND_MS = 1500;
/** How long a report may follow the screen. Codex starts a program for it, which a busy machine delays. */
const REPORT_MS = 5000;
/** How long an agent may rest on a message with nothing to show for it. Codex spins as it connects, rests, then works. */
const LULL_MS = 30_000;
/** A dialog that is still there this long after a key was not answered by it, or is the next one. */
const SAME_DIALOG_MS = 3000;
/** History in which an agent that does not use the whole screen may have left its reply. */
const REPLY_ROWS = 5000;
/** This much of one end of a reported command has to be in the dialog for the two to be the same. */
const MATCHED_CHARS = 40;
const REPORTS_KEPT = 8;

export interface WatchedAgent {
  provider: Provider;
  reader: ScreenReader;
  /** Whether it was started so that it reports the end of each turn. */
  reports: boolean;
  /** It was given its first message as it started. */
  prompted: boolean;
  screen: Screen;
  clock: Clock;
  title(): string;
}

export class AgentWatcher {
  readonly provider: Provider;
  view: AgentView = { input: null, busy: false, dialog: null };
  /** Its input box or one of its dialogs has been seen, so this version draws what the reader expects. */
  recognised = false;
  turn: Turn | null;
  /** Counts the reports that show that it has moved on from a dialog. */
  reportCount = 0;
  readonly #agent: WatchedAgent;
  readonly #tracker: StatusTracker;
  readonly #alarm: Alarm;
  /** `keyed` is whether a key has been typed at it. */
  #sign = { name: "", since: 0, keyed: false };
  /** Since when each look has found the screen half drawn. */
  #drawingSince: number | null = null;
  /** The commands that it has reported asking about, newest first. */
  #details: string[] = [];
  /** The one among them that the open dialog is about. */
  #detail: string | undefined;

  constructor(agent: WatchedAgent, tracker: StatusTracker) {
    this.provider = agent.provider;
    this.#agent = agent;
    this.#tracker = tracker;
    this.turn = agent.prompted ? new Turn("prompt", null) : null;
    this.#alarm = new Alarm(agent.clock, () => this.look());
  }

  save(): SavedAgentWatcher {
    const { view, recognised, reportCount } = this;
    return {
      provider: this.provider.name,
      view,
      recognised,
      reportCount,
      turn: this.turn?.save() ?? null,
      alarm: this.#alarm.save(),
      sign: this.#sign,
      details: this.#details,
      detail: this.#detail,
    };
  }

  restore(saved: SavedAgentWatcher): void {
    ({ view: this.view, recognised: this.recognised, reportCount: this.reportCount } = saved);
    ({ sign: this.#sign, details: this.#details, detail: this.#detail } = saved);
    this.turn = saved.turn && Turn.restore(saved.turn);
    this.#alarm.restore(saved.alarm);
  }

  /** The last look found the screen half drawn, so `view` is what it showed before. */
  get drawing(): boolean {
    return this.#drawingSince !== null && this.#agent.clock.now() - this.#drawingSince < UPDATE_MS;
  }

  output(): void {
    this.#alarm.within(LOOK_MS);
  }

  stop(): void {
    this.#alarm.cancel();
  }

  /** Any key but an arrow may have answered the dialog, and the next one may look the same: it gets a new id. */
  written(stroke: Stroke): void {
    this.#tracker.seen();
    if (stroke === "navigation" || !this.view.dialog) return;
    this.#sign = { ...this.#sign, since: this.#agent.clock.now(), keyed: true };
    if (this.#tracker.state === "asking") this.#tracker.apply({ type: "began" });
    this.#alarm.within(LOOK_MS);
  }

  /** A script is about to submit this message. */
  expect(message: string): Turn {
    this.turn ??= new Turn("script", this.#exchange());
    this.turn.addMessage(message);
    this.#sign.since = this.#agent.clock.now();
    this.#tracker.apply({ type: "began" });
    this.#alarm.within(LOOK_MS);
    return this.turn;
  }

  began(): void {
    this.#work().resume();
    this.#sign.since = this.#agent.clock.now();
    this.look();
  }

  asking(detail: string | undefined): void {
    this.reportCount++;
    if (detail) this.#details = [detail, ...this.#details].slice(0, REPORTS_KEPT);
    const { open } = this.#tracker;
    if (open) this.#tracker.reword(this.#withDetail(open.dialog).text);
  }

  finished(report: FinishedReport): void {
    this.reportCount++;
    this.#work().addReport(report);
    this.look();
  }

  /** Reads the screen and acts on it, unless it is half drawn. */
  look(): AgentView {
    const { screen, reader, clock } = this.#agent;
    const view = reader.view(agentScreen(screen, this.#agent.title()));
    const { input, busy, dialog, starting, unsettled } = view;
    // Gemini CLI clears the screen to draw it again. The question that nobody has answered keeps its id meanwhile.
    const vanished = this.view.dialog !== null && !this.#sign.keyed && !input && !dialog;
    this.#drawingSince = screen.modes.synchronized || vanished ? (this.#drawingSince ?? clock.now()) : null;
    if (this.drawing) {
      this.#alarm.within(LOOK_MS);
      return this.view;
    }
    const resting = unsettled ? "unsettled" : input ? "input" : "other";
    const name = dialog ? signOf(dialog) : starting ? "starting" : busy ? "busy" : resting;
    const lingers = dialog !== null && this.view.dialog?.lingers === true;
    this.view = view;
    this.recognised ||= input !== null || dialog !== null || starting === true;
    if (name !== this.#sign.name) {
      // The dialog that was answered has used up its report. The next one's may have come already.
      if (this.#sign.keyed) this.#details = this.#details.filter((detail) => detail !== this.#detail);
      this.#sign = { name, since: clock.now(), keyed: this.#sign.keyed && lingers };
    }

    const tracker = this.#tracker;
    const asked = tracker.open !== null && signOf(tracker.open.dialog) === name;
    if (tracker.state === "asking" && !asked) tracker.apply({ type: "began" });
    if (dialog) {
      const settleMs = this.#sign.keyed ? SAME_DIALOG_MS : (this.provider.dialogGuardMs ?? SETTLE_MS);
      if (!asked && this.#hasLasted(settleMs)) this.#ask(dialog);
    } else if (starting) {
      return view;
    } else if (busy) {
      // Agents also spin while they start up.
      if (tracker.state !== "starting" || this.turn) this.#work().worked = true;
    } else if (!tracker.atRest && (input || tracker.state !== "starting")) {
      if (!unsettled || this.#hasLasted(UNSETTLED_MS)) this.#rest(input !== null);
    }
    return view;
  }

  #work(): Turn {
    this.turn ??= new Turn("screen", null);
    if (this.#tracker.state === "ready") this.#tracker.apply({ type: "began" });
    return this.turn;
  }

  #ask(dialog: Dialog): void {
    this.#tracker.apply({ type: "asked", dialog });
    const { text } = this.#withDetail(dialog);
    if (text !== dialog.text) this.#tracker.reword(text);
  }

  /** A dialog too tall for the screen shows only one end of its command, or none of it. The report has all of it. */
  #withDetail(dialog: Dialog): Dialog {
    const shown = squeeze(dialog.text);
    const begun = this.#details.filter((detail) => shown.includes(squeeze(detail).slice(0, MATCHED_CHARS)));
    const only = dialog.cut ? [begun, this.#details].find(({ length }) => length === 1)?.[0] : undefined;
    const whole = this.#details.find((detail) => shown.includes(squeeze(detail).slice(-MATCHED_CHARS))) ?? only;
    this.#detail = whole;
    if (!whole || shown.includes(squeeze(whole))) return dialog;
    return { ...dialog, text: `${whole}\n\n${dialog.text.split("\n").at(-1)}` };
  }

  #rest(atInput: boolean): void {
    const { turn } = this;
    const report = turn?.report;
    if (report?.pending || !this.#hasLasted(turn ? REST_MS : atInput ? SETTLE_MS : LOCAL_COMMAND_MS)) return;
    const exchange = turn && this.#exchange();
    // OpenCode may report a short turn before it has drawn it, which would then look like the start of another.
    if (report && !exchange && !this.#hasLasted(REPORT_MS)) return;
    if (turn && !report && !this.#hasLasted(this.#patienceMs(turn, exchange, atInput))) return;
    this.turn = null;
    this.#details = [];
    if (report) this.#tracker.apply({ type: "finished", ...resultOf(report) });
    else if (!turn || (!exchange && turn.origin === "screen")) this.#tracker.apply({ type: "rested" });
    else this.#finishByScreen(turn, exchange);
  }

  /** How long an agent that has sent no report must be at rest before its turn counts as over. */
  #patienceMs(turn: Turn, exchange: Exchange | null, atInput: boolean): number {
    if (!exchange && turn.origin === "prompt") return FIRST_MESSAGE_MS;
    if (!exchange && turn.origin === "screen") return REST_MS;
    if (!exchange && !turn.local && this.view.input === "empty") return LULL_MS;
    const shown = turn.worked || !Bun.deepEquals(exchange, turn.before);
    // Neither gets a report.
    if (shown && exchange && exchange.ending !== "replied") return REST_MS;
    if (!turn.worked) return turn.local ? LOCAL_COMMAND_MS : FIRST_MESSAGE_MS;
    if (!atInput || !exchange) return REPORT_MS;
    return this.#agent.reports ? REPORT_MS : REST_MS;
  }

  #finishByScreen(turn: Turn, exchange: Exchange | null): void {
    // After a command such as /help, the screen may still show the reply to an earlier message.
    const own = turn.worked || !Bun.deepEquals(exchange, turn.before) ? exchange : null;
    const outcome = own?.ending === "failed" ? "failed" : own?.ending === "replied" && turn.worked ? "ok" : null;
    const reply = own && { text: own.reply, source: "screen" as const, truncated: !own.whole };
    this.#tracker.apply({ type: "finished", outcome, reply });
  }

  #exchange(): Exchange | null {
    const { screen, reader } = this.#agent;
    return reader.exchange(screen.linesFrom(screen.top - REPLY_ROWS).map(({ text }) => text.trimEnd()));
  }

  /** If the present sign has not lasted this long, there is another look when it will have. */
  #hasLasted(ms: number): boolean {
    const leftMs = this.#sign.since + ms - this.#agent.clock.now();
    if (leftMs > 0) this.#alarm.within(leftMs);
    return leftMs <= 0;
  }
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

/** The same for as long as it is the same dialog, however it is wrapped and whichever choice is selected. */
export function signOf({ text, choices }: Dialog): string {
  return `dialog ${squeeze([text, ...choices.map(({ label }) => label)].join(""))}`;
}

function squeeze(text: string): string {
  return text.replace(/[\s│]/g, "");
}
