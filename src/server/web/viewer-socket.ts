import { type AcceptedSocket, closeReason, type SocketHandler } from "../../common/link/accept.ts";
import { CLOSE } from "../../protocol/close-codes.ts";
import { ClientFrame } from "../../protocol/frames.ts";
import {
  HEARTBEAT_MS,
  MAX_CONTROL_FRAME_BYTES,
  MAX_INPUT_FRAME_BYTES,
  SLOW_CONSUMER_MS,
  VIEWER_SILENCE_MS,
} from "../../protocol/limits.ts";
import type { ViewerSocket } from "../../protocol/sockets.ts";
import type { Admission, Viewing } from "../verbs/viewers.ts";

/** Text frames are outside the output window, so a viewer that asks for them and reads nothing is stopped here. */
const MAX_QUEUED_TEXT_FRAMES = 10_000;
/** A viewer that has answered a ping this quickly is on this machine or beside it, where compressing only costs time. */
const UNCOMPRESSED_WITHIN_MS = 2;
/** Shorter messages, such as echoes, would not shrink. */
const COMPRESSED_FROM_BYTES = 256;
const PONG = JSON.stringify({ type: "pong" });

/** One viewer's WebSocket: checks what comes in, and notices when the other end is gone. */
export class ViewerSocketHandler implements SocketHandler, ViewerSocket {
  #socket: AcceptedSocket | undefined;
  #viewing: Viewing | null = null;
  #heartbeat: Timer | undefined;
  #silentTicks = 0;
  #paused = false;
  /** Output has gone out since the viewer last answered, so its answer may be stuck behind what it has not read. */
  #busy = false;
  #queuedTextFrames = 0;
  /** Until it proves otherwise, since the first snapshot cannot wait to learn. */
  #far = true;
  readonly #admission: Admission;

  constructor(admission: Admission) {
    this.#admission = admission;
  }

  open(socket: AcceptedSocket): void {
    this.#socket = socket;
    this.#ping();
    this.#viewing = this.#admission(this);
    if (this.#viewing) this.#heartbeat = setInterval(() => this.#tick(), HEARTBEAT_MS);
  }

  message(data: string | Uint8Array): void {
    this.#silentTicks = 0;
    if (typeof data === "string") this.#control(data);
    else if (data.length <= MAX_INPUT_FRAME_BYTES) this.#viewing?.stream.input(data);
    else this.#refuse("too_large", CLOSE.tooLarge, "An input frame may be at most 64 KiB. Send long input in pieces.");
  }

  drained(): void {
    this.#silentTicks = 0;
    if (this.#socket?.getBufferedAmount() !== 0) return;
    this.#queuedTextFrames = 0;
    this.#viewing?.stream.drained();
  }

  pong(data: Buffer): void {
    this.#silentTicks = 0;
    this.#busy = false;
    // A pong repeats its ping's text, which is the time at which that left.
    if (performance.now() - Number(String(data)) < UNCOMPRESSED_WITHIN_MS) this.#far = false;
  }

  closed(): void {
    clearInterval(this.#heartbeat);
    this.#viewing?.leave();
    this.#viewing = null;
  }

  send(data: string | Uint8Array): boolean {
    const taken = (this.#socket?.send(data, this.#far && data.length >= COMPRESSED_FROM_BYTES) ?? 0) > 0;
    if (data.length > MAX_CONTROL_FRAME_BYTES) this.#busy = true;
    if (!taken && typeof data === "string" && ++this.#queuedTextFrames > MAX_QUEUED_TEXT_FRAMES) this.#closeAsSlow();
    return taken;
  }

  pause(): void {
    this.#paused = true;
    this.#socket?.pause();
  }

  resume(): void {
    this.#paused = false;
    this.#socket?.resume();
  }

  close(code: number, reason: string): void {
    this.closed();
    if (this.#paused) this.resume();
    this.#socket?.close(code, closeReason(reason));
  }

  #control(text: string): void {
    if (Buffer.byteLength(text) > MAX_CONTROL_FRAME_BYTES) {
      this.#refuse("too_large", CLOSE.tooLarge, "A control frame may be at most 1 KiB.");
      return;
    }
    const frame = ClientFrame.safeParse(parseOrNull(text));
    if (frame.success) {
      this.#viewing?.stream.frame(frame.data);
      return;
    }
    const [issue] = frame.error.issues;
    this.#refuse(
      "invalid_request",
      CLOSE.policy,
      `Unknown or malformed control (${issue?.path.join(".") || "frame"}: ${issue?.message}). Input goes in binary frames.`,
    );
  }

  #refuse(code: string, closeCode: number, message: string): void {
    this.send(JSON.stringify({ type: "error", code, message }));
    this.close(closeCode, message);
  }

  #closeAsSlow(): void {
    this.close(CLOSE.tryAgain, "Slow consumer: this viewer stopped reading.");
  }

  #ping(): void {
    this.#socket?.ping(String(performance.now()));
  }

  /** WebSocket pings, because browsers answer those even in a tab whose timers are asleep. */
  #tick(): void {
    if (this.#paused) {
      // The viewer's own pings are not being read, so it is told unasked that the server is there.
      this.send(PONG);
      return;
    }
    const silentMs = ++this.#silentTicks * HEARTBEAT_MS;
    if (silentMs <= (this.#busy ? SLOW_CONSUMER_MS : VIEWER_SILENCE_MS)) this.#ping();
    else if (this.#busy) this.#closeAsSlow();
    else this.close(CLOSE.tryAgain, "This viewer stopped answering.");
  }
}

function parseOrNull(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
