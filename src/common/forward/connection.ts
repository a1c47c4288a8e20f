import type { Socket } from "node:net";
import { FORWARD_FRAME } from "../../protocol/forward.ts";
import { CONNECTION_WINDOW_BYTES, MAX_OUTPUT_FRAME_BYTES } from "../../protocol/limits.ts";

/** Credit goes back in batches, so a small request costs no second message. */
const CREDIT_BYTES = CONNECTION_WINDOW_BYTES / 4;

export interface ConnectionEvents {
  send(kind: number, payload?: Uint8Array): void;
  /** The connection has data and the credit to send it: call `sendSome` when there is room. */
  hasData(): void;
  /** Called once. */
  gone(): void;
}

/**
 * One end of a forwarded connection. Its socket is read only while the other end has given credit, and credit is given
 * only for what the socket has taken, so each end holds one window of data and one read.
 */
export class Connection {
  #socket: Socket | undefined;
  /** Data that arrived before the socket was connected. Null stands for the end of the data. */
  #early: (Uint8Array | null)[] = [];
  #unsent: Uint8Array = new Uint8Array();
  #credit = CONNECTION_WINDOW_BYTES;
  /** Received, and not yet credited. */
  #received = 0;
  /** Written, and not yet credited. */
  #written = 0;
  #reading: "open" | "ending" | "ended" = "open";
  #writing: "open" | "ended" = "open";
  #socketClosed = false;
  #gone = false;
  readonly #events: ConnectionEvents;

  constructor(events: ConnectionEvents) {
    this.#events = events;
  }

  /** `socket` allows half-open connections. */
  use(socket: Socket): void {
    socket.on("error", () => this.reset());
    if (this.#gone || socket.destroyed) {
      socket.destroy();
      this.reset();
      return;
    }
    this.#socket = socket;
    socket.setNoDelay();
    socket.on("data", (bytes: Buffer) => {
      socket.pause();
      this.#unsent = this.#unsent.length > 0 ? Buffer.concat([this.#unsent, bytes]) : bytes;
      this.#advance();
    });
    socket.on("end", () => {
      this.#reading = "ending";
      this.#advance();
    });
    socket.on("close", () => {
      this.#socketClosed = true;
      if (this.#reading === "open" || this.#writing === "open") this.reset();
      else this.#advance();
    });
    for (const bytes of this.#early.splice(0)) this.#deliver(bytes);
    this.#advance();
  }

  sendSome(): void {
    const size = Math.min(this.#unsent.length, this.#credit, MAX_OUTPUT_FRAME_BYTES);
    if (size === 0 || this.#gone) return;
    this.#events.send(FORWARD_FRAME.data, this.#unsent.subarray(0, size));
    this.#unsent = this.#unsent.subarray(size);
    this.#credit -= size;
    this.#advance();
  }

  receiveData(bytes: Uint8Array): void {
    this.#received += bytes.length;
    if (this.#received > CONNECTION_WINDOW_BYTES) throw new RangeError("data beyond the window");
    if (this.#writing === "ended") throw new RangeError("data after the end");
    if (bytes.length > 0) this.#deliver(bytes);
  }

  receiveEnd(): void {
    if (this.#writing === "open") this.#deliver(null);
    this.#writing = "ended";
  }

  receiveCredit(bytes: number): void {
    this.#credit += bytes;
    this.#advance();
  }

  /** Ends the connection at both ends. */
  reset(reason = ""): void {
    if (!this.#gone) this.#events.send(FORWARD_FRAME.reset, Buffer.from(reason));
    this.drop();
  }

  /** Ends the connection at this end with a TCP reset, so that a cut transfer cannot pass for a whole one. */
  drop(): void {
    if (this.#gone) return;
    this.#leave();
    if (this.#socket && !this.#socket.destroyed) this.#socket.resetAndDestroy();
  }

  #leave(): void {
    this.#gone = true;
    this.#events.gone();
  }

  #advance(): void {
    if (this.#gone) return;
    if (this.#unsent.length > 0) {
      if (this.#credit > 0) this.#events.hasData();
      return;
    }
    if (this.#reading === "open") this.#socket?.resume();
    if (this.#reading === "ending") {
      this.#reading = "ended";
      this.#events.send(FORWARD_FRAME.end);
    }
    if (this.#socketClosed) this.#leave();
  }

  #deliver(bytes: Uint8Array | null): void {
    if (!this.#socket) this.#early.push(bytes);
    else if (bytes) this.#socket.write(bytes, () => this.#repay(bytes.length));
    else this.#socket.end();
  }

  #repay(bytes: number): void {
    this.#written += bytes;
    if (this.#written < CREDIT_BYTES || this.#gone) return;
    const amount = Buffer.alloc(4);
    amount.writeUInt32BE(this.#written);
    this.#received -= this.#written;
    this.#written = 0;
    this.#events.send(FORWARD_FRAME.credit, amount);
  }
}
