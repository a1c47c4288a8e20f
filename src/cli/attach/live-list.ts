import { callsTo } from "../../client/calls.ts";
import type { Endpoint } from "../../client/endpoint.ts";
import { yardEvents } from "../../client/events.ts";
import { type Terminal, YardError } from "../../client/index.ts";
import { needsYou } from "../../common/needs/needs.ts";
import { ATTENTION_SETTLE_MS, ENDED_SCREENS_KEPT, VIEWER_SILENCE_MS } from "../../protocol/limits.ts";
import { isLive } from "../../protocol/words.ts";
import { everything } from "../lists.ts";

const RETRY_MS = 1000;

export interface LiveListEvents {
  changed(): void;
  /** This terminal has begun to need the caller. */
  called(id: string): void;
}

/** The terminals that this window could show, kept current: the live ones, and those whose end nobody has seen. */
export class LiveList {
  /** Null while the list is current, and otherwise why it is not. */
  fault: string | null = "Connecting…";
  /** Settles with the first try. */
  readonly loaded: Promise<void>;
  readonly #endpoint: Endpoint;
  readonly #events: LiveListEvents;
  readonly #stopped = new AbortController();
  #terminals = new Map<string, Terminal>();
  /**
   * By terminal, the `attentionAt` that was last announced, so that it is not announced again when its host reconnects.
   */
  readonly #knownNeeds = new Map<string, string | undefined>();
  #first = true;

  constructor(endpoint: Endpoint, events: LiveListEvents) {
    // After an outage each pooled connection is dead, and would cost the viewer a time-out on its way back.
    this.#endpoint = { ...endpoint, headers: { ...endpoint.headers, connection: "close" } };
    this.#events = events;
    const loaded = Promise.withResolvers<void>();
    this.loaded = loaded.promise;
    this.loaded.catch(() => {});
    void this.#follow(loaded);
  }

  get terminals(): Terminal[] {
    return [...this.#terminals.values()];
  }

  /** The terminals that need the caller: questions before results, then longest waiting first. */
  get waiting(): Terminal[] {
    const since = ({ attentionAt, createdAt }: Terminal): string => attentionAt ?? createdAt;
    const rank = ({ status }: Terminal): number => Number(status === "done");
    return this.terminals.filter(needsYou).sort((a, b) => rank(a) - rank(b) || since(a).localeCompare(since(b)));
  }

  get(id: string | undefined): Terminal | undefined {
    return this.#terminals.get(id ?? "");
  }

  /** The next terminal that needs the caller. After the last comes the first. */
  after(id: string | undefined): Terminal | undefined {
    const { waiting } = this;
    const next = waiting[waiting.findIndex((terminal) => terminal.id === id) + 1] ?? waiting[0];
    return next?.id === id ? undefined : next;
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #follow(loaded: PromiseWithResolvers<void>): Promise<void> {
    while (!this.#stopped.signal.aborted) {
      const error = await this.#read(loaded.resolve).catch((error: unknown) => error);
      if (this.#stopped.signal.aborted) return;
      loaded.reject(error);
      // Asking again would use up the server's allowance of failed logins.
      const refused = error instanceof YardError && [401, 403].includes(error.status);
      this.fault = refused ? error.message : "Offline, reconnecting";
      this.#events.changed();
      if (refused) return;
      await Bun.sleep(RETRY_MS);
    }
  }

  /** Reads one connection until it ends or falls silent. */
  async #read(loaded: () => void): Promise<void> {
    const silence = new AbortController();
    const signal = AbortSignal.any([this.#stopped.signal, silence.signal]);
    const watchdog = setTimeout(() => silence.abort(), VIEWER_SILENCE_MS);
    try {
      for await (const event of yardEvents(this.#endpoint, signal, () => watchdog.refresh())) {
        if (event.type === "terminal") this.#take(event.terminal, this.get(event.terminal.id));
        else if (event.type === "hidden") this.#terminals.delete(event.id);
        else if (event.type === "ready" || event.type === "host") await this.#load(signal);
        else continue;
        loaded();
        this.#events.changed();
      }
    } finally {
      clearTimeout(watchdog);
      silence.abort();
    }
  }

  async #load(signal: AbortSignal): Promise<void> {
    const list = callsTo(this.#endpoint).call("GET /terminals");
    const [live, ended] = await Promise.all([
      everything((paging) => list({ ...paging, state: "live" }, { signal })),
      list({ unseen: true, limit: ENDED_SCREENS_KEPT }, { signal }),
    ]);
    const before = this.#terminals;
    this.#terminals = new Map();
    for (const terminal of [...ended.items, ...live].reverse()) this.#take(terminal, before.get(terminal.id));
    this.#first = false;
    this.fault = null;
  }

  #take(terminal: Terminal, before: Terminal | undefined): void {
    const { id, access, state, attentionAt } = terminal;
    const needs = needsYou(terminal);
    if (access === "none" || id === process.env.YARD_TERMINAL_ID || !(isLive(state) || needs)) {
      this.#terminals.delete(id);
      this.#knownNeeds.delete(id);
      return;
    }
    this.#terminals.set(id, terminal);
    if (!needs) return;
    const known = (before && needsYou(before)) || (attentionAt && attentionAt === this.#knownNeeds.get(id));
    this.#knownNeeds.set(id, attentionAt);
    if (known || this.#first) return;
    const stillNeeds = (): boolean => this.waiting.some((each) => each.id === id);
    setTimeout(() => stillNeeds() && this.#events.called(id), ATTENTION_SETTLE_MS).unref();
  }
}
