import type { ClientFrame } from "../../../protocol/frames.ts";
import type { ViewerHandle } from "../../../protocol/host.ts";
import { type InputQueue, strokeOf } from "../input.ts";
import type { Witness } from "../witness.ts";
import type { Viewer } from "./viewer.ts";
import type { Viewers } from "./viewers.ts";

interface ViewedTerminal {
  live(): boolean;
  seen(): void;
  recolor(): void;
  readsSecret(): boolean;
  resize(cols: number, rows: number): void;
  left(): void;
  witness: Witness | undefined;
}

/** Carries out what one viewer sends, as far as its role allows. */
export class ViewerCommands implements ViewerHandle {
  readonly #viewer: Viewer;
  readonly #viewers: Viewers;
  readonly #input: InputQueue;
  readonly #terminal: ViewedTerminal;

  constructor(viewer: Viewer, viewers: Viewers, input: InputQueue, terminal: ViewedTerminal) {
    this.#viewer = viewer;
    this.#viewers = viewers;
    this.#input = input;
    this.#terminal = terminal;
  }

  input(bytes: Uint8Array): void {
    const viewer = this.#viewer;
    const { witness } = this.#terminal;
    const done = (): void => {
      witness?.sent();
      if (this.#viewers.has(viewer)) viewer.port.inputDone(bytes.length);
    };
    if (!this.#viewers.has(viewer)) return;
    viewer.typist.typed += bytes.length;
    witness?.counted(viewer.typist);
    if (!this.#controls()) {
      done();
      return;
    }
    if (strokeOf(bytes)) this.#viewers.control.claimLine();
    if (this.#input.type(bytes, done)) {
      this.#viewers.control.typed(bytes);
    } else {
      viewer.refuse("busy", "The program is not reading its input, so this input was dropped.");
      done();
    }
  }

  frame(frame: ClientFrame): void {
    const viewers = this.#viewers;
    const viewer = this.#viewer;
    if (!viewers.has(viewer)) return;
    switch (frame.type) {
      case "ack":
        viewer.ack(frame.offset);
        viewers.serve(viewer);
        break;
      case "ping": {
        const secret = viewer === viewers.control.holder && this.#terminal.readsSecret();
        viewer.port.frame({ type: "pong", typed: viewer.typist.typed, ...(secret && { secret }) });
        break;
      }
      case "visibility":
        viewer.visible = frame.visible;
        viewer.draws = frame.draws ?? frame.visible;
        viewer.colors = frame.colors ?? viewer.colors;
        this.#terminal.recolor();
        if (frame.visible) this.#terminal.seen();
        viewers.serve(viewer);
        break;
      case "resize":
        if (this.#controls()) this.#terminal.resize(frame.cols, frame.rows);
        break;
      case "control":
        if (!this.#terminal.live()) break;
        if (frame.action === "request") viewers.control.request(viewer, frame.afterLine);
        else if (frame.action === "release") viewers.control.release(viewer);
        else viewers.control.answer(viewer, frame.action === "grant", frame.viewer);
    }
  }

  drained(): void {
    if (this.#viewers.has(this.#viewer)) this.#viewers.serve(this.#viewer);
  }

  detach(): void {
    this.#terminal.left();
    this.#viewers.leave(this.#viewer);
  }

  #controls(): boolean {
    const viewer = this.#viewer;
    if (viewer === this.#viewers.control.holder) return true;
    if (this.#terminal.live()) viewer.refuse("not_controller", "You are observing. Request control to type or resize.");
    return false;
  }
}
