// Shows what the server pushes, and opens the terminal that a notification is about. It handles no requests and caches
// nothing. A message is a PushMessage, from src/protocol/notifications.ts.
const ROOT = new URL("..", location.href).href;
/** The root and this browser's key, under which alone the login is sent. */
const BASE = new URL(new URLSearchParams(location.search).get("base") ?? "..", location.href).href;
/** A window that has not answered by then shows a page without yard's script, such as the login page. */
const ANSWER_MS = 1000;

async function show({ terminal, event, title, body }) {
  const tag = terminal ?? "test";
  const [shown] = await registration.getNotifications({ tag });
  // Every push must show something, so one that came twice replaces itself without a sound.
  const renotify = shown?.data?.event !== event;
  await registration.showNotification(title, { body, tag, renotify, icon: "icon-192.png", data: { terminal, event } });
}

/** Resolves to whether the page took it. */
function openIn(page, terminal) {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(true);
    setTimeout(() => resolve(false), ANSWER_MS);
    page.postMessage({ terminal }, [port2]);
  });
}

async function open(terminal) {
  const url = terminal ? `${ROOT}terminals/${encodeURIComponent(terminal)}` : ROOT;
  // The window that last had the focus comes first.
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  const pages = windows.filter((page) => page.url.startsWith(ROOT));
  const page = pages.find((page) => page.url.replace(BASE, ROOT).startsWith(url)) ?? pages[0];
  // A phone runs a page only once it is in front.
  await page?.focus().catch(() => {});
  if (!page || !(await openIn(page, terminal))) await clients.openWindow(url);
}

/** The browser has given up its subscription. */
async function renew(fresh) {
  const { publicKey, login } = await (await fetch(`${BASE}api/v1/push`)).json();
  if (!login?.push) return;
  const options = { userVisibleOnly: true, applicationServerKey: publicKey };
  const body = JSON.stringify(fresh ?? (await registration.pushManager.subscribe(options)));
  await fetch(`${BASE}api/v1/logins/${login.id}/push`, { method: "POST", body });
}

addEventListener("push", (event) => event.waitUntil(show(event.data.json())));
addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event.newSubscription)));
addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data?.terminal));
});
