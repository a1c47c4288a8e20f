import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP relay on loopback that can fail the ways a network does. */
export class Relay {
  readonly #pairs = new Set<[Socket, Socket]>();
  #mode: "open" | "refusing" | "silent" = "open";
  readonly #server = createServer((near) => this.#accept(near));
  readonly #targetPort: number;

  private constructor(targetPort: number) {
    this.#targetPort = targetPort;
  }

  static async start(targetPort: number): Promise<Relay> {
    const relay = new Relay(targetPort);
    await new Promise<void>((resolve) => relay.#server.listen(0, "127.0.0.1", resolve));
    return relay;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Drops every connection, and refuses new ones until `restore`. */
  cut(): void {
    this.#mode = "refusing";
    for (const pair of this.#pairs) for (const socket of pair) socket.destroy();
    this.#pairs.clear();
  }

  /** Stops forwarding and closes nothing. Those connections stay silent for good, even after `restore`. */
  blackHole(): void {
    this.#mode = "silent";
    for (const pair of this.#pairs) silence(pair);
  }

  restore(): void {
    this.#mode = "open";
  }

  [Symbol.dispose](): void {
    this.cut();
    this.#server.close();
  }

  #accept(near: Socket): void {
    if (this.#mode === "refusing") {
      near.destroy();
      return;
    }
    const far = connect(this.#targetPort, "127.0.0.1");
    const pair: [Socket, Socket] = [near, far];
    this.#pairs.add(pair);
    for (const [from, to] of [pair, [far, near]]) {
      from.setNoDelay().on("error", () => {});
      from.on("close", () => to.destroySoon());
      from.pipe(to);
    }
    if (this.#mode === "silent") silence(pair);
  }
}

function silence(pair: [Socket, Socket]): void {
  for (const socket of pair) socket.unpipe().removeAllListeners("close").resume();
}
