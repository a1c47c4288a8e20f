import { z } from "zod";
import type { ViewerInfo, ViewerRole } from "../../../protocol/frames.ts";
import { CONTROL_GRACE_MS, LINE_END, LINE_PAUSE_MS } from "../../../protocol/limits.ts";
import { SavedAlarm } from "../../../protocol/saved.ts";
import type { AuditDetail } from "../../../protocol/server.ts";
import type { LiveTerminal } from "../../../protocol/terminal.ts";
import { Alarm, type Clock, NEVER } from "../clock.ts";
import type { Typist } from "./typists.ts";
import type { Viewer } from "./viewer.ts";

export interface ControlEvents {
  /** The controller or the requests have changed, and viewers must be told. */
  changed(): void;
  /** Someone is about to type after another person, who did not hand over to them. */
  displaced(): void;
  audit(action: string, user: string | null, detail: AuditDetail): void;
}

export const SavedControl = z.object({
  controller: z.object({ id: z.string(), user: z.string(), name: z.string(), canDrive: z.boolean() }).nullable(),
  /** Null while the controller is connected. */
  grace: SavedAlarm,
  author: z.string().optional(),
});
export type SavedControl = z.infer<typeof SavedControl>;

/** Who may type and resize. */
export class Control {
  holder: Viewer | null = null;
  /** Oldest first. */
  requests: Viewer[] = [];
  /** The viewer that typed last. */
  lastTypist: Typist | undefined;
  /** The user who typed last, unless they have handed over since. */
  #author: string | undefined;
  /** The holder that disconnected, while its grace period runs. */
  #absent: ViewerInfo | null = null;
  readonly #grace: Alarm;
  /** When the holder last typed, if that left its line unfinished. */
  #midLineAt = NEVER;
  /** Viewers that take control once the holder has finished its line, or paused. */
  readonly #afterLine = new Set<Viewer>();
  readonly #lineOver: Alarm;
  readonly #clock: Clock;
  readonly #events: ControlEvents;

  constructor(clock: Clock, events: ControlEvents) {
    this.#events = events;
    this.#clock = clock;
    this.#lineOver = new Alarm(clock, () => {
      for (const viewer of [...this.#afterLine]) this.request(viewer, true);
    });
    this.#grace = new Alarm(clock, () => this.#vacate("disconnected"));
  }

  /** Who has control, counting a holder that may be reloading. */
  get controller(): ViewerInfo | null {
    return this.holder?.info ?? this.#absent;
  }

  /** Who asks for control, by name, and the user who can answer. */
  get asked(): Pick<LiveTerminal, "controlRequests" | "controlAskedOf"> | undefined {
    if (!this.holder || this.requests.length === 0) return undefined;
    const controlRequests = [...new Set(this.requests.map(({ info }) => info.name))];
    return { controlRequests, controlAskedOf: this.holder.info.user };
  }

