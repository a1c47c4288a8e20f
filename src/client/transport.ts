/** HTTP with no deadline of its own, over TCP or a Unix socket, in Bun and in Node. */

import { wayTo, withPlainPath } from "../common/home/socket-path.ts";
import { type ErrorBody, type ErrorCode, messageOf, YardError } from "../protocol/errors.ts";
import { type Endpoint, isLocalUrl } from "./endpoint.ts";

export interface Outgoing {
  method: string;
  /** Below the API's root, with its query. */
  path: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
}

interface Incoming {
  status: number;
  chunks: AsyncIterable<Uint8Array> | Uint8Array[];
}

async function viaBun({ api, socket }: Endpoint, { path, ...request }: Outgoing): Promise<Incoming> {
  const response = await fetch(api + path, {
    ...request,
    redirect: "manual",
    timeout: false,
    unix: socket,
    // HTTP_PROXY would hand the token to a machine that cannot reach this loopback anyway.
    ...(isLocalUrl(api) && { proxy: false }),
  });
  return { status: response.status, chunks: response.body ?? [] };
}

/** Node's `fetch` knows no Unix sockets and gives up on an answer after five minutes. */
async function viaNode({ api, socket }: Endpoint, { path, body, ...options }: Outgoing): Promise<Incoming> {
  const { request } = api.startsWith("https:") ? await import("node:https") : await import("node:http");
  const open = (socketPath?: string): Promise<Incoming> =>
    new Promise((resolve, reject) => {
      // No pool: a kept connection that a restarted server has dropped would fail the next call.
      request(api + path, { ...options, socketPath, agent: false }, (response) =>
        resolve({ status: response.statusCode ?? 0, chunks: response }),
      )
        .on("error", reject)
        .end(body);
    });
  return socket ? withPlainPath(socket, open) : open();
}

async function sendOnce(endpoint: Endpoint, outgoing: Outgoing): Promise<Incoming> {
  const via = process.versions.bun ? viaBun : viaNode;
  if (!endpoint.socket) return via(endpoint, outgoing);
  const { origin, unix, headers } = await wayTo(endpoint.socket, outgoing.signal);
  const api = unix ? endpoint.api : origin + new URL(endpoint.api).pathname.replace(/\/$/, "");
  return via({ ...endpoint, api, socket: unix }, { ...outgoing, headers: { ...outgoing.headers, ...headers } });
}

/** If the server runs but its socket is missing, the server is about to bind it, so the request waits. */
async function send(endpoint: Endpoint, outgoing: Outgoing, again = false): Promise<Incoming> {
  try {
    return await sendOnce(endpoint, outgoing);
  } catch (error) {
    const { socket } = endpoint;
    // A restart cut off a read.
    if (socket && !again && outgoing.method === "GET" && unreachable(endpoint, error) instanceof HungUpError) {
      return send(endpoint, outgoing, true);
    }
    if (!socket || !(unreachable(endpoint, error) instanceof NoServerError)) throw error;
    if (!(await (await import("./missing-socket.ts")).comesBack(socket, outgoing.signal))) throw error;
    // Another restart may have followed at once.
    return send(endpoint, outgoing, again);
  }
}

/** Nothing listens on the Unix socket: the one failure that proves there is no server. */
export class NoServerError extends YardError {}
/** The connection ended without an answer. */
export class HungUpError extends YardError {}
/** The port refused the connection, so the request reached nobody. */
export class RefusedError extends YardError {}
/** A proxy answered that it could not reach the server, or lost it. */
export class GatewayError extends YardError {}

function placeOf({ api, socket }: Endpoint): string {
  return socket ?? api.replace(/\/api\/v1$/, "");
}

function unreachable(endpoint: Endpoint, error: unknown): YardError {
  const code = String((error as { code?: unknown }).code);
  const place = placeOf(endpoint);
  if (/ECONNRESET|EPIPE|ConnectionClosed/.test(code)) {
    return new HungUpError(
      "server_unreachable",
      `The server at ${place} hung up before it had answered. Terminals keep running: see \`yard status\`.`,
    );
  }
  if (endpoint.socket && /ENOENT|ECONNREFUSED|ConnectionRefused|FailedToOpenSocket/.test(code)) {
    return new NoServerError(
      "server_unreachable",
      `No yard server is running (nothing answers on ${place}). Start one with \`yard start --enable-shell\`.`,
    );
  }
  const refused = /ECONNREFUSED|ConnectionRefused/.test(code);
  return new (refused ? RefusedError : YardError)(
    "server_unreachable",
    `Cannot reach a yard server at ${place}: ${refused ? "connection refused" : messageOf(error)}. Check the address and that the server runs.`,
  );
}

const CODE_OF_PROXY_STATUS: Record<number, ErrorCode> = { 401: "unauthorized", 403: "forbidden", 413: "too_large" };

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function refusal(endpoint: Endpoint, status: number, text: string): YardError {
  const error = (parseJson(text) as Partial<ErrorBody> | undefined)?.error;
  if (error?.code && error.message) return new YardError(error.code, error.message, error.problem);
  const place = placeOf(endpoint);
  if (status === 413) return new YardError("too_large", `${place} refused the request as too large. Send less.`);
  return new (status === 502 ? GatewayError : YardError)(
    CODE_OF_PROXY_STATUS[status] ?? "server_unreachable",
    `${place} answered with HTTP ${status}, but not as yard does. Check the address, its sub-path and the proxy.`,
  );
}

/** The body of a successful answer as it arrives. Anything else throws a YardError, or the signal's reason. */
export async function* streamText(endpoint: Endpoint, outgoing: Outgoing): AsyncGenerator<string> {
  try {
    const headers = { ...endpoint.headers, ...outgoing.headers };
    const { status, chunks } = await send(endpoint, { ...outgoing, headers });
    const decoder = new TextDecoder();
    let refused = "";
    for await (const chunk of chunks) {
      const text = decoder.decode(chunk, { stream: true });
      if (status < 300) yield text;
      else refused += text;
    }
    if (status >= 300) throw refusal(endpoint, status, refused);
  } catch (error) {
    outgoing.signal?.throwIfAborted();
    throw error instanceof YardError ? error : unreachable(endpoint, error);
  }
}

export async function requestJson(endpoint: Endpoint, outgoing: Outgoing): Promise<unknown> {
  let text = "";
  for await (const part of streamText(endpoint, outgoing)) text += part;
  const body = parseJson(text);
  if (body === undefined) throw refusal(endpoint, 200, text);
  return body;
}
