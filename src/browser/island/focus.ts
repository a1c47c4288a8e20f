/** Where keys go around the island's buttons and menus. The terminal owns the keyboard. */

/** The elements that need focus to work. */
const TAKES_FOCUS = "input, textarea, pre, .xterm, [popover], .island-opener";

export function keepFocusInTerminal(host: HTMLElement, focus: () => void): void {
  host.addEventListener("mousedown", (event) => {
    const target = event.target as Element;
    if (target.closest(TAKES_FOCUS)) return;
    event.preventDefault();
    // The find box and the compose box keep the keyboard while their own buttons are pressed.
    if (!target.closest(".island-search, .island-keypad")) focus();
  });
  const onToggle = (event: Event): void => {
    const focused = document.activeElement;
    const stranded = focused === document.body || (host.contains(focused) && focused?.closest(".island-bar"));
    if ((event as ToggleEvent).newState === "closed" && stranded && !host.querySelector(":popover-open")) focus();
  };
  host.addEventListener("toggle", onToggle, { capture: true });
  // Keys typed while a menu is open are meant for the terminal. Focus moves there before the character is delivered.
  host.addEventListener("keydown", (event) => {
    const prints = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
    if (!prints || !(event.target as Element).closest(".island-bar, .island-notices")) return;
    host.querySelector<HTMLElement>(":popover-open")?.hidePopover();
    focus();
  });
}
