/**
 * Opt-in notifications. They name a terminal and never quote it: a lock screen may show them. The server pushes those
 * about one's own terminals. An open tab shows the rest, and all of them in a browser that cannot be pushed to.
 */
import { messageOf } from "../protocol/errors.ts";
import { absolute } from "./dom.ts";
import { activeWorker, knownWorker, pushOn, startPush, stopPush } from "./push.ts";
import { openTerminal } from "./stage.ts";
import { showToast } from "./toast.ts";

/** Raised when they have been turned on or off, and no further change is under way. */
export const NOTIFICATIONS_EVENT = "yard:notifications";

const STORAGE_KEY = "yard.notifications";

/** Changes go one at a time, so that a quick on and off ends as off. */
let lastChange: Promise<unknown> = Promise.resolve();

function inOrder(change: () => Promise<void>): Promise<void> {
  const changed = lastChange.then(change);
  const over = changed.catch(() => {});
  lastChange = over;
  void over.then(() => lastChange === over && document.dispatchEvent(new Event(NOTIFICATIONS_EVENT)));
  return changed;
}

export function notificationsOn(): boolean {
  return window.Notification?.permission === "granted" && localStorage.getItem(STORAGE_KEY) === "on";
}

async function turnOff(): Promise<void> {
  await stopPush();
  localStorage.removeItem(STORAGE_KEY);
}

/** Throws, with words for the user, when the browser will not allow them, or only while a tab is open. */
export function setNotifications(wanted: boolean): Promise<void> {
  if (!wanted) return inOrder(turnOff);
  // Safari asks only in direct answer to a tap.
  const asked = window.Notification?.requestPermission();
  return inOrder(async () => {
    if (!asked) {
      throw new Error("This browser offers no notifications here. On an iPhone, add yard to the Home Screen first.");
    }
    if ((await asked) !== "granted") {
      throw new Error("The browser blocks notifications from this site. Allow them in its site settings.");
    }
    await stopPush();
    localStorage.setItem(STORAGE_KEY, "on");
    await startPush().catch((error) => {
      throw new Error(`Push could not be set up. ${messageOf(error)}`);
    });
  });
}

export async function notify(id: string, title: string, body: string, own: boolean): Promise<void> {
  if (!notificationsOn() || (own && pushOn())) return;
  const options = { body, tag: id, icon: absolute("static/icon-192.png").href, data: { terminal: id } };
  try {
    const notification = new Notification(title, options);
    notification.onclick = () => {
      window.focus();
      notification.close();
      void openTerminal(id);
    };
  } catch {
    // Phones show notifications only through a service worker.
    await (await activeWorker()).showNotification(title, options);
  }
}

/** Takes back the notifications about terminals that no longer need anyone. */
export async function withdraw(stale: (id: string) => boolean): Promise<void> {
  if (!notificationsOn()) return;
  for (const notification of (await (await knownWorker())?.getNotifications()) ?? []) {
    if (notification.data?.terminal && stale(notification.data.terminal)) notification.close();
  }
}

async function checkPush(): Promise<void> {
  if (notificationsOn() && (await startPush())) return;
  await turnOff();
  showToast("Notifications to this browser have ended. You can turn them on again in Settings.");
}

export function startNotifications(): void {
  navigator.serviceWorker?.addEventListener("message", ({ data, ports }) => {
    ports[0]?.postMessage(null);
    if (data.terminal) void openTerminal(data.terminal);
  });
  // If the server or the push service is away, the next page asks again.
  if (pushOn()) inOrder(checkPush).catch(() => {});
}
