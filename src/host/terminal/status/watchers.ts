/**
 * Gives a terminal's evidence to the watcher that is in charge. That is an AgentWatcher while the screen is a built-in
 * agent's, whether yard started it or someone typed its name into a shell, and the ProgramWatcher at all other times.
 */

import { utf8Tail } from "../../../common/text/tail.ts";
import { type Notice, type Reply, SessionId } from "../../../protocol/agent.ts";
import { MAX_TEXT_BYTES } from "../../../protocol/limits.ts";
import type { AgentReport, Provider } from "../../agents/provider.ts";
import { PROVIDERS, providerNamed } from "../../agents/providers.ts";
import type { Alert } from "../../screen/screen.ts";
import { Alarm, NEVER } from "../clock.ts";
import type { Stroke } from "../input.ts";
import { AgentWatcher, agentScreen } from "./agent-watcher.ts";
import { ProgramWatcher, type WatchedProgram } from "./program-watcher.ts";
import type { SavedWatchers } from "./saved-status.ts";
import { StatusTracker, type TrackerEvents } from "./tracker.ts";

/** How soon after output a screen is checked for being an agent's. */
const RECOGNISE_MS = 100;
/** An agent that has drawn nothing familiar and has been silent this long is a version that yard cannot read. */
const UNFAMILIAR_MS = 5000;

/** How yard started an agent. */
export interface AgentLaunch {
  /** Left out for a user's own agent. */
  provider?: Provider;
  /** Whether the provider's hooks are in place. */
  reports?: boolean;
  /** It was given its first message as it started. */
  prompted: boolean;
}

export class Watchers {
  readonly tracker: StatusTracker;
  readonly program: ProgramWatcher;
  agent: AgentWatcher | null = null;
  readonly #watched: WatchedProgram;
  readonly #launch: AgentLaunch | undefined;
  readonly #review: Alarm;
  readonly #changed: () => void;
  /** The agent that was last seen in this command, which may no longer show its name. */
  #known: Provider | undefined;
  #title = "";
  #outputAt = NEVER;

