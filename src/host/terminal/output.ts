/**
 * The way from the PTY to everything that reads it.
 *
 *   PTY ─► pending ─► screen ─► ring ─► listeners (viewers, waits, exec)
 *
 * The screen and the ring always stand at the same offset. Bytes are pending when this slice's time is used up
 * or while a brake holds, and the PTY is paused for as long as any are, so at most a read or two are ever pending.
 */

import { z } from "zod";
import { slices } from "../../common/slices/slices.ts";
import type { Pty } from "../../protocol/pty.ts";
import { SavedBytes, SavedTime } from "../../protocol/saved.ts";
import type { Screen } from "../screen/screen.ts";
import { Alarm, type Clock, NEVER } from "./clock.ts";
import { Ring } from "./ring.ts";
import { until } from "./until.ts";

/** How long one terminal may keep the thread before the others are served. */
const SLICE_MS = 1;
/** Brakes are asked between slices, so this bounds how far output overshoots one. */
const SLICE_BYTES = 128 * 1024;
/** A program that never ends its synchronized update (mode 2026) is read anyway after this long. */
const UPDATE_DEADLINE_MS = 1000;
/** What is left of a closed terminal's output is dropped after this much drawing, or past this many waiting reads. */
const CLOSING_WORK_MS = 500;
const CLOSING_READS = 256;
/** After this long without output, the history and the ring are compressed. */
const REST_MS = 10_000;
/** Each terminal that has yet to be compressed holds a few megabytes. Past this many, a short pause is enough. */
const MANY_WARM = 16;
const SHORT_REST_MS = 500;
/** Less than this is not worth it. */
const MIN_RESTING_BYTES = 32 * 1024;
/** While output waits for a restored screen to be drawn, listeners hear this often that the program is not silent. */
const REDRAW_NOTICE_MS = 100;
const UPDATE_END = Buffer.from("\x1b[?2026l");

export const SavedOutput = z.object({
  pending: z.array(SavedBytes),
  lastAt: SavedTime,
  ended: z.boolean(),
});
export type SavedOutput = z.infer<typeof SavedOutput>;

/** Restored screens are drawn one after another: side by side, fifty would keep typing waiting. */
let redraws: Promise<void> = Promise.resolve();

const warm = new Set<TerminalOutput>();

/** A reader that must lose nothing. It calls `Output.pump` when it may have let go. */
export interface Brake {
  readonly holds: boolean;
}

export class TerminalOutput {
  readonly ring = new Ring();
  readonly brakes: Brake[] = [];
  readonly screen: Screen;
  readonly clock: Clock;
  lastAt = NEVER;
  /** The last byte is in the ring. */
  ended = false;
  readonly #pty: Pick<Pty, "pause" | "resume">;
  readonly #pending: Uint8Array[] = [];
  readonly #nextSlice: Alarm;
  readonly #rest: Alarm;
  /** Replaced rather than changed, so a listener may leave while they are being called. */
  #listeners: (() => void)[] = [];
  #updateWaiters = 0;
  #paused = false;
  #pumping = false;
  #redrawQueued = false;
  #closing = false;
  #closingWorkMs = 0;
  #drained: (() => void) | null = null;

  constructor(screen: Screen, pty: Pick<Pty, "pause" | "resume">, clock: Clock) {
    this.screen = screen;
    this.#pty = pty;
    this.clock = clock;
    this.#nextSlice = new Alarm(clock, () => this.pump());
    this.#rest = new Alarm(clock, () => this.#compressAtRest());
  }

