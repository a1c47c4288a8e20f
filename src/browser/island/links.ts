import { WebLinksAddon } from "@xterm/addon-web-links";
import type { Terminal } from "@xterm/xterm";
import { IS_MAC } from "./shortcuts.ts";

export function webUrl(text: string): URL | undefined {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

export function openUrl(url: URL): void {
  window.open(url, "_blank", "noopener,noreferrer");
}

/** Makes addresses and OSC 8 links open with the modifier key. `hint` shows where one really leads. */
export function enableLinks(term: Terminal, hint: HTMLElement): void {
  const activate = (event: MouseEvent, text: string): void => {
    const url = webUrl(text);
    if (url && event.button === 0 && (IS_MAC ? event.metaKey : event.ctrlKey)) openUrl(url);
  };
  const hover = (_: MouseEvent, text: string): void => {
    const url = webUrl(text);
    if (!url) return;
    // Without the user part, which can pose as the host.
    hint.textContent = `${IS_MAC ? "⌘" : "Ctrl"}-click to open ${url.origin}${url.pathname}${url.search}`;
    hint.hidden = false;
  };
  const leave = (): void => {
    hint.hidden = true;
  };
  term.options.linkHandler = { activate, hover, leave };
  term.loadAddon(new WebLinksAddon(activate, { hover, leave }));
}
