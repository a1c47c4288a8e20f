/** Opt-in notifications. They name a terminal and never quote it: a lock screen may show them. */
import { absolute } from "./dom.ts";
import { openTerminal } from "./stage.ts";

const STORAGE_KEY = "yard.notifications";

export function notificationsOn(): boolean {
  return window.Notification?.permission === "granted" && localStorage.getItem(STORAGE_KEY) === "on";
}

/** Throws, with words for the user, when the browser will not allow them. */
export async function setNotifications(wanted: boolean): Promise<void> {
  if (!wanted) return localStorage.removeItem(STORAGE_KEY);
  if (!window.Notification) {
    throw new Error("This browser offers no notifications here. On an iPhone, add yard to the Home Screen first.");
  }
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications from this site. Allow them in its site settings.");
  }
  localStorage.setItem(STORAGE_KEY, "on");
}

export async function notify(id: string, title: string, body: string): Promise<void> {
  if (!notificationsOn()) return;
  const options = { body, tag: id, icon: absolute("static/icon-192.png").href, data: absolute(`terminals/${id}`).href };
  try {
    const notification = new Notification(title, options);
    notification.onclick = () => {
      window.focus();
      notification.close();
      void openTerminal(id);
    };
  } catch {
    // Phones show notifications only through a service worker.
    const registration = await navigator.serviceWorker.register(absolute("static/notification-worker.js"));
    const starting = registration.active ? null : (registration.installing ?? registration.waiting);
    while (starting && !registration.active && starting.state !== "redundant") {
      await new Promise((resolve) => starting.addEventListener("statechange", resolve, { once: true }));
    }
    await registration.showNotification(title, options);
  }
}
