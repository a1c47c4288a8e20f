/** Finds who a request's token, cookies or socket belong to. */

import { YardError } from "../../protocol/errors.ts";
import type { Scope } from "../../protocol/words.ts";
import type { CredentialRow } from "../store/credentials.ts";
import type { Store } from "../store/store.ts";
import type { UserRow } from "../store/users.ts";
import type { AccessContext, Caller } from "./caller.ts";
import { endedCredentials, whyEnded } from "./ended-access.ts";
import { hashSecret } from "./secrets.ts";

/** `lastUsedAt` is this coarse, so that reading does not cost a write. */
const USE_RECORDED_MS = 60_000;

export interface Proof {
  /** The request came through the Unix socket. */
  local: boolean;
  token?: string;
  cookies: string[];
  /** A scope that the caller asks to be held to. */
  scope?: Scope;
  loginVariables?: Caller["loginVariables"];
}

/** `owner` is the user as whom requests over the Unix socket act. */
export function authenticate(store: Store, owner: UserRow, proof: Proof): Caller {
  const caller = identify(store, owner, proof);
  return proof.scope ? { ...caller, scopes: [...caller.scopes, proof.scope] } : caller;
}

function identify(store: Store, owner: UserRow, { local, token, cookies, loginVariables }: Proof): Caller {
  if (token !== undefined) {
    const credential = use(store, token);
    const caller = credential?.kind === "token" ? callerOf(store, credential, []) : null;
    if (caller) return caller;
    throw new YardError(
      "unauthorized",
      "This token is unknown, expired or revoked. Make one with `yard token create`.",
    );
  }
  if (local) return { user: owner, credential: null, scopes: [], projectId: null, shares: [], loginVariables };
  const found = cookies.flatMap((cookie) => use(store, cookie) ?? []);
  const login = found.find(({ kind }) => kind === "login");
  const shares = found.filter(({ kind }) => kind === "share");
  const caller = callerOf(store, login, shares);
  if (caller) return caller;
  const [ended] = endedCredentials(store, cookies);
  if (ended) throw whyEnded(store, ended, "cookie");
  throw new YardError(
    "unauthorized",
    "Log in with the link from `yard open`, or send a token from `yard token create` as `Authorization: Bearer`.",
  );
}

/** The caller with their current rights. Null if all of their credentials have ended. */
export function reauthenticate(store: Store, caller: Caller): Caller | null {
  if (caller.user && !caller.credential) return caller;
  const credential = caller.credential && store.credentials.get("id", caller.credential.id);
  if (caller.credential && !credential) return null;
  const shares = caller.shares.flatMap(({ id }) => store.credentials.get("id", id) ?? []);
  const now = callerOf(store, credential ?? undefined, shares);
  return now && { ...now, scopes: caller.scopes };
}

/** Checks the caller again after an `await`, during which their access may have been revoked. Throws `unauthorized`. */
export function asOfNow<T extends AccessContext>(context: T): T {
  const caller = reauthenticate(context.store, context.caller);
  if (!caller) throw new YardError("unauthorized", "Your access has ended.");
  return { ...context, caller };
}

/** The id of the host that this token belongs to. */
export function authenticateHost(store: Store, token: string | undefined): string {
  const credential = token === undefined ? undefined : use(store, token);
  if (credential?.kind === "host" && credential.hostId) return credential.hostId;
  throw new YardError("unauthorized", "The server does not know this host token. Get one with `yard host add NAME`.");
}

function use(store: Store, secret: string): CredentialRow | undefined {
  const credential = store.credentials.get("secretHash", hashSecret(secret));
  const now = Date.now();
  if (credential && now - (credential.lastUsedAt ?? 0) > USE_RECORDED_MS) {
    store.eventually(() => store.credentials.update(credential.id, { lastUsedAt: now }));
  }
  return credential;
}

function callerOf(store: Store, credential: CredentialRow | undefined, shares: CredentialRow[]): Caller | null {
  const user = credential && store.users.get(credential.userId);
  if (user) return { user, credential, scopes: [credential.scope], projectId: credential.projectId, shares };
  return shares.length > 0 ? { user: null, credential: null, scopes: [], projectId: null, shares } : null;
}
