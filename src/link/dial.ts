import { LINK_SILENCE_MS } from "../protocol/limits.ts";
import type { Connect, SocketListener } from "../protocol/sockets.ts";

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
    if (listener) listener.closed(code, reason || "The connection closed.");
    else reject(new Error(reason || "the connection closed"));
  };
  return promise;
}
