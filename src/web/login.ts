import { Elysia } from "elysia";
import type { Web } from "./context.ts";
import type { CookieScope } from "./cookies.ts";

/** Chat programs fetch a pasted link to draw its preview, which must not use it up. */
const PREVIEWERS = /bot\b|preview|facebookexternalhit|whatsapp|slack|discord|telegram/i;

const BROWSERS = {
  Edge: /Edg(A|iOS)?\//,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrom|CriOS/,
  Safari: /Safari/,
  curl: /^curl/,
};
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  macOS: /Mac OS/,
  Windows: /Windows/,
  ChromeOS: /CrOS/,
  Linux: /Linux/,
};

/** One-time links in, cookies out. */
export function loginRoutes(web: Web): Elysia {
  const app = new Elysia();
  for (const kind of ["login", "share"] as const) {
    app.get(`/${kind}/:secret`, ({ request, params }) => openLink(web, kind, params.secret, request));
  }
  app.post(
    "/logout",
    ({ request }) => {
      web.visit(request).logOut();
      return redirect(request, web.base(request), web.cookies.clear(request, cookieScope(web, request)));
    },
    { parse: "none" },
  );
  return app;
}

function openLink(web: Web, kind: "login" | "share", secret: string, request: Request): Response {
  const agent = request.headers.get("user-agent") ?? "";
  if (request.method !== "GET" || (PREVIEWERS.test(agent) && !request.headers.has("sec-fetch-user"))) {
    return new Response("A one-time link to yard. Open it in a browser.\n");
  }
  const browser = { device: deviceName(agent), cookies: web.cookies.read(request) };
  const { credential, cookie } = web.failedLogins.admit(web.guarded(request)?.client, secret, () =>
    web.service.openLink(kind, secret, browser),
  );
  const slot = kind === "login" ? "login" : credential.id;
  const cookies = cookie ? [web.cookies.set(slot, cookie, credential.expiresAt ?? 0, cookieScope(web, request))] : [];
  return redirect(request, web.base(request) + (kind === "login" ? "" : `terminals/${credential.terminalId}`), cookies);
}

function cookieScope(web: Web, request: Request): CookieScope {
  return { path: web.base(request), secure: web.guarded(request)?.secure ?? false };
}

/** After a click on another site, browsers hold back a SameSite=Strict cookie through redirects, but not from a page's own refresh. */
function redirect(request: Request, location: string, cookies: string[]): Response {
  const headers = new Headers(cookies.map((cookie) => ["set-cookie", cookie]));
  if (request.headers.get("sec-fetch-site") !== "cross-site") {
    headers.set("location", location);
    return new Response(null, { status: 303, headers });
  }
  headers.set("content-type", "text/html; charset=utf-8");
  const target = Bun.escapeHTML(location);
  return new Response(
    `<!doctype html><meta http-equiv="refresh" content="0;url=${target}"><title>yard</title><a href="${target}">Continue</a>`,
    { headers },
  );
}

function deviceName(agent: string): string {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (known) => Object.entries(known).find(([, mark]) => mark.test(agent))?.[0],
  );
  return `${browser ?? "A browser"}${system ? ` on ${system}` : ""}`;
}
