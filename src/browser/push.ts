/** Keeps this browser's Web Push subscription and the server's record of it alike. */
import type { ErrorBody } from "../protocol/errors.ts";
import type { PushSetup } from "../protocol/notifications.ts";
import { absolute, plainAddress } from "./dom.ts";

/** The login, key and endpoint that the server was last given. */
const STORAGE_KEY = "yard.push";
/** A browser that cannot reach its push service may never answer. */
const SUBSCRIBE_MS = 20_000;

async function api<T>(method: string, path: string, body?: unknown): Promise<T> {
  const response = await fetch(absolute(`api/v1/${path}`), { method, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(((await response.json()) as ErrorBody).error.message);
  return response.json();
}

export function knownWorker(): Promise<ServiceWorkerRegistration | undefined> | undefined {
  return navigator.serviceWorker?.getRegistration(plainAddress("static/"));
}

export async function activeWorker(): Promise<ServiceWorkerRegistration> {
  const script = plainAddress("static/notification-worker.js");
  // A worker has no localStorage from which to read this browser's key.
  script.searchParams.set("base", absolute("./").pathname);
  const registration = await navigator.serviceWorker.register(script);
  const starting = registration.active ? null : (registration.installing ?? registration.waiting);
  while (starting && !registration.active && starting.state !== "redundant") {
    await new Promise((resolve) => starting.addEventListener("statechange", resolve, { once: true }));
  }
  return registration;
}

export function pushOn(): boolean {
  return localStorage.getItem(STORAGE_KEY) !== null;
}

async function subscriptionFor(publicKey: string): Promise<PushSubscription> {
  const registration = await activeWorker();
  // No page lies in the worker's scope, so the browser would seldom look for a newer one by itself.
  await registration.update();
  const { pushManager } = registration;
  // One that was made for another key cannot be changed.
  if (!localStorage.getItem(STORAGE_KEY)?.includes(publicKey))
    await (await pushManager.getSubscription())?.unsubscribe();
  const late = new Promise<never>((_, reject) => {
    setTimeout(() => reject(new Error("The browser's push service does not answer.")), SUBSCRIBE_MS);
  });
  return Promise.race([pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey }), late]);
}

/** Subscribes, also again after a new login or with a new endpoint. False if the server has dropped this very one. */
export async function startPush(): Promise<boolean> {
  if (!window.PushManager) throw new Error("This browser has no Web Push.");
  const { publicKey, login } = await api<PushSetup>("GET", "push");
  if (!login) throw new Error("This browser is not logged in.");
  const subscription = await subscriptionFor(publicKey);
  const given = [login.id, publicKey, subscription.endpoint].join(" ");
  if (localStorage.getItem(STORAGE_KEY) === given) return login.push !== null;
  await api("POST", `logins/${login.id}/push`, subscription);
  localStorage.setItem(STORAGE_KEY, given);
  return true;
}

export async function stopPush(): Promise<void> {
  if (!pushOn()) return;
  const { login } = await api<PushSetup>("GET", "push");
  if (login) await api("DELETE", `logins/${login.id}/push`);
  localStorage.removeItem(STORAGE_KEY);
  await (await (await knownWorker())?.pushManager.getSubscription())?.unsubscribe();
}

export async function testPush(): Promise<void> {
  const { login } = await api<PushSetup>("GET", "push");
  await api("POST", `logins/${login?.id}/push/test`);
}
