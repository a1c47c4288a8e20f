/** What the island says about its terminal, and the one action that it offers. */

import type { ViewerControl } from "../../client/viewer/control.ts";
import type { ViewerInfo } from "../../protocol/frames.ts";
import type { BarAction, BarStatus } from "./bar.ts";
import type { Notices } from "./notices.ts";
import type { TerminalView } from "./view.ts";
import { describeExit, describeOutage } from "./wording.ts";

function describeViewer(viewer: ViewerInfo, { me, controller, requests }: ViewerControl): string {
  const asks = requests.some(({ id }) => id === viewer.id);
  const doing = viewer.id === controller?.id ? "driving" : asks ? "asking for control" : "watching";
  return `${viewer.name}${viewer.id === me?.id ? " (you)" : ""}: ${doing}`;
}

function describeDriver({ me, controller, waiting }: ViewerControl): string {
  if (!controller) return "Nobody is driving.";
  if (waiting) return `Waiting for ${controller.name} to answer.`;
  return controller.user === me?.user ? "You are driving elsewhere." : `${controller.name} is driving.`;
}

function observerAction({ control, reader }: TerminalView, take: () => void): BarAction | undefined {
  if (!control.me?.canDrive) return undefined;
  if (control.waiting) return { label: "Cancel request", run: () => control.release() };
  const atOnce = !reader.sharedBy || !control.controller || control.controller.user === control.me.user;
  return { label: atOnce ? "Take control" : "Request control", run: take, primary: true };
}

export interface StatusContext {
  /** How long the terminal keeps running after this page closes. */
  lifetime: string;
  setsSize: boolean;
  /** Takes control and sets the size from here. */
  take(): void;
}

export function statusOf(view: TerminalView, { lifetime, setsSize, take }: StatusContext): BarStatus {
  const { state, control, exit, outage } = view;
  if (exit) return { state, message: describeExit(exit), viewers: [] };
  if (outage) {
    const action = state === "ended" ? undefined : { label: "Retry now", run: () => view.wake() };
    return { state, message: describeOutage(outage, view.reader), action, viewers: [] };
  }
  if (state === "connecting") return { state, message: "", viewers: [] };

  const viewers = control.viewers.map((viewer) => describeViewer(viewer, control));
  if (state === "observing") {
    const message = `${describeDriver(control)}${control.me?.canDrive ? "" : " You can only watch."}`;
    return { state, message, action: observerAction(view, take), viewers };
  }
  const others = [...new Set(control.viewers.filter(({ user }) => user !== control.me?.user).map(({ name }) => name))];
  const watchers = `${new Intl.ListFormat("en").format(others)} ${others.length === 1 ? "is" : "are"} watching. `;
  const release = others.length > 0 ? { label: "Release control", run: () => control.release() } : undefined;
  const action = setsSize ? release : { label: "Fit to this screen", run: take };
  return { state, message: `${others.length ? watchers : ""}${lifetime}`, action, viewers };
}

/** Keeps one notice for each request that this viewer can answer. */
export function showRequests(control: ViewerControl, notices: Notices): void {
  const requests = new Map((control.answers ? control.requests : []).map((viewer) => [`request:${viewer.id}`, viewer]));
  for (const topic of notices.topics) {
    if (topic.startsWith("request:") && !requests.has(topic)) notices.hide(topic);
  }
  for (const [topic, { id, name }] of requests) {
    const actions = { Grant: () => void control.answer(id, "grant"), Deny: () => void control.answer(id, "deny") };
    notices.show(topic, { text: `${name} asks for control.`, actions, stay: "task" });
  }
}
