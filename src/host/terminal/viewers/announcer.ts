/**
 * Tells viewers who watches and who drives. Each is sent the whole list, so telling all costs the square of their number.
 * A few are told at once. A crowd is told in batches, and each viewer gets only the newest state.
 * A viewer that is new, or whose own role has changed, never waits: it must hear that it has lost control before any
 * of its input is refused.
 */
import type { ViewerRole } from "../../../protocol/frames.ts";
import { Alarm, type Clock } from "../clock.ts";
import type { Control } from "./control.ts";
import type { Viewer } from "./viewer.ts";

/** Up to this many viewers are told of every change as it happens. */
const FEW = 8;
/** A round sends this many entries of lists in all, which is about a millisecond's work. */
const ROUND_ENTRIES = 2048;
const ROUND_MS = 25;

export class Announcer {
  readonly #viewers: ReadonlySet<Viewer>;
  readonly #control: Control;
  readonly #halfTyped: () => boolean;
  readonly #round: Alarm;
  readonly #told = new WeakMap<Viewer, ViewerRole>();
  /** The viewers that have not been sent the last change, longest waiting first. */
  readonly #due = new Set<Viewer>();

  constructor(viewers: ReadonlySet<Viewer>, control: Control, clock: Clock, halfTyped: () => boolean) {
    this.#halfTyped = halfTyped;
    this.#viewers = viewers;
    this.#control = control;
    this.#round = new Alarm(clock, () => this.#nextRound());
  }

  changed(): void {
    const few = this.#viewers.size <= FEW;
    for (const viewer of this.#viewers) {
      if (few || this.#told.get(viewer) !== this.#control.roleOf(viewer)) this.#tell(viewer);
      else this.#due.add(viewer);
    }
    if (this.#due.size > 0) this.#round.within(ROUND_MS);
  }

  forget(viewer: Viewer): void {
    this.#due.delete(viewer);
  }

  stop(): void {
    this.#due.clear();
    this.#round.cancel();
  }

  /** The controller comes first: it is the one who must answer a request. */
  #nextRound(): void {
    const { holder } = this.#control;
    if (holder && this.#due.has(holder)) this.#tell(holder);
    for (const viewer of [...this.#due].slice(0, Math.ceil(ROUND_ENTRIES / this.#viewers.size))) this.#tell(viewer);
    if (this.#due.size > 0) this.#round.within(ROUND_MS);
  }

  #tell(viewer: Viewer): void {
    const role = this.#control.roleOf(viewer);
    const unfinished = role === "controller" && viewer.typist !== this.#control.lastTypist && this.#halfTyped();
    this.#due.delete(viewer);
    this.#told.set(viewer, role);
    viewer.port.frame({
      type: "control",
      role,
      controller: this.#control.controller,
      requests: this.#control.requests.map(({ info }) => info),
      viewers: Array.from(this.#viewers, ({ info }) => info),
      ...(unfinished && { unfinishedLine: true }),
    });
  }
}
