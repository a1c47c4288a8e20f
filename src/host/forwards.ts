/** The host's end of forwards. Each travels over the link as a viewer does, under the same windows. */
import { connect, type Socket } from "node:net";
import { Tunnel } from "../common/forward/tunnel.ts";
import { CLOSE } from "../protocol/close-codes.ts";
import { messageOf } from "../protocol/errors.ts";
import type { ViewerHandle, ViewerPort } from "../protocol/host.ts";
import type { Resident } from "./residents.ts";
import type { HostedTerminal } from "./terminal/terminal.ts";

/** A listener whose backlog is full lets a connection wait for minutes. */
const CONNECT_MS = 10_000;

/** What to do when each terminal ends. A promise's own listeners cannot be removed, and forwards come and go. */
const endings = new WeakMap<HostedTerminal, Set<() => void>>();

function endingsOf(terminal: HostedTerminal): Set<() => void> {
  return endings.getOrInsertComputed(terminal, () => {
    const listeners = new Set<() => void>();
    void terminal.ended.then(() => {
      for (const listener of listeners) listener();
    });
    return listeners;
  });
}

type Connect = (host: string, port: number) => Promise<Socket>;

/** `terminal` is live. */
export function forward(
  { terminal, sandbox }: Pick<Resident, "terminal" | "sandbox">,
  port: number,
  way: ViewerPort,
): ViewerHandle {
  const dial: Connect = sandbox
    ? async (host, port) =>
        (await import("./sandbox/reach.ts")).connectInside(sandbox, host, port, AbortSignal.timeout(CONNECT_MS))
    : connectTo;
  const tunnel = new Tunnel(way, { connect: () => connectWithin(terminal, port, dial) });
  let inputOwed = 0;
  // While the client reads nothing, its input is not credited either: each `open` may add a refusal to the queue.
  const repay = (): void => {
    if (way.room <= 0) return;
    way.inputDone(inputOwed);
    inputOwed = 0;
  };
  const detach = (): void => {
    endingsOf(terminal).delete(ended);
    tunnel.close();
  };
  const ended = (): void => {
    detach();
    way.close(CLOSE.normal, "The terminal has ended.");
  };
  endingsOf(terminal).add(ended);
  return {
    input(bytes) {
      try {
        tunnel.receive(bytes);
        inputOwed += bytes.length;
        repay();
      } catch (error) {
        detach();
        way.close(CLOSE.policy, `A frame breaks the forward's protocol: ${messageOf(error)}.`);
      }
    },
    frame({ type }) {
      if (type === "ping") way.frame({ type: "pong" });
    },
    drained() {
      repay();
      tunnel.flush();
    },
    detach,
  };
}

/** Looks again for each connection: another program may have taken the port since the last one. */
async function connectWithin(terminal: HostedTerminal, port: number, dial: Connect): Promise<Socket> {
  const { ports } = await terminal.listening();
  const address = ports.find((each) => each.port === port)?.address;
  if (!address) {
    throw new Error(`Nothing in the terminal listens on port ${port} now. It is reached again once something does.`);
  }
  try {
    return await connectToListener(address, port, dial);
  } catch (error) {
    throw new Error(`The host could not connect to port ${port} (${messageOf(error)}).`);
  }
}

async function connectToListener(address: string, port: number, dial: Connect): Promise<Socket> {
  if (address !== "::") return dial(address === "0.0.0.0" ? "127.0.0.1" : address, port);
  return dial("::1", port).catch((error: NodeJS.ErrnoException) => {
    // In a container without IPv6, Node still binds :: and there is no ::1. A sandbox has no other program's ports.
    if (error.code === "EADDRNOTAVAIL" || error.code === "ENETUNREACH" || dial !== connectTo)
      return dial("127.0.0.1", port);
    throw error;
  });
}

function connectTo(host: string, port: number): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host, port, allowHalfOpen: true });
    const deadline = setTimeout(() => socket.destroy(new Error("it does not accept connections")), CONNECT_MS);
    socket.on("error", reject);
    socket.once("close", () => clearTimeout(deadline));
    socket.once("connect", () => {
      clearTimeout(deadline);
      resolve(socket);
    });
  });
}
