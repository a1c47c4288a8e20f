/**
 * The sends, answers, commands and waits that are under way. Each outlasts a renewal: it is saved with its progress, and
 * the next program goes on with it. One with a key or a lasting ticket also outlasts its server.
 */
import { z } from "zod";
import { LINK_DROPPED } from "../common/link/host-end.ts";
import { digestOf, Once, SavedOnce } from "../common/link/once.ts";
import { PartlyDone, YardError } from "../protocol/errors.ts";
import { type HostParams, type HostResult, LONG_CALLS, type LongCall } from "../protocol/host.ts";
import { TICKET_KEPT_MS } from "../protocol/limits.ts";
import type { Roster } from "./roster.ts";
import { Progress, SavedProgress } from "./scripting/progress.ts";
import { Alarm, type Clock } from "./terminal/clock.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

/** Of each terminal, so many finished calls outlast a crash, with results up to this size. */
const KEPT_CALLS = 8;
const KEPT_RESULT_CHARS = 2048;

type Params = HostParams[LongCall] & { key?: string };

type LongHandlers = {
  [M in LongCall]: (params: HostParams[M], signal: AbortSignal, progress: Progress) => Promise<HostResult<M>>;
};

const SavedCall = z.object({
  method: z.enum(LONG_CALLS),
  /** As a server sent them, which the link's own promises keep readable. */
  params: z.custom<Params>((value) => typeof value === "object"),
  startedAt: z.number(),
  progress: SavedProgress,
});
type SavedCall = z.infer<typeof SavedCall>;

const Finished = z.object({ terminal: z.string(), id: z.string(), key: z.string().optional() });
type Finished = z.infer<typeof Finished>;

export const SavedCalls = z.object({
  open: z.array(SavedCall),
  keys: SavedOnce,
  tickets: SavedOnce,
  recent: z.array(Finished).default([]),
});
export type SavedCalls = z.infer<typeof SavedCalls>;

interface Call extends Omit<SavedCall, "progress"> {
  progress: Progress;
  cancel: AbortController;
  /** Set while nobody waits for it. */
  abandoned: Alarm;
}

export class OpenCalls {
  /** By ticket, oldest first: messages that wait for an agent keep their order. */
  readonly #open = new Map<string, Call>();
  readonly #keys = new Once();
  readonly #tickets = new Once(Date.now, TICKET_KEPT_MS);
  /** Of each terminal: the last calls that have finished there. */
  readonly #recent = new WeakMap<HostedTerminal, Finished[]>();
  readonly #roster: Roster;
  readonly #clock: Clock;
  readonly #handlers: LongHandlers;

  constructor(clock: Clock, roster: Roster) {
    this.#clock = clock;
    this.#roster = roster;
    this.#handlers = longHandlers(roster);
  }

  get ending(): boolean {
    return this.#open.values().some(({ progress }) => progress.ending());
  }

  run<M extends LongCall>(method: M, given: HostParams[M], caller: AbortSignal): Promise<HostResult<M>> {
    const { id = crypto.randomUUID(), lasting, again } = given.ticket ?? {};
    const params: Params = { ...given, ticket: { id } };
    if (again && !this.#tickets.has(id)) {
      throw new YardError(
        "server_unreachable",
        "The server restarted during this call, and the terminal's host has no result for it. Read the screen to see what was done.",
      );
    }
    const result = this.#start({ method, params, startedAt: this.#clock.now(), progress: {} }, id, !given.ticket);
    const call = this.#open.get(id);
    call?.abandoned.cancel();
    caller.addEventListener("abort", () => {
      if (caller.reason === LINK_DROPPED && (lasting || params.key)) this.#abandon(id);
      else call?.cancel.abort(caller.reason);
    });
    return result as Promise<HostResult<M>>;
  }