  save(): SavedControl {
    return { controller: this.controller, grace: this.#grace.save(), author: this.#author };
  }

  /** A renewal closes every socket, so the controller is away until it has reconnected. */
  restore({ controller, grace, author }: SavedControl): void {
    this.#author = author;
    this.#absent = controller;
    this.#grace.restore(grace);
    if (controller) this.#grace.within(CONTROL_GRACE_MS);
  }

  roleOf(viewer: Viewer): ViewerRole {
    return viewer === this.holder ? "controller" : "observer";
  }

  /** Announces nothing: the new viewer must be sent `ready` first. */
  arrive(viewer: Viewer): void {
    if (!viewer.actor.canDrive || this.holder) return;
    if (!this.#absent) this.#events.audit("control.taken", viewer.info.user, { viewer: viewer.info.id });
    else if (this.#absent.user !== viewer.info.user) return;
    this.#giveTo(viewer);
  }

  leave(viewer: Viewer): void {
    this.#withdraw(viewer);
    if (viewer !== this.holder) return;
    this.holder = null;
    this.#absent = viewer.info;
    this.#grace.within(CONTROL_GRACE_MS);
  }

  /** Call before each keystroke of the holder. */
  claimLine(): void {
    this.#cutOthersLine();
    this.#author = this.holder?.info.user;
  }

  /** Call with each input of the holder. */
  typed(bytes: Uint8Array): void {
    this.lastTypist = this.holder?.typist;
    const ended = LINE_END.test(String.fromCharCode(...bytes.subarray(-2)));
    this.#midLineAt = ended ? NEVER : this.#clock.now();
    const [next] = this.#afterLine;
    if (ended && next) this.request(next, true);
  }

  request(viewer: Viewer, afterLine = false): void {
    this.#afterLine.delete(viewer);
    if (!viewer.actor.canDrive) {
      viewer.refuse(
        "forbidden",
        "You may watch this terminal but not drive it. Ask its owner to share it for driving.",
      );
      return;
    }
    if (viewer === this.holder) return;
    const { controller } = this;
    const { id, user } = viewer.info;
    if (!controller || viewer.actor.owner || controller.user === user) {
      const waitMs = this.#midLineAt + LINE_PAUSE_MS - this.#clock.now();
      if (afterLine && waitMs > 0) {
        this.#afterLine.add(viewer);
        this.#lineOver.within(waitMs);
        return;
      }
      this.#giveTo(viewer);
      this.#cutOthersLine();
      this.#events.audit("control.taken", user, { viewer: id, from: controller?.user ?? null });
    } else if (!this.requests.includes(viewer)) {
      this.requests.push(viewer);
      this.#events.audit("control.requested", user, { viewer: id });
    } else {
      return;
    }
    this.#events.changed();
  }

  /** Gives up control, or a request for it. */
  release(viewer: Viewer): void {
    if (viewer === this.holder) this.#vacate("released");
    else if (this.#withdraw(viewer)) this.#events.changed();
  }

  /** Grants or denies the request of the viewer `id`, or the oldest one. */
  answer(viewer: Viewer, granted: boolean, id: string | undefined): void {
    if (viewer !== this.holder) {
      viewer.refuse("not_controller", "Only the controller answers requests for control.");
      return;
    }
    const asker = this.requests.find((other) => id === undefined || other.info.id === id);
    if (!asker) {
      viewer.refuse("not_found", "That viewer is not asking for control.");
      return;
    }
    if (granted) {
      this.#handOver();
      this.#giveTo(asker);
    } else {
      this.#withdraw(asker);
      asker.refuse("control_denied", `${viewer.info.name} is keeping control for now.`);
    }
    const detail = { viewer: asker.info.id, to: asker.info.user };
    this.#events.audit(granted ? "control.granted" : "control.denied", viewer.info.user, detail);
    this.#events.changed();
  }

  end(): void {
    this.#giveTo(null);
    this.requests = [];
    this.#afterLine.clear();
  }

  /** Vacant control goes to whoever has asked longest. */
  #vacate(reason: "released" | "disconnected"): void {
    if (reason === "released") this.#handOver();
    this.#events.audit("control.released", this.controller?.user ?? null, { reason });
    const next = this.requests[0] ?? null;
    this.#giveTo(next);
    if (next) this.#events.audit("control.taken", next.info.user, { viewer: next.info.id });
    this.#events.changed();
  }

  #cutOthersLine(): void {
    if (this.#author === undefined || this.#author === this.holder?.info.user) return;
    this.#author = undefined;
    this.#events.displaced();
  }

  /** The holder lets the next one finish their line. */
  #handOver(): void {
    if (this.#author === this.holder?.info.user) this.#author = undefined;
  }

  #giveTo(viewer: Viewer | null): void {
    if (viewer) this.#withdraw(viewer);
    this.holder = viewer;
    this.#absent = null;
    this.#midLineAt = NEVER;
    this.#grace.cancel();
  }

  #withdraw(viewer: Viewer): boolean {
    this.#afterLine.delete(viewer);
    const index = this.requests.indexOf(viewer);
    if (index >= 0) this.requests.splice(index, 1);
    return index >= 0;
  }
}
