/**
 * One viewer's socket, kept alive across outages.
 *
 * `#offset` is the end of the output handed to the listener, and so where the next socket resumes. Acks trail it:
 * they follow what has been drawn, which bounds the output that a Ctrl-C has to wait behind.
 *
 * Keys that did not reach the program are handed back: after an outage, and when control was lost while they were on
 * their way. The host answers each frame that it refuses with one error, so the errors up to the next pong say how many.
 */
import { CLOSE } from "../../protocol/close-codes.ts";
import type { ClientFrame, ControlFrame, ServerFrame } from "../../protocol/frames.ts";
import { ACK_WINDOW_BYTES, HEARTBEAT_MS, MAX_INPUT_FRAME_BYTES, MAX_TIMER_MS } from "../../protocol/limits.ts";
import { isLive } from "../../protocol/words.ts";
import { type Keys, type LostKeys, Outbox } from "./outbox.ts";
import type { Outage, TerminalExit, Transport, TransportEvents } from "./transport.ts";

/** Heartbeats with no answer after which a socket is dead. Counted, not timed: hidden pages run timers late. */
const SILENT_BEATS = 3;
/** A snapshot is one message, and on a slow network nothing else arrives until all of it has. */
const SILENT_BEATS_FOR_SNAPSHOT = 15;
const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 3000;
/** Small amounts of output are acked together, so that an echo costs no second message. */
const ACK_DELAY_MS = 50;
const ACK_AT_ONCE_BYTES = ACK_WINDOW_BYTES / 8;

export interface ConnectionListener {
  /** Whether the next socket attaches as an observer, without taking vacant control. */
  watchOnly(): boolean;
  /** Whether someone is looking, so that attaching counts as seeing the terminal. */
  visible(): boolean;
  /** Whether to ask for a preview of the screen, to show while the history is on its way. */
  previews?: boolean;
  frame(frame: ServerFrame): void;
  output(bytes: Uint8Array, drawn: () => void): void;
  dropped(code: number, reason: string): void;
  lost(keys: LostKeys): void;
  /** No echo is to be expected for now: the socket or control is gone, or the program is reading a secret. */
  blind?(): void;
  outage(cause: Outage): void;
  ended(exit: TerminalExit): void;
}

function needsControl(frame: ClientFrame): boolean {
  return frame.type === "resize" || (frame.type === "control" && (frame.action === "grant" || frame.action === "deny"));
}

export class ViewerConnection {
  readonly #transport: Transport;
  readonly #listener: ConnectionListener;
  readonly #heartbeatMs: number;
  /** Aborting this closes the socket, whether open or still opening. */
  #socket: AbortController | undefined;
  /** Set while the socket is open. */
  #write: ((data: string | Keys) => void) | undefined;
  #stopped = false;
  #heartbeat: ReturnType<typeof setInterval> | undefined;
  #silentBeats = 0;
  #awaitsSnapshot = false;

  #retry: ReturnType<typeof setTimeout> | undefined;
  #failures = 0;
  #triedEnded = false;

  #offset: number | undefined;
  /** Grows with each socket and snapshot, so that output drawn late is not acked to the wrong stream. */
  #stream = 0;
  #drawn = 0;
  #acked = 0;
  #ackTimer: ReturnType<typeof setTimeout> | undefined;

  readonly #outbox = new Outbox();
  /** How much input had been sent before the last ping. */
  #pinged = 0;
  #unansweredPings = 0;
  #controls = false;
  /** Set from the loss of control until a pong shows which keys the host refused. Only then is the listener told. */
  #loss: { frame: ControlFrame; refusals: number; pongsLeft: number } | undefined;
  #deliveries: ((delivered: boolean) => void)[] = [];

  constructor(transport: Transport, listener: ConnectionListener, heartbeatMs: number = HEARTBEAT_MS) {
    this.#transport = transport;
    this.#listener = listener;
    this.#heartbeatMs = heartbeatMs;
  }

