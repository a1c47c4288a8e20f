import { YardError } from "../../protocol/errors.ts";
import type { Scope } from "../../protocol/words.ts";
import type { CredentialRow } from "../store/credentials.ts";
import type { HostRow } from "../store/hosts.ts";
import type { Store } from "../store/store.ts";
import type { UserRow } from "../store/users.ts";

export interface Caller {
  /** Null for a guest. */
  user: UserRow | null;
  /** The token or login. Null for a guest, and for the local owner on the Unix socket. */
  credential: CredentialRow | null;
  /** The credential's scope, and any that the request asked to be held to. Each scope only takes rights away. */
  scopes: Scope[];
  /** The one project that a token is limited to. */
  projectId: string | null;
  /** Guest links that this browser has opened. */
  shares: CredentialRow[];
  /** What the local owner's CLI passes on to the terminals that it opens. */
  loginVariables?: Record<string, string>;
}

/** What the access checks need to read. */
export interface AccessContext {
  readonly store: Store;
  readonly server: { readonly enableShell: boolean };
  readonly caller: Caller;
}

/** Requires a user, not a guest. Any scope will do. */
export function requireUser(caller: Caller): UserRow {
  if (caller.user) return caller.user;
  throw new YardError("forbidden", "A guest link gives access to one terminal and nothing else.");
}

export function requireWriting(caller: Caller): void {
  if (caller.scopes.includes("read"))
    throw new YardError("forbidden", "This token can only read. Use one with the scope full.");
}

export function requireFullScope(caller: Caller): void {
  requireWriting(caller);
  if (caller.scopes.includes("agents")) {
    throw new YardError(
      "forbidden",
      "The scope agents only starts agents and talks to them. Use a token with the scope full, or `yard mcp --allow-shells`.",
    );
  }
}

/** Requires a user with the full scope, so that a limited token cannot give itself more rights. */
export function requireAccount(caller: Caller): UserRow {
  const user = requireUser(caller);
  requireFullScope(caller);
  if (caller.projectId) throw new YardError("forbidden", "This token is limited to one project's terminals.");
  return user;
}

export function requireAdmin(caller: Caller): UserRow {
  const user = requireAccount(caller);
  if (user.role !== "admin") throw new YardError("forbidden", "Only an administrator may do this.");
  return user;
}

export function mayOpenOn(caller: Caller, host: Pick<HostRow, "ownerId">): boolean {
  return caller.user !== null && (caller.user.role === "admin" || caller.user.id === host.ownerId);
}

/** Undefined for an administrator, who sees everyone's records; otherwise the caller's own id. */
export function ownUnlessAdmin(user: UserRow): string | undefined {
  return user.role === "admin" ? undefined : user.id;
}
