/**
 * Gives a terminal's evidence to the watcher that is in charge. That is a Follower while the screen is a built-in agent's,
 * whether yard started it or someone typed its name into a shell, and the ProgramWatcher at all other times.
 */

import { type Notice, SessionId, type Turn } from "../../protocol/agent.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import type { AgentReport, AgentView, Decision, Provider } from "../agents/provider.ts";
import { PROVIDERS, providerNamed } from "../agents/providers.ts";
import type { Alert } from "../screen/screen.ts";
import { Alarm, type Clock, NEVER } from "../terminal/clock.ts";
import type { Stroke } from "../terminal/input.ts";
import { StatusTracker } from "../terminal/status.ts";
import { until } from "../terminal/until.ts";
import type { WatchedProgram, Watcher } from "../terminal/watcher.ts";
import { agentScreen, Follower } from "./follower.ts";
import { initialState } from "./machine.ts";
import { ProgramWatcher } from "./program-watcher.ts";
import { fromHook, fromNotice } from "./reports.ts";
import { Requests } from "./requests.ts";
import { type SavedWatchers, savedState } from "./saved.ts";
import { type AgentState, type Effect, type Posed, STALL_MS, type Traits } from "./state.ts";
import { newPrefix, TurnLog } from "./turn-log.ts";

/** How soon after output a screen is checked for being an agent's. */
const RECOGNISE_MS = 100;
/** An agent that has drawn nothing familiar and has been silent this long is a version that yard cannot read. */
const UNFAMILIAR_MS = 5000;
/** A screen with neither a box nor a dialog may be in the middle of being drawn. */
const REDRAW_MS = 1000;

/** How yard started an agent. */
export interface AgentLaunch {
  /** Left out for a user's own agent. */
  provider?: Provider;
  /** Whether the provider's hooks are in place. */
  reports?: boolean;
  contested?: boolean;
  /** yard knows how to continue its conversation. */
  resumable?: boolean;
  /** Its first message. */
  prompt?: { text: string; inArguments: boolean };
}

/** The connection on which a report came. */
export interface ReportLine {
  request: string;
  hungUp: AbortSignal;
  output(decision: Decision): unknown;
}

export class Watchers implements Watcher {
  readonly tracker: StatusTracker;
  readonly program: ProgramWatcher;
  readonly requests: Requests;
  readonly transcript = new TurnLog();
  readonly clock: Clock;
  agent: Follower | null = null;
  ended = false;
  /** The prompt that it was started with, until that has been typed. */
  firstPrompt: string | undefined;
  /** Called before a report of a turn's end is read. */
  beforeEnd = (): void => {};
  /** Awaited before a message is typed. It may give a note that goes before the message. */
  beforeMessage = async (): Promise<string | undefined> => undefined;
  readonly #watched: WatchedProgram;
  readonly #review: Alarm;
  readonly #waiting = new Set<() => void>();
  /** The agent that was last seen in this command, which may no longer show its name. */
  #known: Provider | undefined;
  #title = "";
  #outputAt = NEVER;

  constructor(
    watched: WatchedProgram,
    readonly launch: AgentLaunch | undefined,
  ) {
    const { provider, prompt } = launch ?? {};
    this.#watched = watched;
    this.clock = watched.clock;
    this.#known = provider;
    this.tracker = new StatusTracker(launch ? "starting" : "ready", {
      watched: watched.watched,
      changed: () => {
        watched.changed();
        this.wake();
      },
    });
    this.program = new ProgramWatcher(watched, this.tracker, prompt !== undefined, (result) =>
      this.transcript.end(result),
    );
    this.requests = new Requests(watched.clock, (request) => this.agent?.note({ type: "withdrawn", request }));
    this.#review = new Alarm(watched.clock, () => this.#reviewCharge());
    if (prompt && !prompt.inArguments) this.firstPrompt = prompt.text;
    if (provider) this.#follow(provider);
    if (prompt?.inArguments) this.submitted({ message: prompt.text });
    if (launch && !prompt && !this.agent) this.program.output(watched.clock.now());
  }

  get agentName(): string | null {
    return this.agent?.provider.name ?? null;
  }

  /** An agent that is only starting has begun no work. */
  get inTurn(): boolean {
    return this.agent
      ? this.agent.state.turns.length > 0
      : this.tracker.state === "working" || this.tracker.state === "asking";
  }

  get turn(): LiveTerminal["turn"] {
    const open = this.agent?.state.turns[0];
    const { id, ending, cause, from } = open
      ? { ...open, ending: null, cause: undefined }
      : (this.transcript.items.at(-1) ?? {});
    return id === undefined
      ? undefined
      : { id, ending: ending ?? null, cause, from, untyped: this.firstPrompt === undefined ? undefined : true };
  }

  get posed(): Posed | null {
    return this.agent ? this.agent.state.posed : this.program.posed;
  }

