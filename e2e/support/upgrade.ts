import { connect } from "node:net";

/** Asks for a WebSocket with exactly these headers. Gives the status, and the error code of a refusal. */
export function askUpgrade(
  port: number,
  path: string,
  headers: Record<string, string>,
): Promise<{ status: number; code?: string }> {
  const all = {
    host: `127.0.0.1:${port}`,
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
    ...headers,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return new Promise((resolve, reject) => {
    let answer = "";
    const socket = connect(port, "127.0.0.1", () => socket.write(`GET ${path} HTTP/1.1\r\n${lines.join("")}\r\n`));
    socket.on("error", reject).on("data", (bytes) => {
      answer += bytes.toString("latin1");
      const status = Number(answer.split(" ")[1]);
      const code = /"code":"(\w+)"/.exec(answer)?.[1];
      if (status !== 101 && !code) return;
      socket.destroy();
      resolve(status === 101 ? { status } : { status, code });
    });
  });
}
