/**
 * One viewer's place in the output. It has no queue of its own, only two offsets into the shared ring:
 *
 *   ring.start ……… acked ……… sent ……… ring.end
 *                   └ in flight ┘└ behind ┘
 *
 * `sent` moves as far as the port's room and, for a viewer that acks, the ack window allow.
 * When it falls before `ring.start` the viewer is lost, and a snapshot puts it at the end again.
 */
import { Window } from "../../../common/flow/window.ts";
import type { Colors } from "../../../protocol/colors.ts";
import type { ServerFrame, ViewerInfo } from "../../../protocol/frames.ts";
import type { Actor, AttachOptions, ViewerPort } from "../../../protocol/host.ts";
import {
  ACK_WINDOW_BYTES,
  MAX_ACK_WINDOW_BYTES,
  MAX_OUTPUT_FRAME_BYTES,
  NEAR_MS,
  RING_BYTES,
} from "../../../protocol/limits.ts";
import type { Clock } from "../clock.ts";
import type { Ring } from "../ring.ts";
import type { Sizes } from "./sizes.ts";
import type { Typist } from "./typists.ts";

const ACK_WINDOW = { leastBytes: ACK_WINDOW_BYTES, mostBytes: MAX_ACK_WINDOW_BYTES, nearMs: NEAR_MS };

export type SnapshotFrame = Extract<ServerFrame, { type: "snapshot" }>;

export class Viewer {
  readonly info: ViewerInfo;
  readonly actor: Actor;
  readonly port: ViewerPort;
  readonly typist: Typist;
  /** Whether someone is looking at it. */
  visible: boolean;
  /** Whether it takes output at full speed. A hidden page does not. */
  draws = true;
  /** It has been sent neither a snapshot nor `resume` yet. */
  fresh = true;
  colors: Colors | undefined;
  /** Since when it has had output to take and has taken none. Null while it keeps up. */
  blockedAt: number | null = null;
  readonly #ring: Ring;
  readonly #sizes: Sizes;
  /** Null unless it acks. */
  readonly #window: Window | null;
  #sent = 0;
  #acked = 0;
  #nextResize = 0;

  constructor(
    id: string,
    options: AttachOptions,
    typist: Typist,
    port: ViewerPort,
    { ring, clock }: { ring: Ring; clock: Clock },
    sizes: Sizes,
  ) {
    const { actor, ack, visible = true } = options;
    this.visible = visible;
    this.info = { id, user: actor.id, name: actor.name, canDrive: actor.canDrive };
    this.actor = actor;
    this.typist = typist;
    this.port = port;
    this.#window = ack ? new Window(ACK_WINDOW, () => clock.now()) : null;
    this.#ring = ring;
    this.#sizes = sizes;
  }

  get behind(): number {
    return this.#ring.end - this.#sent;
  }

  get lost(): boolean {
    return this.fresh || this.#sent < this.#ring.start || this.#nextResize < this.#sizes.first;
  }

  /** How many bytes it takes now. */
  get room(): number {
    const { room } = this.port;
    return this.#window ? Math.min(room, this.#window.room) : room;
  }

  /** Continues from `offset`, where the resize numbered `resize` is in force. */
  resume(offset: number, resize: number): void {
    // A resize at this very offset may have come just before or just after the viewer left. Repeating it is harmless.
    const unsure = resize > 0 && this.#sizes.get(resize)?.offset === offset;
    this.#start(offset, unsure ? resize : resize + 1);
    this.port.frame({ type: "resume", offset });
  }

  /** `nextResize` is the number of the first resize that came after the snapshot. */
  resync(snapshot: SnapshotFrame, nextResize: number): void {
    this.#start(snapshot.offset, nextResize);
    this.port.frame(snapshot);
  }

  refuse(code: string, message: string): void {
    this.port.frame({ type: "error", code, message });
  }

  ack(offset: number): void {
    const acked = Math.min(offset, this.#sent);
    if (acked <= this.#acked) return;
    this.#window?.confirm(acked - this.#acked);
    this.#acked = acked;
    this.blockedAt = null;
  }

  /** Sends what fits, with each resize at its place. With `wholeFrames`, a short tail is left for later. */
  flush(wholeFrames: boolean): void {
    while (!this.lost) {
      const resize = this.#sizes.get(this.#nextResize);
      if (resize && resize.offset <= this.#sent) {
        this.#nextResize++;
        this.port.frame({ type: "resize", cols: resize.cols, rows: resize.rows });
        continue;
      }
      const ready = (resize?.offset ?? this.#ring.end) - this.#sent;
      if (wholeFrames && !resize && ready < MAX_OUTPUT_FRAME_BYTES) return;
      const most = Math.min(ready, this.room, MAX_OUTPUT_FRAME_BYTES);
      if (most <= 0) return;
      if (this.#window && this.#sent - this.#acked > RING_BYTES / 2) this.#ring.widen();
      const bytes = this.#ring.view(this.#sent, most);
      this.#sent += bytes.length;
      this.#window?.send(bytes.length);
      this.blockedAt = null;
      this.port.data(bytes);
    }
  }

  #start(offset: number, nextResize: number): void {
    this.fresh = false;
    this.#sent = offset;
    this.#acked = offset;
    this.#window?.forget();
    this.#nextResize = nextResize;
    this.blockedAt = null;
  }
}
