/**
 * One viewer's stream, at the server's end of a link. Two windows bound what is in flight.
 *
 * Output: the host sends at most a window of bytes that the server has not credited, and the server credits bytes
 * only once the viewer's socket has taken them. A viewer that stops reading thus stops its own stream and no other.
 * Input: past INPUT_WINDOW_BYTES that the host has not written, the viewer's socket is no longer read.
 */
import type { ClientFrame, ServerFrame } from "../../protocol/frames.ts";
import { INPUT_WINDOW_BYTES, OUTPUT_WINDOW_BYTES } from "../../protocol/limits.ts";
import type { ViewerSocket } from "../../protocol/sockets.ts";
import { frameCost, type ServerMessage } from "./messages.ts";
import type { Wire } from "./wire.ts";

/** Credit goes back in batches, so an echo costs no second message. */
const OUTPUT_CREDIT_BYTES = OUTPUT_WINDOW_BYTES / 4;

export class ViewerStream {
  inputBytes = 0;
  #outputOwed = 0;
  #inputInFlight = 0;
  #congested = false;
  #paused = false;
  readonly #wire: Wire;
  readonly #stream: number;
  readonly socket: ViewerSocket;
  readonly #forget: () => boolean;

  constructor(wire: Wire, stream: number, socket: ViewerSocket, forget: () => boolean) {
    this.#wire = wire;
    this.#stream = stream;
    this.socket = socket;
    this.#forget = forget;
  }

  input(bytes: Uint8Array): void {
    this.#wire.sendData(this.#stream, bytes);
    this.inputBytes += bytes.length;
    this.#inputInFlight += bytes.length;
    if (this.#paused || this.#inputInFlight < INPUT_WINDOW_BYTES) return;
    this.#paused = true;
    this.socket.pause();
  }

  frame(frame: ClientFrame): void {
    this.#send({ type: "frame", stream: this.#stream, frame });
  }

  drained(): void {
    this.#congested = false;
    this.#repay();
  }

  detach(): void {
    if (this.#forget()) this.#send({ type: "close", stream: this.#stream });
  }

  hostData(bytes: Uint8Array): void {
    this.#relay(bytes, bytes.length);
  }

  hostFrame(frame: ServerFrame): void {
    this.#relay(JSON.stringify(frame), frameCost(frame));
  }

  hostCredit(bytes: number): void {
    this.#inputInFlight -= bytes;
    if (!this.#paused || this.#inputInFlight >= INPUT_WINDOW_BYTES) return;
    this.#paused = false;
    this.socket.resume();
  }

  #relay(data: string | Uint8Array, cost: number): void {
    this.#congested = !this.socket.send(data);
    this.#outputOwed += cost;
    this.#repay();
  }

  #repay(): void {
    if (this.#congested || this.#outputOwed < OUTPUT_CREDIT_BYTES) return;
    this.#send({ type: "credit", stream: this.#stream, bytes: this.#outputOwed });
    this.#outputOwed = 0;
  }

  #send(message: ServerMessage): void {
    // Credit may overtake earlier input. Every other message stays in order with it.
    this.#wire.send(message, message.type === "credit" ? undefined : this.#stream);
  }
}
