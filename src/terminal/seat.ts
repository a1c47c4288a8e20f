import type { ClientFrame } from "../protocol/frames.ts";
import type { ViewerHandle } from "../protocol/host.ts";
import type { Audience } from "./audience.ts";
import type { Input } from "./input.ts";
import type { Viewer } from "./viewer.ts";

interface Viewed {
  live(): boolean;
  seen(): void;
  resize(cols: number, rows: number): void;
  left(): void;
}

/** Carries out what one viewer sends, as far as its role allows. */
export class Seat implements ViewerHandle {
  readonly #viewer: Viewer;
  readonly #audience: Audience;
  readonly #input: Input;
  readonly #terminal: Viewed;

  constructor(viewer: Viewer, audience: Audience, input: Input, terminal: Viewed) {
    this.#viewer = viewer;
    this.#audience = audience;
    this.#input = input;
    this.#terminal = terminal;
  }

  input(bytes: Uint8Array): void {
    const viewer = this.#viewer;
    const done = (): void => {
      if (this.#audience.has(viewer)) viewer.port.inputDone(bytes.length);
    };
    if (!this.#audience.has(viewer)) return;
    viewer.typist.typed += bytes.length;
    if (!this.#controls()) {
      done();
    } else if (!this.#input.type(bytes, done)) {
      viewer.refuse("busy", "The program is not reading its input, so this input was dropped.");
      done();
    }
  }

  frame(frame: ClientFrame): void {
    const audience = this.#audience;
    const viewer = this.#viewer;
    if (!audience.has(viewer)) return;
    switch (frame.type) {
      case "ack":
        viewer.ack(frame.offset);
        audience.serve(viewer);
        break;
      case "ping":
        viewer.port.frame({ type: "pong", typed: viewer.typist.typed });
        break;
      case "visibility":
        viewer.visible = frame.visible;
        if (frame.visible) this.#terminal.seen();
        audience.serve(viewer);
        break;
      case "resize":
        if (this.#controls()) this.#terminal.resize(frame.cols, frame.rows);
        break;
      case "control":
        if (!this.#terminal.live()) break;
        if (frame.action === "request") audience.control.request(viewer);
        else if (frame.action === "release") audience.control.release(viewer);
        else audience.control.answer(viewer, frame.action === "grant", frame.viewer);
    }
  }

  drained(): void {
    if (this.#audience.has(this.#viewer)) this.#audience.serve(this.#viewer);
  }

  detach(): void {
    this.#terminal.left();
    this.#audience.leave(this.#viewer);
  }

  #controls(): boolean {
    const viewer = this.#viewer;
    if (viewer === this.#audience.control.holder) return true;
    if (this.#terminal.live()) viewer.refuse("not_controller", "You are observing. Request control to type or resize.");
    return false;
  }
}
