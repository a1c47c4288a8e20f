import { LOGIN_MS } from "../../protocol/limits.ts";
import { record } from "../audit/trail.ts";
import type { CredentialRow } from "../store/credentials.ts";
import type { Store } from "../store/store.ts";
import { AccessEnded, whyEnded } from "./ended-access.ts";
import { hashSecret, newSecret } from "./secrets.ts";

export interface LinkOpener {
  device: string;
  cookies: string[];
  /** Whether the person has agreed to log this browser out of another account. */
  replace: boolean;
}

export type OpenedLink =
  /** `cookie` is null when this browser had opened the link before, or needs none. */
  | { credential: CredentialRow; cookie: string | null }
  /** The link is not used up: it would replace the login of `loggedInAs`. */
  | { credential: CredentialRow; loggedInAs: string };

/** Trades a one-time link for a cookie. */
export function openLink(store: Store, kind: "login" | "share", link: string, browser: LinkOpener): OpenedLink {
  const hash = hashSecret(link);
  const found = store.credentials.get("linkHash", hash);
  const held = browser.cookies.flatMap((cookie) => store.credentials.get("secretHash", hashSecret(cookie)) ?? []);
  if (found?.kind === kind && held.some(({ id }) => id === found.id)) return { credential: found, cookie: null };
  if (found?.kind !== kind || found.secretHash) {
    const known = found ?? store.credentials.findEnded("linkHash", hash);
    throw known?.kind === kind ? whyEnded(store, known, "link") : unknownLink();
  }
  const current = held.find((each) => each.kind === "login");
  // Whoever made a guest link may try it before sending it on.
  if (kind === "share" && current?.userId === found.userId) return { credential: found, cookie: null };
  if (kind === "login" && current && current.userId !== found.userId && !browser.replace) {
    return { credential: found, loggedInAs: current.userName };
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

function unknownLink(): AccessEnded {
  const message =
    "This link is incomplete, or expired long ago. Check that it was copied whole, or ask whoever sent it for a new one.";
  return new AccessEnded("This link does not work", message);
}
