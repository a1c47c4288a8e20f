import { withSocketUrl } from "../common/home/socket-path.ts";
import { type Endpoint, isLocalUrl } from "./endpoint.ts";

/** Through a proxy that swallows the upgrade, a handshake would wait for ever. */
const HANDSHAKE_MS = 10_000;

export interface SocketEvents {
  /** Called when the socket opens. The first message may arrive before the returned promise resolves. */
  open?(socket: WebSocket): void;
  message(data: string | Buffer): void;
  close(code: number, reason: string): void;
}

/** Opens a WebSocket below the API's root. Bun only: Node's WebSocket takes no headers and no Unix socket. */
export function openSocket({ api, socket, headers }: Endpoint, path: string, events: SocketEvents): Promise<WebSocket> {
  const open = (url: string, more?: Record<string, string>): Promise<WebSocket> =>
    new Promise((resolve, reject) => {
      const ws = new WebSocket(url, { headers: { ...headers, ...more }, ...(isLocalUrl(api) && { proxy: "" }) });
      const deadline = setTimeout(() => ws.terminate(), HANDSHAKE_MS);
      ws.onmessage = ({ data }) => events.message(data);
      ws.onclose = ({ reason }) => {
        clearTimeout(deadline);
        reject(new Error(reason || "no answer"));
      };
      ws.onopen = () => {
        clearTimeout(deadline);
        ws.onclose = ({ code, reason }) => events.close(code, reason);
        events.open?.(ws);
        resolve(ws);
      };
    });
  if (!socket) return open(api.replace(/^http/, "ws") + path);
  return withSocketUrl(socket, new URL(api).pathname + path, open);
}
