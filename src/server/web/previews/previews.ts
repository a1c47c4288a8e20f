/**
 * A terminal's port, served under an origin of its own. A page of yard's sends the browser there with a ticket for one use,
 * which it exchanges for a cookie that opens this preview and nothing else. Both are kept in memory only.
 */
import { randomBytes } from "node:crypto";
import type { Server } from "bun";
import type { SocketHandler } from "../../../common/link/accept.ts";
import { messageOf, YardError } from "../../../protocol/errors.ts";
import { PREVIEW_HEALTH_PATH } from "../../../protocol/words.ts";
import type { CallerVerbs } from "../../verbs/caller-verbs.ts";
import { openPassage, type Passage } from "./passage.ts";
import { relayRequest, relaySocket } from "./relay.ts";

const ENTER_PATH = "/.yard/enter";
const TICKET_MS = 60_000;
/** Beyond this, the oldest must be opened again. */
const MAX_GRANTS = 1000;
const LABEL = "\\d+-[a-z\\d]+";
const NEARBY = new RegExp(`^${LABEL}\\.localhost(:\\d+)?$`);

interface Grant {
  secret: string;
  origin: string;
  terminal: string;
  port: number;
  /** Whoever opened it. Their rights are looked up again for each passage, and watched while it is open. */
  visit: CallerVerbs;
  /** Their login or token. */
  holder: string;
  passage?: Promise<Passage>;
}

export class Previews {
  readonly #origins: string[];
  /** By their secrets, the least recently opened first. */
  readonly #grants = new Map<string, Grant>();
  readonly #tickets = new Map<string, Grant>();
  readonly #hosts: [origin: string, host: RegExp][];

