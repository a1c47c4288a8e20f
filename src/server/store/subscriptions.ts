import { and, eq, getTableColumns, gt, isNull, notInArray, or, type SQL } from "drizzle-orm";
import type { Db } from "./database.ts";
import { credentials, pushKeys, pushSubscriptions } from "./schema.ts";

export type SubscriptionRow = typeof pushSubscriptions.$inferSelect;
export type PushKeys = typeof pushKeys.$inferSelect;

/** Reading returns no subscription that has expired, or whose login has ended. */
export class Subscriptions {
  readonly #db: Db;

  constructor(db: Db) {
    this.#db = db;
  }

  /** `make` is called the first time only: every subscription is bound to these keys. */
  keys(make: () => PushKeys): PushKeys {
    return this.#db.select().from(pushKeys).get() ?? this.#db.insert(pushKeys).values(make()).returning().get();
  }

  ofLogin(loginId: string): SubscriptionRow | undefined {
    return this.#current(eq(pushSubscriptions.loginId, loginId))[0];
  }

  ofUser(userId: string): SubscriptionRow[] {
    return this.#current(eq(credentials.userId, userId));
  }

  /** Replaces the login's earlier subscription, and the same browser's under another login. */
  put(row: SubscriptionRow): void {
    const earlier = or(eq(pushSubscriptions.loginId, row.loginId), eq(pushSubscriptions.endpoint, row.endpoint));
    this.#db.delete(pushSubscriptions).where(earlier).run();
    this.#db.insert(pushSubscriptions).values(row).run();
  }

  noteFailure(endpoint: string, failure: string | null): void {
    this.#db.update(pushSubscriptions).set({ failure }).where(eq(pushSubscriptions.endpoint, endpoint)).run();
  }

  remove(endpoint: string): void {
    this.#db.delete(pushSubscriptions).where(eq(pushSubscriptions.endpoint, endpoint)).run();
  }

  /** Deletes the subscriptions that have expired, or whose login has ended. */
  pruneEnded(): void {
    const current = this.#current(undefined).map(({ loginId }) => loginId);
    this.#db.delete(pushSubscriptions).where(notInArray(pushSubscriptions.loginId, current)).run();
  }

  #current(where: SQL | undefined): SubscriptionRow[] {
    const now = Date.now();
    const unexpired = or(isNull(pushSubscriptions.expiresAt), gt(pushSubscriptions.expiresAt, now));
    return this.#db
      .select(getTableColumns(pushSubscriptions))
      .from(pushSubscriptions)
      .innerJoin(credentials, eq(credentials.id, pushSubscriptions.loginId))
      .where(and(where, unexpired, isNull(credentials.ended), gt(credentials.expiresAt, now)))
      .all();
  }
}
