import { listenOnLoopback } from "./loopback-socket.ts";

interface SocketOptions<T> {
  fetch(request: Request, server: Bun.Server<T>): Response | undefined | Promise<Response>;
  websocket?: Bun.WebSocketHandler<T>;
  maxRequestBodySize?: number;
}

/** Serves HTTP at a path in YARD_HOME, to this account alone. */
export function serveSocket<T = undefined>(path: string, options: SocketOptions<T>): Bun.Server<T> {
  const serve = (more: object): Bun.Server<T> =>
    Bun.serve({ ...options, development: false, ...more } as Bun.Serve.Options<T>);
  if (process.platform !== "win32") return serve({ unix: path });
  return listenOnLoopback(path, (gate) => {
    const fetch: SocketOptions<T>["fetch"] = (request, server) => gate(request) ?? options.fetch(request, server);
    return serve({ hostname: "127.0.0.1", port: 0, reusePort: false, fetch });
  });
}
