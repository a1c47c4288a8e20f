import { MAX_TIMER_MS } from "../../protocol/limits.ts";
import type { Store } from "../store/store.ts";
import { reauthenticate } from "./authentication.ts";
import type { Caller } from "./caller.ts";

interface Watched {
  caller: Caller;
  allowed(caller: Caller): boolean;
  lost(): void;
  expiry?: Timer;
}

/** Sockets, event streams and waits outlive the check that let them in. Each is checked again here, and ended with its access. */
export class AccessWatch {
  readonly #watched = new Set<Watched>();
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Returns the function that stops watching. */
  watch(caller: Caller, allowed: Watched["allowed"], lost: Watched["lost"]): () => void {
    const watched: Watched = { caller, allowed, lost };
    this.#watched.add(watched);
    this.#awaitExpiry(watched);
    return () => this.#release(watched);
  }

  /** To be called after anything that takes access away. */
  recheck(): void {
    for (const watched of this.#watched) this.#check(watched);
  }

  #check(watched: Watched): void {
    if (this.#stillAllowed(watched)) {
      this.#awaitExpiry(watched);
      return;
    }
    this.#release(watched);
    watched.lost();
  }

  #stillAllowed(watched: Watched): boolean {
    try {
      const caller = reauthenticate(this.#store, watched.caller);
      if (caller) watched.caller = caller;
      return caller !== null && watched.allowed(caller);
    } catch {
      return false;
    }
  }

  #awaitExpiry(watched: Watched): void {
    clearTimeout(watched.expiry);
    const { credential, shares } = watched.caller;
    const first = Math.min(...[credential, ...shares].map((held) => held?.expiresAt ?? Number.POSITIVE_INFINITY));
    if (!Number.isFinite(first)) return;
    watched.expiry = setTimeout(() => this.#check(watched), Math.min(Math.max(first - Date.now(), 1), MAX_TIMER_MS));
  }

  #release(watched: Watched): void {
    clearTimeout(watched.expiry);
    this.#watched.delete(watched);
  }
}
