import { and, desc, eq, getTableColumns, or, type SQL } from "drizzle-orm";
import type { Page, PageQuery } from "../../protocol/common.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { projectLabel } from "./project-label.ts";
import { hosts, projects } from "./schema.ts";

export type ProjectRow = typeof projects.$inferSelect & { label: string | null; hostName: string; hostOwnerId: string };

/** Narrows projects to those that a caller may see. */
export interface ProjectReach {
  hostOwnerId?: string;
  id?: string;
}

export class Projects {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** Those whose id, name or path is `ref`. */
  matching(ref: string, reach: ProjectReach = {}): ProjectRow[] {
    return this.#select(or(eq(projects.id, ref), eq(projects.name, ref), eq(projects.path, ref)), reach, 100);
  }

  byId(id: string): ProjectRow | undefined {
    return this.#select(eq(projects.id, id), {}, 1)[0];
  }

  list(query: PageQuery, reach: ProjectReach): Page<ProjectRow> {
    return page(projects.seq, query, (after, limit) => this.#select(after, reach, limit));
  }

  add(project: typeof projects.$inferInsert): void {
    this.#db.insert(projects).values(project).run();
  }

  judge(id: string, verdict: Pick<ProjectRow, "verdict" | "manifestHash" | "files">): void {
    this.#db.update(projects).set(verdict).where(eq(projects.id, id)).run();
  }

  rename(id: string, name: string): void {
    this.#db.update(projects).set({ name }).where(eq(projects.id, id)).run();
  }

  remove(id: string): void {
    this.#db.delete(projects).where(eq(projects.id, id)).run();
  }

  #select(where: SQL | undefined, { hostOwnerId, id }: ProjectReach, limit: number): ProjectRow[] {
    return this.#db
      .select({ ...getTableColumns(projects), label: projectLabel, hostName: hosts.name, hostOwnerId: hosts.ownerId })
      .from(projects)
      .innerJoin(hosts, eq(hosts.id, projects.hostId))
      .where(and(where, hostOwnerId ? eq(hosts.ownerId, hostOwnerId) : undefined, id ? eq(projects.id, id) : undefined))
      .orderBy(desc(projects.seq))
      .limit(limit)
      .all();
  }
}
