/** One viewer's stream, at the host's end of a link. viewer-stream.ts is the other end, and explains the windows. */

import type { ServerFrame } from "../../protocol/frames.ts";
import type { ViewerPort } from "../../protocol/host.ts";
import { INPUT_WINDOW_BYTES, MAX_OUTPUT_WINDOW_BYTES, NEAR_MS, OUTPUT_WINDOW_BYTES } from "../../protocol/limits.ts";
import { Window } from "../flow/window.ts";
import { frameCost, type HostMessage } from "./messages.ts";
import type { ViewerInbox } from "./viewer-inbox.ts";
import type { Wire } from "./wire.ts";

/** Credit goes back in batches, so a keystroke costs no second message. */
const INPUT_CREDIT_BYTES = INPUT_WINDOW_BYTES / 4;
const OUTPUT_WINDOW = { leastBytes: OUTPUT_WINDOW_BYTES, mostBytes: MAX_OUTPUT_WINDOW_BYTES, nearMs: NEAR_MS };

interface PortOwner {
  readonly wire: Wire;
  readonly ports: Map<number, LinkPort>;
  send(message: HostMessage): void;
}

export class LinkPort implements ViewerPort {
  readonly viewer: ViewerInbox;
  #inputOwed = 0;
  readonly #window: Window;
  readonly #end: PortOwner;
  readonly #stream: number;

  constructor(end: PortOwner, stream: number, viewer: ViewerInbox, local: boolean) {
    this.#window = new Window(local ? { ...OUTPUT_WINDOW, mostBytes: OUTPUT_WINDOW_BYTES } : OUTPUT_WINDOW);
    this.viewer = viewer;
    this.#end = end;
    this.#stream = stream;
  }

  get room(): number {
    return this.#window.room;
  }

  data(bytes: Uint8Array): void {
    this.#window.send(bytes.length);
    this.#end.wire.sendData(this.#stream, bytes);
  }

  frame(frame: ServerFrame): void {
    this.#window.send(frameCost(frame));
    this.#end.send({ type: "frame", stream: this.#stream, frame });
  }

  inputDone(bytes: number): void {
    this.#inputOwed += bytes;
    if (this.#inputOwed < INPUT_CREDIT_BYTES) return;
    this.#end.send({ type: "credit", stream: this.#stream, bytes: this.#inputOwed });
    this.#inputOwed = 0;
  }

  close(code: number, reason: string): void {
    this.viewer.close();
    if (this.#end.ports.delete(this.#stream)) this.#end.send({ type: "close", stream: this.#stream, code, reason });
  }

  credit(bytes: number): void {
    this.#window.confirm(bytes);
    this.viewer.drained();
  }
}
