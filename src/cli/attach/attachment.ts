import { type Client, type Terminal, YardError } from "../../client/index.ts";
import { ViewerConnection } from "../../client/viewer/connection.ts";
import {
  KEY_REFUSALS,
  type KeyRefusal,
  ViewerControl,
  type ViewerControlListener,
} from "../../client/viewer/control.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import type { Colors } from "../../protocol/colors.ts";
import type { ControlFrame, ExitFrame, GridSize, ServerFrame } from "../../protocol/frames.ts";
import { isLive } from "../../protocol/words.ts";
import { badgeText, barText, describeEnd, whoIsHere } from "./bar.ts";
import { Display } from "./display.ts";
import { WindowFocus } from "./focus.ts";
import { Keyboard } from "./keyboard.ts";
import type { LiveList } from "./live-list.ts";
import { escapeKey, type Scene, type SceneEnd } from "./scene.ts";
import { ClientTransport } from "./transport.ts";

export interface AttachFlags {
  watch?: boolean;
  take?: boolean;
  predict?: boolean;
  /** The byte that the escape key sends. */
  detachKey?: number;
}

/** How the window came to this terminal. */
export interface Arrival {
  terminal: Terminal;
  list: LiveList;
  /** The terminal was named on the command line, so the command ends when the terminal does. */
  named: boolean;
  /** A key in the picker, or in another terminal, led here. */
  switched: boolean;
  /** The window reports its focus, and has it. */
  focused: boolean;
}

/** A second press of a key within this time is taken for a slip, and ignored. */
const DOUBLE_PRESS_MS = 800;
const NOTICE_MS = 3000;
const ARROWS: Record<string, [right: number, down: number]> = { A: [0, -1], B: [0, 1], C: [1, 0], D: [-1, 0] };

/** Joins the keyboard, the connection and the display. */
export class Attachment implements Scene {
  readonly #ending = Promise.withResolvers<SceneEnd>();
  readonly ended = this.#ending.promise;
  /** Set once the terminal has ended. */
  exit: ExitFrame | undefined;
  readonly display: Display;
  readonly #keyboard: Keyboard;
  readonly #arrival: Arrival;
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
  /** Whether this viewer had control in the last `control` frame. */
  #drove: boolean | undefined;
  /**
   * When the key that switched to this terminal's open question was last pressed. Undefined once another key has been.
   */
  #pressedAt: number | undefined;
  #notice = "";
  #noticeTimer: Timer | undefined;

