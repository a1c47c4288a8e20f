import type { ClientFrame } from "../../protocol/frames.ts";
import type { ViewerHandle } from "../../protocol/host.ts";
import type { TimeSlices } from "../slices/slices.ts";

/** Resizes this close together are one burst. A dragged window still follows at 30 frames a second. */
const RESIZE_GAP_MS = 30;
/** Far more than a person or a page sends while it waits for a time slice. */
const MAX_WAITING = 10_000;

type Message = ClientFrame | Uint8Array;

export interface InboxEvents {
  /** Returns nothing if the viewer was refused. */
  attach(): ViewerHandle | undefined;
  overflowed(): void;
}

/**
 * What one viewer sends, in order. Attaching takes a snapshot and a resize reflows the history, so both wait for a time slice,
 * and what follows them waits too: a command typed after a resize must see the new size. Of resizes with no input or
 * change of control between them, only the last is applied.
 */
export class ViewerInbox implements ViewerHandle {
  #viewer: ViewerHandle | undefined;
  #waiting: Message[] = [];
  #blocked = true;
  #leaving = false;
  #closed = false;
  #resizedAt = Number.NEGATIVE_INFINITY;
  readonly #caller: string;
  readonly #slices: TimeSlices;
  readonly #events: InboxEvents;

  constructor(caller: string, slices: TimeSlices, events: InboxEvents) {
    this.#caller = caller;
    this.#slices = slices;
    this.#events = events;
  }

  open(): void {
    this.#inSlice(() => {
      const viewer = this.#events.attach();
      if (!this.#closed) this.#viewer = viewer;
    });
  }

  input(bytes: Uint8Array): void {
    this.#take(bytes);
  }

  frame(frame: ClientFrame): void {
    if (frame.type === "ack" && this.#viewer) {
      this.#viewer.frame(frame);
      return;
    }
    if (frame.type === "resize") {
      const index = this.#waiting.findLastIndex(dependsOnSize);
      if (isResize(this.#waiting[index])) {
        this.#waiting[index] = frame;
        return;
      }
    }
    this.#take(frame);
  }

  drained(): void {
    this.#viewer?.drained();
  }

  /** Detaches after all that the viewer has sent has been handled. */
  detach(): void {
    if (this.#waiting.some((message) => message instanceof Uint8Array || isResize(message))) {
      this.#leaving = true;
      return;
    }
    this.drop();
  }

  /** Leaves at once. A viewer that comes back is told how much of its input was taken, and sends the rest again. */
  drop(): void {
    const viewer = this.#viewer;
    this.close();
    viewer?.detach();
  }

  /** Call when the terminal has closed the viewer. */
  close(): void {
    this.#closed = true;
    this.#waiting = [];
    this.#viewer = undefined;
  }

  #take(message: Message): void {
    if (this.#closed) return;
    if (!this.#blocked && !isResize(message)) this.#pass(message);
    else if (this.#waiting.push(message) > MAX_WAITING) this.#events.overflowed();
    else if (!this.#blocked) this.#advance();
  }

  #advance(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (isResize(next)) {
        this.#blocked = true;
        // A resize always waits for a timer, so that later ones from the same socket read can replace it.
        setTimeout(() => this.#resize(), Math.max(0, this.#resizedAt + RESIZE_GAP_MS - performance.now()));
        return;
      }
      this.#pass(this.#waiting.shift());
    }
    this.#blocked = false;
    if (this.#leaving) this.drop();
  }

  #resize(): void {
    this.#inSlice(() => {
      this.#pass(this.#waiting.shift());
      this.#resizedAt = performance.now();
    });
  }

  #inSlice(work: () => void): void {
    void this.#slices.run(this.#caller, () => {
      if (this.#closed) return;
      try {
        work();
      } finally {
        this.#advance();
      }
    });
  }

  #pass(message: Message | undefined): void {
    if (message instanceof Uint8Array) this.#viewer?.input(message);
    else if (message) this.#viewer?.frame(message);
  }
}

function isResize(message: Message | undefined): boolean {
  return message !== undefined && !(message instanceof Uint8Array) && message.type === "resize";
}

function dependsOnSize(message: Message): boolean {
  return message instanceof Uint8Array || message.type === "control" || message.type === "resize";
}
