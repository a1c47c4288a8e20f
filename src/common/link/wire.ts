/**
 * A link is one WebSocket, over a Unix socket to the local host or over the network from a remote one.
 *
 * Text frames are JSON messages. A binary frame is one byte of kind, four of stream number, then a payload:
 * a viewer's PTY bytes, or a piece of a JSON message too long to send whole. Pieces keep each frame small,
 * so a slow link still shows signs of life while it carries a large snapshot.
 *
 * On the local link a message's pieces go all at once, under the number 0. A remote host says `pace`. Both ends then
 * compress each long message or piece of output by itself, number its pieces by lane and confirm each with `took`,
 * which lets other messages pass it (see pacer.ts).
 */
import { zstdDecompressSync } from "node:zlib";
import { HEARTBEAT_MS, LINK_SILENCE_MS } from "../../protocol/limits.ts";
import type { Socket, SocketListener } from "../../protocol/sockets.ts";
import { closeReason } from "./accept.ts";
import { Pacer } from "./pacer.ts";

export interface WireListener {
  message(message: unknown): void;
  data(stream: number, bytes: Uint8Array): void;
  /** Once, however the link ends. */
  closed(code: number, reason: string): void;
}

export const LINK_CLOSE = {
  /** Worth another try. */
  dropped: 4000,
  malformed: 4001,
  version: 4002,
  removed: 4003,
  duplicate: 4004,
} as const;

const DATA = 0;
const PIECE = 1;
const LAST_PIECE = 2;
/** These end pieces that are zstd when joined. */
const LAST_PACKED_PIECE = 3;
const LAST_PACKED_DATA = 4;
const HEADER_BYTES = 5;
/** Smaller buffers cost less to collect than to free by hand. */
const RELEASE_BYTES = 8 * 1024;
const PIECE_BYTES = 64 * 1024;
/** Above the snapshot of a full history at the largest grid. */
const MAX_MESSAGE_BYTES = 256 * 1024 * 1024;
/** Anything shorter, such as an echo, leaves at once and as it is. */
const PACED_BYTES = 1024;
/** Bounds what a few compressed bytes can cost the end that unpacks them. A longer message crosses as it is. */
const MAX_PACKED_BYTES = 16 * 1024 * 1024;
/** Sockets copy what they are given, so one buffer serves every frame. */
const scratch = Buffer.allocUnsafe(HEADER_BYTES + PIECE_BYTES);

/**
 * Frees a received payload now, if its frame has a buffer to itself. Left to the garbage collector, a flood's frames
 * each land in fresh pages, and relaying takes a third more CPU time.
 */
export function release({ buffer, length }: Uint8Array): void {
  if (length >= RELEASE_BYTES && buffer.byteLength === HEADER_BYTES + length) (buffer as ArrayBuffer).transfer(0);
}

/** Framing and heartbeats, the same at both ends. */
export class Wire implements SocketListener {
  #open = true;
  /** By lane. */
  readonly #pieces = new Map<number, Uint8Array[]>();
  #pacer: Pacer | undefined;
  #offeredPacing = false;
  #pieceBytes = 0;
  /** Counted in ticks rather than by the clock, so that waking from sleep does not look like silence. */
  #silentTicks = 0;
  readonly #heartbeat = setInterval(() => this.#tick(), HEARTBEAT_MS);
  readonly #socket: Socket;
  readonly #listener: WireListener;

  constructor(socket: Socket, listener: WireListener) {
    this.#socket = socket;
    this.#listener = listener;
  }

