/** From secrets to callers. */
import { YardError } from "../../protocol/errors.ts";
import { LOGIN_MS } from "../../protocol/limits.ts";
import type { Scope } from "../../protocol/words.ts";
import type { CredentialRow } from "../../store/credentials.ts";
import type { Store } from "../../store/store.ts";
import type { UserRow } from "../../store/users.ts";
import { record } from "../audit-trail.ts";
import type { Acting } from "../context.ts";
import type { Caller } from "./caller.ts";
import { hashSecret, newSecret } from "./secrets.ts";

/** `lastUsedAt` is this coarse, so that reading does not cost a write. */
const USE_RECORDED_MS = 60_000;

export interface Proof {
  /** The request came through the Unix socket. */
  local: boolean;
  token?: string;
  cookies: string[];
  /** A scope that the caller asks to be held to. */
  scope?: Scope;
}

/** `owner` is whom the Unix socket speaks for. */
export function authenticate(store: Store, owner: UserRow, proof: Proof): Caller {
  const caller = identify(store, owner, proof);
  return proof.scope ? { ...caller, scopes: [...caller.scopes, proof.scope] } : caller;
}

function identify(store: Store, owner: UserRow, { local, token, cookies }: Proof): Caller {
  if (token !== undefined) {
    const credential = use(store, token);
    const caller = credential?.kind === "token" ? callerOf(store, credential, []) : null;
    if (caller) return caller;
    throw new YardError(
      "unauthorized",
      "This token is unknown, expired or revoked. Make one with `yard token create`.",
    );
  }
  if (local) return { user: owner, credential: null, scopes: [], projectId: null, shares: [] };
  const found = cookies.flatMap((cookie) => use(store, cookie) ?? []);
  const login = found.find(({ kind }) => kind === "login");
  const shares = found.filter(({ kind }) => kind === "share");
  const caller = callerOf(store, login, shares);
  if (caller) return caller;
  throw new YardError(
    "unauthorized",
    "Log in with the link from `yard open`, or send a token from `yard token create` as `Authorization: Bearer`.",
  );
}

/** The same caller as things stand now. Null if nothing that they showed still holds. */
export function reauthenticate(store: Store, caller: Caller): Caller | null {
  if (caller.user && !caller.credential) return caller;
  const credential = caller.credential && store.credentials.get("id", caller.credential.id);
  if (caller.credential && !credential) return null;
  const shares = caller.shares.flatMap(({ id }) => store.credentials.get("id", id) ?? []);
  const now = callerOf(store, credential ?? undefined, shares);
  return now && { ...now, scopes: caller.scopes };
}

/** For after a wait: a revocation during it found nothing to end. Throws `unauthorized`. */
export function asOfNow(acting: Acting): Acting {
  const caller = reauthenticate(acting.store, acting.caller);
  if (!caller) throw new YardError("unauthorized", "Your access has ended.");
  return { ...acting, caller };
}

/** The id of the host that this token belongs to. */
export function authenticateHost(store: Store, token: string | undefined): string {
  const credential = token === undefined ? undefined : use(store, token);
  if (credential?.kind === "host" && credential.hostId) return credential.hostId;
  throw new YardError("unauthorized", "The server does not know this host token. Get one with `yard host add NAME`.");
}

export interface OpenedLink {
  credential: CredentialRow;
  /** The new cookie. Null when this browser had opened the link before. */
  cookie: string | null;
}

/** Trades a one-time link for a cookie. */
export function openLink(
  store: Store,
  kind: "login" | "share",
  link: string,
  browser: { device: string; cookies: string[] },
): OpenedLink {
  const found = store.credentials.get("linkHash", hashSecret(link));
  if (found?.kind === kind && browser.cookies.some((cookie) => hashSecret(cookie) === found.secretHash)) {
    return { credential: found, cookie: null };
  }
  if (found?.kind !== kind || found.secretHash) {
    const remedy = kind === "login" ? "Run `yard open` for a new one, or ask an administrator." : "Ask for a new one.";
    throw new YardError("unauthorized", `This link has been used, has expired or was revoked. ${remedy}`);
  }
  const secret = newSecret();
  const now = Date.now();
  const login = kind === "login" ? { name: browser.device, createdAt: now, expiresAt: now + LOGIN_MS } : {};
  const changes = { secretHash: secret.hash, lastUsedAt: now, ...login };
  store.credentials.update(found.id, changes);
  if (kind === "login") record(store, { id: found.userId, name: found.userName }, "login.created", { login: found.id });
  else record(store, found, "share.opened", {}, store.terminals.get(found.terminalId ?? ""));
  return { credential: { ...found, ...changes }, cookie: secret.text };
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
