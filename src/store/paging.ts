import { lt, type SQL } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import type { Page, PageQuery } from "../protocol/common.ts";
import { YardError } from "../protocol/errors.ts";

/**
 * One page, newest first. A cursor is the last `seq` seen, so a deep page costs what the first does.
 * `select` orders by `seq`, descending.
 */
export function page<Row extends { seq: number }>(
  seq: SQLiteColumn,
  { cursor, limit }: PageQuery,
  select: (after: SQL | undefined, limit: number) => Row[],
): Page<Row> {
  if (cursor && !/^\d{1,15}$/.test(cursor)) {
    throw new YardError("invalid_request", "cursor: pass the `next` of the page before, unchanged");
  }
  const rows = select(cursor ? lt(seq, Number(cursor)) : undefined, limit + 1);
  const items = rows.slice(0, limit);
  return { items, next: rows.length > limit ? String(items.at(-1)?.seq) : null };
}
