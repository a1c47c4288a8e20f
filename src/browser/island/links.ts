import type { ILink, Terminal } from "@xterm/xterm";
import { findAddresses } from "./addresses.ts";
import { lineAt } from "./lines.ts";
import { IS_MAC } from "./shortcuts.ts";

/** How far from the pointer an address may start or end. A line can be megabytes long. */
const REACH_CHARS = 4096;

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
  term.registerLinkProvider({
    // xterm counts a link's rows and columns from 1.
    provideLinks(y, provide) {
      const { text, cells } = lineAt(term.buffer.active, y - 1, Math.ceil(REACH_CHARS / term.cols));
      const links = findAddresses(text).flatMap(({ index, address }): ILink[] => {
        const [first, last] = [cells[index], cells[index + address.length - 1]];
        if (!first || !last || !webUrl(address)) return [];
        const range = {
          start: { x: first.col + 1, y: first.row + 1 },
          end: { x: last.col + last.width, y: last.row + 1 },
        };
        return [{ range, text: address, activate, hover, leave }];
      });
      provide(links);
    },
  });
}
