/**
 * Launches that wait in `starting` for their worktree's set-up. They have no process and no screen yet, so this stands
 * in front of the host's handlers: it answers what it can, and holds the other calls until the terminal has started.
 */
import { z } from "zod";
import { CLOSE } from "../../protocol/close-codes.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { ClientFrame } from "../../protocol/frames.ts";
import type { HostEvent, HostHandlers, HostParams, ViewerHandle, ViewerPort } from "../../protocol/host.ts";
import { ENDED_SCREENS_KEPT, MAX_WAIT_MS } from "../../protocol/limits.ts";
import type { Exec, Send, Wait, Waited } from "../../protocol/scripting.ts";
import { LiveTerminal } from "../../protocol/terminal.ts";
import { Alarm, type Clock } from "../terminal/clock.ts";
import type { RunningScript, StartedTerminal } from "./worktree-scripts.ts";

export type StartLaunch = (params: HostParams["create"], signal: AbortSignal) => Promise<StartedTerminal>;

export const SavedLaunches = z.array(
  z.object({ facts: LiveTerminal, params: z.custom<HostParams["create"]>((value) => typeof value === "object") }),
);
export type SavedLaunches = z.infer<typeof SavedLaunches>;

interface WaitingLaunch {
  facts: LiveTerminal;
  params: HostParams["create"];
  cancel: AbortController;
  /** Resolves once it has started, and is no longer listed here, or has ended. */
  settled: Promise<void>;
}

export class WaitingLaunches {
  /** Those that ended without starting are kept, as ended terminals are. */
  readonly #launches = new Map<string, WaitingLaunch>();
  readonly #clock: Clock;
  /** Called when `save` would give something else. */
  readonly #changed: () => void;
  readonly #emit: (event: HostEvent) => void;

  constructor(clock: Clock, emit: (event: HostEvent) => void, changed = (): void => {}) {
    this.#changed = changed;
    this.#clock = clock;
    this.#emit = emit;
  }

