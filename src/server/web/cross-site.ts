import type { Web } from "./context.ts";

/**
 * After a click on another site a browser holds back SameSite=Strict cookies, through redirects too. It sends them when
 * a page of this site asks for the same address. Null for any other request.
 */
export function retryWithCookies(web: Web, request: Request): Response | null {
  const { method, headers, url } = request;
  const clicked = headers.get("sec-fetch-site") === "cross-site" && headers.get("sec-fetch-dest") === "document";
  if (method !== "GET" || !clicked) return null;
  const { pathname, search } = new URL(url);
  const target = Bun.escapeHTML(web.base(request) + pathname.replace(/^\/+/, "") + search);
  return new Response(
    `<!doctype html><meta http-equiv="refresh" content="0;url=${target}"><title>yard</title><link rel="icon" href="data:,"><a href="${target}">Continue</a>`,
    { headers: { "content-type": "text/html; charset=utf-8" } },
  );
}
