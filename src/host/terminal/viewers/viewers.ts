/**
 * A terminal's viewers, and the pace at which each gets output.
 *
 * - Output after a pause or a keystroke leaves at once. In a burst only whole frames leave, and a timer sends the tail.
 * - A crowd of observers is served by that timer alone, so the controller's echo never queues behind theirs.
 * - The controller is a brake on the output while it is behind, drawing and making progress.
 * - Anyone else falls behind freely. Once out of the ring they get a snapshot, and snapshots are rationed.
 */
import { z } from "zod";
import { CLOSE } from "../../../protocol/close-codes.ts";
import type { ExitFrame, GridSize } from "../../../protocol/frames.ts";
import type { AttachOptions, ViewerPort } from "../../../protocol/host.ts";
import { CONTROLLER_STALL_MS, MAX_OUTPUT_FRAME_BYTES, RING_BYTES, SLOW_CONSUMER_MS } from "../../../protocol/limits.ts";
import { EMULATION } from "../../../protocol/words.ts";
import type { ScreenSize } from "../../screen/screen.ts";
import { Alarm, type Clock, NEVER } from "../clock.ts";
import type { Brake, TerminalOutput } from "../output.ts";
import { Announcer } from "./announcer.ts";
import { Control, type ControlEvents, SavedControl } from "./control.ts";
import { SavedSizes, Sizes } from "./sizes.ts";
import { Snapshots } from "./snapshots.ts";
import { SavedTypists, Typists } from "./typists.ts";
import { Viewer } from "./viewer.ts";

/** Output this soon after the last belongs to a burst, and its tail waits this long. Well under a display frame. */
const BURST_MS = 2;
/** An echo often comes in pieces: the character, then a repaint. */
const EAGER_FLUSHES = 4;
/** More viewers than this are a crowd, whose observers are served once in CROWD_MS. */
const CROWD = 4;
const CROWD_MS = 25;
/** In a flood they are served after this much output, long before they could fall out of the ring. */
const CROWD_BYTES = RING_BYTES / 8;
/** How far the controller may be behind before the program waits. Ctrl-C has to wait for this much. */
const BRAKE_BYTES = 2 * MAX_OUTPUT_FRAME_BYTES;

export interface ViewersEvents extends ControlEvents {
  /** Whether a person has typed into the program's line and not entered it. */
  halfTyped(): boolean;
}

export const SavedViewers = z.object({
  control: SavedControl,
  sizes: SavedSizes,
  typists: SavedTypists,
  /** Its place in `typists`, or -1. */
  lastTypist: z.number(),
  arrivals: z.number(),
});
export type SavedViewers = z.infer<typeof SavedViewers>;

export class Viewers implements Brake {
  readonly control: Control;
  readonly sizes: Sizes;
  readonly #viewers = new Set<Viewer>();
  readonly #typists = new Typists();
  readonly #output: TerminalOutput;
  readonly #clock: Clock;
  readonly #events: ViewersEvents;
  readonly #scrollback: number;
  readonly #announcer: Announcer;
  readonly #snapshots: Snapshots;
  readonly #tail: Alarm;
  readonly #crowd: Alarm;
  /** The timer for a stalled controller, a slow consumer and the next rationed snapshot. */
  readonly #recheck: Alarm;
  #arrivals = 0;
  #eager = 0;
  #outputAt = NEVER;
  #crowdAt = NEVER;
  #crowdOffset = 0;
  #exit: ExitFrame | null = null;

  constructor(output: TerminalOutput, size: ScreenSize, events: ViewersEvents) {
    this.#output = output;
    this.#events = events;
    this.#clock = output.clock;
    this.#scrollback = size.scrollback;
    this.sizes = new Sizes(size);
    this.control = new Control(this.#clock, { ...events, changed: () => this.#announce() });
    this.#announcer = new Announcer(this.#viewers, this.control, this.#clock, () => events.halfTyped());
    this.#snapshots = new Snapshots(output, this.sizes, ({ frame, nextResize }) => {
      for (const viewer of this.#viewers)
        if (viewer.fresh || (viewer.lost && viewer.room > 0)) viewer.resync(frame, nextResize);
      this.#recheck.within(0);
    });
    this.#tail = new Alarm(this.#clock, () => this.#serveDirectly(false));
    this.#crowd = new Alarm(this.#clock, () => this.#serveAll());
    this.#recheck = new Alarm(this.#clock, () => this.#serveAll());
    output.brakes.push(this);
  }

