/** Decides when the server is told that a terminal has changed. */
import type { HostEvent } from "../../protocol/host.ts";
import type { LiveTerminal } from "../../protocol/terminal.ts";
import { Alarm, type Clock, NEVER } from "./clock.ts";

/** Titles spin and windows are dragged: such changes are told at most this often. */
const MERGE_MS = 250;

export class News {
  readonly #alarm: Alarm;
  readonly #clock: Clock;
  readonly #describe: () => LiveTerminal;
  readonly #emit: (event: HostEvent) => void;
  #toldAt = NEVER;

  constructor(clock: Clock, describe: () => LiveTerminal, emit: (event: HostEvent) => void) {
    this.#alarm = new Alarm(clock, () => this.now());
    this.#clock = clock;
    this.#describe = describe;
    this.#emit = emit;
  }

  now(): void {
    const terminal = this.#describe();
    this.#alarm.cancel();
    this.#toldAt = this.#clock.now();
    this.#emit({ type: "terminal", terminal });
  }

  /** After the code that is running, which may change more. */
  next(): void {
    this.#alarm.within(0);
  }

  soon(): void {
    this.#alarm.within(this.#toldAt + MERGE_MS - this.#clock.now());
  }
}
