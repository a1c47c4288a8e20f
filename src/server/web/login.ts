import { Elysia } from "elysia";
import { SwitchAccount } from "../../../views/login.tsx";
import { ENDED_ACCESS_KEPT_MS } from "../../protocol/limits.ts";
import { AccessEnded } from "../access/ended-access.ts";
import { bundles } from "./assets.ts";
import { readFields } from "./body.ts";
import type { Web } from "./context.ts";
import type { CookieScope } from "./cookies.ts";
import { retryWithCookies } from "./cross-site.ts";
import { html } from "./pages/responses.tsx";

/** Chat programs fetch a pasted link to draw its preview, which must not use it up. */
const PREVIEWERS = /bot\b|preview|facebookexternalhit|whatsapp|slack|discord|telegram/i;

const MAX_LINK_CHARS = 500;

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
  const post = (path: string, respond: (request: Request, secret: string) => Response | Promise<Response>): void => {
    app.post(
      path,
      ({ request, params }) => respond(request, (params as { secret?: string } | undefined)?.secret ?? ""),
      { parse: "none" },
    );
  };
  for (const kind of ["login", "share"] as const) {
    app.get(`/${kind}/:secret`, ({ request, params }) => {
      if (request.method !== "GET" || isPreviewer(request))
        return new Response("A one-time link to yard. Open it in a browser.\n");
      return retryWithCookies(web, request) ?? openLink(web, kind, params.secret, request);
    });
  }
  post("/login/:secret", (request, secret) => {
    // Only a page of this site, in a browser that is logged in, may agree to replace the login.
    web.visit(request);
    return openLink(web, "login", secret, request, true);
  });
  post("/login", async (request) => {
    const pasted = (await readFields(request)).link ?? "";
    const [, kind = "login", secret] =
      /(?:(login|share)\/)?(yard_[\w-]+)[^/]*$/.exec(pasted.slice(-MAX_LINK_CHARS)) ?? [];
    if (secret && !web.guarded(request)?.needsOrigin) return redirect(`${web.base(request)}${kind}/${secret}`);
    throw new AccessEnded(
      "Log in to yard",
      "That is not a link to yard. Paste the whole address, which has /login/ or /share/ in it.",
    );
  });
  post("/logout", (request) => {
    web.visit(request).logOut();
    return redirect(web.base(request), web.cookies.clear(request, cookieScope(web, request)));
  });
  return app;
}

function isPreviewer({ headers }: Request): boolean {
  const byPerson = headers.has("sec-fetch-user") || headers.get("sec-fetch-site") === "same-origin";
  return PREVIEWERS.test(headers.get("user-agent") ?? "") && !byPerson;
}

function openLink(web: Web, kind: "login" | "share", secret: string, request: Request, replace = false): Response {
  const device = deviceName(request.headers.get("user-agent") ?? "");
  const opened = web.failedLogins.admit(web.guarded(request)?.client, secret, () =>
    web.verbs.openLink(kind, secret, { device, cookies: web.cookies.read(request), replace }),
  );
  const { credential } = opened;
  const base = web.base(request);
  if ("loggedInAs" in opened) {
    return html(
      SwitchAccount({ assets: { base, bundles: bundles() }, from: opened.loggedInAs, to: credential.userName, secret }),
    );
  }
  // The cookie outlasts its credential, so that its holder can be told what happened.
  const keptUntil = (credential.expiresAt ?? 0) + ENDED_ACCESS_KEPT_MS;
  const slot = kind === "login" ? "login" : credential.id;
  const cookies = opened.cookie ? [web.cookies.set(slot, opened.cookie, keptUntil, cookieScope(web, request))] : [];
  return redirect(base + (kind === "login" ? "" : `terminals/${credential.terminalId}`), cookies);
}

function cookieScope(web: Web, request: Request): CookieScope {
  return { path: web.base(request), secure: web.guarded(request)?.secure ?? false };
}

function redirect(location: string, cookies: string[] = []): Response {
  const headers = new Headers([["location", location], ...cookies.map((cookie) => ["set-cookie", cookie])]);
  return new Response(null, { status: 303, headers });
}

function deviceName(agent: string): string {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (known) => Object.entries(known).find(([, mark]) => mark.test(agent))?.[0],
  );
  return `${browser ?? "A browser"}${system ? ` on ${system}` : ""}`;
}
