/** Bun's two kinds of WebSocket, each as a link's `Socket`. */
import type { ServerWebSocket, WebSocketHandler } from "bun";
import { LINK_SILENCE_MS } from "../protocol/limits.ts";
import { type Socket, type SocketListener } from "./wire.ts";

/** What an accepted socket does, given to `server.upgrade` as its data. */
export interface SocketHandler {
  open(socket: AcceptedSocket): void;
  message(data: string | Uint8Array): void;
  closed(code: number, reason: string): void;
  drained?(): void;
  pong?(): void;
}
export type AcceptedSocket = ServerWebSocket<SocketHandler>;

export const ACCEPTED_SOCKETS: WebSocketHandler<SocketHandler> = {
  open: (socket) => socket.data.open(socket),
  message: (socket, data) => socket.data.message(data),
  close: (socket, code, reason) => socket.data.closed(code, reason),
  drain: (socket) => socket.data.drained?.(),
  pong: (socket) => socket.data.pong?.(),
  // Links and viewers run their own heartbeats.
  idleTimeout: 0,
  sendPings: false,
  // Windows bound the queues well below this. Past it Bun drops messages silently, and closing is the lesser harm.
  backpressureLimit: 512 * 1024 * 1024,
  closeOnBackpressureLimit: true,
};

export type Connect = (socket: Socket) => SocketListener;

export function acceptLink(connect: Connect): SocketHandler {
  let listener: SocketListener | undefined;
  return {
    open: (socket) => {
      listener = connect(socket);
    },
    message: (data) => listener?.message(data),
    closed: (code, reason) => listener?.closed(code, reason),
  };
}

/** Resolves once the socket is open and handed to `connect`, or rejects with the reason it did not open. */
export function dialLink(url: string, headers: Record<string, string>, connect: Connect): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const socket = new WebSocket(url, { headers, perMessageDeflate: false });
  let listener: SocketListener | undefined;
  const deadline = setTimeout(() => {
    reject(new Error("no answer"));
    socket.terminate();
  }, LINK_SILENCE_MS);
  socket.onopen = () => {
    clearTimeout(deadline);
    listener = connect(socket);
    resolve();
  };
  socket.onmessage = (event) => listener?.message(event.data);
  socket.onclose = ({ code, reason }) => {
    clearTimeout(deadline);
    if (listener)
      listener.closed(code, reason || "The connection closed.");
    else reject(new Error(reason || "the connection closed"));
  };
  return promise;
}
