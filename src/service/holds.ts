import { MAX_TIMER_MS } from "../protocol/limits.ts";
import type { Store } from "../store/store.ts";
import { reauthenticate } from "./authentication.ts";
import type { Caller } from "./caller.ts";

interface Hold {
  caller: Caller;
  allowed(caller: Caller): boolean;
  lost(): void;
  expiry?: Timer;
}

/** Sockets, event streams and waits outlive the check that let them in. Each is held here and ended when access is. */
export class Holds {
  private readonly holds = new Set<Hold>();

  constructor(private readonly store: Store) {}

  /** Returns the function that lets go. */
  hold(caller: Caller, allowed: Hold["allowed"], lost: Hold["lost"]): () => void {
    const hold: Hold = { caller, allowed, lost };
    this.holds.add(hold);
    this.awaitExpiry(hold);
    return () => this.release(hold);
  }

  /** To be called after anything that takes access away. */
  recheck(): void {
    for (const hold of this.holds) this.check(hold);
  }

  private check(hold: Hold): void {
    if (this.stillAllowed(hold)) {
      this.awaitExpiry(hold);
      return;
    }
    this.release(hold);
    hold.lost();
  }

  private stillAllowed(hold: Hold): boolean {
    try {
      const caller = reauthenticate(this.store, hold.caller);
      if (caller) hold.caller = caller;
      return caller !== null && hold.allowed(caller);
    } catch {
      return false;
    }
  }

  private awaitExpiry(hold: Hold): void {
    clearTimeout(hold.expiry);
    const { credential, shares } = hold.caller;
    const first = Math.min(...[credential, ...shares].map((held) => held?.expiresAt ?? Number.POSITIVE_INFINITY));
    if (!Number.isFinite(first)) return;
    hold.expiry = setTimeout(() => this.check(hold), Math.min(Math.max(first - Date.now(), 1), MAX_TIMER_MS));
  }

  private release(hold: Hold): void {
    clearTimeout(hold.expiry);
    this.holds.delete(hold);
  }
}
