import { type Client, YardError } from "../../client/index.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import type { ControlFrame, ExitFrame, GridSize, ServerFrame } from "../../protocol/frames.ts";
import { MAX_SEND_BYTES } from "../../protocol/limits.ts";
import { ViewerConnection } from "../../viewer/connection.ts";
import { barText, whoIsHere } from "./bar.ts";
import { Display } from "./display.ts";
import { Keyboard } from "./keyboard.ts";
import { ClientTransport } from "./transport.ts";

export interface AttachFlags {
  watch?: boolean;
  take?: boolean;
  /** The byte that the escape key sends. */
  detachKey?: number;
}

export type Ending = ExitFrame | { type: "detached" };

const CTRL_RIGHT_BRACKET = 0x1d;
const NOTICE_MS = 3000;
const ARROWS: Record<string, [right: number, down: number]> = { A: [0, -1], B: [0, 1], C: [1, 0], D: [-1, 0] };

/** Joins the keyboard, the connection and the display, and knows who has control. */
export class Attachment {
  readonly #ending = Promise.withResolvers<Ending>();
  readonly ended = this.#ending.promise;
  readonly display: Display;
  readonly keyboard: Keyboard;
  readonly #transport: ClientTransport;
  readonly #connection: ViewerConnection;
  readonly #key: string;
  readonly #watch: boolean;
  #window: GridSize;
  #grid: GridSize;
  #me = "";
  #control: ControlFrame | undefined;
  /** Whether this viewer has control or, between sockets, expects to get it. */
  #drives: boolean;
  #take: boolean;
  /** Whether the host has said, on this socket, whether this viewer drives. */
  #roleKnown = false;
  #offline: string | null = null;
  /** Typed while the role was not known. */
  #held: Uint8Array[] = [];
  #notice = "";
  #noticeTimer: Timer | undefined;

  constructor(
    client: Client,
    terminal: string,
    window: GridSize,
    { watch = false, take = false, detachKey }: AttachFlags,
  ) {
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
    this.#transport = new ClientTransport(client, terminal, this.#ending.reject);
    this.#connection = new ViewerConnection(this.#transport, {
      frame: (frame) => this.#receive(frame),
      output: (bytes, drawn) => this.display.mirror.write(bytes, drawn),
      lost: ({ keys }) => {
        this.#held = [...keys, ...this.#held];
      },
      dropped: (code, reason) => {
        this.#roleKnown = false;
        if (code === CLOSE.policy) this.#ending.reject(new YardError("forbidden", reason || "Access has ended."));
        else this.#showOffline(code === CLOSE.tryAgain ? reason : "");
      },
      outage: (cause) => cause === "revoked" || this.#showOffline(cause === "host" ? "Its host is not answering." : ""),
      ended: (exit) => this.display.mirror.afterWrites(() => this.#ending.resolve({ ...exit, type: "exit" })),
      watchOnly: () => !this.#drives,
    });
    this.#connection.open();
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.display.resizeWindow(window);
    if (this.#roleKnown && this.#drives) this.#connection.send({ type: "resize", ...window });
    this.#refresh();
  }

  detach(): void {
    // Otherwise the grace period meant for reloads would keep others out.
    if (this.#roleKnown && this.#drives) this.#connection.send({ type: "control", action: "release" });
    this.#ending.resolve({ type: "detached" });
  }

  async close(): Promise<void> {
    clearTimeout(this.#noticeTimer);
    this.display.close();
    this.#connection.stop();
    await this.#transport.closed;
  }

  #showOffline(reason: string): void {
    this.#offline = reason;
    this.#refresh();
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
        this.#onControl(frame);
        break;
      case "error":
        this.#tell(frame.message);
    }
  }

  #onControl(control: ControlFrame): void {
    const drives = control.role === "controller";
    const arriving = !this.#roleKnown;
    const before = this.#control;
    if (!drives && this.#take) this.#connection.send({ type: "control", action: "request" });
    this.#take = false;
    this.#control = control;
    this.#roleKnown = true;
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
    if (this.#drives && this.#roleKnown) {
      this.#connection.input(new Uint8Array(bytes));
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
