import { and, desc, eq, inArray, lt, type SQL, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../../protocol/common.ts";
import type { Db } from "./database.ts";
import { ledByFirst, newestOnce, page } from "./paging.ts";
import { audit, credentials, hosts, projects, terminals, users } from "./schema.ts";

export type AuditRow = typeof audit.$inferSelect;

export interface AuditFilter {
  terminalId?: string;
  /** Only this member's own actions, and whatever was done to their terminals. */
  memberId?: string;
  actions?: string[];
}

/** Far more than are added between a server's start and its first word with a host. */
const RECENT_ENTRIES = 2000;
const NAMED_TABLES = { users, hosts, projects, terminals, credentials };
export type NamedTable = keyof typeof NAMED_TABLES;

export class Audit {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  add(entry: typeof audit.$inferInsert): void {
    this.#db.insert(audit).values(entry).run();
  }

  list(query: PageQuery, { terminalId, memberId, actions }: AuditFilter): Page<AuditRow> {
    // Each condition is a separate query, because no single index serves an OR in order.
    const sources = memberId ? [eq(audit.readerId, memberId), eq(audit.userId, memberId)] : [undefined];
    const ofTerminal = terminalId ? eq(audit.terminalId, terminalId) : undefined;
    const ofActions = actions && inArray(audit.action, actions);
    return page(audit.seq, query, (after, limit) => {
      const rows = sources.flatMap((source) =>
        this.#newest(and(ledByFirst([ofTerminal, source]), ofActions, after), limit),
      );
      return newestOnce(rows, limit);
    });
  }

  hasStep(step: string): boolean {
    const recent = sql`${audit.seq} > (select max(seq) from ${audit}) - ${RECENT_ENTRIES}`;
    return this.#newest(and(recent, sql`${audit.detail} ->> 'step' = ${step}`), 1).length > 0;
  }

  hasViewed(userId: string, terminalId: string): boolean {
    const terms = [eq(audit.terminalId, terminalId), eq(audit.userId, userId), eq(audit.action, "viewer.attached")];
    return this.#newest(ledByFirst(terms), 1).length > 0;
  }

  /** Finds the name of a removed user or host too, and of a credential that has ended. */
  nameIn(tableName: NamedTable, id: string): string | undefined {
    const table = NAMED_TABLES[tableName];
    return this.#db.select({ name: table.name }).from(table).where(eq(table.id, id)).get()?.name;
  }

  /** The name under which someone first acted, which outlasts a guest's link. */
  actorName(userId: string): string | undefined {
    const first = this.#db.select().from(audit).where(eq(audit.userId, userId)).orderBy(audit.seq).limit(1).get();
    return first?.userName ?? undefined;
  }

  /** Returns how many entries went. */
  prune(before: number): number {
    const result: unknown = this.#db.delete(audit).where(lt(audit.at, before)).run();
    return (result as { changes: number }).changes;
  }

  #newest(where: SQL | undefined, limit: number): AuditRow[] {
    return this.#db.select().from(audit).where(where).orderBy(desc(audit.seq)).limit(limit).all();
  }
}
