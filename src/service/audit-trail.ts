import type { AuditDetail } from "../protocol/server.ts";
import type { Store } from "../store/store.ts";

/** `detail` holds ids, sizes and counts: never anything that a terminal printed or was sent. */
export function record(
  store: Store,
  who: { id: string; name: string } | null,
  action: string,
  detail: AuditDetail = {},
  terminal?: { id: string; ownerId: string },
): void {
  const entry = {
    at: Date.now(),
    action,
    userId: who?.id,
    userName: who?.name,
    terminalId: terminal?.id,
    readerId: terminal?.ownerId ?? who?.id,
    detail,
  };
  store.eventually(() => store.audit.add(entry));
}

/** Ended terminals' records age out with the entries about them. Returns how many entries went. */
export function prune(store: Store, olderThanMs: number): number {
  const before = Date.now() - olderThanMs;
  return store.transaction(() => {
    store.terminals.pruneEnded(before);
    return store.audit.prune(before);
  });
}
