import { Elysia } from "elysia";
import { transcriptOf } from "../../common/conversation/wording.ts";
import { acceptLink, type SocketHandler } from "../../common/link/accept.ts";
import { withoutKey } from "../../common/pages/browser-key.ts";
import { YardError } from "../../protocol/errors.ts";
import { MAX_JSON_BYTES, MAX_SEND_BYTES, MAX_UPLOAD_BYTES } from "../../protocol/limits.ts";
import { API_PREFIX, type Output, ROUTES, type Route, type Verb } from "../../protocol/routes.ts";
import type { Health } from "../../protocol/server.ts";
import { VERSION } from "../../protocol/version.ts";
import { KEY_HEADER, LINK_PATH, TICKET_HEADER } from "../../protocol/words.ts";
import { mayBeLong, readJson, refuseLonger } from "./body.ts";
import { bearerToken, type Web } from "./context.ts";
import { eventStream } from "./event-stream.ts";
import { openApiDocument } from "./openapi.ts";
import { ViewerSocketHandler } from "./viewer-socket.ts";

/** JSON may spell one byte of text as a six-byte escape. */
const MAX_SEND_JSON_BYTES = 6 * MAX_SEND_BYTES + MAX_JSON_BYTES;
/** Long enough for `yard doctor` to tell a proxy that streams from one that buffers. */
const STREAM_PROBE_MS = 5000;

const SOCKET_PROBE: SocketHandler = {
  open(socket) {
    socket.send("ok");
    socket.close();
  },
  message() {},
  closed() {},
};

/** What these verbs answer for `Accept: text/plain`. */
const PLAIN: { [V in Verb]?: (result: Output<V>) => string } = {
  screen: ({ text }) => text && `${text}\n`,
  reply: ({ text }) => text,
  conversation: transcriptOf,
};

type Params = Record<string, string | undefined>;
type Answer = (request: Request, params: Params) => Response | Promise<Response>;

export function apiRoutes(web: Web): Elysia {
  const app = new Elysia();
  const route = (method: string, path: string, answer: Answer): void => {
    app.route(method, path, ({ request }) => answer(request, paramsOf(request, path)), { parse: "none" });
  };
  const get = (path: string, answer: Answer): void => route("GET", path, answer);

  for (const [verb, { at }] of Object.entries(ROUTES) as [Verb, Route][]) {
    const [method = "", path] = at.split(" ");
    route(method, API_PREFIX + path, (request, params) => answerVerb(web, verb, request, params));
  }

  get(`${API_PREFIX}/health`, () => Response.json({ ok: true, version: VERSION, tickets: true } satisfies Health));
  get(`${API_PREFIX}/health/socket`, (request) => upgrade(web, request, SOCKET_PROBE));
  get(`${API_PREFIX}/health/stream`, (request) =>
    eventStream(request, (_send, end) => {
      const timer = setTimeout(end, STREAM_PROBE_MS);
      return () => clearTimeout(timer);
    }),
  );
  get(`${API_PREFIX}/openapi.json`, (request) => Response.json(openApiDocument(withoutKey(web.base(request)))));
  get(`${API_PREFIX}/events`, (request) => {
    const visit = web.visit(request);
    visit.requireRoomForEvents();
    web.keepOpen(request);
    return eventStream(request, (send, end) => visit.events(send, end));
  });
  get(`${API_PREFIX}/terminals/:id/attach`, async (request, { id = "" }) => {
    const admission = await web.visit(request).attach(id, queryOf(request));
    return upgrade(web, request, new ViewerSocketHandler(admission));
  });
  get(`${API_PREFIX}/terminals/:id/forward`, async (request, { id = "" }) => {
    const admission = await web.visit(request).forward(id, queryOf(request));
    return upgrade(web, request, new ViewerSocketHandler(admission));
  });
  get(LINK_PATH, (request) => {
    const token = bearerToken(request);
    const connect = web.failedLogins.count(web.guarded(request)?.client, token, () => web.verbs.admitHost(token));
    return upgrade(web, request, acceptLink(connect));
  });
  return app;
}

async function answerVerb(web: Web, verb: Verb, request: Request, { id, item }: Params): Promise<Response> {
  const route: Route = ROUTES[verb];
  const visit = web.visit(request);
  if (verb === "upload") refuseLonger(request, MAX_UPLOAD_BYTES, "25 MiB");
  if (takesMessage(verb) && mayBeLong(request)) visit.requireMayWrite(id);
  const input = route.body ? await readBody(verb, request) : route.query && queryOf(request);
  web.keepOpen(request);
  const body = verb === "upload" ? request.body : null;
  const result = await visit.call(verb, {
    id,
    item,
    body,
    key: request.headers.get(KEY_HEADER) ?? undefined,
    ticket: request.headers.get(TICKET_HEADER) ?? undefined,
    input: input as Record<string, unknown>,
  });
  const plain = /^text\/plain\b/.test(request.headers.get("accept") ?? "") && PLAIN[verb];
  if (plain) return new Response(plain(result as never), { headers: { "content-type": "text/plain; charset=utf-8" } });
  return Response.json(result, { status: route.creates ? 201 : 200 });
}

function takesMessage(verb: Verb): boolean {
  return verb === "send" || verb === "answer";
}

function readBody(verb: Verb, request: Request): Promise<unknown> {
  return takesMessage(verb)
    ? readJson(request, MAX_SEND_JSON_BYTES, "1 MiB of text")
    : readJson(request, MAX_JSON_BYTES, "64 KiB");
}

/** Not Elysia's, which leaves %2F as it is: a name or a branch may hold a slash. */
function paramsOf(request: Request, pattern: string): Params {
  const segments = new URL(request.url).pathname.split("/");
  const params: Params = {};
  for (const [index, part] of pattern.split("/").entries()) {
    if (part.startsWith(":")) params[part.slice(1)] = decodeURIComponent(segments[index] ?? "");
  }
  return params;
}

/** Not Elysia's, which splits values on commas and parses those that look like JSON. */
function queryOf(request: Request): Record<string, string> {
  return Object.fromEntries([...new URL(request.url).searchParams].filter(([, value]) => value !== ""));
}

/** The response goes nowhere: Bun has answered 101 already. */
function upgrade(web: Web, request: Request, handler: SocketHandler): Response {
  if (web.upgrade(request, handler)) return new Response();
  throw new YardError(
    "invalid_request",
    "This route is a WebSocket, and the request asked for none. A proxy must pass on the Upgrade and Connection headers.",
  );
}
