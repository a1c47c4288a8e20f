/** The loopback port that a forward listens on. */
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { messageOf } from "../../protocol/errors.ts";
import { EXIT, Exit } from "../exit.ts";

const ANY_PORT_TRIES = 10;
const OBSTACLES: Record<string, string> = { EADDRINUSE: "is taken", EACCES: "is only for root" };

export interface LocalPort {
  port: number;
  close(): void;
}

/** The port cannot be had, and another might. */
export class PortUnavailable extends Exit {
  /** Such as "Port 80 of this machine is only for root." */
  readonly obstacle: string;

  constructor(port: number, why: string) {
    const obstacle = `Port ${port} of this machine ${why}.`;
    super(EXIT.failed, `${obstacle} Choose another with --local PORT, or any free one with --local 0.`);
    this.obstacle = obstacle;
  }
}

function listenOn(host: string, port: number, accept: (socket: Socket) => void): Promise<Server> {
  return new Promise((resolve, reject) => {
    const server = createServer({ allowHalfOpen: true, pauseOnConnect: true }, accept);
    server.on("error", reject);
    server.listen({ host, port, exclusive: true }, () => resolve(server));
  });
}

/** On 127.0.0.1 and ::1, since `localhost` may mean either: it must not lead to another program. 0 takes any port. */
export async function listenLocally(wanted: number, accept: (socket: Socket) => void): Promise<LocalPort> {
  for (let tries = 1; ; tries++) {
    const servers: Server[] = [];
    const close = (): void => {
      for (const server of servers) server.close();
    };
    try {
      const first = await listenOn("127.0.0.1", wanted, accept);
      const { port } = first.address() as AddressInfo;
      servers.push(first);
      await listenOn("::1", port, accept).then(
        (second) => servers.push(second),
        // Any other failure means that this machine has no IPv6.
        (error: NodeJS.ErrnoException) => error.code === "EADDRINUSE" && Promise.reject(error),
      );
      return { port, close };
    } catch (error) {
      close();
      const why = OBSTACLES[String((error as NodeJS.ErrnoException).code)];
      if (why && wanted !== 0) throw new PortUnavailable(wanted, why);
      if (tries === ANY_PORT_TRIES) throw new Exit(EXIT.failed, `Cannot listen on loopback: ${messageOf(error)}`);
    }
  }
}