  open(): void {
    const query = new URLSearchParams({ ack: "1", typist: this.#outbox.typist });
    if (this.#offset !== undefined) query.set("offset", String(this.#offset));
    if (this.#listener.watchOnly()) query.set("watch", "1");
    if (!this.#listener.visible()) query.set("visible", "0");
    if (this.#listener.previews) query.set("preview", "1");

    this.#socket = new AbortController();
    const { signal } = this.#socket;
    const events: TransportEvents = {
      open: (write) => {
        this.#write = write;
      },
      message: (data) => {
        if (signal.aborted) return;
        this.#silentBeats = 0;
        if (typeof data === "string") this.#onFrame(JSON.parse(data));
        else this.#onOutput(data);
      },
      close: (code, reason) => signal.aborted || this.#drop(code, reason),
    };
    this.#transport.connect(query, events, signal);
    this.#silentBeats = 0;
    this.#heartbeat = setInterval(() => this.#beat(), this.#heartbeatMs);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#retry);
    clearTimeout(this.#ackTimer);
    this.#sendInput(Number.POSITIVE_INFINITY);
    this.#discardSocket();
    this.#settleDeliveries(false);
  }

  /** The device woke or the network changed: retry now, or give the open socket little time to prove itself. */
  wake(): void {
    if (this.#stopped) return;
    if (this.#retry !== undefined) {
      this.#failures = 0;
      this.#retryIn(0);
    } else if (this.#socket && !this.#awaitsSnapshot) {
      this.#silentBeats = Math.max(this.#silentBeats, SILENT_BEATS - 1);
      this.ping();
    }
  }

  send(frame: ClientFrame): void {
    if (this.#loss && needsControl(frame)) return;
    // The rest of a long paste must leave while this viewer still has control.
    if (frame.type === "control") this.#sendInput(Number.POSITIVE_INFINITY);
    if (needsControl(frame)) this.#outbox.noteRefusable();
    this.#write?.(JSON.stringify(frame));
  }

  input(bytes: Keys): void {
    this.#outbox.add(bytes);
    this.#pump();
  }

  /** Resolves, after any outage, to whether all input so far reached the program. If not, the caller still has it. */
  delivered(): Promise<boolean> {
    if (!this.#socket) return Promise.resolve(false);
    this.ping();
    return new Promise((resolve) => this.#deliveries.push(resolve));
  }

  /** Input has been sent that the host has not confirmed. */
  get unconfirmed(): boolean {
    return this.#outbox.unconfirmedBytes > 0;
  }

  ping(): void {
    if (!this.#write) return;
    this.#pinged = this.#outbox.sent;
    this.#unansweredPings++;
    this.send({ type: "ping" });
  }

  #pump(): void {
    this.#sendInput(MAX_INPUT_FRAME_BYTES);
    const awaitsCount = this.#outbox.unconfirmedBytes >= MAX_INPUT_FRAME_BYTES || this.#deliveries.length > 0;
    if (awaitsCount && this.#pinged !== this.#outbox.sent) this.ping();
  }

  #sendInput(mostBytes: number): void {
    if (this.#write && !this.#loss) this.#outbox.send(this.#write, mostBytes);
  }

  #onPong(typed: number): void {
    this.#unansweredPings--;
    if (this.#loss) {
      if (--this.#loss.pongsLeft === 0) this.#endLoss();
      return;
    }
    this.#outbox.confirm(typed);
    this.#pump();
    if (this.#outbox.unconfirmedBytes === 0) this.#settleDeliveries(true);
  }

  #onControl(frame: ControlFrame): void {
    const lost = this.#controls && frame.role === "observer";
    this.#controls = frame.role === "controller";
    if (lost) this.#listener.blind?.();
    if (this.#loss) {
      this.#loss.frame = frame;
    } else if (lost) {
      this.ping();
      this.#loss = { frame, refusals: 0, pongsLeft: this.#unansweredPings };
      if (this.#outbox.unconfirmedBytes === 0) this.#endLoss();
    } else {
      this.#listener.frame(frame);
    }
  }

  #endLoss(): void {
    const loss = this.#loss;
    if (!loss) return;
    this.#loss = undefined;
    this.#handBack(this.#outbox.takeRefused(loss.refusals));
    this.#listener.frame(loss.frame);
  }

  #handBack(lost: LostKeys): void {
    this.#pinged = this.#outbox.sent;
    if (this.#deliveries.length > 0) this.#settleDeliveries(lost.keys.length === 0);
    else this.#listener.lost(lost);
  }

  #settleDeliveries(delivered: boolean): void {
    for (const resolve of this.#deliveries.splice(0)) resolve(delivered);
  }

  #beat(): void {
    const allowed = this.#awaitsSnapshot ? SILENT_BEATS_FOR_SNAPSHOT : SILENT_BEATS;
    if (this.#silentBeats++ >= allowed) this.#drop(CLOSE.tryAgain, "");
    else this.ping();
  }

  #onFrame(frame: ServerFrame): void {
    switch (frame.type) {
      case "pong":
        if (frame.secret) this.#listener.blind?.();
        if (frame.typed !== undefined) this.#onPong(frame.typed);
        return;
      case "control":
        this.#onControl(frame);
        return;
      case "error":
        if (frame.code !== "not_controller") break;
        if (this.#loss) this.#loss.refusals++;
        return;
      case "exit":
        this.#end(frame);
        return;
      case "ready":
        this.#awaitsSnapshot = true;
        if (frame.typed !== undefined) this.#handBack(this.#outbox.takeUnarrived(frame.typed));
        break;
      case "preview":
        this.#offset = undefined;
        break;
      case "snapshot":
      case "resume":
        this.#awaitsSnapshot = false;
        this.#failures = 0;
        this.#stream++;
        this.#offset = this.#drawn = this.#acked = frame.offset;
        break;
    }
    this.#listener.frame(frame);
  }

  #onOutput(bytes: Uint8Array): void {
    const stream = this.#stream;
    const end = (this.#offset ?? 0) + bytes.length;
    this.#offset = end;
    this.#listener.output(bytes, () => {
      if (stream !== this.#stream) return;
      this.#drawn = end;
      if (end - this.#acked >= ACK_AT_ONCE_BYTES) this.#ack();
      else this.#ackTimer ??= setTimeout(() => this.#ack(), ACK_DELAY_MS);
    });
  }

  #ack(): void {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    if (this.#drawn === this.#acked) return;
    this.#acked = this.#drawn;
    this.send({ type: "ack", offset: this.#drawn });
  }

  #discardSocket(): void {
    this.#socket?.abort();
    this.#socket = this.#write = this.#loss = undefined;
    this.#controls = false;
    this.#listener.blind?.();
    this.#unansweredPings = 0;
    clearInterval(this.#heartbeat);
    this.#awaitsSnapshot = false;
    this.#stream++;
    this.#acked = this.#drawn;
  }

  #drop(code: number, reason: string): void {
    this.#discardSocket();
    this.#listener.dropped(code, reason);
    this.#backOff();
  }

  #end(exit: TerminalExit): void {
    this.stop();
    this.#listener.ended(exit);
  }

  #backOff(): void {
    const ms = this.#failures === 0 ? 0 : Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (this.#failures - 1));
    this.#failures++;
    // The random part keeps all tabs from reconnecting to a restarted server at the same moment.
    this.#retryIn(ms * (0.75 + Math.random() / 4));
  }

  #retryIn(ms: number): void {
    if (this.#stopped) return;
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => {
      this.#retry = undefined;
      void this.#reconnect();
    }, ms);
  }

  /** A failed upgrade does not say why it failed, so the API is asked first. */
  async #reconnect(): Promise<void> {
    const found = await this.#transport.lookUp();
    if (this.#stopped) return;
    if (typeof found === "string") this.#report(found);
    else if (isLive(found.state) && !found.reachable) this.#report("host");
    else if (isLive(found.state)) this.open();
    else if (found.state === "interrupted" || this.#triedEnded) this.#end(found);
    else {
      // The host of an ended terminal may still have its last output.
      this.#triedEnded = true;
      this.open();
    }
  }

  #report(cause: Outage): void {
    this.#listener.outage(cause);
    if (cause === "revoked") this.stop();
    // Retrying on a timer would use up the server's allowance of failed logins. `wake` retries instead.
    else if (cause === "logged_out") this.#retryIn(MAX_TIMER_MS);
    else this.#backOff();
  }
}
