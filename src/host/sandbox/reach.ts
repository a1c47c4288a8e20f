import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { FORWARD_SOCKET } from "./plan.ts";
import { tunnel } from "./tunnels.ts";

const O_PATH = 0o10000000;

/**
 * Connects to an address inside a running sandbox. The socket lies in a folder that the sandbox can write to, so it is
 * opened without following a symlink, and reached by that descriptor.
 */
export async function connectInside(run: string, host: string, port: number, signal: AbortSignal): Promise<Socket> {
  await using file = await open(join(run, "in", FORWARD_SOCKET), O_PATH | constants.O_NOFOLLOW);
  if (!(await file.stat()).isSocket()) throw new Error("the sandbox has replaced its socket");
  const socket = connect({ path: `/proc/self/fd/${file.fd}`, allowHalfOpen: true });
  const giveUp = (): void => void socket.destroy(new Error("it does not accept connections"));
  signal.addEventListener("abort", giveUp);
  return await tunnel(socket, `${host}:${port}`).finally(() => signal.removeEventListener("abort", giveUp));
}
