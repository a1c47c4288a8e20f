/** One viewer's stream, carried by one WebSocket after another. Each resumes at the offset where the last stopped. */
import { segment } from "../../client/endpoint.ts";
import { type Client, YardError } from "../../client/index.ts";
import { openSocket } from "../../client/socket.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import type { ClientFrame, ServerFrame } from "../../protocol/frames.ts";
import { HEARTBEAT_MS, LINK_SILENCE_MS, MAX_INPUT_FRAME_BYTES } from "../../protocol/limits.ts";
import { Outbox } from "../../viewer/outbox.ts";

export interface ConnectionEvents {
  frame(frame: ServerFrame): void;
  output(bytes: Uint8Array, drawn: () => void): void;
  offline(reason: string): void;
  /** These keys never reached the host. */
  lost(keys: Uint8Array[]): void;
  /** There is no point in trying again. */
  refused(error: YardError): void;
  /** Whether to come back without taking vacant control. */
  watching(): boolean;
}

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 2000;

export class Connection {
  readonly #client: Client;
  readonly #terminal: string;
  readonly #events: ConnectionEvents;
  readonly #closed = new AbortController();
  #socket: WebSocket | undefined;
  /** Of the next byte to arrive. */
  #offset: number | undefined;
  #retryMs = FIRST_RETRY_MS;
  /** Heartbeats rather than time, so that a laptop's sleep or a blocked window is not taken for silence. */
  #silentBeats = 0;
  readonly #outbox = new Outbox();

  constructor(client: Client, terminal: string, events: ConnectionEvents) {
    this.#client = client;
    this.#terminal = terminal;
    this.#events = events;
  }

  async run(): Promise<void> {
    while (!this.#closed.signal.aborted) {
      const { code, reason } = await this.#session().catch(() => this.#diagnose());
      if (this.#closed.signal.aborted) return;
      if (code === CLOSE.policy) return this.#events.refused(new YardError("forbidden", reason || "Access has ended."));
      this.#events.offline(code === CLOSE.tryAgain ? reason : "");
      await Bun.sleep(this.#retryMs);
      this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    }
  }

  send(frame: ClientFrame): void {
    this.#socket?.send(JSON.stringify(frame));
  }

  type(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += MAX_INPUT_FRAME_BYTES) {
      const frame = new Uint8Array(bytes.subarray(at, at + MAX_INPUT_FRAME_BYTES));
      this.#socket?.send(frame);
      this.#outbox.add(frame);
    }
  }

  /** Resolves once what was sent has left, or has had its chance. */
  async close(): Promise<void> {
    this.#closed.abort();
    const socket = this.#socket;
    if (!socket) return;
    await new Promise((resolve) => {
      socket.addEventListener("close", resolve);
      setTimeout(resolve, HEARTBEAT_MS / 4).unref();
      socket.close(CLOSE.normal);
    });
  }

  async #session(): Promise<{ code: number; reason: string }> {
    const ended = Promise.withResolvers<{ code: number; reason: string }>();
    const resume = this.#offset === undefined ? "" : `&offset=${this.#offset}`;
    const query = `ack=1&typist=${this.#outbox.typist}&watch=${this.#events.watching() ? 1 : 0}${resume}`;
    const path = `/terminals/${segment(this.#terminal)}/attach?${query}`;
    const socket = await openSocket(this.#client.endpoint, path, {
      open: (opened) => {
        this.#socket = opened;
      },
      message: (data) => this.#receive(data),
      close: (code, reason) => ended.resolve({ code, reason }),
    });
    this.#silentBeats = 0;
    // A server that has stopped reading a large paste answers no ping, but still sends its own.
    socket.addEventListener("ping", () => {
      this.#silentBeats = 0;
    });
    const heartbeat = setInterval(() => {
      if (++this.#silentBeats * HEARTBEAT_MS > LINK_SILENCE_MS) return socket.terminate();
      this.send({ type: "ping" });
    }, HEARTBEAT_MS);
    const closing = await ended.promise;
    clearInterval(heartbeat);
    this.#socket = undefined;
    return closing;
  }

  /** A refused upgrade says nothing of why, but a plain request does. */
  async #diagnose(): Promise<{ code: number; reason: string }> {
    const signal = AbortSignal.any([this.#closed.signal, AbortSignal.timeout(LINK_SILENCE_MS)]);
    try {
      const { access } = await this.#client.terminals.get(this.#terminal, { signal });
      if (access === "none")
        return { code: CLOSE.policy, reason: "This terminal is private. Ask its owner to share it." };
      return { code: CLOSE.tryAgain, reason: "The WebSocket does not get through; see `yard doctor`." };
    } catch (error) {
      const final = error instanceof YardError && [401, 403, 404].includes(error.status);
      return final ? { code: CLOSE.policy, reason: error.message } : { code: CLOSE.tryAgain, reason: "" };
    }
  }

  #receive(data: string | Buffer): void {
    this.#silentBeats = 0;
    if (typeof data !== "string") {
      const socket = this.#socket;
      const offset = (this.#offset ?? 0) + data.length;
      this.#offset = offset;
      this.#events.output(data, () => socket === this.#socket && this.send({ type: "ack", offset }));
      return;
    }
    const frame = JSON.parse(data) as ServerFrame;
    if (frame.type === "pong") this.#outbox.confirm(frame.typed ?? 0);
    if (frame.type === "ready") {
      this.#retryMs = FIRST_RETRY_MS;
      this.#events.lost(this.#outbox.rewind(frame.typed ?? 0).keys);
    }
    if (frame.type === "snapshot" || frame.type === "resume") this.#offset = frame.offset;
    this.#events.frame(frame);
  }
}
