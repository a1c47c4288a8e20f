/** One WebSocket client for every contender, so that none has a cheaper one. */

export const COLS = 120;
export const ROWS = 32;
export const PROMPT = "bench$";
const PATIENCE_MS = 60_000;
/** ttyd starts each message with its kind: this one is terminal data, in both directions. */
const TTYD_DATA = "0";

export interface Address {
  url: string;
  /** For yard. Without it, the socket speaks ttyd's protocol. */
  token?: string;
}

export class Session {
  /** Bytes of output so far. */
  received = 0;
  snapshot = "";
  #recording: { bytes: Buffer; length: number } | undefined;
  readonly #socket: WebSocket;
  #awaited: { text: Buffer; tail: Buffer; resolve(at: number): void } | undefined;
  readonly address: Address;

  private constructor(address: Address) {
    this.address = address;
    const { url, token } = address;
    const greeting = token ? { headers: { authorization: `Bearer ${token}` } } : { protocols: ["tty"] };
    this.#socket = new WebSocket(url, { ...greeting, perMessageDeflate: false });
    if (!token) this.#socket.onopen = () => this.#socket.send(JSON.stringify({ columns: COLS, rows: ROWS }));
    this.#socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#receiveFrame(JSON.parse(data));
      else if (token) this.#receive(data);
      else if (data[0] === TTYD_DATA.charCodeAt(0)) this.#receive(data.subarray(1));
    };
  }

  /** Resolves once the screen shows this. */
  static async open(address: Address, shown = PROMPT): Promise<Session> {
    const session = new Session(address);
    await session.sees(shown);
    return session;
  }

  /** Keeps up to this much output from now on, in memory that is ready for it. Returns the way to get it. */
  record(most: number): () => Buffer {
    const recording = { bytes: Buffer.alloc(most, 1), length: 0 };
    this.#recording = recording;
    return () => recording.bytes.subarray(0, recording.length);
  }

  type(text: string): void {
    this.#socket.send(Buffer.from(this.address.token ? text : TTYD_DATA + text));
  }

  /** Types, and resolves to the milliseconds until `answer` came. */
  async time(text: string, answer: string): Promise<number> {
    const answered = this.sees(answer);
    const began = performance.now();
    this.type(text);
    return (await answered) - began;
  }

  /** Resolves to the moment at which this text next arrives. */
  sees(text: string): Promise<number> {
    const { promise, resolve, reject } = Promise.withResolvers<number>();
    const timer = setTimeout(() => reject(new Error(`${this.address.url} never sent "${text}".`)), PATIENCE_MS);
    this.#awaited = { text: Buffer.from(text), tail: Buffer.alloc(0), resolve };
    return promise.finally(() => clearTimeout(timer));
  }

  [Symbol.dispose](): void {
    this.#socket.terminate();
  }

  #receiveFrame(frame: { type: string; data: string }): void {
    if (frame.type !== "snapshot") return;
    this.snapshot = frame.data;
    this.#look(Buffer.from(frame.data));
  }

  #receive(bytes: Buffer): void {
    this.received += bytes.length;
    if (this.#recording) this.#recording.length += bytes.copy(this.#recording.bytes, this.#recording.length);
    this.#look(bytes);
  }

  #look(bytes: Buffer): void {
    const awaited = this.#awaited;
    if (!awaited) return;
    const { text } = awaited;
    const seam = bytes.includes(text) ? text : Buffer.concat([awaited.tail, bytes.subarray(0, text.length)]);
    if (seam.includes(text)) {
      this.#awaited = undefined;
      awaited.resolve(performance.now());
    } else awaited.tail = (bytes.length > text.length ? bytes : seam).subarray(-text.length);
  }
}

/** A command that prints this word, while its own echo does not hold it. */
export function print(word: string): string {
  return `printf %s%s ${word[0]} ${word.slice(1)}`;
}
