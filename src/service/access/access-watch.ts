import { MAX_TIMER_MS } from "../../protocol/limits.ts";
import type { Store } from "../../store/store.ts";
import { reauthenticate } from "./authentication.ts";
import type { Caller } from "./caller.ts";

interface Watched {
  caller: Caller;
  allowed(caller: Caller): boolean;
  lost(): void;
  expiry?: Timer;
}

/** Sockets, event streams and waits outlive the check that let them in. Each is held here and ended when access is. */
export class AccessWatch {
  readonly #watched = new Set<Watched>();
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns the function that lets go. */
  watch(caller: Caller, allowed: Watched["allowed"], lost: Watched["lost"]): () => void {
    const hold: Watched = { caller, allowed, lost };
    this.#watched.add(hold);
    this.#awaitExpiry(hold);
    return () => this.#release(hold);
  }

  /** To be called after anything that takes access away. */
  recheck(): void {
    for (const hold of this.#watched) this.#check(hold);
  }

  #check(hold: Watched): void {
    if (this.#stillAllowed(hold)) {
      this.#awaitExpiry(hold);
      return;
    }
    this.#release(hold);
    hold.lost();
  }

  #stillAllowed(hold: Watched): boolean {
    try {
      const caller = reauthenticate(this.#store, hold.caller);
      if (caller) hold.caller = caller;
      return caller !== null && hold.allowed(caller);
    } catch {
      return false;
    }
  }

  #awaitExpiry(hold: Watched): void {
    clearTimeout(hold.expiry);
    const { credential, shares } = hold.caller;
    const first = Math.min(...[credential, ...shares].map((held) => held?.expiresAt ?? Number.POSITIVE_INFINITY));
    if (!Number.isFinite(first)) return;
    hold.expiry = setTimeout(() => this.#check(hold), Math.min(Math.max(first - Date.now(), 1), MAX_TIMER_MS));
  }

  #release(hold: Watched): void {
    clearTimeout(hold.expiry);
    this.#watched.delete(hold);
  }
}
