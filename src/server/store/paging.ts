import { and, lt, type SQL, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import type { Page, PageQuery } from "../../protocol/common.ts";
import { YardError } from "../../protocol/errors.ts";

/**
 * One page, newest first. A cursor is the last `seq` seen, so a deep page costs what the first does.
 * `select` orders by `seq`, descending.
 */
export function page<Row extends { seq: number }>(
  seq: SQLiteColumn,
  { cursor, limit }: PageQuery,
  select: (after: SQL | undefined, limit: number) => Row[],
): Page<Row> {
  const rows = select(cursor ? lt(seq, position(cursor)) : undefined, limit + 1);
  const items = rows.slice(0, limit);
  return { items, next: rows.length > limit ? String(items.at(-1)?.seq) : null };
}

/** Merges the results of several queries. */
export function newestOnce<Row extends { seq: number }>(rows: Row[], limit: number): Row[] {
  const distinct = new Map(rows.map((row) => [row.seq, row]));
  return [...distinct.values()].sort((a, b) => b.seq - a.seq).slice(0, limit);
}

export function mapPage<Row, Item>(page: Page<Row>, view: (row: Row) => Item): Page<Item> {
  return { items: page.items.map(view), next: page.next };
}

/**
 * All of `terms`, looked up by the index of the first that is given. SQLite has no statistics to go by, and would as
 * soon walk a project's whole history as its few live terminals. A unary plus keeps it from using a term's index.
 */
export function ledByFirst(terms: (SQL | undefined)[]): SQL | undefined {
  return and(
    ...terms.filter((term) => term !== undefined).map((term, index) => (index === 0 ? term : sql`+(${term})`)),
  );
}

export function position(cursor: string): number {
  if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
  throw new YardError("invalid_request", "cursor: pass the `next` of the page before, unchanged");
}
