import { and, desc, eq, getTableColumns, inArray, isNotNull, lt, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import type { Page, PageQuery } from "../../protocol/common.ts";
import { isLive, type Kind, LIVE_STATES, type Sharing, type State } from "../../protocol/words.ts";
import type { Db } from "./database.ts";
import { ledByFirst, newestOnce, page } from "./paging.ts";
import { projectLabel } from "./project-label.ts";
import { hosts, projects, terminals, users } from "./schema.ts";

type NewTerminal = typeof terminals.$inferInsert;
export type TerminalRow = typeof terminals.$inferSelect & {
  hostName: string;
  hostRemovedAt: number | null;
  ownerName: string;
  projectName: string | null;
  projectLabel: string | null;
  resumedAs: string | null;
};

/** Every field that is given must hold. */
export interface TerminalFilter {
  ids?: string[];
  name?: string;
  branch?: string;
  states?: readonly State[];
  kind?: Kind;
  hostId?: string;
  projectId?: string;
  ownerId?: string;
  sharing?: Sharing;
  /** Lost with a host that is still registered, and neither resumed nor dismissed. */
  offered?: true;
  /** At least one of these must hold too. */
  anyOf?: TerminalFilter[];
}

const successor = sql<string | null>`(select id from terminals as later where later.resumed_from = ${terminals.id})`;
const isOffered = sql`(${terminals.offered} = 1 and +${terminals.endedAt} is not null and ${hosts.removedAt} is null and ${successor} is null)`;

export class Terminals {
  readonly #byId;
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
    this.#byId = this.#select(eq(terminals.id, sql.placeholder("id"))).prepare();
  }

  get(id: string): TerminalRow | undefined {
    return this.#byId.get({ id });
  }

  list(query: PageQuery, ...filters: TerminalFilter[]): Page<TerminalRow> {
    return page(terminals.seq, query, (after, limit) => this.#find(filters, after, limit));
  }

  live(...filters: TerminalFilter[]): TerminalRow[] {
    return this.#find([{ states: LIVE_STATES }, ...filters], undefined, Number.MAX_SAFE_INTEGER);
  }

  offered(...filters: TerminalFilter[]): TerminalRow[] {
    return this.#find([{ offered: true }, ...filters], undefined, Number.MAX_SAFE_INTEGER);
  }

  /** In the order of their ends, the latest first. */
  lastEnded(limit: number): TerminalRow[] {
    return this.#select(isNotNull(terminals.endedAt), terminals.endedAt).limit(limit).all();
  }

  /** The latest terminal in which this worktree's set-up was run. */
  lastSetup(projectId: string, worktreeId: string): TerminalRow | undefined {
    const own = and(eq(terminals.projectId, projectId), eq(terminals.worktreeId, worktreeId));
    return this.#select(and(own, sql`${terminals.request} ->> 'script' = 'setup'`))
      .limit(1)
      .get();
  }

  liveNames(): Set<string> {
    const rows = this.#db
      .select({ name: terminals.name })
      .from(terminals)
      .where(inArray(terminals.state, LIVE_STATES))
      .all();
    return new Set(rows.map((row) => row.name));
  }

  add(terminal: NewTerminal): void {
    this.#db.insert(terminals).values(terminal).run();
  }

  update(id: string, changes: Partial<NewTerminal>): void {
    this.#db.update(terminals).set(changes).where(eq(terminals.id, id)).run();
  }

  remove(id: string): void {
    this.#db.delete(terminals).where(eq(terminals.id, id)).run();
  }

  pruneEnded(before: number): void {
    this.#db.delete(terminals).where(lt(terminals.endedAt, before)).run();
  }

  /** Each of `anyOf` is a query of its own: no one index serves an OR in order. */
  #find(filters: TerminalFilter[], after: SQL | undefined, limit: number): TerminalRow[] {
    const rows = (filters.find(({ anyOf }) => anyOf)?.anyOf ?? [{}]).flatMap((choice) =>
      this.#select(and(after, condition([choice, ...filters])))
        .limit(limit)
        .all(),
    );
    return newestOnce(rows, limit);
  }

  #select(where: SQL | undefined, newestBy: SQLiteColumn = terminals.seq) {
    return this.#db
      .select({
        ...getTableColumns(terminals),
        hostName: hosts.name,
        hostRemovedAt: hosts.removedAt,
        ownerName: users.name,
        projectName: projects.name,
        projectLabel,
        resumedAs: successor,
      })
      .from(terminals)
      .innerJoin(hosts, eq(hosts.id, terminals.hostId))
      .innerJoin(users, eq(users.id, terminals.ownerId))
      .leftJoin(projects, eq(projects.id, terminals.projectId))
      .where(where)
      .orderBy(desc(newestBy));
  }
}

/** The narrowest terms come first. */
function condition(filters: TerminalFilter[]): SQL | undefined {
  const equal = (column: Exclude<keyof TerminalFilter, "ids" | "states" | "offered" | "anyOf">): SQL[] =>
    filters.flatMap(({ [column]: value }) => (value === undefined ? [] : eq(terminals[column], value)));
  const inStates = (fits: (states: readonly State[]) => boolean): SQL[] =>
    filters.flatMap(({ states }) => (states && fits(states) ? inArray(terminals.state, states) : []));
  return ledByFirst([
    ...filters.map(({ ids }) => ids && inArray(terminals.id, ids)),
    ...filters.map(({ offered }) => offered && isOffered),
    ...inStates((states) => states.every(isLive)),
    ...(["name", "ownerId", "sharing", "projectId", "kind", "hostId", "branch"] as const).flatMap(equal),
    // Most rows have ended, so for several such states it is quicker to read from the newest than to sort them all.
    ...inStates((states) => !states.every(isLive) && states.length === 1),
    ...inStates((states) => !states.every(isLive) && states.length > 1).map((term) => sql`+(${term})`),
  ]);
}