  all(): LiveTerminal[] {
    return Array.from(this.#launches.values(), ({ facts }) => facts);
  }

  live(): LiveTerminal[] {
    return this.all().filter(({ state }) => state === "starting");
  }

  has(id: string): boolean {
    return this.#launches.has(id);
  }

  /** In the place of one that never started, it is the same launch, first prompt included. */
  carriedOver(params: HostParams["create"]): HostParams["create"] {
    return { ...params, launch: this.#launches.get(params.continues ?? "")?.params.launch ?? params.launch };
  }

  add(params: HostParams["create"], cwd: string, setup: RunningScript, start: StartLaunch): LiveTerminal {
    const { id, cols, rows, keep } = params;
    const facts: LiveTerminal = {
      id,
      cwd,
      cols,
      rows,
      keep,
      pid: null,
      shell: null,
      exitCode: null,
      signal: null,
      endedAt: null,
      state: "starting",
      status: "working",
      title: "",
      outputBytes: 0,
      waitsFor: setup.terminal,
      outcome: null,
      question: null,
      agent: null,
      session: params.session ?? null,
    };
    this.#await(facts, params, setup, start);
    return facts;
  }

  save(): SavedLaunches {
    return Array.from(this.#launches.values(), ({ facts, params }) => ({ facts, params }));
  }

  restore(saved: SavedLaunches, setupIn: (terminal?: string) => RunningScript | undefined, start: StartLaunch): void {
    for (const { facts, params } of saved) {
      const setup = setupIn(facts.waitsFor);
      if (setup) this.#await(facts, params, setup, start);
      else this.#launches.set(facts.id, { facts, params, cancel: new AbortController(), settled: Promise.resolve() });
    }
  }

  #await(facts: LiveTerminal, params: HostParams["create"], setup: RunningScript, start: StartLaunch): void {
    const { id } = facts;
    const cancel = new AbortController();
    const cancelled = new Promise<null>((resolve) => cancel.signal.addEventListener("abort", () => resolve(null)));
    const settled = Promise.race([setup.failure, cancelled])
      .then(async (failure) => {
        cancel.signal.throwIfAborted();
        if (failure) throw new Error(failure);
        const { terminal } = await start({ ...params, keep: facts.keep }, cancel.signal);
        this.#launches.delete(id);
        this.#emit({ type: "terminal", terminal: terminal.describe() });
      })
      .catch((error: unknown) => this.#end(facts, cancel.signal.aborted ? undefined : messageOf(error)));
    this.#launches.set(id, { facts, params, cancel, settled });
    this.#changed();
    void settled.then(this.#changed);
  }

  async cancelAll(): Promise<void> {
    await Promise.all(this.#launches.keys().map((id) => this.#cancel(id)));
  }

  inFrontOf<H extends Pick<HostHandlers, "describe" | "seen" | "update" | "activity" | "close" | "screen">>(
    handlers: H,
  ): H {
    const factsOf = (id: string): LiveTerminal | undefined => this.#launches.get(id)?.facts;
    const front: Partial<HostHandlers> = {
      describe: async ({ terminals }, signal) => [
        ...terminals.flatMap((id) => factsOf(id) ?? []),
        ...(await handlers.describe({ terminals }, signal)),
      ],
      seen: (params, signal) => {
        const facts = factsOf(params.terminal);
        if (facts?.status === "done") facts.status = "idle";
        return facts ?? handlers.seen(params, signal);
      },
      update: (params, signal) => {
        const facts = factsOf(params.terminal);
        return facts ? Object.assign(facts, { keep: params.keep }) : handlers.update(params, signal);
      },
      activity: (params, signal) => (this.has(params.terminal) ? { job: false } : handlers.activity(params, signal)),
      close: (params, signal) =>
        this.has(params.terminal)
          ? this.#cancel(params.terminal).then(() => factsOf(params.terminal) ?? handlers.close(params, signal))
          : handlers.close(params, signal),
      screen: (params, signal) => {
        const facts = factsOf(params.terminal);
        if (!facts) return handlers.screen(params, signal);
        const { cols, rows } = facts;
        const cursor = { row: 0, col: 0 };
        return { text: explain(facts), cursor, cols, rows, altScreen: false, offset: 0, truncated: false };
      },
    };
    return { ...handlers, ...front };
  }

  /** Resolves to the result if the terminal never starts, else to the request with what is left of its time. */
  async holdWait(id: string, request: Wait, signal: AbortSignal): Promise<Wait | Waited> {
    const timeoutMs = await this.#hold(id, request.timeoutMs, signal);
    const facts = this.#launches.get(id)?.facts;
    if (!facts) return { since: 0, ...request, timeoutMs };
    const [reason, text] =
      facts.state === "starting" ? (["timeout", ""] as const) : (["exit", explain(facts)] as const);
    const { status, outcome } = facts;
    return { reason, text, status, outcome, question: null, offset: 0, truncated: false, guessed: false };
  }

  /** Resolves once the terminal has started, to the request with what is left of its time. */
  async holdSend(id: string, request: Send, signal: AbortSignal): Promise<Send> {
    if (!this.has(id)) return request;
    const { wait } = request;
    const timeoutMs = await this.#holdInput(id, wait?.timeoutMs ?? MAX_WAIT_MS, signal);
    return { ...request, wait: wait && { ...wait, timeoutMs } };
  }

  async holdExec(id: string, request: Exec, signal: AbortSignal): Promise<Exec> {
    return this.has(id) ? { ...request, timeoutMs: await this.#holdInput(id, request.timeoutMs, signal) } : request;
  }

  /** Throws if this is a launch that has not started. `what` begins the message. */
  refuse(id: string, what = ""): void {
    const facts = this.#launches.get(id)?.facts;
    if (facts) throw new YardError(facts.state === "starting" ? "busy" : "terminal_ended", what + explain(facts));
  }

  /** The viewer hears nothing but pongs until `join` has attached it to the terminal. */
  attach(id: string, port: ViewerPort, join: () => ViewerHandle): ViewerHandle {
    let joined: ViewerHandle | undefined;
    let left = false;
    /** Bounded by the viewer's window, which is not refilled until the terminal takes it. */
    const input: Uint8Array[] = [];
    /** The last of each type. */
    const frames = new Map<string, ClientFrame>();
    void this.#launches.get(id)?.settled.then(() => {
      if (left) return;
      const ended = this.#launches.get(id)?.facts;
      if (ended) return showEnd(ended, port);
      joined = join();
      for (const frame of frames.values()) joined.frame(frame);
      for (const bytes of input.splice(0)) joined.input(bytes);
    });
    return {
      input: (bytes) => (joined ? joined.input(bytes) : input.push(bytes)),
      frame(frame) {
        if (joined) joined.frame(frame);
        else if (frame.type === "ping") port.frame({ type: "pong" });
        else frames.set(frame.type, frame);
      },
      drained: () => joined?.drained(),
      detach() {
        left = true;
        joined?.detach();
      },
    };
  }

  async #cancel(id: string): Promise<void> {
    const launch = this.#launches.get(id);
    launch?.cancel.abort();
    await launch?.settled;
  }

  #end(facts: LiveTerminal, failure: string | undefined): void {
    const [state, status, outcome] = failure ? ["failed", "done", "failed"] : ["terminated", "idle", null];
    Object.assign(facts, { state, status, outcome, failure, waitsFor: undefined, endedAt: new Date().toISOString() });
    this.#emit({ type: "terminal", terminal: facts });
    const ended = this.all().filter(({ endedAt }) => endedAt);
    for (const { id } of ended.slice(0, -ENDED_SCREENS_KEPT)) this.#launches.delete(id);
  }

  /** Until the launch has settled, the time is up or the caller has gone. Returns the time that is left. */
  async #hold(id: string, timeoutMs: number, signal: AbortSignal): Promise<number> {
    const deadline = this.#clock.now() + timeoutMs;
    const over = Promise.withResolvers<void>();
    const alarm = new Alarm(this.#clock, over.resolve);
    alarm.within(timeoutMs);
    signal.addEventListener("abort", () => over.resolve());
    await Promise.race([this.#launches.get(id)?.settled, over.promise]);
    alarm.cancel();
    signal.throwIfAborted();
    return Math.max(0, Math.round(deadline - this.#clock.now()));
  }

  async #holdInput(id: string, timeoutMs: number, signal: AbortSignal): Promise<number> {
    const leftMs = await this.#hold(id, timeoutMs, signal);
    this.refuse(id, "Nothing was typed. ");
    return leftMs;
  }
}

function explain({ waitsFor, failure }: LiveTerminal): string {
  if (waitsFor) return `This terminal starts once its worktree is set up. Watch that with \`yard attach ${waitsFor}\`.`;
  return failure ?? "This terminal was closed before it started.";
}

function showEnd(facts: LiveTerminal, port: ViewerPort): void {
  const { id, cols, rows, state } = facts;
  port.frame({ type: "ready", terminal: id, viewer: "", role: "observer", cols, rows });
  port.frame({ type: "snapshot", offset: 0, cols, rows, data: explain(facts).replace(/\p{Cc}+/gu, " ") });
  port.frame({ type: "exit", state, exitCode: null, signal: null });
  port.close(CLOSE.normal, "The terminal has ended.");
}
