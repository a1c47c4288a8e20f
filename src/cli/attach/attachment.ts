import { type Client, YardError } from "../../client/index.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { ControlFrame, ExitFrame, GridSize, ServerFrame } from "../../protocol/frames.ts";
import { ViewerConnection } from "../../viewer/connection.ts";
import { KEY_REFUSALS, type KeyRefusal, ViewerControl, type ViewerControlListener } from "../../viewer/control.ts";
import { emulate } from "../../xterm/guards.ts";
import { barText, whoIsHere } from "./bar.ts";
import { Display } from "./display.ts";
import { WindowFocus } from "./focus.ts";
import { Keyboard } from "./keyboard.ts";
import { ClientTransport } from "./transport.ts";

export interface AttachFlags {
  watch?: boolean;
  take?: boolean;
  predict?: boolean;
  /** The byte that the escape key sends. */
  detachKey?: number;
}

export type Ending = ExitFrame | { type: "detached" };

const CTRL_RIGHT_BRACKET = 0x1d;
const NOTICE_MS = 3000;
const ARROWS: Record<string, [right: number, down: number]> = { A: [0, -1], B: [0, 1], C: [1, 0], D: [-1, 0] };

/** Joins the keyboard, the connection and the display. */
export class Attachment {
  readonly #ending = Promise.withResolvers<Ending>();
  readonly ended = this.#ending.promise;
  readonly display: Display;
  readonly keyboard: Keyboard;
  readonly #transport: ClientTransport;
  readonly #connection: ViewerConnection;
  readonly #control: ViewerControl;
  readonly #focus = new WindowFocus(() => this.#reportFocus());
  readonly #key: string;
  readonly #watch: boolean;
  readonly #colors: Colors | undefined;
  #window: GridSize;
  #grid: GridSize;
  #offline: string | null = null;
  /** Whether it drove when the host last said. */
  #drove: boolean | undefined;
  #notice = "";
  #noticeTimer: Timer | undefined;

  constructor(
    client: Client,
    terminal: string,
    window: GridSize,
    colors: Colors | undefined,
    { watch = false, take = false, predict = true, detachKey }: AttachFlags,
  ) {
    const escapeByte = detachKey ?? CTRL_RIGHT_BRACKET;
    this.#key = `Ctrl-${String.fromCharCode(escapeByte + 64)}`;
    this.#window = window;
    this.#grid = window;
    this.#watch = watch;
    this.#colors = colors;
    this.display = new Display(window, () => this.#connection.ping());
    this.keyboard = new Keyboard(escapeByte, {
      typed: (bytes) => this.#typed(bytes),
      command: (key) => this.#command(key),
      focus: (focused, report) => {
        this.#focus.report(focused);
        const wanted = this.display.mirror.terminal.modes.sendFocusMode;
        if (wanted && this.#control.driving) this.#connection.input(new Uint8Array(report));
      },
      pressed: () => this.#focus.keyPressed(),
      changed: () => this.#refresh(),
    });
    const listener: ViewerControlListener = {
      send: (frame) => this.#connection.send(frame),
      input: (bytes) => {
        this.#connection.input(bytes);
        if (predict) this.display.prediction.typed(bytes);
        // After input, xterm parses the next output at once rather than on a timer.
        this.display.mirror.terminal.input("");
      },
      eager: () => this.#focus.reported !== false,
      refused: (why) => this.#explainRefusal(why),
      unsent: (send) => (this.#control.driving ? send() : this.#explainRefusal("watching")),
    };
    this.#control = new ViewerControl(listener, watch);
    if (take) this.#control.request();
    this.#transport = new ClientTransport(client, terminal, this.#ending.reject);
    this.#connection = new ViewerConnection(this.#transport, {
      frame: (frame) => this.#receive(frame),
      output: (bytes, drawn) => {
        this.#control.printed(bytes);
        this.display.mirror.write(bytes, drawn);
      },
      lost: (keys) => this.#control.recover(keys),
      blind: () => this.display.prediction.forget(),
      dropped: (code, reason) => {
        this.#control.dropped();
        if (code === CLOSE.policy) this.#ending.reject(new YardError("forbidden", reason || "Access has ended."));
        else this.#showOffline(code === CLOSE.tryAgain ? reason : "");
      },
      outage: (cause) => cause === "revoked" || this.#showOffline(cause === "host" ? "Its host is not answering." : ""),
      ended: (exit) => this.display.mirror.afterWrites(() => this.#ending.resolve({ ...exit, type: "exit" })),
      watchOnly: () => this.#control.attachesToWatch(false),
      visible: () => this.#focus.looking,
    });
    this.#connection.open();
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.display.resizeWindow(window);
    if (this.#control.driving) this.#connection.send({ type: "resize", ...window });
    this.#refresh();
  }

  detach(): void {
    // Otherwise the grace period meant for reloads would keep others out.
    if (this.#control.driving) this.#control.release();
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
        if (this.#drove === undefined && frame.role === "controller") {
          if (frame.cols !== this.#window.cols || frame.rows !== this.#window.rows) this.display.awaitResize();
          this.#tell(`${this.#key} d detaches`);
        }
        emulate(mirror.terminal, frame.emulation);
        this.#control.ready(frame.viewer);
        this.#reportFocus();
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

  #onControl(frame: ControlFrame): void {
    const control = this.#control;
    const drives = frame.role === "controller";
    const drove = this.#drove ?? !this.#watch;
    // Before the keys that were held, so that the program reads them at this size.
    if (drives && !control.driving) this.#connection.send({ type: "resize", ...this.#window });
    const joinedOrLeft = control.driving && control.viewers.length !== frame.viewers.length;
    if (drives !== drove) this.#tell(drives ? "You have control." : "");
    this.#drove = drives;
    control.update(frame);
    if (drives && joinedOrLeft) this.#tell(whoIsHere(control));
    this.#refresh();
  }

  #reportFocus(): void {
    this.#connection.send({ type: "visibility", visible: this.#focus.looking, draws: true, colors: this.#colors });
    this.#control.reclaim();
  }

  #typed(bytes: Buffer): void {
    const keys = bytes.toString("latin1");
    const watches = this.#control.refusesKeys;
    const arrows = watches ? [...keys.matchAll(/\x1b[[O]([A-D])/g)] : [];
    for (const [, final = ""] of arrows) this.display.pan(...(ARROWS[final] ?? [0, 0]));
    if (watches && this.#watch && keys === "\x03") this.detach();
    else if (arrows.length === 0) this.#control.type(new Uint8Array(bytes));
  }

  #explainRefusal(why: KeyRefusal): void {
    this.#tell(why === "watching" ? `Not sent: you are watching. ${this.#key} c asks for control.` : KEY_REFUSALS[why]);
  }

  #command(key: string): boolean {
    const control = this.#control;
    if (key === "c") control.request();
    else if (key === "r") control.release();
    else if (key === "y" || key === "n") void control.answer(control.requests[0]?.id, key === "y" ? "grant" : "deny");
    else if (key === "d") this.detach();
    else if (key === "w") this.#tell(whoIsHere(control));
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
    if (this.#drove === undefined && this.#offline === null) return;
    const bar = barText({
      key: this.#key,
      escaped: this.keyboard.escaped,
      offline: this.#offline,
      notice: this.#notice,
      control: this.#control,
      grid: this.#grid,
      window: this.#window,
    });
    this.display.show(bar, this.#drove === true, !this.#control.refusesKeys);
  }
}
