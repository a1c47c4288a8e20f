/** A browser holds at most this many of one server's cookies: its login and its guest links. */
const MAX_COOKIES = 32;

export interface CookieScope {
  path: string;
  secure: boolean;
}

/** Browsers share cookies between ports, so each server on a machine names its own apart. */
export class CookieJar {
  readonly #prefix: string;

  constructor(homeDir: string) {
    this.#prefix = `yard_${new Bun.CryptoHasher("sha256").update(homeDir).digest("hex").slice(0, 8)}`;
  }

  /** The newest first. */
  read(request: Request): string[] {
    return [...this.#own(request)]
      .map(([, value]) => value)
      .reverse()
      .slice(0, MAX_COOKIES);
  }

  /** `slot` keeps a guest link's cookie from replacing the login. */
  set(slot: string, value: string, expiresAt: number, { path, secure }: CookieScope): string {
    const maxAge = Math.max(0, Math.ceil((expiresAt - Date.now()) / 1000));
    return new Bun.Cookie(`${this.#prefix}_${slot}`, value, {
      path,
      secure,
      maxAge,
      httpOnly: true,
      sameSite: "strict",
    }).serialize();
  }

  clear(request: Request, scope: CookieScope): string[] {
    return this.#own(request).map(([name]) => this.set(name.slice(this.#prefix.length + 1), "", 0, scope));
  }

  #own(request: Request): [string, string][] {
    const header = request.headers.get("cookie");
    return header
      ? [...new Bun.CookieMap(header)].filter(([name]) => name.startsWith(`${this.#prefix}_`) && /^\w+$/.test(name))
      : [];
  }
}
