/**
 * The merges, pushes and removals that this host has begun. Each is noted on the disk before its point of no return, so
 * that it is finished after a crash, audited even if its caller has gone, and not done again for a caller that comes back.
 */
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeHomeFile } from "../../common/home/files.ts";
import { isRunning } from "../../common/home/processes.ts";
import type { DoneStep, HostParams, StepOrder } from "../../protocol/host.ts";
import { TICKET_KEPT_MS } from "../../protocol/limits.ts";

/** A git that outlived its host has finished by then. */
const ORPHAN_MS = 15 * 60_000;

export interface JournalEntry<Plan = unknown> {
  step: DoneStep;
  /** The project's directory. */
  path: string;
  /** What its caller gets. */
  result: unknown;
  /** What a later host needs to tell whether it has happened. Gone once that is known. */
  plan?: Plan;
  /** The id of the step that is under way. Such an entry is audited only if its host dies first. */
  during?: string;
  told?: boolean;
  pid: number;
  at: number;
}

export type Intend = (
  intent: Pick<JournalEntry, "path" | "result" | "plan"> & Omit<DoneStep, keyof StepOrder>,
) => Promise<void>;

interface Asked {
  asked: "merge" | "push" | "removal";
  worktree: string;
}

export class Journal {
  readonly #folder: string;
  readonly #running = new Map<string, Promise<unknown>>();
  /** Finishes a step that was cut off. Resolves to whether it has happened. */
  readonly #finish: (entry: JournalEntry) => Promise<boolean>;

  constructor(homeDir: string, finish: (entry: JournalEntry) => Promise<boolean>) {
    this.#folder = join(homeDir, "steps");
    this.#finish = finish;
  }

  /** `work` calls `intend` before it changes anything that it cannot take back. */
  run<T>(order: StepOrder, asked: Asked, work: (intend: Intend) => Promise<T>): Promise<T> {
    const once = async (): Promise<T> => {
      const earlier = (await this.#settled(order.id)).find(({ step, plan }) => step.id === order.id && !plan);
      if (earlier) return earlier.result as T;
      let entry: JournalEntry | undefined;
      const cutOff = { ...order, id: `${order.id} cut off`, what: "cut_off" as const, detail: { ...asked } };
      await this.#write({
        step: cutOff,
        path: "",
        result: null,
        during: order.id,
        pid: process.pid,
        at: Date.now(),
      }).catch(() => {});
      try {
        const result = await work(({ path, result, plan, ...done }) => {
          entry = { step: { ...order, ...done }, path, result, plan, pid: process.pid, at: Date.now() };
          return this.#write(entry);
        });
        if (entry) await this.#write({ ...entry, result, plan: undefined, at: Date.now() }).catch(() => {});
        return result;
      } catch (error) {
        await rm(this.#file(order.id), { force: true });
        throw error;
      } finally {
        await rm(this.#file(cutOff.id), { force: true });
      }
    };
    return this.#running.getOrInsertComputed(order.id, () =>
      once().finally(() => this.#running.delete(order.id)),
    ) as Promise<T>;
  }

  /** The steps that have happened, and that no server has audited. */
  async untold({ told = [], wait }: HostParams["steps"]): Promise<DoneStep[]> {
    if (wait) await Promise.allSettled(this.#running.values());
    const done = (await this.#settled()).filter(({ plan, told }) => !plan && !told);
    for (const entry of done) if (told.includes(entry.step.id)) await this.#write({ ...entry, told: true });
    return done.map(({ step }) => step).filter(({ id }) => !told.includes(id));
  }

  /** Every entry, once those that an earlier host left have been finished. `own` is one that is being run again. */
  async #settled(own?: string): Promise<JournalEntry[]> {
    const entries: JournalEntry[] = [];
    for (const name of await readdir(this.#folder).catch(() => [])) {
      const text = name.endsWith(".json") && (await readFile(join(this.#folder, name), "utf8").catch(() => null));
      if (!text) continue;
      const entry: JournalEntry = JSON.parse(text);
      const { id } = entry.step;
      const age = Date.now() - entry.at;
      // A local and a remote host may share a YARD_HOME.
      const alive =
        entry.pid === process.pid
          ? id !== own && this.#running.has(entry.during ?? id)
          : isRunning(entry.pid) && age < ORPHAN_MS;
      if (entry.during && alive) continue;
      if (entry.plan && !alive && (await this.#finish(entry).catch(() => false))) {
        entry.plan = undefined;
        await this.#write(entry);
      }
      if (entry.plan ? !alive && age > ORPHAN_MS : entry.told && age > TICKET_KEPT_MS)
        await rm(this.#file(id), { force: true });
      else entries.push(entry);
    }
    return entries;
  }

  #file(id: string): string {
    return join(this.#folder, `${Bun.SHA256.hash(id, "hex").slice(0, 24)}.json`);
  }

  async #write(entry: JournalEntry): Promise<void> {
    await writeHomeFile(this.#folder, this.#file(entry.step.id).slice(this.#folder.length + 1), JSON.stringify(entry));
  }
}