  save(): SavedCalls {
    return {
      open: Array.from(this.#open.values(), saveCall),
      keys: this.#keys.save(),
      tickets: this.#tickets.save(),
      recent: this.#roster.residents.terminals().flatMap((terminal) => this.#recent.get(terminal) ?? []),
    };
  }

  /** What a crash must not make it forget of one terminal. */
  saveOf(terminal: HostedTerminal): SavedCalls {
    const recent = this.#recent.get(terminal) ?? [];
    return {
      open: [
        ...this.#open
          .values()
          .filter(({ params }) => params.terminal === terminal.id)
          .map(saveCall),
      ],
      keys: this.#keys.saveSome(
        recent.flatMap(({ key }) => key ?? []),
        KEPT_RESULT_CHARS,
      ),
      tickets: this.#tickets.saveSome(
        recent.map(({ id }) => id),
        KEPT_RESULT_CHARS,
      ),
      recent,
    };
  }

  restore({ open, keys, tickets, recent }: SavedCalls): void {
    for (const call of recent) this.#finished(call);
    this.#keys.restore(keys);
    this.#tickets.restore(tickets);
    for (const call of open) {
      const id = call.params.ticket?.id ?? "";
      this.#start(call, id, false).catch(() => {});
      this.#abandon(id);
    }
  }

  #finished(call: Finished): void {
    const terminal = this.#roster.residents.get(call.terminal)?.terminal;
    if (!terminal) return;
    this.#recent.set(terminal, [...(this.#recent.get(terminal) ?? []), call].slice(-KEPT_CALLS));
    terminal.changed();
  }

  /** A call with a key is never given up: a retry may want its result for as long as keys are kept. */
  #abandon(id: string): void {
    const call = this.#open.get(id);
    if (call && !call.params.key) call.abandoned.within(TICKET_KEPT_MS);
  }

  /** Nobody can repeat an `unnamed` call, so its result is not kept. */
  #start(saved: SavedCall, id: string, unnamed: boolean): Promise<unknown> {
    const { method, params, startedAt } = saved;
    const work = async (): Promise<unknown> => {
      const cancel = new AbortController();
      const progress = new Progress(saved.progress);
      const abandoned = new Alarm(this.#clock, () => cancel.abort(LINK_DROPPED));
      const request = shortened(params.request, Math.floor(this.#clock.now() - startedAt));
      const handle = (): Promise<unknown> =>
        this.#handlers[method]({ ...params, request } as never, cancel.signal, progress);
      this.#open.set(id, { method, params, startedAt, progress, cancel, abandoned });
      this.#roster.residents.get(params.terminal)?.terminal.changed();
      try {
        return await (params.key ? this.#keys.run(params.key, params.request, handle) : handle());
      } finally {
        abandoned.cancel();
        this.#open.delete(id);
        this.#finished({ terminal: params.terminal, id, key: params.key });
      }
    };
    return unnamed ? work() : this.#tickets.run(id, [method, params.terminal], () => work().catch(keepRefusal));
  }
}

function saveCall({ method, params, startedAt, progress }: Call): SavedCall {
  return { method, params, startedAt, progress: progress.save() };
}

/** The host crashed while a script had the keyboard. Each call that may have been that script fails, and so does its repeat. */
export function cutOff({ open, keys, tickets, recent }: SavedCalls): SavedCalls {
  const doubtful = open.filter(({ method, progress }) => method !== "wait" && Object.keys(progress).length === 0);
  const message =
    "The host crashed while this may have been typed, whole or in part. Read the screen before you send it again.";
  const failed = (key: string | undefined, input: unknown): SavedOnce =>
    key
      ? [{ key, request: digestOf(input), endedAt: Date.now(), chars: 0, outcome: { code: "conflict", message } }]
      : [];
  return {
    open: open.filter((call) => !doubtful.includes(call)),
    keys: [...keys, ...doubtful.flatMap(({ params }) => failed(params.key, params.request))],
    tickets: [
      ...tickets,
      ...doubtful.flatMap(({ method, params }) => failed(params.ticket?.id, [method, params.terminal])),
    ],
    recent: [
      ...recent,
      ...doubtful.map(({ params: { terminal, ticket, key } }) => ({ terminal, id: ticket?.id ?? "", key })),
    ],
  };
}

/** A repeat of a ticket is the same call, so it gets the same refusal. `Once` would run it again. */
function keepRefusal(error: unknown): never {
  throw error instanceof YardError ? new PartlyDone(error.code, error.message) : error;
}

/** The request with what is left of its time. */
function shortened(request: Params["request"], usedMs: number): Params["request"] {
  const shorten = <T extends { timeoutMs: number }>(timed: T): T => ({
    ...timed,
    timeoutMs: Math.max(0, timed.timeoutMs - usedMs),
  });
  if ("timeoutMs" in request) return shorten(request);
  return request.wait ? { ...request, wait: shorten(request.wait) } : request;
}

/** Each holds its call until a terminal that waits for its worktree's set-up has started. */
function longHandlers(roster: Roster): LongHandlers {
  const { waiting } = roster;
  return {
    send: async ({ terminal, actor, request }, signal, progress) => {
      const held = await waiting.holdSend(terminal, request, signal);
      return roster.scriptsOf(terminal).send(actor, held, signal, progress);
    },
    answer: ({ terminal, actor, request }, signal, progress) =>
      roster.scriptsOf(terminal).answer(actor, request, signal, progress),
    wait: async ({ terminal, request }, signal, progress) => {
      const held = waiting.has(terminal) ? await waiting.holdWait(terminal, request, signal) : request;
      return "reason" in held ? held : roster.scriptsOf(terminal).wait(held, signal, progress);
    },
    exec: async ({ terminal, actor, request }, signal, progress) => {
      const held = await waiting.holdExec(terminal, request, signal);
      return roster.scriptsOf(terminal).exec(actor, held, signal, progress);
    },
  };
}
