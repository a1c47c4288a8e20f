import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import type { Machine, Shell } from "./yard.ts";

/** Starts dev-server.py in the shell's foreground, and resolves to its port. */
export async function serveIn(shell: Shell, address = "127.0.0.1", port = 0): Promise<number> {
  const command = `python3 ${Bun.$.escape(join(import.meta.dir, "dev-server.py"))} ${address} ${port}`;
  const { text } = await shell.send(command, { wait: { match: "listening on \\d+ now" } });
  return Number(/listening on (\d+)/.exec(text)?.[1]);
}

/** Runs `yard forward`, and resolves once it has said where it listens. */
export async function startForward(machine: Machine, args: (string | number)[], env?: Record<string, string>) {
  const running = machine.start(["forward", ...args.map(String)], env);
  const local = Number((await running.prints(/^http:\/\/localhost:(\d+)$/m))[1]);
  await running.prints(/Ctrl-C/);
  return { running, local, [Symbol.asyncDispose]: async () => void (await running.end()) };
}

/** Connects, and tells dev-server.py what to do. */
export async function dial(port: number, verb: string, host = "127.0.0.1"): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true });
  socket.on("error", () => {});
  await once(socket, "connect");
  socket.write(`${verb}\n`);
  return socket;
}

/** All that comes until the other end has finished. Rejects if the connection is reset. */
export function readAll(socket: Socket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  return new Promise((resolve, reject) => {
    if (socket.errored) reject(socket.errored);
    socket.on("data", (chunk: Buffer) => chunks.push(chunk));
    socket.on("end", () => resolve(Buffer.concat(chunks)));
    socket.on("error", reject);
  });
}

/** One whole connection, half-closed after `data`. */
export async function exchange(port: number, verb: string, data: string | Buffer = "", host?: string): Promise<string> {
  return (await readAll((await dial(port, verb, host)).end(data))).toString();
}

/** A connection that is known to have reached the server. */
export async function echoing(port: number): Promise<Socket> {
  const socket = await dial(port, "echo");
  socket.write("x");
  await once(socket, "data");
  return socket;
}
