import { and, asc, desc, eq, isNull, or, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../../protocol/common.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { credentials, users } from "./schema.ts";

export type UserRow = typeof users.$inferSelect;

const present = isNull(users.removedAt);

export class Users {
  readonly #byId;
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
    this.#byId = db
      .select()
      .from(users)
      .where(and(present, eq(users.id, sql.placeholder("id"))))
      .prepare();
  }

  get(id: string): UserRow | undefined {
    return this.#byId.get({ id });
  }

  find(ref: string): UserRow | undefined {
    return this.#db
      .select()
      .from(users)
      .where(and(present, or(eq(users.id, ref), eq(users.name, ref))))
      .get();
  }

  /** The oldest first, which is the local owner. */
  admins(): UserRow[] {
    return this.#db
      .select()
      .from(users)
      .where(and(present, eq(users.role, "admin")))
      .orderBy(asc(users.seq))
      .all();
  }

  list(query: PageQuery): Page<UserRow> {
    return page(users.seq, query, (after, limit) =>
      this.#db.select().from(users).where(and(present, after)).orderBy(desc(users.seq)).limit(limit).all(),
    );
  }

  add(user: typeof users.$inferInsert): UserRow {
    return this.#db.insert(users).values(user).returning().get();
  }

  remove(id: string): void {
    this.#db.update(users).set({ removedAt: Date.now() }).where(eq(users.id, id)).run();
    this.#db
      .update(credentials)
      .set({ ended: "user_removed", expiresAt: Date.now() })
      .where(eq(credentials.userId, id))
      .run();
  }
}
