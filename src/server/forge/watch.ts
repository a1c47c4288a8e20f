/** Keeps the state of open pull requests current, with as few requests to the forge as will do. */
import AsyncLock from "async-lock";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { PullFacts, PullRequest } from "../../protocol/forge.ts";
import type { PullRow } from "../store/pulls.ts";

/** The pause between two requests for a repository. It doubles while nothing changes, and after a failure. */
const FIRST_PAUSE_MS = 60_000;
const LONGEST_PAUSE_MS = 10 * 60_000;
const LIMITED_PAUSE_MS = 30 * 60_000;

export interface PullWorld {
  now(): number;
  after(ms: number, run: () => void): () => void;
  /** All are of one project and one repository. */
  read(rows: PullRow[]): Promise<PullFacts[]>;
  /** Brings the merge into the project's repository. */
  merged(row: PullRow, facts: PullFacts): Promise<void>;
  save(row: PullRow): void;
  tell(row: PullRow): void;
}

interface Schedule {
  pauseMs: number;
  limitedUntil: number;
  cancel?: () => void;
}

export function viewOf({ run: { facts, given, version, checkedAt, error } }: PullRow): PullRequest {
  const { number, url, state, draft, checks, review, feedback } = facts;
  const pending = state === "open" ? feedback.filter((id) => !given.includes(id)).length : 0;
  return {
    number,
    url,
    state,
    draft,
    checks,
    review,
    pending,
    version,
    checkedAt: new Date(checkedAt).toISOString(),
    error,
  };
}

function sourceOf({ projectId, run }: PullRow): string {
  return JSON.stringify([projectId, run.repository]);
}

export class PullWatch {
  /** By project and worktree. */
  readonly #rows = new Map<string, PullRow>();
  readonly #schedules = new Map<string, Schedule>();
  readonly #asking = new AsyncLock();

  constructor(private readonly world: PullWorld) {}

  find(projectId: string, worktree: string | undefined): PullRow | undefined {
    return this.#rows.get(`${projectId} ${worktree}`);
  }

  /** It has been opened or pushed to, or was there when the server started. */
  follow(row: PullRow): void {
    this.#rows.set(`${row.projectId} ${row.worktree}`, row);
    this.#plan(sourceOf(row), FIRST_PAUSE_MS);
  }

  forget({ projectId, worktree }: PullRow): void {
    this.#rows.delete(`${projectId} ${worktree}`);
  }

  /** Asks now, unless the forge has said to wait. */
  refresh(row: PullRow): Promise<void> {
    const source = sourceOf(row);
    const limited = this.world.now() < (this.#schedules.get(source)?.limitedUntil ?? 0);
    return limited || row.run.facts.state === "merged" ? Promise.resolve() : this.#ask(source, row);
  }

  /** Closed ones cause no request, but go along in one, since they may have been opened again. */
  #open(source: string, also?: PullRow): PullRow[] {
    const rows = [...this.#rows.values()].filter((row) => sourceOf(row) === source && row.run.facts.state !== "merged");
    return rows.some((row) => row.run.facts.state === "open" || row === also) ? rows : [];
  }

  #plan(source: string, pauseMs: number): void {
    const schedule = this.#schedules.getOrInsert(source, { pauseMs, limitedUntil: 0 });
    schedule.cancel?.();
    schedule.pauseMs = pauseMs;
    const waitMs = Math.max(pauseMs, schedule.limitedUntil - this.world.now());
    if (this.#open(source).length > 0) schedule.cancel = this.world.after(waitMs, () => void this.#ask(source));
  }

  #ask(source: string, also?: PullRow): Promise<void> {
    return this.#asking.acquire(source, async () => {
      const { world } = this;
      const rows = this.#open(source, also);
      const schedule = this.#schedules.get(source) as Schedule;
      const answer = rows.length > 0 ? world.read(rows) : Promise.resolve([]);
      let changed = false;
      for (const row of rows) {
        try {
          const facts = (await answer).find(({ number }) => number === row.run.facts.number);
          if (!facts) throw new Error("The forge did not name it.");
          if (facts.state === "merged") await world.merged(row, facts);
          changed ||= !Bun.deepEquals(facts, row.run.facts);
          const news =
            facts.state === "open"
              ? facts.feedback.filter((id) => !row.run.told.includes(id) && !row.run.given.includes(id))
              : [];
          row.run = { ...row.run, facts, told: [...row.run.told, ...news], checkedAt: world.now(), error: null };
          world.save(row);
          if (news.length > 0) world.tell(row);
        } catch (error) {
          if (error instanceof YardError && error.code === "rate_limited")
            schedule.limitedUntil = world.now() + LIMITED_PAUSE_MS;
          row.run = { ...row.run, error: messageOf(error) };
          world.save(row);
        }
      }
      this.#plan(source, changed ? FIRST_PAUSE_MS : Math.min(2 * schedule.pauseMs, LONGEST_PAUSE_MS));
    });
  }
}
