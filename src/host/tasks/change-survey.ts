/** The changes of worktrees, and which of them overlap. Nothing is worked out until someone asks. */
import { stat } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../protocol/errors.ts";
import { MAX_CHANGES_AGE_MS, MAX_OVERLAP_WORKTREES } from "../../protocol/limits.ts";
import type { Changes, Overlap, SummaryOrError } from "../../protocol/task.ts";
import { type OwnChanges, readChanges } from "../git/changes.ts";
import { mayHaveChanged } from "../git/probe.ts";
import type { Checkout, Repository } from "../git/repository.ts";

const MAX_OVERLAP_PATHS = 100;

interface Reading {
  changes: Promise<OwnChanges>;
  /** Unset while it is under way. */
  endedAt?: number;
}

interface Neighbour {
  checkout: Checkout;
  paths: Set<string>;
}

export class ChangeSurvey {
  /** The latest of each worktree, by its top. */
  readonly #readings = new Map<string, Reading>();
  readonly #limit = pLimit(availableParallelism());
  readonly #homeDir: string;

  constructor(homeDir: string) {
    this.#homeDir = homeDir;
  }

  async changes(repository: Repository, checkout: Checkout): Promise<Changes> {
    const own = await this.read(repository, checkout, 0);
    const neighbours = await this.#neighbours(repository, [checkout], asNeighbour(checkout, own), 0);
    return { ...own, overlaps: overlapsOf(checkout, own, neighbours) };
  }

  /** One for each of `wanted`. A reading that is under way, or ended at most `maxAgeMs` ago, is shared. */
  async summaries(repository: Repository, wanted: Checkout[], maxAgeMs: number): Promise<SummaryOrError[]> {
    const read = await Promise.all(
      wanted.map(async (checkout) => ({
        checkout,
        own: await this.read(repository, checkout, maxAgeMs).catch(messageOf),
      })),
    );
    const neighbours = read.flatMap(({ checkout, own }) => (typeof own === "string" ? [] : asNeighbour(checkout, own)));
    neighbours.push(...(await this.#neighbours(repository, wanted, neighbours, maxAgeMs)));
    return read.map(({ checkout, own }) => {
      if (typeof own === "string") return { changes: null, changesError: own };
      const { files: _files, leftOut: _leftOut, ...summary } = own;
      return { changes: { ...summary, overlaps: overlapsOf(checkout, own, neighbours) }, changesError: null };
    });
  }

  /** After yard itself has moved a branch. */
  forget(): void {
    this.#readings.clear();
  }

  read(repository: Repository, checkout: Checkout, maxAgeMs: number): Promise<OwnChanges> {
    const last = this.#readings.get(checkout.top);
    if (last && maxAgeMs > 0 && performance.now() - (last.endedAt ?? performance.now()) <= maxAgeMs)
      return last.changes;
    const reading: Reading = { changes: this.#limit(readChanges, { repository, checkout, homeDir: this.#homeDir }) };
    this.#readings.set(checkout.top, reading);
    void Promise.allSettled([reading.changes]).then(() => {
      reading.endedAt = performance.now();
      setTimeout(this.#dropStale, MAX_CHANGES_AGE_MS + 1000).unref();
    });
    return reading.changes;
  }

  readonly #dropStale = (): void => {
    for (const [top, { endedAt }] of this.#readings) {
      if (endedAt !== undefined && performance.now() - endedAt > MAX_CHANGES_AGE_MS) this.#readings.delete(top);
    }
  };

  /** Of the other worktrees that git was last used in, those that may overlap `changed`. One that cannot be read does not. */
  async #neighbours(
    repository: Repository,
    known: Checkout[],
    changed: Neighbour[],
    maxAgeMs: number,
  ): Promise<Neighbour[]> {
    const paths = [...new Set(changed.flatMap(({ paths }) => [...paths]))];
    if (paths.length === 0) return [];
    const knownIds = new Set(known.map(({ id }) => id));
    const others = (await repository.checkouts()).filter(({ id, main }) => !main && !knownIds.has(id));
    const dated = await Promise.all(
      others.map(async (checkout) => {
        const index = await stat(join(checkout.gitDir, "index")).catch(() => null);
        return { checkout, usedAt: index?.mtimeMs ?? 0 };
      }),
    );
    const recent = dated.sort((a, b) => b.usedAt - a.usedAt).slice(0, MAX_OVERLAP_WORKTREES);
    const read = recent.map(async ({ checkout }) =>
      (await this.#limit(mayHaveChanged, repository, checkout, paths))
        ? asNeighbour(checkout, await this.read(repository, checkout, maxAgeMs))
        : [],
    );
    return (await Promise.allSettled(read)).flatMap((each) => (each.status === "fulfilled" ? each.value : []));
  }
}

function canOverlap({ main }: Checkout, { merged, files }: OwnChanges): boolean {
  return !main && !merged && files.length > 0;
}

function asNeighbour(checkout: Checkout, own: OwnChanges): Neighbour[] {
  return canOverlap(checkout, own) ? [{ checkout, paths: pathsOf(own) }] : [];
}

function pathsOf({ files }: OwnChanges): Set<string> {
  return new Set(files.flatMap(({ path, from }) => (from ? [path, from] : path)));
}

function overlapsOf(checkout: Checkout, own: OwnChanges, neighbours: Neighbour[]): Overlap[] {
  if (!canOverlap(checkout, own)) return [];
  const paths = pathsOf(own);
  return neighbours.flatMap(({ checkout: { id, branch }, paths: theirs }) => {
    const shared = id === checkout.id ? [] : [...paths.intersection(theirs)].sort();
    return shared.length > 0 ? { worktree: id, branch, paths: shared.slice(0, MAX_OVERLAP_PATHS) } : [];
  });
}