  save(): SavedOutput {
    return { pending: this.#pending, lastAt: this.lastAt, ended: this.ended };
  }

  restore({ pending, lastAt, ended }: SavedOutput): void {
    this.#pending.push(...pending);
    this.lastAt = lastAt;
    this.ended = ended;
    if (pending.length) this.#nextSlice.within(0);
    this.#awaitRest();
  }

  /** After a crash: draws at once what the last host had drawn since its state was saved. The rest is taken as new. */
  catchUp(drawn: Uint8Array, undrawn: Uint8Array): void {
    for (let at = 0; at < drawn.length; at += SLICE_BYTES) {
      const slice = drawn.subarray(at, at + SLICE_BYTES);
      this.screen.write(slice);
      this.ring.append(slice);
      this.lastAt = this.clock.now();
      this.#notify();
    }
    if (undrawn.length) this.#pending.push(undrawn);
    this.#nextSlice.within(0);
  }

  /** Copies only what has to wait: a flood that allocated as it went would keep the garbage collector busy. */
  push(bytes: Uint8Array): void {
    if (this.#closing && this.#pending.length >= CLOSING_READS) return;
    this.#pending.push(bytes);
    try {
      this.pump();
    } finally {
      const rest = this.#pending.pop();
      if (rest) this.#pending.push(new Uint8Array(rest));
    }
  }

  pump(): void {
    if (this.#pumping || this.ended) return;
    this.#pumping = true;
    try {
      if (this.#pending.length && !this.#nextSlice.armed) this.#parseSlice();
    } finally {
      this.#pumping = false;
    }
    const waiting = this.#pending.length > 0;
    if (!waiting && this.#drained) {
      this.ended = true;
      this.#drained();
      this.#notify();
      this.#rest.cancel();
      this.#compress();
    } else if (waiting !== this.#paused) {
      this.#paused = waiting;
      if (waiting) this.#pty.pause();
      else this.#pty.resume();
    }
  }

  /** No more will be pushed. `drained` runs after the last byte, before listeners hear of the end. */
  finish(drained: () => void): void {
    this.#drained = drained;
    this.pump();
  }

  /** A terminal that is being closed waits for no reader, and not long for output that is slow to draw. */
  hurry(): void {
    this.#closing = true;
    this.pump();
  }

  /** Called after each slice of output and at the end. Returns the function that stops listening. */
  listen(listener: () => void): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  /** `test` is tried again after each slice of output. */
  until(test: () => boolean, ms: number, signal?: AbortSignal): Promise<boolean> {
    return until(this, test, ms, signal);
  }

  /** Runs `read` between two synchronized updates (mode 2026), never in the middle of one. */
  async betweenUpdates<T>(read: () => T): Promise<T> {
    let result: { value: T } | undefined;
    this.#updateWaiters++;
    try {
      await this.until(() => {
        if (!this.screen.modes.synchronized) result = { value: read() };
        return result !== undefined;
      }, UPDATE_DEADLINE_MS);
    } finally {
      this.#updateWaiters--;
    }
    return result ? result.value : read();
  }

  /** Someone is using the terminal, so a restored screen does not wait for the others. */
  redrawNow(): void {
    if (!this.screen.awaitsRedraw) return;
    this.screen.redraw();
    this.#nextSlice.within(0);
  }

  #awaitRedraw(): void {
    this.lastAt = this.clock.now();
    this.#notify();
    this.#nextSlice.within(REDRAW_NOTICE_MS);
    if (this.#redrawQueued) return;
    this.#redrawQueued = true;
    const slice = (): boolean => this.screen.redraw(performance.now() + SLICE_MS);
    redraws = redraws.then(async () => {
      while (!(await slices.run("redraws", slice).catch(() => true)));
      this.#nextSlice.within(0);
    });
  }

  #parseSlice(): void {
    if (this.screen.awaitsRedraw && !this.#closing) {
      this.#awaitRedraw();
      return;
    }
    const deadline = performance.now() + SLICE_MS;
    if (this.#closingWorkMs > CLOSING_WORK_MS) this.#pending.length = 0;
    for (let chunk = this.#pending[0]; chunk && !this.#held(); chunk = this.#pending[0]) {
      const slice = this.#slice(chunk);
      const taken = this.screen.write(slice, deadline);
      if (taken === chunk.length) {
        this.ring.append(chunk);
        this.#pending.shift();
      } else {
        this.ring.append(chunk.subarray(0, taken));
        this.#pending[0] = chunk.subarray(taken);
      }
      this.lastAt = this.clock.now();
      this.#awaitRest();
      this.#notify();
      if (this.#pending.length && performance.now() >= deadline) {
        if (this.#closing) this.#closingWorkMs += performance.now() - deadline + SLICE_MS;
        this.#nextSlice.within(0);
        return;
      }
    }
  }

  #awaitRest(): void {
    if (this.#rest.armed || this.ring.end <= MIN_RESTING_BYTES) return;
    warm.add(this);
    this.#rest.within(restMs());
  }

  #compressAtRest(): void {
    const early = this.lastAt + restMs() - this.clock.now();
    if (early > 0) this.#rest.within(early);
    else void slices.run("rest", () => this.#compress());
  }

  #compress(): void {
    this.screen.compress();
    this.ring.compress();
    warm.delete(this);
  }

  /** While `betweenUpdates` waits, a slice ends where the update does: the next update may begin at once. */
  #slice(chunk: Uint8Array): Uint8Array {
    const slice = chunk.length > SLICE_BYTES ? chunk.subarray(0, SLICE_BYTES) : chunk;
    if (!this.#updateWaiters) return slice;
    const at = Buffer.from(slice.buffer, slice.byteOffset, slice.length).indexOf(UPDATE_END);
    return at < 0 ? slice : slice.subarray(0, at + UPDATE_END.length);
  }

  #held(): boolean {
    if (!this.#closing) for (const brake of this.brakes) if (brake.holds) return true;
    return false;
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}

function restMs(): number {
  return warm.size > MANY_WARM ? SHORT_REST_MS : REST_MS;
}
