/**
 * One viewer's socket, kept alive across outages.
 *
 * `#offset` is the end of the output handed to the listener, and so where the next socket resumes. Acks trail it:
 * they follow what has been drawn, which bounds the backlog that a Ctrl-C has to wait behind.
 *
 * A pong says how much input has arrived. That finds dead sockets, and paces large pastes so that acks are not stuck
 * behind them. Keys that an outage swallowed are handed back when the next socket is ready.
 */
import type { ClientFrame, ServerFrame } from "../../protocol/frames.ts";
import { ACK_WINDOW_BYTES, HEARTBEAT_MS, MAX_INPUT_FRAME_BYTES, MAX_TIMER_MS } from "../../protocol/limits.ts";
import { isLive } from "../../protocol/words.ts";
import { type LostKeys, Outbox } from "../../viewer/outbox.ts";
import { type Exit, lookUp } from "./api.ts";

/** Heartbeats with no answer after which a socket is dead. Counted, not timed: hidden pages run timers late. */
const SILENT_BEATS = 3;
/** A snapshot is one message, and on a slow network nothing else arrives until all of it has. */
const SILENT_BEATS_FOR_SNAPSHOT = 15;
const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 3000;
/** Small amounts of output are acked together, so that an echo costs no second message. */
const ACK_DELAY_MS = 50;
const ACK_AT_ONCE_BYTES = ACK_WINDOW_BYTES / 8;

export type Outage = "network" | "host" | "logged_out" | "revoked";

export interface ConnectionListener {
  /** Whether the next socket should leave control alone. */
  watchOnly(): boolean;
  frame(frame: ServerFrame): void;
  output(bytes: Uint8Array, drawn: () => void): void;
  dropped(): void;
  /** These never reached the host. */
  lost(keys: LostKeys): void;
  /** Why there is no socket. Only `revoked` is final. */
  outage(cause: Outage): void;
  ended(exit: Exit): void;
}

export class Connection {
  readonly #url: URL;
  readonly #listener: ConnectionListener;
  readonly #heartbeatMs: number;
  #socket: WebSocket | undefined;
  #stopped = false;
  #heartbeat: ReturnType<typeof setInterval> | undefined;
  #silentBeats = 0;
  #awaitsSnapshot = false;

  #retry: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  #triedEnded = false;

  #offset: number | undefined;
  /** Grows with each socket and snapshot, so that output drawn late is not acked to the wrong stream. */
  #stream = 0;
  #drawn = 0;
  #acked = 0;
  #ackTimer: ReturnType<typeof setTimeout> | undefined;

  readonly #outbox = new Outbox();
  /** Input that has not left yet. */
  #input: Uint8Array<ArrayBuffer>[] = [];
  /** How much input had left before the last ping. */
  #pinged = 0;
  #deliveries: ((delivered: boolean) => void)[] = [];

  /** `url` is the terminal's address in the API. */
  constructor(url: URL, listener: ConnectionListener, heartbeatMs: number = HEARTBEAT_MS) {
    this.#url = url;
    this.#listener = listener;
    this.#heartbeatMs = heartbeatMs;
  }

  open(): void {
    const url = new URL(`${this.#url}/attach?ack=1&typist=${this.#outbox.typist}`);
    url.protocol = url.protocol.replace("http", "ws");
    if (this.#offset !== undefined) url.searchParams.set("offset", String(this.#offset));
    if (this.#listener.watchOnly()) url.searchParams.set("watch", "1");

    const socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      this.#silentBeats = 0;
      if (typeof data === "string") this.#onFrame(JSON.parse(data));
      else this.#onOutput(new Uint8Array(data));
    };
    socket.onclose = () => this.#drop();
    this.#socket = socket;
    this.#silentBeats = 0;
    this.#heartbeat = setInterval(() => this.#beat(), this.#heartbeatMs);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#retry);
    this.#discardSocket();
    this.#settleDeliveries(false);
  }

  /** The device woke or the network changed: retry now, or give the open socket little time to prove itself. */
  wake(): void {
    if (this.#stopped) return;
    if (this.#retry !== undefined) {
      this.#failures = 0;
      this.#retryIn(0);
    } else if (this.#socket && !this.#awaitsSnapshot) {
      this.#silentBeats = Math.max(this.#silentBeats, SILENT_BEATS - 1);
      this.#ping();
    }
  }

  send(frame: ClientFrame): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(frame));
  }

  input(bytes: Uint8Array<ArrayBuffer>): void {
    for (let at = 0; at < bytes.length; at += MAX_INPUT_FRAME_BYTES) {
      this.#input.push(bytes.subarray(at, at + MAX_INPUT_FRAME_BYTES));
    }
    this.#pump();
  }

