/** What to tell someone whose link, login or share has ended: what happened, and whom to ask. */
import { type ErrorCode, YardError } from "../../protocol/errors.ts";
import type { CredentialRow } from "../store/credentials.ts";
import type { Store } from "../store/store.ts";
import type { Caller } from "./caller.ts";
import { hashSecret } from "./secrets.ts";

/** A refusal that is written for a person in a browser. */
export class AccessEnded extends YardError {
  readonly title: string;

  constructor(title: string, message: string, code: ErrorCode = "unauthorized") {
    super(code, message);
    this.title = title;
  }
}

export function endedCredentials(store: Store, cookies: string[]): CredentialRow[] {
  return cookies.flatMap((cookie) => store.credentials.findEnded("secretHash", hashSecret(cookie)) ?? []);
}

/** For a cookie or a link that has ended, or a link that another browser has used. */
export function whyEnded(store: Store, row: CredentialRow, held: "cookie" | "link", code?: ErrorCode): AccessEnded {
  const { kind, ended, userId, userName, expiresAt } = row;
  const [admin] = store.users.admins();
  const expired = expiresAt !== null && expiresAt <= Date.now();
  const what = ended
    ? "was revoked"
    : expired
      ? "has expired"
      : "has been used in another browser, and works only once";
  if (kind === "share") {
    const message =
      ended === "user_removed"
        ? `${userName}, who shared this terminal, no longer has an account here. Ask ${admin?.name} if you still need access.`
        : `Your guest link ${what}. Ask ${userName} for a new one.`;
    return new AccessEnded("This link no longer works", message, code);
  }
  if (ended === "user_removed") {
    const message = `An administrator removed ${userName} from this yard. Ask ${admin?.name} if you still need access.`;
    return new AccessEnded("Your account was removed", message);
  }
  const cause =
    held === "link"
      ? `This login link ${what}.`
      : ended
        ? "This browser was logged out."
        : "This browser's login has expired.";
  const remedy = userId === admin?.id ? "run `yard open` on the server's machine" : `ask ${admin?.name}`;
  const message = `${cause} For a new link, ${remedy}, or use Settings → Devices in a browser that is logged in.`;
  return new AccessEnded("Log in to yard", message);
}

/**
 * Why the caller has lost access to a terminal. Null unless they have seen it before, so that strangers learn nothing.
 */
export function whyHidden(store: Store, caller: Caller, cookies: string[], terminalId: string): AccessEnded | null {
  const link = endedCredentials(store, cookies).find((row) => row.terminalId === terminalId);
  if (link) return whyEnded(store, link, "cookie", "not_found");
  const row = store.terminals.get(terminalId);
  if (row?.sharing !== "private" || !caller.user || caller.user.id === row.ownerId) return null;
  if (!store.audit.hasViewed(caller.user.id, terminalId)) return null;
  const message = `${row.ownerName} has made this terminal private. Ask ${row.ownerName} to share it again.`;
  return new AccessEnded("No longer shared with you", message, "not_found");
}
