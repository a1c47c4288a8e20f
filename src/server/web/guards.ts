/** What a request must pass before any route sees it, and what every response carries. */
import { isLoopback } from "../../common/home/loopback.ts";
import { YardError } from "../../protocol/errors.ts";

export const FORWARDING_HEADER = /^(via|forwarded|x-real-ip|.*-(forwarded|forwarded-.*|client-ip|connecting-ip))$/;

/** xterm sets inline styles; nothing else is inline, and nothing comes from elsewhere. */
const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "manifest-src 'self'",
  "worker-src 'self'",
  "base-uri 'self'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join("; ");

/** How a request reached the server. */
export interface RequestSource {
  /** Through the Unix socket. */
  local: boolean;
  /** The path under which the visitor sees yard, with a slash at each end. */
  base: string;
  /** Over the proxy's TLS. */
  secure: boolean;
  /** The address that failed logins count against. */
  client?: string;
  /** It changes something or opens a socket, and names no origin: a cookie is then not enough. */
  needsOrigin: boolean;
}

export const LOCAL_SOURCE: RequestSource = { local: true, base: "/", secure: false, needsOrigin: false };

/** Checks a request on the TCP port, or throws `forbidden`. */
export function guard(request: Request, path: string, publicUrl: URL | null): RequestSource {
  const { headers, method } = request;
  const host = headers.get("host") ?? "";
  const hostname = (/^[\w.:[\]-]+$/.test(host) && URL.parse(`http://${host}`)?.hostname) || "";
  const forwarding = [...headers.keys()].find((name) => FORWARDING_HEADER.test(name));
  const loopback = isLoopback(hostname);

  if (!loopback && hostname !== publicUrl?.hostname) {
    const remedy = publicUrl
      ? `It answers to ${publicUrl.host}.`
      : "To reach it through a proxy, start it with --public-url.";
    throw new YardError(
      "forbidden",
      `This server does not answer to the host name ${JSON.stringify(host.slice(0, 100))}. ${remedy}`,
    );
  }
  if (forwarding && !publicUrl) {
    throw new YardError(
      "forbidden",
      `The ${forwarding} header shows that a proxy passed this on. To allow one, start yard with --public-url.`,
    );
  }

  const proxied =
    publicUrl && (forwarding || !loopback || host === publicUrl.host || subPathOf(path, publicUrl)) ? publicUrl : null;
  const origin = headers.get("origin");
  const ownOrigin = loopback && !forwarding ? `http://${host}` : null;
  if (origin !== null && origin !== ownOrigin && origin !== publicUrl?.origin) {
    throw new YardError("forbidden", `Pages from ${JSON.stringify(origin.slice(0, 100))} may not use this server.`);
  }

  const acts = (method !== "GET" && method !== "HEAD") || headers.has("upgrade");
  return {
    local: false,
    base: proxied ? proxied.pathname.replace(/\/*$/, "/") : "/",
    secure: proxied?.protocol === "https:",
    // The proxy appends the address that it saw. Earlier entries are the client's own claim.
    client: headers.get("x-forwarded-for")?.split(",").at(-1)?.trim() ?? headers.get("x-real-ip") ?? "loopback",
    needsOrigin: acts && origin === null,
  };
}

/** The public sub-path if `path` starts with it, else "". A proxy may pass it on or strip it. */
export function subPathOf(path: string, publicUrl: URL | null): string {
  const subPath = publicUrl?.pathname.replace(/\/+$/, "") ?? "";
  return path === subPath || path.startsWith(`${subPath}/`) ? subPath : "";
}

export function harden({ headers }: Response, previews: string[]): void {
  if (!headers.has("content-security-policy"))
    headers.set("content-security-policy", `${CONTENT_POLICY}; frame-src 'self' ${previews.join(" ")}`);
  headers.set("x-content-type-options", "nosniff");
  // Not no-referrer, under which browsers send forms with the origin "null".
  headers.set("referrer-policy", "same-origin");
  headers.set("cross-origin-opener-policy", "same-origin");
  headers.set("cross-origin-resource-policy", "same-origin");
  if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
}
