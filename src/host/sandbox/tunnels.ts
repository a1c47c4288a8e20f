/** The little of HTTP that a proxy needs. A server library in each sandbox would double its memory and its start-up. */
import type { Socket } from "node:net";

/** Passes everything both ways, until both are done or one fails. */
export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy());
    from.on("close", () => to.end(() => to.destroy()));
  }
}

const MAX_HEAD_BYTES = 64 * 1024;

/** Reads up to the first blank line, and leaves the rest to be read. */
export function readHead(socket: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const take = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      const end = bytes.indexOf("\r\n\r\n");
      if (end < 0 && bytes.length > MAX_HEAD_BYTES) socket.destroy();
      if (end < 0) return;
      socket.pause().off("data", take).off("end", hangUp);
      if (bytes.length > end + 4) socket.unshift(bytes.subarray(end + 4));
      resolve(bytes.toString("latin1", 0, end));
    };
    const hangUp = (): void => void socket.destroy();
    socket.on("data", take).on("end", hangUp).on("error", reject);
    socket.once("close", () => reject(new Error("it hung up")));
  });
}

/** Asks a proxy for a tunnel to `host:port`, and resolves once that is open. */
export async function tunnel(proxy: Socket, target: string, headers = ""): Promise<Socket> {
  proxy.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n${headers}\r\n`);
  const [status = ""] = (await readHead(proxy)).split("\r\n");
  if (/^\S+ 200/.test(status)) return proxy;
  proxy.destroy();
  throw new Error(status.replace(/^\S+ /, "").slice(0, 200));
}

export const TUNNEL_OPEN = "HTTP/1.1 200 OK\r\n\r\n";
