/** The page's place for a message that has no other. It stays until it is dismissed or the next action starts. */
import { errorSlot, onAction } from "./dom.ts";

const CARRIED_KEY = "yard.toast";

export function showToast(content: string | Node): void {
  errorSlot().replaceChildren(content);
}

/** For the message of an action that may lead straight to another page. */
export function showToastHereOrNext(text: string): void {
  showToast(text);
  sessionStorage.setItem(CARRIED_KEY, text);
}

export function clearToast(): void {
  errorSlot().replaceChildren();
  sessionStorage.removeItem(CARRIED_KEY);
}

export function startToast(): void {
  const carried = sessionStorage.getItem(CARRIED_KEY);
  clearToast();
  if (carried) showToast(carried);
  onAction("dismiss-toast", clearToast);
}
