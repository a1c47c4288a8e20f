import { and, desc, eq, getTableColumns, inArray, lt, ne, or, type SQL, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../protocol/common.ts";
import { type Kind, LIVE_STATES, type State } from "../protocol/words.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { hosts, projects, terminals, users } from "./schema.ts";

export type NewTerminal = typeof terminals.$inferInsert;
export type TerminalRow = typeof terminals.$inferSelect & {
  hostName: string;
  ownerName: string;
  projectName: string | null;
};

/** Every field that is given must hold. */
export interface TerminalFilter {
  ids?: string[];
  name?: string;
  states?: readonly State[];
  kind?: Kind;
  hostId?: string;
  projectId?: string;
  ownerId?: string;
  /** This member's own, those shared with the team, and those for which they hold a guest link. */
  sharedWith?: { userId: string; terminalIds: string[] };
}

export class Terminals {
  private readonly byId;

  constructor(private readonly db: Db) {
    this.byId = this.select(eq(terminals.id, sql.placeholder("id"))).prepare();
  }

  get(id: string): TerminalRow | undefined {
    return this.byId.get({ id });
  }

  list(query: PageQuery, ...filters: TerminalFilter[]): Page<TerminalRow> {
    return page(terminals.seq, query, (after, limit) =>
      this.select(and(after, ...filters.map(condition)))
        .limit(limit)
        .all(),
    );
  }

  live(...filters: TerminalFilter[]): TerminalRow[] {
    return this.select(and(condition({ states: LIVE_STATES }), ...filters.map(condition))).all();
  }

  liveNames(): Set<string> {
    const rows = this.db
      .select({ name: terminals.name })
      .from(terminals)
      .where(condition({ states: LIVE_STATES }))
      .all();
    return new Set(rows.map((row) => row.name));
  }

  add(terminal: NewTerminal): void {
    this.db.insert(terminals).values(terminal).run();
  }

  update(id: string, changes: Partial<NewTerminal>): void {
    this.db.update(terminals).set(changes).where(eq(terminals.id, id)).run();
  }

  remove(id: string): void {
    this.db.delete(terminals).where(eq(terminals.id, id)).run();
  }

  pruneEnded(before: number): void {
    this.db.delete(terminals).where(lt(terminals.endedAt, before)).run();
  }

  private select(where: SQL | undefined) {
    return this.db
      .select({
        ...getTableColumns(terminals),
        hostName: hosts.name,
        ownerName: users.name,
        projectName: projects.name,
      })
      .from(terminals)
      .innerJoin(hosts, eq(hosts.id, terminals.hostId))
      .innerJoin(users, eq(users.id, terminals.ownerId))
      .leftJoin(projects, eq(projects.id, terminals.projectId))
      .where(where)
      .orderBy(desc(terminals.seq));
  }
}

function condition({ ids, states, sharedWith, ...equal }: TerminalFilter): SQL | undefined {
  return and(
    ids && inArray(terminals.id, ids),
    states && inArray(terminals.state, states),
    sharedWith &&
      or(
        eq(terminals.ownerId, sharedWith.userId),
        ne(terminals.sharing, "private"),
        inArray(terminals.id, sharedWith.terminalIds),
      ),
    ...Object.entries(equal).map(([column, value]) =>
      value === undefined ? undefined : eq(terminals[column as keyof typeof equal], value),
    ),
  );
}
