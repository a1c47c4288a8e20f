import type { Client } from "../../client/index.ts";
import type { ServerFrame } from "../../protocol/frames.ts";
import { MAX_SEND_BYTES } from "../../protocol/limits.ts";
import { barText, type Control, whoIsHere } from "./bar.ts";
import { Connection } from "./connection.ts";
import { Display } from "./display.ts";
import { Keyboard } from "./keyboard.ts";
import type { Size } from "./mirror.ts";

export interface AttachFlags {
  watch?: boolean;
  take?: boolean;
  /** The byte that the escape key sends. */
  detachKey?: number;
}

export type Ending = Extract<ServerFrame, { type: "exit" }> | { type: "detached" };

const CTRL_RIGHT_BRACKET = 0x1d;
const NOTICE_MS = 3000;
const ARROWS: Record<string, [right: number, down: number]> = { A: [0, -1], B: [0, 1], C: [1, 0], D: [-1, 0] };

/** Joins the keyboard, the connection and the display, and knows who has control. */
export class Viewer {
  readonly #ending = Promise.withResolvers<Ending>();
  readonly ended = this.#ending.promise;
  readonly display: Display;
  readonly keyboard: Keyboard;
  readonly #connection: Connection;
  readonly #key: string;
  readonly #watch: boolean;
  #window: Size;
  #grid: Size;
  #me = "";
  #control: Control | undefined;
  /** Whether this viewer has control or, between sockets, expects to get it. */
  #drives: boolean;
  #take: boolean;
  /** Whether the host has said, on this socket, what part this viewer plays. */
  #seated = false;
  #offline: string | null = null;
  /** Typed while not seated. */
  #held: Uint8Array[] = [];
  #notice = "";
  #noticeTimer: Timer | undefined;

  constructor(client: Client, terminal: string, window: Size, { watch = false, take = false, detachKey }: AttachFlags) {
    const escapeByte = detachKey ?? CTRL_RIGHT_BRACKET;
    this.#key = `Ctrl-${String.fromCharCode(escapeByte + 64)}`;
    this.#window = window;
    this.#grid = window;
    this.#watch = watch;
    this.#drives = !watch;
    this.#take = take;
    this.display = new Display(window);
    this.keyboard = new Keyboard(escapeByte, {
      typed: (bytes) => this.#typed(bytes),
      command: (key) => this.#command(key),
      changed: () => this.#refresh(),
    });
    this.#connection = new Connection(client, terminal, {
      frame: (frame) => this.#receive(frame),
      output: (bytes, drawn) => this.display.mirror.write(bytes, drawn),
      lost: (keys) => {
        this.#held = [...keys, ...this.#held];
      },
      offline: (reason) => {
        this.#seated = false;
        this.#offline = reason;
        this.#refresh();
      },
      refused: this.#ending.reject,
      watching: () => !this.#drives,
    });
    this.#connection.run().catch(this.#ending.reject);
  }

  resize(window: Size): void {
    this.#window = window;
    this.display.resizeWindow(window);
    if (this.#seated && this.#drives) this.#connection.send({ type: "resize", ...window });
    this.#refresh();
  }

  detach(): void {
    // Otherwise the grace period meant for reloads would keep others out.
    if (this.#seated && this.#drives) this.#connection.send({ type: "control", action: "release" });
    this.#ending.resolve({ type: "detached" });
  }

  close(): Promise<void> {
    clearTimeout(this.#noticeTimer);
    this.display.close();
    return this.#connection.close();
  }

  #receive(frame: ServerFrame): void {
    const { mirror } = this.display;
    switch (frame.type) {
      case "ready":
        if (!this.#me && frame.role === "controller") {
          if (frame.cols !== this.#window.cols || frame.rows !== this.#window.rows) this.display.awaitResize();
          this.#tell(`${this.#key} d detaches`);
        }
        this.#me = frame.viewer;
        this.#offline = null;
        break;
      case "snapshot":
        this.#grid = frame;
        mirror.restore(frame, frame.data);
        break;
      case "resize":
        this.#grid = frame;
        this.display.resizeGrid(frame);
        this.#refresh();
        break;
      case "control":
        this.#seat(frame);
        break;
      case "error":
        this.#tell(frame.message);
        break;
      case "exit":
        void this.#connection.close();
        mirror.afterWrites(() => this.#ending.resolve(frame));
    }
  }

  #seat(control: Control): void {
    const drives = control.role === "controller";
    const arriving = !this.#seated;
    const before = this.#control;
    if (!drives && this.#take) this.#connection.send({ type: "control", action: "request" });
    this.#take = false;
    this.#control = control;
    this.#seated = true;
    if (drives && (arriving || !this.#drives)) this.#connection.send({ type: "resize", ...this.#window });
    if (drives !== this.#drives) this.#tell(drives ? "You have control." : "");
    else if (drives && before && !arriving && before.viewers.length !== control.viewers.length) {
      this.#tell(whoIsHere(control, this.#me));
    }
    this.#drives = drives;
    if (this.#held.length > 0) this.#typed(Buffer.concat(this.#held.splice(0)));
    this.#refresh();
  }

  #typed(bytes: Buffer): void {
    if (this.#drives && this.#seated) {
      this.#connection.type(bytes);
      // After input, xterm parses the next output at once rather than on a timer.
      this.display.mirror.terminal.input("");
    } else if (this.#drives) {
      if (this.#held.reduce((size, { length }) => size + length, 0) < MAX_SEND_BYTES) this.#held.push(bytes);
      else this.#tell("Not sent: more than 1 MiB is waiting for the connection.");
    } else {
      this.#observerTyped(bytes.toString("latin1"));
    }
  }

  #observerTyped(keys: string): void {
    const arrows = [...keys.matchAll(/\x1b[[O]([A-D])/g)].flatMap(([, final]) => [ARROWS[final as string] ?? [0, 0]]);
    for (const [right = 0, down = 0] of arrows) this.display.pan(right, down);
    if (keys === "\x03" && this.#watch) this.detach();
    else if (arrows.length === 0) this.#tell(`Not sent: you are watching. ${this.#key} c asks for control.`);
  }

  #command(key: string): boolean {
    const action = ({ c: "request", r: "release", y: "grant", n: "deny" } as const)[key];
    if (action) this.#connection.send({ type: "control", action, viewer: this.#control?.requests[0]?.id });
    else if (key === "d") this.detach();
    else if (key === "w" && this.#control) this.#tell(whoIsHere(this.#control, this.#me));
    else return false;
    return true;
  }

  #tell(notice: string): void {
    clearTimeout(this.#noticeTimer);
    this.#notice = notice;
    if (notice) this.#noticeTimer = setTimeout(() => this.#tell(""), NOTICE_MS);
    this.#refresh();
  }

  #refresh(): void {
    if (!this.#control && this.#offline === null) return;
    const bar = barText({
      key: this.#key,
      escaped: this.keyboard.escaped,
      offline: this.#offline,
      notice: this.#notice,
      me: this.#me,
      control: this.#control,
      grid: this.#grid,
      window: this.#window,
    });
    this.display.show(bar, this.#drives);
  }
}
