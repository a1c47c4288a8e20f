import { withoutKey } from "../common/pages/browser-key.ts";

/** An element that every page has. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}`);
  return element as T;
}

export function all<T extends HTMLElement = HTMLElement>(selector: string, root: ParentNode = document): T[] {
  return [...root.querySelectorAll<T>(selector)];
}

/** Hears `type` from every element that matches `selector`, now or after a swap. */
export function on<K extends keyof DocumentEventMap, T extends HTMLElement = HTMLElement>(
  type: K,
  selector: string,
  listener: (element: T, event: DocumentEventMap[K]) => void,
): void {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest<T>(selector);
    if (element) listener(element, event);
  });
}

export function onAction(name: string, listener: (element: HTMLButtonElement) => void): void {
  on("click", `[data-action="${name}"]`, listener);
}

/** The error slot nearest to `source`. The toast's serves when `source` is gone. */
export function errorSlot(source?: Element): HTMLElement {
  const scope = (source?.isConnected && source.closest(":has(> .error)")) || byId("toast");
  return scope.querySelector(":scope > .error") as HTMLElement;
}

/** For requests: only under the base does the browser send its login. */
export function absolute(address: string): URL {
  return new URL(address, document.baseURI);
}

/** For the address bar, and whatever is stored or shown: the same address without this browser's key. */
export function plainAddress(address: string): URL {
  return new URL(address, withoutKey(document.baseURI));
}
