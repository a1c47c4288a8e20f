/** Passes one request or WebSocket on to a project's server, which sees it as coming from its own address on localhost. */
import type { Server } from "bun";
import { closeReason, type SocketHandler } from "../../../common/link/accept.ts";
import { isYardCookie } from "../cookies.ts";
import { FORWARDING_HEADER } from "../guards.ts";

const HOP_HEADER = /^(connection|keep-alive|transfer-encoding|upgrade|te|expect|sec-websocket-.*)$/;
/** Neither end of a WebSocket can be held back, so one that has this much unsent is closed. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;

export interface Upstream {
  /** The passage's. */
  socket: string;
  port: number;
  /** As the browser sees it. */
  origin: string;
}

function nameOf(cookie: string): string {
  return (cookie.split("=", 1)[0] as string).trim();
}

function inward({ headers }: Request, { port, origin }: Upstream): Headers {
  const passed = new Headers([...headers].filter(([name]) => !HOP_HEADER.test(name) && !FORWARDING_HEADER.test(name)));
  passed.set("host", `localhost:${port}`);
  for (const name of ["origin", "referer"]) {
    const value = headers.get(name);
    if (value?.startsWith(origin)) passed.set(name, `http://localhost:${port}${value.slice(origin.length)}`);
  }
  const cookies =
    headers
      .get("cookie")
      ?.split(/; */)
      .filter((cookie) => !isYardCookie(nameOf(cookie))) ?? [];
  if (cookies.length > 0) passed.set("cookie", cookies.join("; "));
  else passed.delete("cookie");
  return passed;
}

export async function relayRequest(request: Request, target: Upstream): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const { method, body, signal } = request;
  const answer = await fetch(`http://localhost:${target.port}${pathname}${search}`, {
    method,
    body,
    signal,
    headers: inward(request, target),
    unix: target.socket,
    redirect: "manual",
    decompress: false,
  });
  const headers = new Headers([...answer.headers].filter(([name]) => !HOP_HEADER.test(name) && name !== "set-cookie"));
  for (const cookie of answer.headers.getSetCookie()) {
    if (!isYardCookie(nameOf(cookie))) headers.append("set-cookie", cookie.replace(/;\s*domain\s*=[^;]*/gi, ""));
  }
  // Only yard's own pages have the cookie that opens a preview in a frame.
  if (request.headers.get("sec-fetch-dest") === "iframe") {
    headers.delete("x-frame-options");
    const policy = headers.get("content-security-policy");
    if (policy) headers.set("content-security-policy", policy.replace(/frame-ancestors[^;,]*;?/gi, ""));
  }
  const own = new RegExp(`^http://(localhost|127\\.0\\.0\\.1):${target.port}(?=[/?#]|$)`);
  const location = headers.get("location");
  if (location) headers.set("location", location.replace(own, target.origin));
  return new Response(answer.body, { status: answer.status, headers });
}

/** Bun ignores the response once the socket is open. */
export async function relaySocket(
  request: Request,
  server: Server<SocketHandler>,
  target: Upstream,
): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const protocols = request.headers.get("sec-websocket-protocol")?.split(/, */);
  const headers = Object.fromEntries(inward(request, target));
  const far = new WebSocket(`ws+unix://${target.socket}:${pathname}${search}`, { headers, protocols });
  const early: (string | Buffer)[] = [];
  far.onmessage = ({ data }) => early.push(data);
  await new Promise((resolve, reject) => {
    far.onopen = resolve;
    far.onclose = () => reject(new Error("It refused the WebSocket."));
  });
  /** The codes that stand for a missing one cannot be sent. */
  const sendable = (code: number): number => (code === 1000 || code >= 3000 ? code : 1000);
  const data: SocketHandler = {
    open(near) {
      far.onmessage = ({ data }) => {
        near.send(data);
        if (near.getBufferedAmount() > MAX_UNSENT_BYTES) near.terminate();
      };
      far.onclose = ({ code, reason }) =>
        code === 1006 ? near.terminate() : near.close(sendable(code), closeReason(reason));
      for (const message of early) near.send(message);
    },
    message: (message) => (far.bufferedAmount > MAX_UNSENT_BYTES ? far.terminate() : far.send(message)),
    closed: (code, reason) => far.close(sendable(code), closeReason(reason)),
  };
  const chosen = far.protocol ? { "sec-websocket-protocol": far.protocol } : undefined;
  if (!server.upgrade(request, { data, headers: chosen })) far.close();
  return new Response("This is no WebSocket request.", { status: 400 });
}
