import { Elysia } from "elysia";
import { SwitchAccount } from "../../../views/login.tsx";
import { ENDED_ACCESS_KEPT_MS } from "../../protocol/limits.ts";
import { AccessEnded } from "../access/ended-access.ts";
import { bundles } from "./assets.ts";
import { readFields } from "./body.ts";
import type { Web } from "./context.ts";
import { isPreviewer } from "./entrance.ts";
import { html } from "./pages/responses.tsx";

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
  for (const kind of ["login", "share"] as const) {
    // A browser gets here only without a secret: the entrance posts what follows the `#`.
    app.get(`/${kind}`, ({ request }) =>
      request.headers.get("sec-fetch-site") === "same-origin" ? redirect(web.base(request)) : forBrowsers(),
    );
    // Release 0.1.0 put the secret in the path, and the links that it stored still open.
    app.get(`/${kind}/:secret`, ({ request, params }) =>
      request.method !== "GET" || isPreviewer(request) ? forBrowsers() : openLink(web, kind, params.secret, request),
    );
  }
  const post = (path: string, respond: (request: Request) => Response | Promise<Response>): void => {
    app.post(path, ({ request }) => respond(request), { parse: "none" });
  };
  post("/login", async (request) => {
    const { link = "", replace } = await readFields(request);
    const [, kind, secret] = /(?:(login|share)\/?#?)?(yard_[\w-]+)[^/]*$/.exec(link.slice(-MAX_LINK_CHARS)) ?? [];
    if (!secret) {
      throw new AccessEnded(
        "Log in to yard",
        "That is not a link to yard. Paste the whole address, which has /login/ or /share/ in it.",
      );
    }
    // Only a page of this site, in a browser that is logged in, may agree to replace the login.
    if (replace) web.visit(request);
    return openLink(web, kind === "share" ? kind : "login", secret, request, Boolean(replace));
  });
  post("/logout", (request) => {
    web.visit(request).logOut();
    return redirect(web.base(request), web.cookies.clear(request, web.cookieScope(request)));
  });
  return app;
}

function forBrowsers(): Response {
  return new Response(
    "A one-time link to yard. Open it in a browser, or POST it as the form field `link` to /login.\n",
  );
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
  const cookies = opened.cookie ? [web.cookies.set(slot, opened.cookie, keptUntil, web.cookieScope(request))] : [];
  return redirect(base + (kind === "login" ? "" : `terminals/${credential.terminalId}`), cookies);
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