  /** Resolves, after any outage, to whether all input so far reached the host. If not, the caller still has it. */
  delivered(): Promise<boolean> {
    if (!this.#socket) return Promise.resolve(false);
    this.#ping();
    return new Promise((resolve) => this.#deliveries.push(resolve));
  }

  #pump(): void {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    const full = (): boolean => this.#outbox.unconfirmedBytes >= MAX_INPUT_FRAME_BYTES;
    while (!full()) {
      const bytes = this.#input.shift();
      if (!bytes) break;
      this.#socket.send(bytes);
      this.#outbox.add(bytes);
    }
    if ((full() || this.#deliveries.length > 0) && this.#pinged !== this.#outbox.sent) this.#ping();
  }

  #ping(): void {
    this.#pinged = this.#outbox.sent;
    this.send({ type: "ping" });
  }

  #onPong(typed: number): void {
    this.#outbox.confirm(typed);
    this.#pump();
    if (this.#outbox.unconfirmedBytes === 0) this.#settleDeliveries(true);
  }

  #recoverInput(typed: number): void {
    const { keys, since } = this.#outbox.rewind(typed);
    keys.push(...this.#input.splice(0));
    this.#pinged = typed;
    if (this.#deliveries.length > 0) this.#settleDeliveries(keys.length === 0);
    else if (keys.length > 0) this.#listener.lost({ keys, since });
  }

  #settleDeliveries(delivered: boolean): void {
    for (const resolve of this.#deliveries.splice(0)) resolve(delivered);
  }

  #beat(): void {
    if (this.#silentBeats++ >= (this.#awaitsSnapshot ? SILENT_BEATS_FOR_SNAPSHOT : SILENT_BEATS)) this.#drop();
    else this.#ping();
  }

  #onFrame(frame: ServerFrame): void {
    switch (frame.type) {
      case "pong":
        if (frame.typed !== undefined) this.#onPong(frame.typed);
        return;
      case "exit":
        this.#end(frame);
        return;
      case "ready":
        this.#awaitsSnapshot = true;
        if (frame.typed !== undefined) this.#recoverInput(frame.typed);
        break;
      case "snapshot":
      case "resume":
        this.#awaitsSnapshot = false;
        this.#failures = 0;
        this.#stream++;
        this.#offset = this.#drawn = this.#acked = frame.offset;
        break;
    }
    this.#listener.frame(frame);
  }

  #onOutput(bytes: Uint8Array): void {
    const stream = this.#stream;
    const end = (this.#offset ?? 0) + bytes.length;
    this.#offset = end;
    this.#listener.output(bytes, () => {
      if (stream !== this.#stream) return;
      this.#drawn = end;
      if (end - this.#acked >= ACK_AT_ONCE_BYTES) this.#ack();
      else this.#ackTimer ??= setTimeout(() => this.#ack(), ACK_DELAY_MS);
    });
  }

  #ack(): void {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    if (this.#drawn === this.#acked) return;
    this.#acked = this.#drawn;
    this.send({ type: "ack", offset: this.#drawn });
  }

  #discardSocket(): void {
    if (this.#socket) {
      this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = undefined;
    clearInterval(this.#heartbeat);
    this.#awaitsSnapshot = false;
    this.#stream++;
    this.#acked = this.#drawn;
  }

  #drop(): void {
    this.#discardSocket();
    this.#listener.dropped();
    this.#backOff();
  }

  #end(exit: Exit): void {
    this.stop();
    this.#listener.ended(exit);
  }

  #backOff(): void {
    const ms = this.#failures === 0 ? 0 : Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (this.#failures - 1));
    this.#failures++;
    // The spread keeps every tab of every user from returning to a restarted server at once.
    this.#retryIn(ms * (0.75 + Math.random() / 4));
  }

  #retryIn(ms: number): void {
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => {
      this.#retry = undefined;
      void this.#reconnect();
    }, ms);
  }

  /** A browser does not say why an upgrade failed, so the API is asked first. */
  async #reconnect(): Promise<void> {
    const found = await lookUp(this.#url);
    if (this.#stopped) return;
    if (typeof found === "string") this.#report(found);
    else if (isLive(found.state) && !found.reachable) this.#report("host");
    else if (isLive(found.state)) this.open();
    else if (found.state === "interrupted" || this.#triedEnded) this.#end(found);
    else {
      // Its host may still have the last output.
      this.#triedEnded = true;
      this.open();
    }
  }

  #report(cause: Outage): void {
    this.#listener.outage(cause);
    if (cause === "revoked") this.stop();
    // Retrying by the clock would use up the server's allowance of failed logins. `wake` retries instead.
    else if (cause === "logged_out") this.#retryIn(MAX_TIMER_MS);
    else this.#backOff();
  }
}
