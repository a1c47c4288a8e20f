/** One terminal's snapshots. A long history is painted in steps, between which output goes on, and all who wait share the result. */
import { finish, type Steps, slices } from "../../../common/slices/slices.ts";
import { RING_BYTES } from "../../../protocol/limits.ts";
import { NEVER } from "../clock.ts";
import type { TerminalOutput } from "../output.ts";
import type { Sizes } from "./sizes.ts";
import type { SnapshotFrame } from "./viewer.ts";

/** Snapshots for lost viewers take at most one part in this many of the host's time. */
const RESYNC_SHARE = 20;
/** A snapshot is of no use once the output after it has left the ring. Past this much, it is finished at once. */
const OUTRUN_BYTES = RING_BYTES / 4;

export interface Painted {
  frame: SnapshotFrame;
  nextResize: number;
}

export class Snapshots {
  /** Before this time, none is painted for a viewer that has fallen behind. */
  rationedUntil = NEVER;
  #last: WeakRef<Painted> | null = null;
  #work: { steps: Steps<void>; offset?: number } | null = null;

  constructor(
    private readonly output: TerminalOutput,
    private readonly sizes: Sizes,
    private readonly painted: (snapshot: Painted) => void,
  ) {}

  /** The last one, if nothing has changed since. */
  get current(): Painted | undefined {
    const last = this.#last?.deref();
    const { screen } = this.output;
    return last?.nextResize === this.sizes.next && last.frame.offset === screen.offset ? last : undefined;
  }

  /** A short one is ready before this returns. */
  paint(caller: string): void {
    if (this.#work) return;
    const steps = this.#painting();
    this.#work = { steps };
    if (this.output.screen.quickToPaint) finish(steps);
    else void slices.steps(caller, steps);
  }

  /** Call when there is new output. */
  keepUp(): void {
    const { steps, offset } = this.#work ?? {};
    if (steps && offset !== undefined && this.output.ring.end - offset > OUTRUN_BYTES) finish(steps);
  }

  *#painting(): Steps<void> {
    const { screen, clock } = this.output;
    const painted: Painted = { frame: { type: "snapshot", offset: 0, cols: 0, rows: 0, data: "" }, nextResize: 0 };
    const steps = screen.snapshotting(() => {
      const { cols, rows } = this.sizes.current;
      const offset = screen.offset - screen.pendingBytes;
      Object.assign(painted.frame, { offset, cols, rows });
      Object.assign(this.#work ?? {}, { offset });
      painted.nextResize = this.sizes.next;
    });
    let workedMs = 0;
    try {
      for (;;) {
        const began = clock.now();
        const next = steps.next();
        workedMs += clock.now() - began;
        if (next.done) {
          painted.frame.data = next.value;
          break;
        }
        yield;
      }
    } finally {
      this.#work = null;
    }
    this.rationedUntil = clock.now() + workedMs * (RESYNC_SHARE - 1);
    this.#last = new WeakRef(painted);
    this.painted(painted);
  }
}
