import type { ViewerInfo, ViewerRole } from "../../protocol/frames.ts";
import { CONTROL_GRACE_MS } from "../../protocol/limits.ts";
import type { AuditDetail } from "../../protocol/server.ts";
import { Alarm, type Clock } from "../clock.ts";
import type { Viewer } from "./viewer.ts";

export interface ControlEvents {
  /** Who controls, or who asks to, is no longer what viewers were told. */
  changed(): void;
  audit(action: string, user: string | null, detail: AuditDetail): void;
}

/** Who may type and resize. */
export class Control {
  holder: Viewer | null = null;
  /** Oldest first. */
  requests: Viewer[] = [];
  /** The holder that disconnected, while its grace period runs. */
  #absent: ViewerInfo | null = null;
  readonly #grace: Alarm;
  readonly #events: ControlEvents;

  constructor(clock: Clock, events: ControlEvents) {
    this.#events = events;
    this.#grace = new Alarm(clock, () => this.#vacate("disconnected"));
  }

  /** Who has control, counting a holder that may be reloading. */
  get controller(): ViewerInfo | null {
    return this.holder?.info ?? this.#absent;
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

  request(viewer: Viewer): void {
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
      this.#giveTo(viewer);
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
  }

  /** Vacant control goes to whoever has asked longest. */
  #vacate(reason: "released" | "disconnected"): void {
    this.#events.audit("control.released", this.controller?.user ?? null, { reason });
    const next = this.requests[0] ?? null;
    this.#giveTo(next);
    if (next) this.#events.audit("control.taken", next.info.user, { viewer: next.info.id });
    this.#events.changed();
  }

  #giveTo(viewer: Viewer | null): void {
    if (viewer) this.#withdraw(viewer);
    this.holder = viewer;
    this.#absent = null;
    this.#grace.cancel();
  }

  #withdraw(viewer: Viewer): boolean {
    const index = this.requests.indexOf(viewer);
    if (index >= 0) this.requests.splice(index, 1);
    return index >= 0;
  }
}
