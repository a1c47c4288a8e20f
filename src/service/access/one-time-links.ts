import { YardError } from "../../protocol/errors.ts";
import { LOGIN_MS } from "../../protocol/limits.ts";
import type { CredentialRow } from "../../store/credentials.ts";
import type { Store } from "../../store/store.ts";
import { record } from "../audit-trail.ts";
import { hashSecret, newSecret } from "./secrets.ts";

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
