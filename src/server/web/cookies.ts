import { withoutKey } from "../../common/pages/browser-key.ts";
import { ENDED_ACCESS_KEPT_MS, LOGIN_MS } from "../../protocol/limits.ts";

/** A browser holds at most this many of one server's cookies: its login and its guest links. */
const MAX_COOKIES = 32;
/** Ends the name of a cookie whose path has a browser's key. A request does not say which path a cookie has. */
const KEYED = "_keyed";

export interface CookieScope {
  path: string;
  secure: boolean;
}

/** Whether any yard gave a cookie this name. */
export function isYardCookie(name: string): boolean {
  return /^yard_[0-9a-f]{8}_\w+$/.test(name);
}

/** Browsers share cookies between ports, so each server on a machine names its own apart. */
export class CookieJar {
  readonly prefix: string;

  constructor(homeDir: string) {
    this.prefix = `yard_${new Bun.CryptoHasher("sha256").update(homeDir).digest("hex").slice(0, 8)}_`;
  }

  /** The newest first, but for the login under a key: no cookie that another port has set may come before it. */
  read(request: Request): string[] {
    const own = this.#own(request);
    const login = own.get(`login${KEYED}`);
    return [...new Set([...(login ? [login] : []), ...[...own.values()].reverse()])].slice(0, MAX_COOKIES);
  }

  /** `slot` keeps a guest link's cookie from replacing the login. */
  set(slot: string, value: string, expiresAt: number, { path, secure }: CookieScope): string {
    const maxAge = Math.max(0, Math.ceil((expiresAt - Date.now()) / 1000));
    const name = this.prefix + slot + (withoutKey(path) === path ? "" : KEYED);
    return new Bun.Cookie(name, value, { path, secure, maxAge, httpOnly: true, sameSite: "strict" }).serialize();
  }

  clear(request: Request, scope: CookieScope): string[] {
    return [...this.#own(request).keys()].map((slot) => this.set(slot.replace(KEYED, ""), "", 0, scope));
  }

  /** Puts under the browser's key the cookies that it still sends to every port, as those of release 0.1.0. */
  moveUnderKey(request: Request, scope: CookieScope, response: Headers): void {
    const root = { ...scope, path: withoutKey(scope.path) };
    if (root.path === scope.path) return;
    const own = this.#own(request);
    for (const [slot, value] of [...own].filter(([slot]) => !slot.endsWith(KEYED)).slice(0, MAX_COOKIES)) {
      const replaced = response.getSetCookie().some((cookie) => cookie.startsWith(`${this.prefix}${slot}${KEYED}=`));
      if (!replaced && !own.has(slot + KEYED))
        response.append("set-cookie", this.set(slot, value, Date.now() + LOGIN_MS + ENDED_ACCESS_KEPT_MS, scope));
      response.append("set-cookie", this.set(slot, "", 0, root));
    }
  }

  /** By slot. Of two with one name, the first has the longer path. */
  #own(request: Request): Map<string, string> {
    const own = new Map<string, string>();
    for (const [name, value] of new Bun.CookieMap(request.headers.get("cookie") ?? "")) {
      if (name.startsWith(this.prefix) && isYardCookie(name)) own.getOrInsert(name.slice(this.prefix.length), value);
    }
    return own;
  }
}
