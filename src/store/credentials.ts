import { and, desc, eq, getTableColumns, gt, isNotNull, isNull, lt, or, type SQL, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../protocol/common.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { credentials, users } from "./schema.ts";

type NewCredential = typeof credentials.$inferInsert;
export type CredentialRow = typeof credentials.$inferSelect & { userName: string };

export interface CredentialFilter {
  kind: CredentialRow["kind"];
  userId?: string;
  terminalId?: string;
}

/** Expired credentials are never returned. */
export class Credentials {
  readonly #lookups;
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
    const by = (column: "id" | "secretHash" | "linkHash") =>
      this.#select(eq(credentials[column], sql.placeholder("value"))).prepare();
    this.#lookups = { id: by("id"), secretHash: by("secretHash"), linkHash: by("linkHash") };
  }

  get(column: "id" | "secretHash" | "linkHash", value: string): CredentialRow | undefined {
    return this.#lookups[column].get({ value, now: Date.now() });
  }

  /** Those whose id or name is `ref`. */
  matching(ref: string, filter: CredentialFilter): CredentialRow[] {
    return this.#select(and(condition(filter), or(eq(credentials.id, ref), eq(credentials.name, ref)))).all({
      now: Date.now(),
    });
  }

  sharesOf(terminalId: string): CredentialRow[] {
    return this.#select(condition({ kind: "share", terminalId })).all({ now: Date.now() });
  }

  list(query: PageQuery, filter: CredentialFilter): Page<CredentialRow> {
    return page(credentials.seq, query, (after, limit) =>
      this.#select(and(after, condition(filter)))
        .limit(limit)
        .all({ now: Date.now() }),
    );
  }

  add(credential: NewCredential): typeof credentials.$inferSelect {
    return this.#db.insert(credentials).values(credential).returning().get();
  }

  update(id: string, changes: Partial<NewCredential>): void {
    this.#db.update(credentials).set(changes).where(eq(credentials.id, id)).run();
  }

  remove(id: string): void {
    this.#db.delete(credentials).where(eq(credentials.id, id)).run();
  }

  pruneExpired(): void {
    this.#db.delete(credentials).where(lt(credentials.expiresAt, Date.now())).run();
  }

  #select(where: SQL | undefined) {
    return this.#db
      .select({ ...getTableColumns(credentials), userName: users.name })
      .from(credentials)
      .innerJoin(users, eq(users.id, credentials.userId))
      .where(and(where, or(isNull(credentials.expiresAt), gt(credentials.expiresAt, sql.placeholder("now")))))
      .orderBy(desc(credentials.seq));
  }
}

function condition({ kind, userId, terminalId }: CredentialFilter): SQL | undefined {
  return and(
    eq(credentials.kind, kind),
    // A login link that nobody has opened is not a device yet.
    kind === "login" ? isNotNull(credentials.secretHash) : undefined,
    userId ? eq(credentials.userId, userId) : undefined,
    terminalId ? eq(credentials.terminalId, terminalId) : undefined,
  );
}
