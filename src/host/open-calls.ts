/**
 * The sends, answers, commands and waits that are under way. Each outlasts a renewal: it is saved with its progress, and
 * the next program goes on with it. One with a key or a lasting ticket also outlasts its server.
 */
import { z } from "zod";
import { LINK_DROPPED } from "../common/link/host-end.ts";
import { Once, SavedOnce } from "../common/link/once.ts";
import { PartlyDone, YardError } from "../protocol/errors.ts";
import { type HostParams, type HostResult, LONG_CALLS, type LongCall } from "../protocol/host.ts";
import { TICKET_KEPT_MS } from "../protocol/limits.ts";
import type { Roster } from "./roster.ts";
import { Progress, SavedProgress } from "./scripting/progress.ts";
import { Alarm, type Clock } from "./terminal/clock.ts";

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

export const SavedCalls = z.object({ open: z.array(SavedCall), keys: SavedOnce, tickets: SavedOnce });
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
  readonly #clock: Clock;
  readonly #handlers: LongHandlers;

  constructor(clock: Clock, roster: Roster) {
    this.#clock = clock;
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
    const open = Array.from(this.#open.values(), ({ method, params, startedAt, progress }) => ({
      method,
      params,
      startedAt,
      progress: progress.save(),
    }));
    return { open, keys: this.#keys.save(), tickets: this.#tickets.save() };
  }

  restore({ open, keys, tickets }: SavedCalls): void {
    this.#keys.restore(keys);
    this.#tickets.restore(tickets);
    for (const call of open) {
      const id = call.params.ticket?.id ?? "";
      this.#start(call, id, false).catch(() => {});
      this.#abandon(id);
    }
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
      try {
        return await (params.key ? this.#keys.run(params.key, params.request, handle) : handle());
      } finally {
        abandoned.cancel();
        this.#open.delete(id);
      }
    };
    return unnamed ? work() : this.#tickets.run(id, [method, params.terminal], () => work().catch(keepRefusal));
  }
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
