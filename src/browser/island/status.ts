/** What the island says about a session, and the one action that it offers. */
import type { ViewerInfo } from "../../protocol/frames.ts";
import type { Action, Status } from "./bar.ts";
import type { Notices } from "./notices.ts";
import type { Seat } from "./seat.ts";
import type { Session } from "./session.ts";
import { describeExit, OUTAGES } from "./wording.ts";

function describeViewer(viewer: ViewerInfo, { me, controller, requests }: Seat): string {
  const asks = requests.some(({ id }) => id === viewer.id);
  const doing = viewer.id === controller?.id ? "driving" : asks ? "asking for control" : "watching";
  return `${viewer.name}${viewer.id === me?.id ? " (you)" : ""}: ${doing}`;
}

function describeDriver({ me, controller, waiting }: Seat): string {
  if (!controller) return "Nobody is driving.";
  if (waiting) return `Waiting for ${controller.name} to answer.`;
  return controller.user === me?.user ? "You are driving elsewhere." : `${controller.name} is driving.`;
}

function observerAction({ seat, owner }: Session, take: () => void): Action | undefined {
  if (!seat.me?.canDrive) return undefined;
  if (seat.waiting) return { label: "Cancel request", run: () => seat.release() };
  const atOnce = owner || !seat.controller || seat.controller.user === seat.me.user;
  return { label: atOnce ? "Take control" : "Request control", run: take, primary: true };
}

export interface StatusContext {
  /** How long the terminal outlives this page. */
  lifetime: string;
  setsSize: boolean;
  /** Takes control and sets the size from here. */
  take(): void;
}

export function statusOf(session: Session, { lifetime, setsSize, take }: StatusContext): Status {
  const { state, seat, exit, outage } = session;
  if (exit) return { state, message: describeExit(exit), viewers: [] };
  if (outage) {
    const action = outage === "revoked" ? undefined : { label: "Retry now", run: () => session.wake() };
    return { state, message: OUTAGES[outage], action, viewers: [] };
  }
  if (state === "connecting") return { state, message: "", viewers: [] };

  const viewers = seat.viewers.map((viewer) => describeViewer(viewer, seat));
  if (state === "observing") {
    const message = `${describeDriver(seat)}${seat.me?.canDrive ? "" : " You can only watch."}`;
    return { state, message, action: observerAction(session, take), viewers };
  }
  const others = [...new Set(seat.viewers.filter(({ user }) => user !== seat.me?.user).map(({ name }) => name))];
  const watchers = `${new Intl.ListFormat("en").format(others)} ${others.length === 1 ? "is" : "are"} watching. `;
  const release = others.length > 0 ? { label: "Release control", run: () => seat.release() } : undefined;
  const action = setsSize ? release : { label: "Fit to this screen", run: take };
  return { state, message: `${others.length ? watchers : ""}${lifetime}`, action, viewers };
}

/** Keeps one notice for each request that this viewer can answer. */
export function showRequests(seat: Seat, notices: Notices): void {
  const requests = new Map((seat.driving ? seat.requests : []).map((viewer) => [`request:${viewer.id}`, viewer]));
  for (const topic of notices.topics) {
    if (topic.startsWith("request:") && !requests.has(topic)) notices.hide(topic);
  }
  for (const [topic, { id, name }] of requests) {
    const actions = { Grant: () => seat.answer(id, "grant"), Deny: () => seat.answer(id, "deny") };
    notices.show(topic, { text: `${name} asks for control.`, actions, stay: "task" });
  }
}
