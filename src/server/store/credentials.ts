import { and, desc, eq, getTableColumns, gt, isNotNull, isNull, lt, lte, or, type SQL, sql } from "drizzle-orm";
import type { Page, PageQuery } from "../../protocol/common.ts";
import type { Db } from "./database.ts";
import { page } from "./paging.ts";
import { credentials, users } from "./schema.ts";

type NewCredential = typeof credentials.$inferInsert;
export type CredentialRow = typeof credentials.$inferSelect & { userName: string };

export interface CredentialFilter {
  kind: CredentialRow["kind"];
  userId?: string;
  terminalId?: string;
  /** For logins: list the unopened links instead of the logged-in devices. */
  unopened?: boolean;
}

/** Only `findEnded` returns credentials that have expired or were revoked. */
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

  findEnded(column: "secretHash" | "linkHash", hash: string): CredentialRow | undefined {
    const over = or(isNotNull(credentials.ended), lte(credentials.expiresAt, Date.now()));
    return this.#selectAny(and(eq(credentials[column], hash), over)).get();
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

  revoke(id: string): void {
    this.update(id, { ended: "revoked", expiresAt: Date.now() });
  }

  pruneEnded(before: number): void {
    this.#db.delete(credentials).where(lt(credentials.expiresAt, before)).run();
  }

  #select(where: SQL | undefined) {
    const unexpired = or(isNull(credentials.expiresAt), gt(credentials.expiresAt, sql.placeholder("now")));
    return this.#selectAny(and(where, isNull(credentials.ended), unexpired));
  }

  #selectAny(where: SQL | undefined) {
    return this.#db
      .select({ ...getTableColumns(credentials), userName: users.name })
      .from(credentials)
      .innerJoin(users, eq(users.id, credentials.userId))
      .where(where)
      .orderBy(desc(credentials.seq));
  }
}

function condition({ kind, userId, terminalId, unopened }: CredentialFilter): SQL | undefined {
  return and(
    eq(credentials.kind, kind),
    kind === "login" ? (unopened ? isNull : isNotNull)(credentials.secretHash) : undefined,
    userId ? eq(credentials.userId, userId) : undefined,
    terminalId ? eq(credentials.terminalId, terminalId) : undefined,
  );
}
