import { type ErrorBody, messageOf, YardError } from "../../protocol/errors.ts";
import { LINK_SILENCE_MS } from "../../protocol/limits.ts";
import type { Connect } from "../../protocol/sockets.ts";
import { LINK_PATH } from "../../protocol/words.ts";
import { isLoopback } from "../home/loopback.ts";
import { dialLink } from "./dial.ts";
import type { HostLinks } from "./host-end.ts";
import { ownWhereabouts } from "./whereabouts.ts";
import { LINK_CLOSE } from "./wire.ts";

const FIRST_RETRY_MS = 100;
/** Short, because people are waiting at their terminals; a refused dial costs next to nothing. */
const LAST_RETRY_MS = 3000;

export interface RemoteHostOptions {
  url: URL;
  token: string;
  links: HostLinks;
  takeOver(): boolean;
  /** Whether giving up would end someone's work. */
  hasTerminals(): boolean;
  report(line: string): void;
}

interface Ending {
  cause: string;
  /** `refused` needs someone to act, and `removed` is final. */
  kind: "dropped" | "refused" | "removed";
}

/** The address that a host dials, given the server's. */
export function linkUrl(server: string, insecure: boolean): URL {
  const url = URL.parse(server.trim().replace(/^ws/, "http"));
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new YardError(
      "invalid_request",
      `"${server}" is not a server's address. Give one such as https://yard.example.com.`,
    );
  }
  if (url.protocol === "http:" && !isLoopback(url.hostname) && !insecure) {
    throw new YardError(
      "invalid_request",
      `${url.origin} has no TLS, so the token and every keystroke would cross the network in the clear. Use https, or pass --insecure on a network that you trust.`,
    );
  }
  return new URL(url.pathname.replace(/\/+$/, "") + LINK_PATH, url.origin);
}

/** Keeps a remote host linked to its server. Rejects only when trying again is of no use. */
export async function stayLinked(options: RemoteHostOptions): Promise<never> {
  let retryMs = FIRST_RETRY_MS;
  let reported = "";
  for (;;) {
    const { cause, kind } = await linkOnce(options, () => {
      retryMs = FIRST_RETRY_MS;
      reported = "";
      options.report(`Joined ${options.url.origin}.`);
    });
    // A server on the wrong database refuses good tokens too, and running terminals are worth waiting for its repair.
    if (kind === "removed" || (kind === "refused" && !options.hasTerminals())) throw new YardError("forbidden", cause);
    if (cause !== reported) options.report(`${cause} Trying again; terminals keep running.`);
    reported = cause;
    await Bun.sleep(retryMs * (0.5 + Math.random() / 2));
    retryMs = Math.min(retryMs * 1.5, LAST_RETRY_MS);
  }
}

async function linkOnce({ url, token, links, takeOver }: RemoteHostOptions, welcomed: () => void): Promise<Ending> {
  const headers = { authorization: `Bearer ${token}` };
  const ending = Promise.withResolvers<Ending>();
  const closed = (code: number, cause: string): void => {
    const kind = code === LINK_CLOSE.removed ? "removed" : code === LINK_CLOSE.version ? "refused" : "dropped";
    ending.resolve({ cause, kind });
  };
  const connect: Connect = (socket) => links.connect(socket, { welcomed, closed }, ownWhereabouts(takeOver()));
  const dialled = await dialLink(url.href.replace(/^http/, "ws"), headers, connect);
  if (dialled === "silent") return { cause: `${url.origin} does not answer.`, kind: "dropped" };
  return dialled === "failed" ? askWhy(url, headers) : ending.promise;
}

/** A failed upgrade hides the response, so the same request is made again without one. */
async function askWhy(url: URL, headers: Record<string, string>): Promise<Ending> {
  try {
    const response = await fetch(url, { headers, redirect: "manual", signal: AbortSignal.timeout(LINK_SILENCE_MS) });
    const body = (await response.json().catch(() => null)) as Partial<ErrorBody> | null;
    // 422 means that the server accepted the token, and refused only because this request asks for no upgrade.
    if (response.status === 422)
      return { cause: `${url.origin} answers, but a WebSocket did not get through to it.`, kind: "dropped" };
    const refused = body?.error && [401, 403, 404].includes(response.status);
    const cause =
      body?.error?.message ?? `${url.href} answered HTTP ${response.status} instead of opening a WebSocket.`;
    return { cause, kind: refused ? "refused" : "dropped" };
  } catch (error) {
    return { cause: `Cannot reach ${url.origin}: ${messageOf(error)}.`, kind: "dropped" };
  }
}
