import type { Socket } from "node:net";
import { messageOf } from "../../protocol/errors.ts";
import { FORWARD_FRAME, FORWARD_HEADER_BYTES } from "../../protocol/forward.ts";
import type { ViewerPort } from "../../protocol/host.ts";
import { MAX_FORWARD_CONNECTIONS } from "../../protocol/limits.ts";
import { Connection } from "./connection.ts";

const FULL = `${MAX_FORWARD_CONNECTIONS} connections are open, which is the limit of one forward. Close some.`;

export type TunnelEnd =
  /** The host connects for each `open`, or rejects with the reason. */
  | { connect(): Promise<Socket> }
  /** The client hears why a connection was refused. */
  | { refused(reason: string): void };

/** The connections of one forward, at either end. They send round-robin, so a download delays no other for long. */
export class Tunnel {
  readonly #connections = new Map<number, Connection>();
  /** The connections that have data to send, next first. */
  readonly #senders = new Set<Connection>();
  #sending = false;
  #lastNumber = 0;
  #closed = false;
  readonly #way: Pick<ViewerPort, "room" | "data">;
  readonly #end: TunnelEnd;

  constructor(way: Pick<ViewerPort, "room" | "data">, end: TunnelEnd) {
    this.#way = way;
    this.#end = end;
  }

  /** At the client: carries a connection that has been accepted. */
  carry(socket: Socket): void {
    if (this.#connections.size >= MAX_FORWARD_CONNECTIONS) {
      socket.resetAndDestroy();
      this.#refused(FULL);
      return;
    }
    this.#lastNumber = (this.#lastNumber + 1) >>> 0;
    this.#send(FORWARD_FRAME.open, this.#lastNumber);
    this.#add(this.#lastNumber).use(socket);
  }

  /** May keep `bytes`. Throws a RangeError for a frame that breaks the protocol. */
  receive(bytes: Uint8Array): void {
    const frame = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const number = frame.readUInt32BE(1);
    const payload = frame.subarray(FORWARD_HEADER_BYTES);
    // A frame may have been in flight when its connection closed.
    const connection = this.#connections.get(number);
    switch (frame[0]) {
      case FORWARD_FRAME.open:
        this.#open(number);
        break;
      case FORWARD_FRAME.data:
        connection?.receiveData(payload);
        break;
      case FORWARD_FRAME.end:
        connection?.receiveEnd();
        break;
      case FORWARD_FRAME.reset:
        connection?.drop();
        if (payload.length > 0) this.#refused(payload.toString());
        break;
      case FORWARD_FRAME.credit:
        connection?.receiveCredit(payload.readUInt32BE());
        break;
      default:
        throw new RangeError("unknown kind of frame");
    }
  }

  /** Call when the transport's `room` has grown. */
  flush(): void {
    if (this.#sending) return;
    this.#sending = true;
    for (const connection of this.#senders) {
      if (this.#way.room <= 0) break;
      this.#senders.delete(connection);
      connection.sendSome();
    }
    this.#sending = false;
  }

  /** Resets every connection. Nothing more is sent. */
  close(): void {
    this.#closed = true;
    for (const connection of this.#connections.values()) connection.drop();
  }

  #open(number: number): void {
    if (!("connect" in this.#end) || this.#connections.has(number)) throw new RangeError("unexpected open");
    if (this.#connections.size >= MAX_FORWARD_CONNECTIONS) {
      this.#send(FORWARD_FRAME.reset, number, Buffer.from(FULL));
      return;
    }
    const connection = this.#add(number);
    this.#end.connect().then(
      (socket) => connection.use(socket),
      (error) => connection.reset(messageOf(error)),
    );
  }

  #add(number: number): Connection {
    const connection: Connection = new Connection({
      send: (kind, payload) => this.#send(kind, number, payload),
      hasData: () => {
        this.#senders.add(connection);
        this.flush();
      },
      gone: () => {
        this.#connections.delete(number);
        this.#senders.delete(connection);
      },
    });
    this.#connections.set(number, connection);
    return connection;
  }

  #refused(reason: string): void {
    if ("refused" in this.#end) this.#end.refused(reason);
  }

  #send(kind: number, number: number, payload: Uint8Array = new Uint8Array()): void {
    if (this.#closed) return;
    const frame = Buffer.allocUnsafe(FORWARD_HEADER_BYTES + payload.length);
    frame[0] = kind;
    frame.writeUInt32BE(number, 1);
    frame.set(payload, FORWARD_HEADER_BYTES);
    this.#way.data(frame);
  }
}
