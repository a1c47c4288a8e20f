import type { Server } from "bun";
import type { SocketHandler } from "../../common/link/accept.ts";
import { YardError } from "../../protocol/errors.ts";
import { LOGIN_VARIABLES_HEADER, SCOPE_HEADER, SCOPES } from "../../protocol/words.ts";
import type { CallerVerbs } from "../verbs/caller-verbs.ts";
import type { Verbs } from "../verbs/verbs.ts";
import type { CookieJar, CookieScope } from "./cookies.ts";
import type { FailedLogins } from "./failed-logins.ts";
import type { RequestSource } from "./guards.ts";
import type { Previews } from "./previews/previews.ts";

/** A request that has passed the guards. */
export interface GuardedRequest extends RequestSource {
  /** The request as Bun knows it, before any sub-path was taken off. */
  original: Request;
  server: Server<SocketHandler>;
}

export type Visit = CallerVerbs & {
  /** The path under which this visitor sees yard, with a slash at each end: the value for `<base href>`. */
  readonly base: string;
  readonly portPreviews: Previews;
};

/** What every route is given. */
export class Web {
  readonly #guarded = new WeakMap<Request, GuardedRequest>();
  readonly verbs: Verbs;
  readonly cookies: CookieJar;
  readonly failedLogins: FailedLogins;
  readonly previews: Previews;

  constructor(verbs: Verbs, cookies: CookieJar, failedLogins: FailedLogins, previews: Previews) {
    this.previews = previews;
    this.verbs = verbs;
    this.cookies = cookies;
    this.failedLogins = failedLogins;
  }

  passedGuards(request: Request, guarded: GuardedRequest): void {
    this.#guarded.set(request, guarded);
  }

  guarded(request: Request): GuardedRequest | undefined {
    return this.#guarded.get(request);
  }

  /** Works for any request, even a refused one. */
  base(request: Request): string {
    return this.guarded(request)?.base ?? "/";
  }

  cookieScope(request: Request): CookieScope {
    return { path: this.base(request), secure: this.guarded(request)?.secure ?? false };
  }

  /** Who is asking. Throws `unauthorized`. */
  visit(request: Request): Visit {
    const { headers } = request;
    const guarded = this.guarded(request);
    const asked = headers.get(SCOPE_HEADER);
    const scope = SCOPES.find((known) => known === asked);
    if (asked !== null && !scope)
      throw new YardError("invalid_request", `${SCOPE_HEADER}: must be ${SCOPES.join(", ")}`);
    const token = bearerToken(request);
    const local = guarded?.local ?? false;
    const login = headers.get(LOGIN_VARIABLES_HEADER);
    const loginVariables = login ? Object.fromEntries(new URLSearchParams(login)) : undefined;
    const verbs = this.failedLogins.count(guarded?.client, token, () =>
      this.verbs.forCaller(
        { local, token, cookies: this.cookies.read(request), scope, loginVariables },
        request.signal,
      ),
    );
    if (!local && token === undefined && guarded?.needsOrigin) {
      throw new YardError(
        "forbidden",
        "A write or a WebSocket made with the login cookie must carry this site's Origin header.",
      );
    }
    return Object.assign(verbs, { base: this.base(request), portPreviews: this.previews });
  }

  /** False if the request does not ask for a WebSocket. */
  upgrade(request: Request, handler: SocketHandler): boolean {
    const guarded = this.guarded(request);
    return guarded?.server.upgrade(guarded.original, { data: handler }) ?? false;
  }

  /** Lets a quiet request outlast the idle time-out. */
  keepOpen(request: Request): void {
    const guarded = this.guarded(request);
    guarded?.server.timeout(guarded.original, 0);
  }
}

export function bearerToken(request: Request): string | undefined {
  // Other schemes belong to a proxy in front, such as one asking for a password.
  return /^Bearer\b\s*(.*)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