  /** Pacing begins when the other end answers with its own offer. */
  offerPacing(): void {
    if (!this.#offeredPacing) this.send({ type: "pace" });
    this.#offeredPacing = true;
  }

  /** `lane` is the number of its stream or call, if messages outside that may overtake it. */
  send(message: object, lane?: number): void {
    if (!this.#open) return;
    const text = JSON.stringify(message);
    if (lane && this.#pacer && text.length > PACED_BYTES) this.#sendPaced(lane, Buffer.from(text), LAST_PACKED_PIECE);
    else if (lane && this.#pacer?.holds(lane)) this.#pacer.sendAfter(lane, () => this.#sendText(text));
    else this.#sendText(text);
  }

  /** Sends all that waits, so that the next message overtakes nothing. */
  flush(): void {
    this.#pacer?.flush();
  }

  /** Nobody will read what this lane still has to send. */
  drop(lane: number): void {
    this.#pacer?.drop(lane);
  }

  sendData(stream: number, bytes: Uint8Array): void {
    if (bytes.length > PIECE_BYTES) {
      for (let at = 0; at < bytes.length; at += PIECE_BYTES)
        this.sendData(stream, bytes.subarray(at, at + PIECE_BYTES));
    } else if (this.#pacer && bytes.length > PACED_BYTES) {
      this.#sendPaced(stream, bytes, LAST_PACKED_DATA);
    } else if (this.#pacer?.holds(stream)) {
      const copy = Buffer.from(bytes);
      this.#pacer.sendAfter(stream, () => this.#sendBinary(DATA, stream, copy));
    } else {
      this.#sendBinary(DATA, stream, bytes);
    }
  }

  close(code: number, reason: string): void {
    if (!this.#open) return;
    this.closed(code, reason);
    this.#socket.close(code, closeReason(reason));
  }

  message(data: string | Uint8Array): void {
    if (!this.#open) return;
    this.#silentTicks = 0;
    try {
      if (typeof data !== "string") this.#receiveBinary(data);
      else if (data !== "") this.#receiveText(JSON.parse(data));
    } catch (error) {
      // The error's own text may quote terminal output, which must stay out of logs.
      this.close(LINK_CLOSE.malformed, `A link message could not be handled (${(error as Error).name}).`);
    }
  }

  closed(code: number, reason: string): void {
    if (!this.#open) return;
    this.#open = false;
    this.#pieces.clear();
    this.#pacer = undefined;
    clearInterval(this.#heartbeat);
    this.#listener.closed(code, reason);
  }

  #sendText(text: string): void {
    if (text.length <= PIECE_BYTES) {
      this.#socket.send(text);
      return;
    }
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      this.#sendBinary(at + PIECE_BYTES < bytes.length ? PIECE : LAST_PIECE, 0, bytes.subarray(at, at + PIECE_BYTES));
    }
  }

  #sendPaced(lane: number, bytes: Uint8Array, lastKind: number): void {
    const packs = bytes.length <= MAX_PACKED_BYTES;
    this.#pacer?.sendLong(lane, packs ? Bun.zstdCompressSync(bytes, { level: 1 }) : bytes, (piece, last) =>
      this.#sendBinary(!last ? PIECE : packs ? lastKind : LAST_PIECE, lane, piece),
    );
  }

  #receiveText(message: { type?: unknown } | null): void {
    if (message?.type === "took") {
      this.#pacer?.confirmed();
    } else if (message?.type === "pace") {
      this.#pacer ??= new Pacer();
      this.offerPacing();
    } else {
      this.#listener.message(message);
    }
  }

  #sendBinary(kind: number, stream: number, payload: Uint8Array): void {
    if (!this.#open) return;
    scratch[0] = kind;
    scratch.writeUInt32BE(stream, 1);
    scratch.set(payload, HEADER_BYTES);
    this.#socket.send(scratch.subarray(0, HEADER_BYTES + payload.length));
  }

  #receiveBinary(frame: Uint8Array): void {
    if (frame.length < HEADER_BYTES) throw new RangeError("short frame");
    const kind = frame[0];
    const payload = frame.subarray(HEADER_BYTES);
    const lane = Buffer.prototype.readUInt32BE.call(frame, 1);
    if (kind === DATA) {
      this.#listener.data(lane, payload);
      return;
    }
    if (kind === undefined || kind > LAST_PACKED_DATA) throw new RangeError("unknown frame");
    const pieces = this.#pieces.getOrInsert(lane, []);
    pieces.push(payload);
    if (lane !== 0) this.send({ type: "took" });
    this.#pieceBytes += frame.length;
    if (this.#pieceBytes > MAX_MESSAGE_BYTES) throw new RangeError("message too long");
    if (kind === PIECE) return;
    const bytes = Buffer.concat(pieces);
    this.#pieces.delete(lane);
    this.#pieceBytes -= bytes.length + pieces.length * HEADER_BYTES;
    const maxOutputLength = kind === LAST_PACKED_DATA ? PIECE_BYTES : MAX_PACKED_BYTES;
    const whole = kind === LAST_PIECE ? bytes : zstdDecompressSync(bytes, { maxOutputLength });
    if (kind === LAST_PACKED_DATA) this.#listener.data(lane, whole);
    else this.#listener.message(JSON.parse(whole.toString()));
  }

  /** An empty text frame is the heartbeat. */
  #tick(): void {
    if (++this.#silentTicks * HEARTBEAT_MS <= LINK_SILENCE_MS) {
      this.#socket.send("");
      return;
    }
    this.closed(LINK_CLOSE.dropped, "The other end stopped answering.");
    this.#socket.terminate();
  }
}
