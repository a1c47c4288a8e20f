import type { Server } from "bun";
import { Elysia } from "elysia";
import { serveSocket } from "../../common/home/serve-socket.ts";
import { ACCEPTED_SOCKETS, type SocketHandler } from "../../common/link/accept.ts";
import { keyOf } from "../../common/pages/browser-key.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import { MAX_UPLOAD_BYTES } from "../../protocol/limits.ts";
import { TICKET_HEADER } from "../../protocol/words.ts";
import type { Verbs } from "../verbs/verbs.ts";
import { apiRoutes } from "./api.ts";
import { assetRoutes } from "./assets.ts";
import { compressedPage } from "./compression.ts";
import { Web } from "./context.ts";
import { CookieJar } from "./cookies.ts";
import { entrance } from "./entrance.ts";
import { FailedLogins } from "./failed-logins.ts";
import { Gate } from "./gate.ts";
import { guard, harden, LOCAL_SOURCE, subPathOf } from "./guards.ts";
import { loginRoutes } from "./login.ts";
import { errorPage } from "./pages/error.tsx";
import { pageRoutes } from "./pages/routes.ts";
import { Previews } from "./previews/previews.ts";

/** Routes refuse by their own limits, in words. Past this Bun cuts a body off with a bare 413. */
const MAX_BODY_BYTES = 10 * MAX_UPLOAD_BYTES;
const LULL_LOOK_MS = 2;

export interface AppOptions {
  homeDir: string;
  publicUrl: URL | null;
  previewOrigins: string[];
  report(line: string): void;
}

/**
 * Elysia routes; `Bun.serve` listens. Keeping the listeners out of Elysia gives routes Bun's own WebSockets, which
 * Elysia's would wrap with text coercion, and lets one application answer on TCP and on the Unix socket.
 */
export class App {
  readonly #web: Web;
  readonly #routes = new Elysia();
  readonly #gate = new Gate();
  /** Requests that a restart would cut short. */
  #underWay = 0;
  /** Set just before a restart: a connection that stayed open could bring a request that nobody reads. */
  closing = false;

  static async create(verbs: Verbs, options: AppOptions): Promise<App> {
    return new App(verbs, await assetRoutes(), options);
  }

  readonly #options: AppOptions;

  private constructor(verbs: Verbs, assets: Elysia, options: AppOptions) {
    this.#options = options;
    const web = new Web(
      verbs,
      new CookieJar(options.homeDir),
      new FailedLogins(),
      new Previews(options.previewOrigins),
    );
    this.#web = web;
    this.#routes
      .onError({ as: "global" }, ({ request, code, error }) =>
        this.#refuse(request, routingError(request, code) ?? error),
      )
      .use(apiRoutes(web))
      .use(loginRoutes(web))
      .use(pageRoutes(web))
      .use(assets);
  }

  listen(address: { port: number } | { unix: string }): Server<SocketHandler> {
    const local = "unix" in address;
    const common = {
      fetch: (request: Request, server: Server<SocketHandler>) => {
        const { previews } = this.#web;
        const origin = !local && previews.originOf(request);
        return origin ? previews.answer(request, server, origin) : this.#answer(request, server, local);
      },
      // A message is compressed only when its `send` asks for that, and shares no context with another.
      websocket: { ...ACCEPTED_SOCKETS, perMessageDeflate: !local },
      maxRequestBodySize: MAX_BODY_BYTES,
      development: false,
    };
    return local
      ? serveSocket(address.unix, common)
      : Bun.serve({ ...common, ...address, hostname: "127.0.0.1", reusePort: false });
  }

  /** Resolves to true at a moment when no request is under way, and to false at `giveUpAt`. New ones are served meanwhile. */
  async lull(giveUpAt: number): Promise<boolean> {
    // Sleeps at least once, so that the last answer has left.
    do await Bun.sleep(LULL_LOOK_MS);
    while (this.#underWay > 0 && performance.now() < giveUpAt);
    return this.#underWay === 0;
  }

  async #answer(original: Request, server: Server<SocketHandler>, local: boolean): Promise<Response> {
    // A call with a ticket goes on through the next server, and a wait may take hours.
    const counted = Number(!original.headers.has(TICKET_HEADER) && !/\/wait(\?|$)/.test(original.url));
    let response: Response;
    this.#underWay += counted;
    try {
      if (this.#gate.shut) await this.#gate.pass();
      const request = this.#admit(original, server, local);
      response = entrance(request, this.#web.base(request)) ?? (await this.#routes.fetch(request));
      // A shared cache may keep an asset, and with it any cookie that came along.
      if (!response.headers.has("cache-control"))
        this.#web.cookies.moveUnderKey(request, this.#web.cookieScope(request), response.headers);
    } catch (error) {
      response = this.#refuse(original, error);
    } finally {
      this.#underWay -= counted;
    }
    harden(response, this.#web.previews.sources);
    if (this.closing && local) response.headers.set("connection", "close");
    return response.headers.get("content-type")?.startsWith("text/html")
      ? compressedPage(original, response)
      : response;
  }

  #admit(original: Request, server: Server<SocketHandler>, local: boolean): Request {
    const { publicUrl } = this.#options;
    const url = URL.parse(original.url, "http://localhost");
    if (!url) throw new YardError("forbidden", "The Host header is not a host name and port.");
    const source = local ? LOCAL_SOURCE : guard(original, url.pathname, publicUrl);
    const below = url.pathname.slice(subPathOf(url.pathname, publicUrl).length + 1);
    const key = keyOf(below);
    const path = `/${below.slice(key.length)}`;
    // Elysia finds the path by assuming a host name of some length, so it is given a request whose shape is known.
    const plain = path === url.pathname && url.host.length >= "localhost".length && original.url.startsWith("http");
    const request = plain ? original : new Request(`http://localhost${path}${url.search}`, original);
    this.#web.passedGuards(request, { ...source, base: source.base + key, original, server });
    // Elysia would hand routes a null in place of such a parameter.
    if (!decodes(path)) throw nothingAt(request);
    return request;
  }

  #refuse(request: Request, cause: unknown): Response {
    let error = this.#web.verbs.explain(cause);
    if (!error) {
      const unexpected = !request.signal.aborted;
      if (unexpected) this.#options.report(cause instanceof Error ? (cause.stack ?? cause.message) : messageOf(cause));
      error = new YardError("internal", "The server failed. Its log has the cause.");
    }
    // A request that the guards turned away gets JSON: a page needs the base path that they work out.
    const page = this.#web.guarded(request) && !new URL(request.url).pathname.startsWith("/api/");
    const response = page ? errorPage(this.#web, request, error) : Response.json(error.body, { status: error.status });
    if (error.code === "unauthorized") response.headers.set("www-authenticate", "Bearer");
    if (error.code === "rate_limited") response.headers.set("retry-after", "60");
    return response;
  }
}

function routingError(request: Request, code: string | number): YardError | null {
  if (code === "PARSE" || code === "VALIDATION") return new YardError("invalid_request", "The request is malformed.");
  return code === "NOT_FOUND" ? nothingAt(request) : null;
}

function nothingAt({ method, url }: Request): YardError {
  return new YardError("not_found", `There is nothing at ${method} ${new URL(url).pathname.slice(0, 200)}.`);
}

function decodes(path: string): boolean {
  try {
    decodeURIComponent(path);
    return true;
  } catch {
    return false;
  }
}
