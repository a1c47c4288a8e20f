import type { Server } from "bun";
import type { SocketHandler } from "../link/accept.ts";
import { YardError } from "../protocol/errors.ts";
import { SCOPE_HEADER, SCOPES } from "../protocol/words.ts";
import type { Service } from "../service/service.ts";
import type { Session } from "../service/session.ts";
import type { CookieJar } from "./cookies.ts";
import type { FailedLogins } from "./failed-logins.ts";
import type { Approach } from "./guards.ts";

/** A request that has passed the guards. */
export interface Arrival extends Approach {
  /** The request as Bun knows it, before any sub-path was taken off. */
  original: Request;
  server: Server<SocketHandler>;
}

export type Visit = Session & {
  /** The path under which this visitor sees yard, with a slash at each end: the value for `<base href>`. */
  readonly base: string;
};

/** What every route is given. */
export class Web {
  readonly #arrivals = new WeakMap<Request, Arrival>();
  readonly service: Service;
  readonly cookies: CookieJar;
  readonly failedLogins: FailedLogins;

  constructor(service: Service, cookies: CookieJar, failedLogins: FailedLogins) {
    this.service = service;
    this.cookies = cookies;
    this.failedLogins = failedLogins;
  }

  arrived(request: Request, arrival: Arrival): void {
    this.#arrivals.set(request, arrival);
  }

  arrival(request: Request): Arrival | undefined {
    return this.#arrivals.get(request);
  }

  /** Works for any request, even a refused one. */
  base(request: Request): string {
    return this.arrival(request)?.base ?? "/";
  }

  /** Who is asking. Throws `unauthorized`. */
  visit(request: Request): Visit {
    const { headers } = request;
    const arrival = this.arrival(request);
    const asked = headers.get(SCOPE_HEADER);
    const scope = SCOPES.find((known) => known === asked);
    if (asked !== null && !scope)
      throw new YardError("invalid_request", `${SCOPE_HEADER}: must be ${SCOPES.join(", ")}`);
    const token = bearerToken(request);
    const local = arrival?.local ?? false;
    const session = this.failedLogins.count(arrival?.client, token, () =>
      this.service.session({ local, token, cookies: this.cookies.read(request), scope }, request.signal),
    );
    if (!local && token === undefined && arrival?.needsOrigin) {
      throw new YardError(
        "forbidden",
        "A write or a WebSocket made with the login cookie must carry this site's Origin header.",
      );
    }
    return Object.assign(session, { base: this.base(request) });
  }

  /** False if the request does not ask for a WebSocket. */
  upgrade(request: Request, handler: SocketHandler): boolean {
    const arrival = this.arrival(request);
    return arrival?.server.upgrade(arrival.original, { data: handler }) ?? false;
  }

  /** Lets a quiet request outlast the idle time-out. */
  keepOpen(request: Request): void {
    const arrival = this.arrival(request);
    arrival?.server.timeout(arrival.original, 0);
  }
}

export function bearerToken(request: Request): string | undefined {
  // Other schemes belong to a proxy in front, such as one asking for a password.
  return /^Bearer\b\s*(.*)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
}