  /** `origins` come from `preview_url`. */
  constructor(origins: string[]) {
    this.#origins = origins;
    this.#hosts = origins.map((origin) => {
      const host = origin
        .replace(/^.*\/\//, "")
        .replaceAll(".", "\\.")
        .replace("*", LABEL);
      return [origin, new RegExp(`^${host}$`)];
    });
  }

  /** For a content security policy. */
  get sources(): string[] {
    return ["http://*.localhost:*", ...this.#origins.map((origin) => origin.replace(/\*-[^.]*/, "*"))];
  }

  get proxied(): boolean {
    return this.#origins.length > 0;
  }

  /** The address that lets this browser in. `nearbyPort` is yard's own, as a browser on its machine sees that. */
  open(visit: CallerVerbs, holder: string, terminal: string, port: number, nearbyPort: string | null): string {
    const own = [...this.#grants.values()].filter((grant) => grant.holder === holder);
    const label = `${port}-${terminal.replace(/[^a-z\d]/g, "")}`;
    const choices = (
      nearbyPort === null ? this.#origins : [new URL(`http://${label}.localhost:${nearbyPort}`).origin]
    ).map((origin) => origin.replace("*", label));
    const rivals = own.filter(({ origin }) => choices.includes(origin));
    const same = rivals.find((grant) => grant.terminal === terminal && grant.port === port);
    const free = choices.find((origin) => !rivals.some((grant) => grant.origin === origin));
    const replaced = same ?? (free ? undefined : rivals[0]);
    const origin = replaced?.origin ?? free;
    if (!origin) {
      throw new YardError(
        "conflict",
        `Previews need the setting preview_url to be seen from here. Without it, run \`yard forward ${terminal} ${port}\`.`,
      );
    }
    const grant = same ?? { secret: randomBytes(32).toString("hex"), origin, terminal, port, visit, holder };
    if (replaced) this.#grants.delete(replaced.secret);
    this.#grants.set(grant.secret, grant);
    if (this.#grants.size > MAX_GRANTS) this.#grants.delete(this.#grants.keys().next().value ?? "");
    const ticket = randomBytes(32).toString("hex");
    this.#tickets.set(ticket, grant);
    setTimeout(() => this.#tickets.delete(ticket), TICKET_MS).unref();
    return `${origin}${ENTER_PATH}?${ticket}`;
  }

  /** Null unless the request is for a preview. */
  originOf({ headers }: Request): string | null {
    const host = headers.get("host")?.toLowerCase() ?? "";
    if (NEARBY.test(host)) return `http://${host}`;
    const [origin] = this.#hosts.find(([, pattern]) => pattern.test(host)) ?? [];
    return origin ? `${origin.split("//")[0]}//${host}` : null;
  }

  async answer(request: Request, server: Server<SocketHandler>, origin: string): Promise<Response> {
    const { pathname, search } = new URL(request.url);
    const { headers } = request;
    if (pathname === PREVIEW_HEALTH_PATH) return health(request, server);
    if (pathname === ENTER_PATH)
      return this.#enter(search.slice(1), origin, headers.get("sec-fetch-dest") === "iframe");
    const cookies = [...new Bun.CookieMap(headers.get("cookie") ?? "")];
    const grant = cookies.map(([, secret]) => this.#grants.get(secret)).find((each) => each?.origin === origin);
    if (!grant) return notice(401, "This preview is not open", "Open it again from its terminal in yard.");
    if ((headers.get("origin") ?? origin) !== origin)
      return notice(403, "Refused", "Other sites may not use this preview.");

    server.timeout(request, 0);
    let passage: Passage | undefined;
    try {
      passage = await this.#passageOf(grant);
      passage.refusal = undefined;
      const target = { socket: passage.socket, port: grant.port, origin };
      return await (headers.has("upgrade") ? relaySocket(request, server, target) : relayRequest(request, target));
    } catch (error) {
      if (error instanceof YardError && error.status < 409) return notice(403, "This preview is closed", error.message);
      if (error instanceof YardError && error.code === "terminal_ended")
        return notice(410, "This preview is over", error.message);
      return notice(502, `Nothing answers on port ${grant.port}`, passage?.refusal ?? messageOf(error), true);
    }
  }

  #passageOf(grant: Grant): Promise<Passage> {
    const forget = (): void => {
      grant.passage = undefined;
    };
    grant.passage ??= grant.visit
      .forward(grant.terminal, { port: grant.port })
      .then((admission) => openPassage(admission, forget))
      .catch((error: unknown) => {
        forget();
        throw error;
      });
    return grant.passage;
  }

  #enter(ticket: string, origin: string, framed: boolean): Response {
    const grant = this.#tickets.get(ticket);
    this.#tickets.delete(ticket);
    if (grant?.origin !== origin)
      return notice(401, "This link has been used", "Open the preview again from its terminal in yard.");
    const { port, protocol } = new URL(origin);
    // In a frame it is another site's cookie. Ports share cookies, so each has its own name, which no app is shown.
    const kind = framed
      ? "SameSite=None; Secure; Partitioned"
      : `SameSite=Lax${protocol === "https:" ? "; Secure" : ""}`;
    const cookie = `yard_00000000_preview${port}${framed ? "f" : ""}=${grant.secret}; Path=/; HttpOnly; ${kind}`;
    return new Response(null, {
      status: 303,
      headers: { location: "/", "set-cookie": cookie, "cache-control": "no-store" },
    });
  }
}

/** For `yard doctor`. */
function health(request: Request, server: Server<SocketHandler>): Response {
  const data: SocketHandler = { open: (socket) => socket.send("previews"), message() {}, closed() {} };
  server.upgrade(request, { data });
  return new Response("previews");
}

function notice(status: number, title: string, text: string, retries = false): Response {
  const page =
    `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">` +
    `<meta name="color-scheme" content="light dark">${retries ? '<meta http-equiv="refresh" content="3">' : ""}<title>${title}</title>` +
    `<body style="font:1rem/1.5 system-ui;max-width:32rem;margin:20vh auto;padding:1rem"><h1 style="font-size:1.25rem">${title}</h1>` +
    `<p>${Bun.escapeHTML(text)}</p>${retries ? "<p>This page tries again by itself.</p>" : ""}`;
  return new Response(page, {
    status,
    headers: { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" },
  });
}
