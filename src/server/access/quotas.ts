/**
 * How much each caller may hold open. There is no common pool, so nobody can use up another's share. Each token, login
 * and guest link has a share of its own, and all of one person's together have a few times that.
 */
import pLimit, { type LimitFunction } from "p-limit";
import { YardError } from "../../protocol/errors.ts";
import { QUOTA_SHARES_PER_PERSON, QUOTAS } from "../../protocol/limits.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { Caller } from "./caller.ts";

export type QuotaKind = keyof typeof QUOTAS;

/** Each caller's reads reach a host this many at a time, so that another's read never queues behind them all. */
const READS_AT_ONCE = 4;

const WORDS: Record<QuotaKind, { things: string; wayOut: string }> = {
  viewers: { things: "viewers", wayOut: "Close one first." },
  waits: { things: "waits", wayOut: "Let one end first." },
  streams: { things: "event streams", wayOut: "Close one first." },
  reads: { things: "reads and searches", wayOut: "Let one end first." },
};

interface Count {
  key: string;
  limit: number;
  where: string;
}

export class Quotas {
  readonly #held = new Map<string, number>();
  readonly #reading = new Map<string, LimitFunction>();

  /** Throws `limit_reached` if the caller may not have one more. */
  check(caller: Caller, kind: QuotaKind, row?: TerminalRow): void {
    const full = countsOf(caller, kind, row).find(({ key, limit }) => (this.#held.get(key) ?? 0) >= limit);
    if (!full) return;
    const { things, wayOut } = WORDS[kind];
    throw new YardError(
      "limit_reached",
      `You have ${full.limit} ${things} open${full.where}, which is the limit. ${wayOut}`,
    );
  }

  /** Like `check`, and counts one more until the result is disposed of. */
  take(caller: Caller, kind: QuotaKind, row?: TerminalRow): DisposableStack {
    this.check(caller, kind, row);
    const held = new DisposableStack();
    for (const { key } of countsOf(caller, kind, row)) {
      this.#add(key, 1);
      held.defer(() => this.#add(key, -1));
    }
    return held;
  }

  /** Runs a read of this host's screens once the caller has a free place in their queue of reads. */
  async read<T>(caller: Caller, hostId: string, read: () => Promise<T>): Promise<T> {
    using _held = this.take(caller, "reads");
    const key = `${holderOf(caller)} ${hostId}`;
    const limit = this.#reading.getOrInsertComputed(key, () => pLimit(READS_AT_ONCE));
    this.#add(key, 1);
    try {
      return await limit(read);
    } finally {
      this.#add(key, -1);
      if (!this.#held.has(key)) this.#reading.delete(key);
    }
  }

  #add(key: string, change: number): void {
    const count = (this.#held.get(key) ?? 0) + change;
    if (count > 0) this.#held.set(key, count);
    else this.#held.delete(key);
  }
}

function holderOf({ user, credential, shares }: Caller, row?: TerminalRow): string {
  if (user) return credential?.id ?? "local";
  return (shares.find(({ terminalId }) => terminalId === row?.id) ?? shares[0])?.id ?? "";
}

function countsOf(caller: Caller, kind: QuotaKind, row?: TerminalRow): Count[] {
  const { user } = caller;
  const quota: { guest: number; total: number; own?: number; others?: number } = QUOTAS[kind];
  const holder = holderOf(caller, row);
  if (!user) return [{ key: `${kind} ${holder}`, limit: quota.guest, where: " through this link" }];
  const counts = [{ key: kind as string, limit: quota.total, where: "" }];
  const onTerminal = row && (row.ownerId === user.id ? quota.own : quota.others);
  if (onTerminal) counts.unshift({ key: `${kind} ${row.id}`, limit: onTerminal, where: " on this terminal" });
  return counts.flatMap(({ key, limit, where }) => [
    { key: `${key} ${holder}`, limit, where },
    {
      key: `${key} ${user.id}`,
      limit: limit * QUOTA_SHARES_PER_PERSON,
      where: `${where}, over all your tokens and logins`,
    },
  ]);
}