  /** Viewers are not saved: they reconnect with their offsets, as after any dropped link. */
  save(): SavedViewers {
    const [control, sizes, typists] = [this.control.save(), this.sizes.save(), this.#typists.save()];
    const lastTypist = typists.findIndex(([, typist]) => typist === this.control.lastTypist);
    return { control, sizes, typists, lastTypist, arrivals: this.#arrivals };
  }

  restore({ control, sizes, typists, lastTypist, arrivals }: SavedViewers): void {
    this.control.restore(control);
    this.sizes.restore(sizes);
    this.#typists.restore(typists);
    this.control.lastTypist = typists[lastTypist]?.[1];
    this.#arrivals = arrivals;
  }

  get empty(): boolean {
    return this.#viewers.size === 0;
  }

  /** Whether someone is looking at the terminal. */
  get watched(): boolean {
    return this.#viewers.values().some((viewer) => viewer.visible);
  }

  get holds(): boolean {
    const { holder } = this.control;
    if (!holder?.draws || holder.behind < BRAKE_BYTES || holder.lost) return false;
    return holder.blockedAt === null || this.#clock.now() - holder.blockedAt < CONTROLLER_STALL_MS;
  }

  has(viewer: Viewer): boolean {
    return this.#viewers.has(viewer);
  }

  join(options: AttachOptions, port: ViewerPort): Viewer {
    const { ring } = this.#output;
    const typist = this.#typists.of(options);
    // The typist's old socket may be dead and not yet closed. Keys that still arrived on it would be typed twice.
    const former = this.#viewers.values().find((viewer) => viewer.typist === typist);
    if (former) this.#dismiss(former, CLOSE.tryAgain, "This viewer came back on another socket");
    const viewer = new Viewer(`v${++this.#arrivals}`, options, typist, port, this.#output, this.sizes);
    this.#viewers.add(viewer);
    if (!options.watch && !this.#exit) this.control.arrive(viewer);

    const { offset = -1, terminal } = options;
    const resize = offset >= ring.start && offset <= ring.end ? this.sizes.at(offset) : null;
    const { cols, rows } = (resize !== null && this.sizes.get(resize)) || this.sizes.current;
    const role = this.control.roleOf(viewer);
    port.frame({
      type: "ready",
      terminal,
      viewer: viewer.info.id,
      role,
      cols,
      rows,
      scrollback: this.#scrollback,
      emulation: EMULATION,
      typed: typist.typed,
    });
    const preview = resize === null && options.preview && this.#output.screen.preview();
    if (preview) port.frame({ type: "preview", cols, rows, data: preview });
    if (resize === null) this.#resync(viewer);
    else viewer.resume(offset, resize);
    this.#announce();
    this.serve(viewer);
    return viewer;
  }

  leave(viewer: Viewer): void {
    if (!this.#viewers.delete(viewer)) return;
    this.#announcer.forget(viewer);
    this.control.leave(viewer);
    this.#announce();
    if (this.empty) for (const alarm of [this.#tail, this.#crowd, this.#recheck]) alarm.cancel();
  }

  /** Call on input, so that its echo is sent without delay. */
  expectEcho(): void {
    this.#eager = EAGER_FLUSHES;
  }

  /** There is new output in the ring. */
  offer(): void {
    if (this.empty) return;
    this.#snapshots.keepUp();
    const now = this.#output.lastAt;
    const burst = this.#eager-- <= 0 && now - this.#outputAt < BURST_MS;
    this.#outputAt = now;
    this.#serveDirectly(burst);
    if (burst && !this.#tail.armed) this.#tail.within(BURST_MS);
    if (this.#viewers.size <= CROWD) return;
    if (this.#output.ring.end - this.#crowdOffset >= CROWD_BYTES) this.#serveAll();
    else if (!this.#crowd.armed) this.#crowd.within(this.#crowdAt + CROWD_MS - now);
  }

  resize(size: GridSize): void {
    this.sizes.add({ ...size, offset: this.#output.ring.end });
    this.#serveAll();
  }

  /** Each viewer is sent the `exit` frame after its last byte. */
  end(exit: ExitFrame): void {
    this.#exit = exit;
    this.#announcer.stop();
    this.control.end();
    this.#serveAll();
  }

  /** Sends a viewer whatever it can take now. */
  serve(viewer: Viewer): void {
    this.#flush(viewer, false);
    if (viewer === this.control.holder) this.#output.pump();
  }

  /** Serves the controller and, unless they are a crowd, the observers. */
  #serveDirectly(wholeFrames: boolean): void {
    const { holder } = this.control;
    if (holder) this.#flush(holder, wholeFrames);
    if (this.#viewers.size > CROWD) return;
    for (const viewer of this.#viewers) if (viewer !== holder) this.#flush(viewer, wholeFrames);
  }

  #serveAll(): void {
    this.#crowdAt = this.#clock.now();
    this.#crowdOffset = this.#output.ring.end;
    for (const viewer of this.#viewers) this.#flush(viewer, false);
    this.#output.pump();
  }

  #flush(viewer: Viewer, wholeFrames: boolean): void {
    if (viewer.lost && viewer.room > 0) this.#resync(viewer);
    viewer.flush(wholeFrames);
    if (viewer.behind > 0 || viewer.lost) {
      if (viewer.room <= 0) this.#timeBlocked(viewer);
    } else if (this.#exit) {
      viewer.port.frame(this.#exit);
      this.#dismiss(viewer, CLOSE.normal, "The terminal has ended");
    }
  }

  /** Closes a viewer that has taken nothing for too long, or sets the time to look again. */
  #timeBlocked(viewer: Viewer): void {
    const now = this.#clock.now();
    viewer.blockedAt ??= now;
    const blockedMs = now - viewer.blockedAt;
    if (blockedMs >= SLOW_CONSUMER_MS) {
      this.#dismiss(viewer, CLOSE.tryAgain, `Slow consumer: took no output for ${SLOW_CONSUMER_MS / 1000} s`);
    } else {
      this.#recheck.within((blockedMs < CONTROLLER_STALL_MS ? CONTROLLER_STALL_MS : SLOW_CONSUMER_MS) - blockedMs);
    }
  }

  #dismiss(viewer: Viewer, code: number, reason: string): void {
    this.leave(viewer);
    viewer.port.close(code, reason);
  }

  #resync(viewer: Viewer): void {
    const { current, rationedUntil } = this.#snapshots;
    const early = rationedUntil - this.#clock.now();
    if (current) viewer.resync(current.frame, current.nextResize);
    else if (early <= 0 || viewer.fresh || this.#exit) this.#snapshots.paint(viewer.actor.id);
    else this.#recheck.within(early);
  }

  #announce(): void {
    if (this.#exit) return;
    this.#announcer.changed();
    this.#events.changed();
    // With a viewer gone, another may be the one that holds output back, and the rest may no longer be a crowd.
    if (this.empty) this.#output.pump();
    else this.#recheck.within(0);
  }
}
