/**
 * The first answer to a browser that opens one of yard's addresses: a script that asks for it again under this browser's
 * key (see common/pages/browser-key.ts). That request comes from yard's own page, so it carries SameSite=Strict cookies
 * even after a click on another site. A one-time link's secret is after the `#`, and is posted from here.
 */
import { createHash } from "node:crypto";
import { withoutKey } from "../../common/pages/browser-key.ts";

/** Inline, since a file would cost every visit another round trip. */
const SCRIPT = `
const { root, path } = document.documentElement.dataset;
const name = "yard.key " + root;
const fresh = () => "~" + crypto.randomUUID().replaceAll("-", "") + "/";
const base = root + (localStorage[name] ??= fresh());
const form = document.forms[0];
if (/^(login|share)\\/?$/.test(path) && location.hash) {
  form.action = base + "login";
  form.link.value = location.href;
  history.replaceState(null, "", root);
  form.submit();
} else {
  const target = base + path + location.hash;
  // A move to the same address with a # would load nothing.
  if (location.pathname.startsWith(base)) history.replaceState(null, "", root);
  location.replace(target);
}
`;

const POLICY = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(SCRIPT).digest("base64")}'`,
  "img-src data:",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

/** Chat programs fetch a pasted link to draw its preview, which must not use it up. */
const PREVIEWERS = /bot\b|preview|facebookexternalhit|whatsapp|slack|discord|telegram/i;

export function isPreviewer({ headers }: Request): boolean {
  const byPerson = headers.has("sec-fetch-user") || headers.get("sec-fetch-site") === "same-origin";
  return PREVIEWERS.test(headers.get("user-agent") ?? "") && !byPerson;
}

/** Null for a program, and for a browser that follows a link on one of yard's pages. */
export function entrance(request: Request, base: string): Response | null {
  const { method, headers } = request;
  if (method !== "GET" || headers.get("sec-fetch-dest") !== "document") return null;
  const root = withoutKey(base);
  // A key in an address from elsewhere may be another browser's, or one that somebody else chose.
  if (root !== base && headers.get("sec-fetch-site") === "same-origin") return null;
  const { pathname, search } = new URL(request.url);
  if (pathname.startsWith("/static/") || (/^\/(login|share)\b/.test(pathname) && isPreviewer(request))) return null;
  const path = pathname.replace(/^\/+/, "") + search;
  return new Response(
    `<!doctype html><html lang="en" data-root="${Bun.escapeHTML(root)}" data-path="${Bun.escapeHTML(path)}">` +
      `<meta charset="utf-8"><meta name="color-scheme" content="light dark"><title>yard</title><link rel="icon" href="data:,">` +
      `<noscript>yard needs JavaScript.</noscript><form method="post"><input type="hidden" name="link"></form><script>${SCRIPT}</script>`,
    { headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": POLICY } },
  );
}
