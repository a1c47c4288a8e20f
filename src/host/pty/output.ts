/**
 * Reads masters without polling them and without blocking the event loop. A reader is in one of three states:
 *
 *   watched   the kernel signals when output arrives, and one epoll set says whose it is. Idle terminals cost nothing.
 *   flooding  output is coming fast, so signals are off and it reads one chunk in each pass of the event loop,
 *             or in each millisecond while another terminal is being typed into.
 *   stopped   nothing is read, so the program blocks once the kernel's buffer is full.
 *
 * Bun's own stream over a descriptor would be shorter, but it reads ahead of a pause, and it does not return to the
 * event loop for as long as a program keeps writing.
 */

import { constants } from "node:os";
import { MAX_OUTPUT_FRAME_BYTES } from "../../protocol/limits.ts";
import type { PtyEvents } from "../../protocol/pty.ts";
import * as glibc from "./glibc.ts";

/** Used instead of SIGIO, which kills a process that has no handler for it. This signal is ignored by default. */
export const OUTPUT_SIGNAL = constants.signals.SIGURG;
/** A read this large is not an echo or a prompt, so more output is likely to follow. */
const FLOOD_BYTES = 1024;
/** How long gathering one chunk may keep other terminals waiting. */
const CHUNK_MS = 0.5;
/**
 * For this long after a key, floods are slowed. At full speed they keep two cores busy, which delays the key's echo.
 */
const TYPING_MS = 500;
const PACE_MS = 1;
/** More than the kernel holds for one PTY: beyond this, a job that outlived the program is doing the writing. */
const MAX_LAST_CHUNKS = 8;

const scratch = new Uint8Array(MAX_OUTPUT_FRAME_BYTES);
const watched = new Map<number, () => void>();
const lastInput = { master: -1, at: Number.NEGATIVE_INFINITY };

process.on("SIGURG", () => {
  // Each reader runs in its own task, so that an exception in one does not keep the others from being woken.
  for (const master of glibc.readableMasters()) queueMicrotask(() => watched.get(master)?.());
});

/** The kernel gives at most 4 KiB at a time. Fills `scratch` from `length` on, and returns its new length. */
function gather(master: number, length: number, until: number): number {
  for (let more = 1; more > 0 && length < scratch.length && performance.now() < until; length += more) {
    more = glibc.read(master, scratch, length);
  }
  return length;
}

export class PtyReader {
  readonly #master: number;
  readonly #events: PtyEvents;
  #state: "watched" | "flooding" | "stopped" = "stopped";
  #nextRead: ReturnType<typeof setImmediate> | undefined;
  #pacedRead: Timer | undefined;

  constructor(master: number, events: PtyEvents) {
    this.#master = master;
    this.#events = events;
  }

  /** Delivers nothing before it returns. */
  start(): void {
    if (this.#state === "stopped") this.#enter("flooding");
  }

  stop(): void {
    this.#enter("stopped");
  }

  /** Call when the program is given input. Other terminals' floods are then slowed, so that its echo is prompt. */
  expectAnswer(): void {
    lastInput.master = this.#master;
    lastInput.at = performance.now();
  }

  /** Delivers all that the kernel holds, at once, and stops. */
  drain(): void {
    for (let chunk = 0; chunk < MAX_LAST_CHUNKS; chunk++) {
      this.#events.reading?.();
      const length = gather(this.#master, 0, Number.POSITIVE_INFINITY);
      this.#deliver(length);
      if (length === 0) break;
    }
    this.stop();
  }

  #deliver(length: number): void {
    if (length > 0 || this.#events.reading) this.#events.data(scratch.subarray(0, length));
  }

  readonly #read = (): void => {
    this.#events.reading?.();
    let length = glibc.read(this.#master, scratch, 0);
    if (length === 0 && this.#state === "flooding") {
      this.#enter("watched");
      // The kernel sends no signal for output that arrived before the watch began.
      length = glibc.read(this.#master, scratch, 0);
    }
    if (length >= FLOOD_BYTES || this.#state === "flooding") {
      length = gather(this.#master, length, performance.now() + CHUNK_MS);
      this.#enter("flooding");
    }
    this.#deliver(length);
  };

  #enter(state: "watched" | "flooding" | "stopped"): void {
    if ((state === "watched") !== (this.#state === "watched")) {
      glibc.watch(this.#master, state === "watched");
      if (state === "watched") watched.set(this.#master, this.#read);
      else watched.delete(this.#master);
    }
    this.#state = state;
    clearImmediate(this.#nextRead);
    clearTimeout(this.#pacedRead);
    if (state !== "flooding") return;
    const makesWay = lastInput.master !== this.#master && performance.now() - lastInput.at < TYPING_MS;
    if (makesWay) this.#pacedRead = setTimeout(this.#read, PACE_MS);
    else this.#nextRead = setImmediate(this.#read);
  }
}
