/** WebSockets that this process has accepted. */
import type { ServerWebSocket, WebSocketHandler } from "bun";
import type { Connect, SocketListener } from "../../protocol/sockets.ts";

/** What an accepted socket does, given to `server.upgrade` as its data. */
export interface SocketHandler {
  open(socket: AcceptedSocket): void;
  message(data: string | Uint8Array): void;
  closed(code: number, reason: string): void;
  drained?(): void;
  pong?(data: Buffer): void;
}
export type AcceptedSocket = ServerWebSocket<SocketHandler>;

export const ACCEPTED_SOCKETS: WebSocketHandler<SocketHandler> = {
  open: (socket) => socket.data.open(socket),
  message: (socket, data) => socket.data.message(data),
  close: (socket, code, reason) => socket.data.closed(code, reason),
  drain: (socket) => socket.data.drained?.(),
  pong: (socket, data) => socket.data.pong?.(data),
  // Links and viewers run their own heartbeats.
  idleTimeout: 0,
  sendPings: false,
  // Flow control keeps queues well below this. Past it Bun drops messages silently, so the socket is closed instead.
  backpressureLimit: 512 * 1024 * 1024,
  closeOnBackpressureLimit: true,
};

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

/** A close frame holds 123 bytes of reason. */
const MAX_REASON_BYTES = 123;

export function closeReason(text: string): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_REASON_BYTES));
  return text.slice(0, read);
}
