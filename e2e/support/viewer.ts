import type { ClientFrame, ServerFrame } from "../../src/protocol/frames.ts";

const PATIENCE_MS = 30_000;

export interface ViewerOptions {
  offset?: number;
  /** Says that it will ack. It does so only when told to, with `send`. */
  ack?: boolean;
  watch?: boolean;
  typist?: string;
  /** Instead of the owner's token. */
  token?: string;
  /** Instead of any token. */
  headers?: Record<string, string>;
  /** Instead of the server's own address, such as a relay's. */
  url?: string;
  /** Offers compression, with which far more output fits into the kernel's buffers. */
  compressed?: boolean;
  /** Takes the output instead of `text`, for floods. */
  onData?(bytes: Buffer): void;
}

type FrameOf<T extends ServerFrame["type"]> = Extract<ServerFrame, { type: T }>;

/** A WebSocket client of one terminal. */
export class Viewer {
  readonly socket: WebSocket;
  readonly frames: ServerFrame[] = [];
  readonly closed: Promise<{ code: number; reason: string }>;
  /** Snapshots and output so far, escapes and all. */
  text = "";
  /** Where it would resume. */
  offset = 0;
  ended = false;
  readonly #taken = new Set<ServerFrame>();
  readonly #waiters = new Set<() => void>();

  constructor(url: string, headers: Record<string, string>, { onData, compressed = false }: ViewerOptions = {}) {
    const decoder = new TextDecoder();
    const closed = Promise.withResolvers<{ code: number; reason: string }>();
    this.closed = closed.promise;
    this.socket = new WebSocket(url, { headers, perMessageDeflate: compressed });
    this.socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#receive(JSON.parse(data));
      else {
        this.offset += data.length;
        if (onData) onData(data);
        else this.text += decoder.decode(data, { stream: true });
      }
      for (const waiter of this.#waiters) waiter();
    };
    this.socket.onclose = ({ code, reason }) => {
      this.ended = true;
      closed.resolve({ code, reason });
      for (const waiter of this.#waiters) waiter();
    };
  }

  get role() {
    return this.frames.findLast((frame) => frame.type === "ready" || frame.type === "control")?.role;
  }

  get id() {
    return this.frames.find((frame) => frame.type === "ready")?.viewer;
  }

  type(input: string | Uint8Array): void {
    this.socket.send(Buffer.from(input));
  }

  send(frame: ClientFrame): void {
    this.socket.send(JSON.stringify(frame));
  }

  /** The oldest frame of this type that fits and that no earlier call returned, waiting for it if need be. */
  async frame<T extends ServerFrame["type"]>(type: T, fits = (_frame: FrameOf<T>) => true): Promise<FrameOf<T>> {
    const find = () =>
      this.frames.find((frame) => frame.type === type && !this.#taken.has(frame) && fits(frame as FrameOf<T>));
    await this.until(find, `a ${type} frame`);
    const frame = find() as FrameOf<T>;
    this.#taken.add(frame);
    return frame;
  }

  sees(pattern: string | RegExp): Promise<void> {
    return this.until(
      () => (typeof pattern === "string" ? this.text.includes(pattern) : pattern.test(this.text)),
      String(pattern),
    );
  }

  /** Checks again at every frame. */
  until(condition: () => unknown, what = String(condition)): Promise<void> {
    return new Promise((resolve, reject) => {
      const settle = (failure?: string) => {
        clearTimeout(timer);
        this.#waiters.delete(check);
        if (!failure) resolve();
        else reject(new Error(`${failure} before ${what}. Last output: ${JSON.stringify(this.text.slice(-500))}`));
      };
      const check = () => {
        if (condition()) settle();
        else if (this.ended) settle("The socket closed");
      };
      const timer = setTimeout(() => settle("Time ran out"), PATIENCE_MS);
      this.#waiters.add(check);
      check();
    });
  }

  [Symbol.dispose](): void {
    this.socket.terminate();
  }

  #receive(frame: ServerFrame): void {
    this.frames.push(frame);
    if (frame.type === "snapshot") this.text += frame.data;
    if (frame.type === "snapshot" || frame.type === "resume") this.offset = frame.offset;
  }
}