  constructor(watched: WatchedProgram, launch: AgentLaunch | undefined, events: TrackerEvents) {
    this.#watched = watched;
    this.#launch = launch;
    this.#known = launch?.provider;
    this.#changed = events.changed;
    this.tracker = new StatusTracker(launch ? "starting" : "ready", events);
    this.program = new ProgramWatcher(this.#watched, this.tracker, launch?.prompted ?? false);
    this.#review = new Alarm(watched.clock, () => this.#reviewCharge());
    if (launch?.provider) this.#follow(launch.provider, launch.prompted);
    if (launch && !launch.prompted && !this.agent) this.program.output(watched.clock.now());
  }

  save(): SavedWatchers {
    return {
      tracker: this.tracker.save(),
      program: this.program.save(),
      agent: this.agent?.save() ?? null,
      review: this.#review.save(),
      known: this.#known?.name,
      title: this.#title,
      outputAt: this.#outputAt,
    };
  }

  /** An agent that this release does not know is followed as any other program is. */
  restore(saved: SavedWatchers): void {
    const followed = providerNamed(saved.agent?.provider ?? "");
    this.#unfollow();
    if (followed) this.#follow(followed, false);
    if (saved.agent) this.agent?.restore(saved.agent);
    this.tracker.restore(saved.tracker);
    this.program.restore(saved.program);
    this.#review.restore(saved.review);
    this.#known = providerNamed(saved.known ?? "");
    ({ title: this.#title, outputAt: this.#outputAt } = saved);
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

  touched(): void {
    this.program.touched();
  }

  written(stroke: Stroke): void {
    (this.agent ?? this.program).written(stroke);
  }

  title(title: string): void {
    this.#title = title;
    const shows = (sign: "asking" | "busy"): boolean => PROVIDERS.some(({ titles }) => titles?.[sign]?.test(title));
    if (!this.agent) this.program.title(shows("asking") ? "asking" : shows("busy") ? "busy" : null);
    // A short turn may be over before the next look.
    else if (this.agent.turn && this.agent.provider.titles?.busy.test(title)) this.agent.turn.worked = true;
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
  notice({ status, reply, failed, session, question }: Notice): void {
    this.tracker.noteSession(session);
    if (this.agent?.recognised) {
      if (reply !== undefined || failed) this.agent.finished({ type: "finished", reply: replyOf(reply ?? ""), failed });
      return;
    }
    this.#unfollow();
    const choices = question?.choices.map((choice) => ({
      ...choice,
      keys: [...choice.id, ...(question.enter ? ["Enter"] : [])],
    }));
    const dialog = question && choices && { text: question.text, choices, accepts: choices.length ? undefined : /./s };
    this.program.report({ status, failed, dialog, reply: reply === undefined ? undefined : replyOf(reply) });
  }

  /** From the hooks of the agent that yard started. */
  report(report: AgentReport): void {
    const { agent, program } = this;
    this.tracker.noteSession(SessionId.safeParse(report.session).data, report.type === "session" && report.empty);
    if (report.type === "finished") {
      const reply = replyOf(report.reply);
      if (agent) agent.finished({ ...report, reply });
      else program.report({ status: report.pending ? "working" : "done", reply, failed: report.failed });
    } else if (report.type === "asking") {
      if (agent) agent.asking(report.detail);
      else program.report({ status: "needs_input", dialog: { text: report.detail ?? "", choices: [] } });
    } else if (report.type === "began") {
      if (agent) agent.began();
      else program.report({ status: "working" });
    } else if (report.type === "interrupted" && !agent) {
      program.report({ status: "done" });
    }
  }

  stop(): void {
    this.#unfollow();
    this.#review.cancel();
    this.program.reset();
  }

  #reviewCharge(): void {
    const { screen, clock } = this.#watched;
    const { agent } = this;
    if (!agent) {
      this.#recognise();
      return;
    }
    const { input, dialog } = agent.view;
    // One that was typed into a shell without marks has ended when it has given the screen back.
    const suspect = !agent.recognised || (!this.#launch && !input && !dialog && !screen.modes.altScreen);
    if (!suspect) return;
    const leftMs = this.#outputAt + (agent.recognised ? RECOGNISE_MS * 5 : UNFAMILIAR_MS) - clock.now();
    if (leftMs > 0) {
      this.#review.within(Math.min(leftMs, RECOGNISE_MS));
    } else if (screen.read({ lines: 1, format: "text" }).text.trim()) {
      this.#unfollow();
      this.program.output(this.#outputAt);
    }
  }

  #recognise(): void {
    if (this.#watched.atPrompt()) return;
    const screen = agentScreen(this.#watched.screen, this.#title);
    for (const provider of PROVIDERS) {
      if (provider !== this.#known && !provider.screen?.recognises(screen)) continue;
      const view = provider.screen?.view(screen);
      if (!view?.input && !view?.dialog && !view?.starting) continue;
      this.#follow(provider, this.tracker.state === "starting" && this.#launch?.prompted === true);
      this.agent?.look();
      this.#changed();
      return;
    }
  }

  #follow(provider: Provider, prompted: boolean): void {
    if (!provider.screen) return;
    const { screen, clock } = this.#watched;
    const reports = this.#launch?.reports ?? false;
    const agent = { provider, reader: provider.screen, reports, prompted, screen, clock, title: () => this.#title };
    this.#known = provider;
    this.program.reset();
    this.agent = new AgentWatcher(agent, this.tracker);
  }

  #unfollow(): void {
    if (!this.agent) return;
    this.agent.stop();
    this.agent = null;
    this.#changed();
  }

  #forget(): void {
    this.#unfollow();
    this.#known = undefined;
    this.#title = "";
  }
}

function replyOf(text: string): Reply {
  return { ...utf8Tail(text, MAX_TEXT_BYTES), source: "agent" };
}