  save(): SavedWatchers {
    const { agent, transcript, firstPrompt } = this;
    return {
      tracker: this.tracker.save(),
      program: this.program.save(),
      agent: agent && { provider: agent.provider.name, recognised: agent.recognised, state: agent.state },
      transcript: { items: transcript.items, truncated: transcript.truncated },
      firstPrompt,
      review: this.#review.save(),
      known: this.#known?.name,
      title: this.#title,
      outputAt: this.#outputAt,
    };
  }

  /** An agent that this release does not know is followed as any other program is. */
  restore(saved: SavedWatchers): void {
    const provider = providerNamed(saved.agent?.provider ?? "");
    const state = provider && savedState(saved, this.#traits(provider), newPrefix());
    const { open, question = open?.question } = saved.tracker;
    const untyped = saved.firstPrompt === undefined && state?.turns.find(({ sentAt }) => sentAt === null);
    if (untyped) Object.assign(untyped, { sentAt: this.clock.now(), next: true, cutOff: true });
    this.#unfollow();
    if (state) this.#follow(provider, state);
    if (this.agent) this.agent.recognised = saved.agent?.recognised === true;
    for (const { request } of state?.held ?? []) this.requests.expect(request);
    this.agent?.output();
    Object.assign(this.transcript, saved.transcript ?? { truncated: saved.tracker.last.reply !== null });
    this.firstPrompt = saved.firstPrompt;
    this.tracker.restore({ ...saved.tracker, question });
    this.program.restore({ dialog: open?.dialog, ...saved.program });
    this.#review.restore(saved.review);
    this.#known = providerNamed(saved.known ?? "");
    ({ title: this.#title, outputAt: this.#outputAt } = saved);
  }

  /** `test` is tried again whenever anything is learnt of the program. */
  until(test: () => boolean, ms: number, signal?: AbortSignal): Promise<boolean> {
    return until(this, test, ms, signal);
  }

  listen(listener: () => void): () => void {
    this.#waiting.add(listener);
    return () => this.#waiting.delete(listener);
  }

  wake(): void {
    for (const retry of this.#waiting) retry();
  }

  async settledView(agent: Follower): Promise<AgentView> {
    agent.look();
    await this.until(() => !agent.drawing && Boolean(agent.state.view.input ?? agent.state.view.dialog), REDRAW_MS);
    return agent.state.view;
  }

  /** yard has pressed Enter on a message. `id` is that of the first prompt's turn. */
  submitted(sent: Pick<Turn, "from"> & { message: string; id?: string }): void {
    const first = this.firstPrompt !== undefined && sent.message.endsWith(this.firstPrompt);
    if (first) this.firstPrompt = undefined;
    this.#watched.changed();
    if (this.agent) this.agent.note({ type: "submitted", ...sent });
    else if (this.#watched.agent) this.transcript.begin(sent);
  }

  output(now: number): void {
    this.#outputAt = now;
    if (this.agent) this.agent.output();
    else this.program.output(now);
    // Every built-in agent asks for bracketed pastes, which floods and most other commands do not.
    if (!this.#review.armed && (this.agent || this.#watched.screen.modes.bracketedPaste) && !this.#watched.atPrompt()) {
      this.#review.within(RECOGNISE_MS);
    }
  }

  touched(cause: "resize" | "pointer"): void {
    this.program.touched();
    // A click may answer a dialog.
    this.agent?.note({ type: cause === "resize" ? "resized" : "attended" });
  }

  viewersChanged(): void {
    if (this.agent?.state.held.length && this.#watched.attended()) this.agent.note({ type: "attended" });
  }

  written(stroke: Stroke): void {
    if (this.agent) this.tracker.seen();
    else this.program.written(stroke);
    this.agent?.note({ type: "key", stroke });
  }

  title(title: string): void {
    this.#title = title;
    const shows = (sign: "asking" | "busy"): boolean => PROVIDERS.some(({ titles }) => titles?.[sign]?.test(title));
    if (!this.agent) this.program.title(shows("asking") ? "asking" : shows("busy") ? "busy" : null);
  }

  /** Anything can print these, so they carry no more than a status, and a screen that yard can read outranks them. */
  alert(alert: Alert): void {
    if (alert.kind === "progress" || this.agent?.recognised) return;
    if (alert.kind === "status") this.#unfollow();
    if (alert.kind === "status") this.program.report({ status: alert.status });
    else if (!this.agent) this.program.alert(alert.kind);
  }

  commandBegan(): void {
    this.#forget();
    this.program.commandBegan();
  }

  commandFinished(exitCode: number | null): void {
    if (this.agent) this.program.commandBegan();
    this.#forget();
    this.program.commandFinished(exitCode);
  }

  /** From `yard notify`. */
  notice(notice: Notice): void {
    const { reply, failed, session } = notice;
    this.tracker.noteSession(session);
    if (this.agent?.recognised) {
      if (reply !== undefined || failed) this.#noteReply(this.agent, reply ?? "", failed);
      return;
    }
    this.#unfollow();
    this.program.report(fromNotice(notice));
  }

  /** From the hooks of the agent that yard started. For a question, it resolves to the hook's output. */
  report(report: AgentReport, line?: ReportLine): Promise<unknown> | undefined {
    const { agent, program } = this;
    if (!agent) {
      if (report.type === "finished" && report.doubtful) return;
      this.#noteSession(report.session, report.type === "session" && report.empty);
      const said = fromHook(report);
      if (said) program.report(said);
      return;
    }
    agent.look();
    if (report.type === "finished") this.beforeEnd();
    if (report.type !== "asking") return void agent.note({ type: "report", report });
    const answer = line && this.requests.hold(line.request, line.output, line.hungUp);
    if (!answer) return;
    agent.note({ type: "asked", request: line.request, ask: report.ask });
    this.viewersChanged();
    return answer;
  }

  stop(): void {
    this.ended = true;
    this.#unfollow();
    this.#review.cancel();
    this.program.reset();
    this.transcript.abandon();
    this.wake();
  }

  /** The user's own hook speaks of the turn that is open. */
  #noteReply(agent: Follower, reply: string, failed: boolean | undefined): void {
    const { key, message } = agent.state.turns[0] ?? {};
    agent.note({
      type: "report",
      report: { type: "finished", turn: key, message: message ?? undefined, reply, failed },
    });
  }

  #noteSession(session: string | undefined, empty: boolean | undefined): void {
    this.tracker.noteSession(SessionId.safeParse(session).data, empty);
  }

  #carryOut(effects: Effect[]): void {
    for (const effect of effects) {
      if (effect.type === "turn") {
        this.transcript.note(effect.turn);
        this.#watched.changed();
      } else if (effect.type === "session") this.#noteSession(effect.session, effect.empty);
      else if (effect.type === "release") this.requests.release(effect.request);
      else this.tracker.apply(effect.event);
    }
    this.wake();
  }

  #reviewCharge(): void {
    const { screen, clock } = this.#watched;
    const { agent } = this;
    if (!agent) {
      this.#recognise();
      return;
    }
    const { input, dialog } = agent.state.view;
    // One that was typed into a shell without marks has ended when it has given the screen back.
    const suspect = !agent.recognised || (!this.launch && !input && !dialog && !screen.modes.altScreen);
    if (!suspect) return;
    const leftMs = this.#outputAt + (agent.recognised ? RECOGNISE_MS * 5 : UNFAMILIAR_MS) - clock.now();
    if (leftMs > 0) {
      this.#review.within(Math.min(leftMs, RECOGNISE_MS));
    } else if (!agent.recognised && -leftMs < STALL_MS && this.#watched.isStalled()) {
      this.#review.within(UNFAMILIAR_MS);
    } else if (screen.read({ lines: 1, format: "text" }).text.trim()) {
      this.#unfollow();
      this.program.output(this.#outputAt);
    }
  }

  #recognise(): void {
    if (this.#watched.atPrompt()) return;
    const screen = agentScreen(this.#watched.screen, this.#title);
    for (const provider of PROVIDERS) {
      if (provider !== this.#known && !provider.screen.recognises(screen)) continue;
      const view = provider.screen.view(screen);
      if (!view.input && !view.dialog && !view.starting) continue;
      this.#follow(provider);
      this.agent?.look();
      this.#watched.changed();
      return;
    }
  }

  #traits({ announces, dialogGuardMs }: Provider): Traits {
    const { reports = false, contested = false } = this.launch ?? {};
    return { reports, announces: reports && announces === true, contested, dialogGuardMs };
  }

  #follow(provider: Provider, saved?: AgentState): void {
    const { screen, clock } = this.#watched;
    const state = saved ?? initialState(this.#traits(provider), newPrefix(), clock.now());
    if (!saved && this.firstPrompt !== undefined) {
      const turn = { id: `m_${state.prefix}`, message: this.firstPrompt };
      state.turns = [{ ...turn, sentAt: null, before: null, helpers: [] }];
      this.transcript.note({ ...turn, reply: null, ending: null });
    }
    this.#known = provider;
    this.program.reset();
    this.agent = new Follower(provider, state, {
      screen,
      clock,
      title: () => this.#title,
      forgetTitle: () => this.title(""),
      hasUnreadInput: this.#watched.hasUnreadInput,
      isStalled: this.#watched.isStalled,
      stepped: (effects) => this.#carryOut(effects),
    });
  }

  #unfollow(): void {
    const { agent } = this;
    if (!agent) return;
    this.agent = null;
    agent.stop();
    this.requests.releaseAll();
    this.#watched.changed();
  }

  #forget(): void {
    this.#unfollow();
    this.#known = undefined;
    this.#title = "";
  }
}
