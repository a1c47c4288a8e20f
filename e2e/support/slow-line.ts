import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface LineSpeed {
  roundTripMs: number;
  bitsPerSecond: number;
}

/** Bytes cross in bursts of a few packets. */
const BURST_BYTES = 4 * 1460;
/** What the narrowest hop holds before a sender has to wait. The rest stays in the sender's socket. */
const QUEUE_MS = 50;

/** One direction of the line, which all its connections share. */
class Direction {
  bytes = 0;
  #freeAt = 0;
  readonly #underWay: { at: number; arrive(): void }[] = [];

  constructor(private readonly speed: LineSpeed) {}

  get queuedMs(): number {
    return this.#freeAt - performance.now();
  }

  carry(bytes: number, arrive: () => void): void {
    this.bytes += bytes;
    this.#freeAt = Math.max(this.#freeAt, performance.now()) + (bytes * 8000) / this.speed.bitsPerSecond;
    if (this.#underWay.push({ at: this.#freeAt + this.speed.roundTripMs / 2, arrive }) === 1) this.#deliver();
  }

  #deliver(): void {
    for (let next = this.#underWay[0]; next; next = this.#underWay[0]) {
      const earlyMs = next.at - performance.now();
      if (earlyMs > 0) return void setTimeout(() => this.#deliver(), earlyMs);
      next.arrive();
      this.#underWay.shift();
    }
  }
}

/** A TCP relay on loopback with a distant line's delay and speed. Connecting takes a round trip. Nothing is lost. */
export class SlowLine {
  readonly up: Direction;
  /** Toward whoever dialled. */
  readonly down: Direction;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ allowHalfOpen: true }, (near) => this.#accept(near));

  private constructor(
    private readonly targetPort: number,
    private readonly speed: LineSpeed,
  ) {
    this.up = new Direction(speed);
    this.down = new Direction(speed);
  }

  static async start(targetPort: number, speed: LineSpeed): Promise<SlowLine> {
    const line = new SlowLine(targetPort, speed);
    await new Promise<void>((resolve) => line.#server.listen(0, "127.0.0.1", resolve));
    return line;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  [Symbol.dispose](): void {
    for (const socket of this.#sockets) socket.destroy();
    this.#server.close();
  }

  #accept(near: Socket): void {
    const far = connect({ port: this.targetPort, host: "127.0.0.1", allowHalfOpen: true });
    for (const socket of [near, far]) {
      this.#sockets.add(socket);
      socket.setNoDelay().on("error", () => {});
      socket.on("close", () => this.#sockets.delete(socket));
    }
    void forward(far, near, this.down);
    setTimeout(() => forward(near, far, this.up), this.speed.roundTripMs);
  }
}

async function forward(from: Socket, to: Socket, direction: Direction): Promise<void> {
  try {
    for await (const chunk of from.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      for (let at = 0; at < chunk.length; at += BURST_BYTES) {
        const burst = chunk.subarray(at, at + BURST_BYTES);
        direction.carry(burst.length, () => to.write(burst));
        if (direction.queuedMs > QUEUE_MS) await Bun.sleep(direction.queuedMs - QUEUE_MS);
      }
    }
    direction.carry(0, () => to.end());
  } catch {
    direction.carry(0, () => to.destroy());
  }
}
