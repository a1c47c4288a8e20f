/** Reaching a socket in YARD_HOME, from Bun and from Node. */

/** A listener that is frozen takes the connection and never answers. */
const HANDSHAKE_MS = 10_000;

export interface SocketWay {
  /** The start of a request's URL. */
  origin: string;
  unix?: string;
  headers: Record<string, string>;
}

export async function wayTo(socket: string, signal?: AbortSignal): Promise<SocketWay> {
  if (process.platform === "win32") return (await import("./loopback-socket.ts")).loopbackWay(socket, signal);
  return { origin: "http://localhost", unix: socket, headers: {} };
}

export async function postToSocket(socket: string, path: string, body: object, signal: AbortSignal): Promise<Response> {
  const { origin, unix, headers } = await wayTo(socket, signal);
  const init = { method: "POST", body: JSON.stringify(body), headers, signal, keepalive: false };
  return fetch(origin + path, { ...init, unix, timeout: false, proxy: false });
}

/** Calls `connect` with the address and the headers for a WebSocket to `path`. */
export async function withSocketUrl<T>(
  socket: string,
  path: string,
  connect: (url: string, headers: Record<string, string>) => Promise<T>,
): Promise<T> {
  const { origin, unix, headers } = await wayTo(socket, AbortSignal.timeout(HANDSHAKE_MS));
  if (!unix) return connect(origin.replace("http", "ws") + path, headers);
  return withPlainPath(unix, (plain) => connect(`ws+unix://${plain}:${path}`, headers));
}

/**
 * Calls `connect` with a short, plain path to a Unix socket. An address holds about 100 bytes, and a `ws+unix:` URL
 * cannot spell spaces, colons or accents, so such a path is reached through a link that lasts until `connect` settles.
 */
export async function withPlainPath<T>(socket: string, connect: (path: string) => Promise<T>): Promise<T> {
  if (/^\/[\w./-]{1,100}$/.test(socket)) return connect(socket);
  const [fs, { resolve }] = await Promise.all([import("node:fs/promises"), import("node:path")]);
  const dir = await fs.mkdtemp("/tmp/yard-");
  try {
    await fs.symlink(resolve(socket), `${dir}/sock`);
    return await connect(`${dir}/sock`);
  } finally {
    await fs.rm(dir, { recursive: true, force: true });
  }
}
