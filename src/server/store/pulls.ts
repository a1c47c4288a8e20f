import { and, eq } from "drizzle-orm";
import type { Db } from "./database.ts";
import { pulls } from "./schema.ts";

export type PullRow = typeof pulls.$inferSelect;

export class Pulls {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  all(): PullRow[] {
    return this.#db.select().from(pulls).all();
  }

  save(row: PullRow): void {
    this.#db
      .insert(pulls)
      .values(row)
      .onConflictDoUpdate({ target: [pulls.projectId, pulls.worktree], set: row })
      .run();
  }

  remove({ projectId, worktree }: PullRow): void {
    this.#db
      .delete(pulls)
      .where(and(eq(pulls.projectId, projectId), eq(pulls.worktree, worktree)))
      .run();
  }
}
