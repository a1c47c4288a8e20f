import { and, desc, eq, lt } from "drizzle-orm";
import type { Page, PageQuery } from "../protocol/common.ts";
import type { Db } from "./database.ts";
import { ledByFirst, page } from "./paging.ts";
import { audit } from "./schema.ts";

export type AuditRow = typeof audit.$inferSelect;

export class Audit {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  add(entry: typeof audit.$inferInsert): void {
    this.#db.insert(audit).values(entry).run();
  }

  list(query: PageQuery, { terminalId, readerId }: { terminalId?: string; readerId?: string }): Page<AuditRow> {
    const where = ledByFirst([
      terminalId ? eq(audit.terminalId, terminalId) : undefined,
      readerId ? eq(audit.readerId, readerId) : undefined,
    ]);
    return page(audit.seq, query, (after, limit) =>
      this.#db.select().from(audit).where(and(where, after)).orderBy(desc(audit.seq)).limit(limit).all(),
    );
  }

  /** Returns how many entries went. */
  prune(before: number): number {
    const result: unknown = this.#db.delete(audit).where(lt(audit.at, before)).run();
    return (result as { changes: number }).changes;
  }
}
