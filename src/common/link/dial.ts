import { LINK_SILENCE_MS } from "../../protocol/limits.ts";
import type { Connect, SocketListener } from "../../protocol/sockets.ts";
import { isLoopback } from "../home/loopback.ts";
import { LINK_CLOSE } from "./wire.ts";

/** Resolves once the socket is open and handed to `connect`, or is known not to open. */
export function dialLink(
  url: string,
  headers: Record<string, string>,
  connect: Connect,
): Promise<"open" | "failed" | "silent"> {
  return new Promise((resolve) => {
    // HTTP_PROXY would be handed the secret, and cannot reach this loopback anyway.
    const direct = isLoopback(URL.parse(url)?.hostname ?? "") && { proxy: "" };
    const socket = new WebSocket(url, { headers, perMessageDeflate: false, ...direct });
    let listener: SocketListener | undefined;
    const deadline = setTimeout(() => {
      resolve("silent");
      socket.terminate();
    }, LINK_SILENCE_MS);
    socket.onopen = () => {
      clearTimeout(deadline);
      listener = connect(socket);
      resolve("open");
    };
    socket.onmessage = (event) => listener?.message(event.data);
    socket.onclose = ({ code, reason }) => {
      clearTimeout(deadline);
      listener?.closed(code, code >= LINK_CLOSE.dropped ? reason : "The link dropped.");
      resolve("failed");
    };
  });
}
