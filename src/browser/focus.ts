/**
 * On a terminal's page the focus belongs to the terminal. It goes there before any button acts and before any dialog
 * opens, so the browser itself returns it there when the dialog closes, with no moment in which a key presses a button.
 */

/** Where the focus is meant to stay. */
const KEEPS_FOCUS = "yard-terminal, yard-review, dialog, input, textarea, select, [data-drawer]";

/** On a phone, focus raises the keyboard, so the terminal gets it back only if it had it. */
let wasTyping = false;

export function hasKeyboard(): boolean {
  return !matchMedia("(pointer: coarse)").matches;
}

/** False on a page without a terminal. */
export function focusTerminal(): boolean {
  const terminal = document.querySelector<HTMLElement>("[data-active] yard-terminal");
  if (!terminal) return false;
  if (hasKeyboard() || wasTyping) terminal.focus();
  else if (!terminal.matches(":focus-within")) (document.activeElement as HTMLElement | null)?.blur();
  return true;
}

export function startFocus(): void {
  const outside = ({ target }: Event): boolean => target instanceof Element && !target.closest(KEEPS_FOCUS);
  addEventListener(
    "pointerdown",
    () => {
      if (!document.querySelector("dialog[open]")) wasTyping = document.activeElement?.closest("yard-terminal") != null;
    },
    { capture: true },
  );
  // A press that is ignored has not moved the focus, so it need not reach this.
  document.addEventListener(
    "click",
    (event) => {
      const selecting = getSelection()?.type === "Range" && !(event.target as Element).closest("button, a");
      if (outside(event) && !selecting) focusTerminal();
    },
    { capture: true },
  );
}
