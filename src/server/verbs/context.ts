import type { z } from "zod";
import type { Once } from "../../common/link/once.ts";
import type { Reply } from "../../protocol/agent.ts";
import type { InputSchema, Output, Verb } from "../../protocol/routes.ts";
import type { AccessWatch } from "../access/access-watch.ts";
import type { Caller } from "../access/caller.ts";
import type { GivenQuestions } from "../access/given-questions.ts";
import type { Quotas } from "../access/quotas.ts";
import type { Notifier, NotifierSettings } from "../attention/notifier.ts";
import type { Backlog } from "../backlog/backlog.ts";
import type { ChangeBus } from "../fleet/change-bus.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { PullWatch } from "../forge/watch.ts";
import type { Store } from "../store/store.ts";
import type { UserRow } from "../store/users.ts";

/** What the verbs know of the process around it. */
export interface ServerProcess extends NotifierSettings {
  previewUrl: string | null;
  readonly enableShell: boolean;
  localHostPid(): number | null;
  /** Of a process on this machine. */
  isRunning(pid: number): boolean;
  /** Stops starting the local host and, with `all`, ends it. The server then exits, after answering. */
  stop(all: boolean): Promise<void>;
}

export interface Context {
  readonly store: Store;
  readonly fleet: Fleet;
  readonly changes: ChangeBus;
  readonly accessWatch: AccessWatch;
  readonly givenQuestions: GivenQuestions;
  readonly quotas: Quotas;
  readonly notifier: Notifier;
  readonly server: ServerProcess;
  /** The first administrator. Kept here so that `yard stop` works while the database does not. */
  readonly owner: UserRow;
  /** Each project's manifest hash when its files were last read. */
  readonly seenHashes: Map<string, string>;
  readonly once: Once;
  readonly backlog: Backlog;
  readonly pulls: PullWatch;
  /** The last reply of each task's agent, which outlasts its parking. */
  readonly replies: Map<string, Reply>;
  /** The open forwards of each user. */
  readonly forwards: Map<string, Set<object>>;
}

export interface CallerContext extends Context {
  readonly caller: Caller;
}

/** One call of a verb. `id` and `item` are the references in its path. */
export interface VerbCall<Input = unknown> extends CallerContext {
  readonly id: string;
  readonly item: string;
  readonly input: Input;
  readonly body?: ReadableStream<Uint8Array> | null;
  /** The request's Idempotency-Key. */
  readonly key?: string;
  /** Its Yard-Ticket header. */
  readonly ticket?: string;
  readonly signal?: AbortSignal;
}

export type VerbTable = { [V in Verb]: (call: VerbCall<z.infer<InputSchema<V>>>) => Output<V> | Promise<Output<V>> };

/** The address that links and commands for other people carry. */
export function outwardUrl({ server }: Context): string {
  return server.publicUrl ?? server.url;
}
