import { and, desc, eq, getTableColumns, isNull, or, type SQL } from "drizzle-orm";
import type { Page, PageQuery } from "../../protocol/common.ts";
import type { HostProcess } from "../../protocol/host.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { credentials, hosts, projects, users } from "./schema.ts";

export type HostRow = typeof hosts.$inferSelect & { ownerName: string };

export class Hosts {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  find(ref: string): HostRow | undefined {
    return this.#select(or(eq(hosts.id, ref), eq(hosts.name, ref)), 1)[0];
  }

  list(query: PageQuery): Page<HostRow> {
    return page(hosts.seq, query, (after, limit) => this.#select(after, limit));
  }

  add(host: typeof hosts.$inferInsert): void {
    this.#db.insert(hosts).values(host).run();
  }

  markJoined(id: string): void {
    this.#db.update(hosts).set({ joinedAt: Date.now() }).where(eq(hosts.id, id)).run();
  }

  setProcess(id: string, process: HostProcess): void {
    this.#db.update(hosts).set({ process }).where(eq(hosts.id, id)).run();
  }

  transfer(fromUserId: string, toUserId: string): void {
    this.#db.update(hosts).set({ ownerId: toUserId }).where(eq(hosts.ownerId, fromUserId)).run();
    this.#db
      .update(credentials)
      .set({ userId: toUserId })
      .where(and(eq(credentials.kind, "host"), eq(credentials.userId, fromUserId)))
      .run();
  }

  remove(id: string): void {
    this.#db.update(hosts).set({ removedAt: Date.now() }).where(eq(hosts.id, id)).run();
    this.#db.delete(credentials).where(eq(credentials.hostId, id)).run();
    this.#db.delete(projects).where(eq(projects.hostId, id)).run();
  }

  #select(where: SQL | undefined, limit: number): HostRow[] {
    return this.#db
      .select({ ...getTableColumns(hosts), ownerName: users.name })
      .from(hosts)
      .innerJoin(users, eq(users.id, hosts.ownerId))
      .where(and(isNull(hosts.removedAt), where))
      .orderBy(desc(hosts.seq))
      .limit(limit)
      .all();
  }
}
