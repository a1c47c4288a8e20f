/** Joins one xterm to one terminal: output and sizes come in, keys go out, and `state` says how that is going. */
import type { Terminal } from "@xterm/xterm";
import { ViewerConnection } from "../../client/viewer/connection.ts";
import { type KeyRefusal, ViewerControl } from "../../client/viewer/control.ts";
import { Prediction } from "../../client/viewer/prediction.ts";
import type { Outage, TerminalExit } from "../../client/viewer/transport.ts";
import { colorsOf } from "../../common/themes/themes.ts";
import { XTERM_RESET } from "../../common/xterm/guards.ts";
import { Redraws } from "../../common/xterm/redraws.ts";
import type { GridSize, ServerFrame } from "../../protocol/frames.ts";
import { browserTransport } from "./api.ts";
import type { IslandState } from "./bar.ts";
import { GuessOverlay } from "./guess.ts";
import { Inflow } from "./inflow.ts";
import { isReport } from "./keys.ts";
import type { Notices } from "./notices.ts";
import { themeName } from "./theme.ts";
import type { Reader } from "./wording.ts";

const encoder = new TextEncoder();

export interface TerminalViewListener {
  /** Whether this viewer takes control only when its user asks. */
  passive(): boolean;
  visible(): boolean;
  predicts(): boolean;
  changed(): void;
  /** A snapshot has replaced the screen and the history. */
  restored(): void;
  refused(why: KeyRefusal): void;
}

export class TerminalView {
  readonly control: ViewerControl;
  outage: Outage | undefined;
  exit: TerminalExit | undefined;
  readonly url: URL;
  readonly reader: Reader;

  readonly #term: Terminal;
  readonly #inflow: Inflow;
  readonly #notices: Notices;
  readonly #listener: TerminalViewListener;
  readonly #connection: ViewerConnection;
  readonly #prediction: Prediction;
  readonly #started = Promise.withResolvers<void>();
  #attached = false;
  /** The size that the host has, or has been asked for. */
  #size: GridSize | undefined;

  constructor(term: Terminal, url: URL, reader: Reader, notices: Notices, listener: TerminalViewListener) {
    this.reader = reader;
    this.#term = term;
    this.#inflow = new Inflow(term);
    this.url = url;
    this.#notices = notices;
    this.#listener = listener;
    const redraws = new Redraws(term);
    const overlay = new GuessOverlay(term);
    this.#prediction = new Prediction(term, {
      changed: () => overlay.show(this.#prediction.guess),
      paused: () => this.#connection.ping(),
    });
    term.onWriteParsed(() => this.#prediction.drawn());
    term.onResize(() => this.#prediction.forget());
    this.control = new ViewerControl({
      send: (frame) => this.#connection.send(frame),
      input: (bytes) => {
        this.#connection.input(bytes);
        if (listener.predicts()) this.#prediction.typed(bytes);
        else this.#prediction.forget();
      },
      eager: () => !listener.passive() && listener.visible(),
      refused: (why) => listener.refused(why),
      unsent: (send) => {
        const text = "What you typed while offline was not sent.";
        notices.show("unsent", { text, actions: { "Send it": send }, stay: "sticky" });
      },
    });
    this.#connection = new ViewerConnection(browserTransport(url, this.#started.promise), {
      watchOnly: () => this.control.attachesToWatch(listener.passive()),
      visible: () => listener.visible(),
      previews: true,
      frame: (frame) => this.#onFrame(frame),
      output: (bytes, drawn) => {
        this.control.printed(bytes);
        const parsed = redraws.expect(bytes.length);
        this.#inflow.output(bytes, () => {
          parsed();
          drawn();
        });
      },
      lost: (keys) => this.control.recover(keys),
      blind: () => this.#prediction.forget(),
      dropped: () => {
        this.control.dropped();
        if (this.#attached) this.#setOutage("network");
      },
      outage: (cause) => this.#setOutage(cause),
      ended: (exit) => {
        this.control.dropped();
        this.exit = exit;
        // Hides the cursor and ends mouse reporting, so that the mouse selects text again.
        this.#inflow.write("\x18\x1b[?25l\x1b[?1000l", () => listener.changed());
      },
    });
  }

  /** Keys are waiting for the connection, and would go with this page. */
  get owesKeys(): boolean {
    return this.control.holdsKeys || (this.state === "offline" && this.#connection.unconfirmed);
  }

  get state(): IslandState {
    // A guest has no way to log in again.
    const shutOut = this.outage === "revoked" || (this.outage === "logged_out" && this.reader.role === "guest");
    if (this.exit || shutOut) return "ended";
    if (this.outage) return "offline";
    if (!this.#attached) return "connecting";
    return this.control.driving ? "live" : "observing";
  }

  get size(): GridSize | undefined {
    return this.#size;
  }

  /** Opens the socket. Its frames are held until `start`. */
  dial(): void {
    this.#connection.open();
  }

  start(): void {
    this.#started.resolve();
  }

  stop(): void {
    this.#connection.stop();
    this.control.keep();
  }

  wake(): void {
    this.#connection.wake();
  }

  reportVisibility(): void {
    this.#connection.send({ type: "visibility", visible: this.#listener.visible(), colors: colorsOf(themeName()) });
    this.control.reclaim();
  }

  resize({ cols, rows }: GridSize): void {
    if (!this.control.driving || (cols === this.#size?.cols && rows === this.#size.rows)) return;
    this.#size = { cols, rows };
    this.#connection.send({ type: "resize", cols, rows });
  }

  /** `binary` data holds one byte in each character, as xterm's oldest mouse reports do. */
  type(data: string, binary: boolean = false): void {
    if (!data || this.state === "ended" || (isReport(data) && !this.control.driving)) return;
    this.control.type(binary ? Uint8Array.from(data, (char) => char.charCodeAt(0)) : encoder.encode(data));
    if (this.state === "offline" && !this.control.refusesKeys) {
      this.#notices.show("held", { text: "Offline. Your keys are kept until the connection returns." });
    }
  }

  /** Resolves to whether all that was typed has reached the program. */
  delivered(): Promise<boolean> {
    return this.#connection.delivered();
  }

  #setOutage(cause: Outage): void {
    this.outage = cause;
    this.#attached = false;
    this.#listener.changed();
  }

  #onFrame(frame: ServerFrame): void {
    const term = this.#term;
    switch (frame.type) {
      case "ready":
        this.#size = { cols: frame.cols, rows: frame.rows };
        if (frame.scrollback !== undefined) term.options.scrollback = frame.scrollback;
        this.control.ready(frame.viewer);
        this.reportVisibility();
        break;
      case "preview":
      case "snapshot":
        this.#size = { cols: frame.cols, rows: frame.rows };
        this.#inflow.write(XTERM_RESET, () => term.resize(frame.cols, frame.rows));
        this.#inflow.write(frame.data, () => frame.type === "snapshot" && this.#listener.restored());
        break;
      case "resize":
        this.#size = { cols: frame.cols, rows: frame.rows };
        this.#inflow.write("", () => term.resize(frame.cols, frame.rows));
        break;
      case "control":
        this.control.update(frame);
        this.#attached = true;
        this.outage = undefined;
        this.#notices.hide("held");
        this.#listener.changed();
        break;
      case "error":
        if (frame.code === "control_denied") this.#notices.show("control", { text: frame.message });
        else this.#notices.show("error", { text: frame.message, tone: "danger" });
        break;
    }
  }
}
