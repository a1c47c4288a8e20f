import type { AuditDetail } from "../../protocol/server.ts";
import type { NamedTable } from "../store/audit.ts";
import type { Store } from "../store/store.ts";

/** Where the id in each field of `detail` is looked up. A person is a user, or a guest who goes by their link's id. */
const NAMED_FIELDS: Record<string, NamedTable | "person"> = {
  terminal: "terminals",
  user: "person",
  owner: "person",
  to: "person",
  from: "person",
  share: "person",
  host: "hosts",
  project: "projects",
  token: "credentials",
  login: "credentials",
};

/** `detail` holds ids, names, sizes and counts: never anything that a terminal printed or was sent. */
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
    userName: who && isGuest(who.id) && who.name !== who.id ? markedAsGuest(who.name) : who?.name,
    terminalId: terminal?.id,
    readerId: terminal?.ownerId ?? who?.id,
    detail,
  };
  store.eventually(() => store.audit.add({ ...entry, names: currentNames(store, terminal?.id ?? null, detail) }));
}

/** The current names of the terminal and of the ids in `detail`, by field. Ids without a name are left out. */
export function currentNames(store: Store, terminal: string | null, detail: AuditDetail): Record<string, string> {
  const names: Record<string, string> = {};
  for (const [field, table] of Object.entries(NAMED_FIELDS)) {
    const id = field === "terminal" ? terminal : detail[field];
    if (typeof id !== "string") continue;
    const name = table === "person" ? personName(store, id) : store.audit.nameIn(table, id);
    if (name) names[field] = name;
  }
  return names;
}

/**
 * `known` is the name that an entry already has. A guest's name is always marked, since a user may have the same one.
 */
export function personName({ audit }: Store, id: string, known?: string | null): string | undefined {
  const own = known === id ? undefined : known;
  if (!isGuest(id)) return own ?? audit.nameIn("users", id);
  const name = own ?? audit.nameIn("credentials", id) ?? audit.actorName(id) ?? id;
  return name === id || name === "guest" ? "a guest" : markedAsGuest(name);
}

function isGuest(id: string): boolean {
  return id.startsWith("s_");
}

function markedAsGuest(name: string): string {
  return name === "guest" || name.endsWith(" (guest)") ? name : `${name} (guest)`;
}

/** Deletes old entries, and the records of terminals that ended as long ago. Returns how many entries were deleted. */
export function prune(store: Store, olderThanMs: number): number {
  const before = Date.now() - olderThanMs;
  return store.transaction(() => {
    store.terminals.pruneEnded(before);
    return store.audit.prune(before);
  });
}