  constructor(
    client: Client,
    arrival: Arrival,
    window: GridSize,
    colors: Colors | undefined,
    { watch = false, take = false, predict = true, detachKey }: AttachFlags,
  ) {
    const { terminal, switched, focused } = arrival;
    const key = escapeKey(detachKey);
    this.#key = key.name;
    this.#arrival = arrival;
    if (switched && terminal.status === "needs_input") this.#pressedAt = performance.now();
    if (focused) this.#focus.reported = this.#focus.looking = true;
    this.#window = window;
    this.#grid = window;
    this.#watch = watch;
    this.#colors = colors;
    this.display = new Display(window, () => this.#connection.ping());
    this.#keyboard = new Keyboard(key.byte, {
      typed: (bytes) => this.#typed(bytes),
      command: (key) => this.#command(key),
      focus: (focused, report) => {
        this.#focus.report(focused);
        const wanted = this.display.mirror.terminal.modes.sendFocusMode;
        if (wanted && this.#control.driving) this.#connection.input(new Uint8Array(report));
      },
      pressed: () => this.#focus.keyPressed(),
      changed: () => this.refresh(),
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
    this.#transport = new ClientTransport(client, terminal.id, this.#ending.reject);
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
      ended: (exit) => this.display.mirror.afterWrites(() => this.#exited({ ...exit, type: "exit" })),
      watchOnly: () => this.#control.attachesToWatch(false),
      visible: () => this.#focus.looking,
    });
    this.#connection.open();
  }

  get unread(): string {
    return this.#keyboard.unread ?? "";
  }

  get reportsFocus(): boolean {
    return this.#focus.reported !== undefined;
  }

  read(bytes: Buffer): void {
    this.#keyboard.read(bytes);
  }

  resize(window: GridSize): void {
    this.#window = window;
    this.display.resizeWindow(window);
    if (this.#control.driving) this.#connection.send({ type: "resize", ...window });
    this.refresh();
  }

  refresh(): void {
    const { exit } = this;
    if (this.#drove === undefined && this.#offline === null && !exit) return;
    const { terminal, list } = this.#arrival;
    const state = {
      key: this.#key,
      escaped: this.#keyboard.escaped,
      offline: this.#offline,
      notice: this.#notice,
      end: exit && describeEnd(terminal.name, exit),
      control: this.#control,
      grid: this.#grid,
      window: this.#window,
    };
    const others = list.fault ? 0 : list.waiting.filter(({ id }) => id !== terminal.id).length;
    const bar = { text: barText(state), badge: badgeText(state, others) };
    this.display.show(bar, !exit && this.#drove === true, !exit && !this.#control.refusesKeys);
  }

  restore(): void {
    this.display.close();
  }

  async close(): Promise<void> {
    clearTimeout(this.#noticeTimer);
    // Control is released, or the grace period meant for reloads would keep others out.
    if (this.#control.driving) this.#control.release();
    this.#connection.stop();
    await this.#transport.closed;
  }

  #leave(ending: SceneEnd, typedAhead = ""): void {
    this.#keyboard.stop(typedAhead);
    this.#ending.resolve(ending);
  }

  /**
   * The picker would hide the last screen, so it opens by itself only if the user has just seen the program succeed.
   */
  #exited(exit: ExitFrame): void {
    const { named, terminal } = this.#arrival;
    this.exit = exit;
    if (named || (exit.exitCode === 0 && isLive(terminal.state))) this.#leave(exit);
    else this.#tell("");
  }

  #showOffline(reason: string): void {
    this.#offline = reason;
    this.refresh();
  }

  #receive(frame: ServerFrame): void {
    const { mirror } = this.display;
    const { terminal, switched } = this.#arrival;
    switch (frame.type) {
      case "ready":
        if (this.#drove === undefined && frame.role === "controller") {
          if (frame.cols !== this.#window.cols || frame.rows !== this.#window.rows) this.display.awaitResize();
          if (!switched) this.#tell(`${this.#key} d detaches · ${this.#key} s switches`);
        }
        if (this.#drove === undefined && switched && !this.#notice)
          this.#tell(`${terminal.name} · ${this.#key} s switches`);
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
        this.refresh();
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
    // The resize goes before the held keys, so that the program reads them at this size.
    if (drives && !control.driving) this.#connection.send({ type: "resize", ...this.#window });
    const joinedOrLeft = control.driving && control.viewers.length !== frame.viewers.length;
    const justSwitched = this.#arrival.switched && this.#drove === undefined;
    if (drives !== drove && !justSwitched) this.#tell(drives ? "You have control." : "");
    this.#drove = drives;
    control.update(frame);
    if (drives && joinedOrLeft) this.#tell(whoIsHere(control));
    this.refresh();
  }

  #reportFocus(): void {
    this.#connection.send({ type: "visibility", visible: this.#focus.looking, draws: true, colors: this.#colors });
    this.#control.reclaim();
  }

  #typed(bytes: Buffer): void {
    const keys = bytes.toString("latin1");
    if (this.exit) {
      if (keys.includes("\r")) this.#leave({ type: "picker" }, keys.replace(/^[^\r]*\r+/, ""));
      else if (keys === "\x03") this.#leave({ type: "detached" });
      return;
    }
    if (this.#answersUnread(keys)) {
      this.#tell(`Not sent: read what ${this.#arrival.terminal.name} asks first.`);
      return;
    }
    const watches = this.#control.refusesKeys;
    const arrows = watches ? [...keys.matchAll(/\x1b[[O]([A-D])/g)] : [];
    for (const [, final = ""] of arrows) this.display.pan(...(ARROWS[final] ?? [0, 0]));
    if (watches && this.#watch && keys === "\x03") this.#leave({ type: "detached" });
    else if (arrows.length === 0) this.#control.type(new Uint8Array(bytes));
  }

  /** Whether these keys were typed before the question was visible, or repeat the key that switched to it. */
  #answersUnread(keys: string): boolean {
    if (this.#pressedAt === undefined) return false;
    const repeat = /^[\r\na]+$/.test(keys) && performance.now() - this.#pressedAt < DOUBLE_PRESS_MS;
    this.#pressedAt = repeat || !this.display.drawn ? performance.now() : undefined;
    return this.#pressedAt !== undefined;
  }

  #goToNext(): void {
    const { list, terminal } = this.#arrival;
    const next = list.after(terminal.id);
    if (next) this.#leave({ type: "chosen", terminal: next });
    else this.#tell(list.fault ?? "No other terminal needs you.");
  }

  #explainRefusal(why: KeyRefusal): void {
    this.#tell(why === "watching" ? `Not sent: you are watching. ${this.#key} c asks for control.` : KEY_REFUSALS[why]);
  }

  #command(key: string): boolean {
    const control = this.#control;
    if (key === "c") control.request();
    else if (key === "r") control.release();
    else if (key === "y" || key === "n") void control.answer(control.requests[0]?.id, key === "y" ? "grant" : "deny");
    else if (key === "d") this.#leave({ type: "detached" });
    else if (key === "s") this.#leave({ type: "picker" });
    else if (key === "a") this.#goToNext();
    else if (key === "w") this.#tell(whoIsHere(control));
    else return false;
    return true;
  }

  #tell(notice: string): void {
    clearTimeout(this.#noticeTimer);
    this.#notice = notice;
    if (notice) this.#noticeTimer = setTimeout(() => this.#tell(""), NOTICE_MS);
    this.refresh();
  }
}
