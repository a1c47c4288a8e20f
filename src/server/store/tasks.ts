import { and, desc, eq, getTableColumns, inArray, notInArray, or, type SQL } from "drizzle-orm";
import { FINAL_TASK_STATES } from "../../protocol/words.ts";
import type { Db } from "./database.ts";
import { projects, reviews, tasks, users } from "./schema.ts";

/** Without its brief, which may be long. */
export type TaskRow = Omit<typeof tasks.$inferSelect, "brief"> & {
  hostId: string;
  projectName: string;
  ownerName: string;
};
const { brief: _, ...COLUMNS } = getTableColumns(tasks);

export class Tasks {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Oldest first. */
  open(): TaskRow[] {
    return this.#select(notInArray(tasks.state, [...FINAL_TASK_STATES])).reverse();
  }

  /** Newest first. */
  finished(limit: number): TaskRow[] {
    return this.#select(inArray(tasks.state, [...FINAL_TASK_STATES]), limit);
  }

  /** Those whose id or branch is `ref`, newest first. */
  matching(ref: string): TaskRow[] {
    return this.#select(or(eq(tasks.id, ref), eq(tasks.branch, ref)), 100);
  }

  ofTerminal(id: string): TaskRow | undefined {
    return this.#select(eq(tasks.terminalId, id), 1)[0];
  }

  brief(id: string): string | null {
    return this.#db.select({ brief: tasks.brief }).from(tasks).where(eq(tasks.id, id)).get()?.brief ?? null;
  }

  add(task: typeof tasks.$inferInsert): void {
    this.#db.insert(tasks).values(task).run();
  }

  save({ id, state, reason, stateAt, terminalId, plan, run }: TaskRow): void {
    const final = FINAL_TASK_STATES.some((each) => each === state);
    const forgets = final && this.brief(id) !== null;
    // Without these two, the brief's bytes would stay in free pages and in the log.
    this.#db.$client.run("PRAGMA secure_delete = ON");
    this.#db
      .update(tasks)
      .set({ state, reason, stateAt, terminalId, plan, run, ...(final && { brief: null }) })
      .where(eq(tasks.id, id))
      .run();
    if (forgets && !this.#db.$client.inTransaction) this.#db.$client.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  /** The version of a worktree that this user last saw whole. */
  reviewed(userId: string, projectId: string, worktree: string): string | undefined {
    const own = and(eq(reviews.userId, userId), eq(reviews.projectId, projectId), eq(reviews.worktree, worktree));
    return this.#db.select().from(reviews).where(own).get()?.version;
  }

  noteReview(review: typeof reviews.$inferInsert): void {
    const target = [reviews.userId, reviews.projectId, reviews.worktree];
    this.#db
      .insert(reviews)
      .values(review)
      .onConflictDoUpdate({ target, set: { version: review.version } })
      .run();
  }

  dropReviews(projectId: string, worktree: string): void {
    this.#db
      .delete(reviews)
      .where(and(eq(reviews.projectId, projectId), eq(reviews.worktree, worktree)))
      .run();
  }

  #select(where: SQL | undefined, limit = -1): TaskRow[] {
    return this.#db
      .select({ ...COLUMNS, hostId: projects.hostId, projectName: projects.name, ownerName: users.name })
      .from(tasks)
      .innerJoin(projects, eq(projects.id, tasks.projectId))
      .innerJoin(users, eq(users.id, tasks.ownerId))
      .where(where)
      .orderBy(desc(tasks.seq))
      .limit(limit)
      .all();
  }
}
