/** Keeps what is typed or pasted while the terminal that it is meant for is still on its way. */
import type { Terminal } from "@xterm/xterm";

/** Function keys are left to the browser. */
const NAMED_KEY = /^(?:Enter|Tab|Backspace|Delete|Escape|Home|End|Page(?:Up|Down)|Arrow\w+)$/;

const PAUSE_MS = 1500;

let typed: ((term: Terminal) => void)[] = [];

function inField({ target }: Event): boolean {
  return (target as Element).closest("input, textarea, select, dialog") !== null;
}

function collectKey(event: KeyboardEvent): void {
  const { key, code, keyCode, ctrlKey, altKey, shiftKey, metaKey } = event;
  const character = [...key].length === 1;
  const shortcut = metaKey || (ctrlKey && shiftKey);
  if (inField(event) || shortcut || !(character || NAMED_KEY.test(key))) return;
  event.preventDefault();
  if (character && (!(ctrlKey || altKey) || key > "\x7f" || event.getModifierState("AltGraph"))) {
    typed.push((term) => term.input(key));
    return;
  }
  // xterm knows what each key sends, so the key is pressed again there.
  const stroke = { key, code, keyCode, ctrlKey, altKey, shiftKey };
  typed.push(({ textarea }) => {
    for (const type of ["keydown", "keyup"]) textarea?.dispatchEvent(new KeyboardEvent(type, stroke));
  });
}

function collectPaste(event: ClipboardEvent): void {
  const text = event.clipboardData?.getData("text/plain");
  if (text && !inField(event)) typed.push((term) => term.paste(text));
}

export function startTypeahead(): void {
  document.addEventListener("keydown", collectKey);
  document.addEventListener("paste", collectPaste);
}

/** Stops collecting, and types what was collected into `term`. Without one it is dropped. Returns whether there was any. */
export function endTypeahead(term?: Terminal): boolean {
  document.removeEventListener("keydown", collectKey);
  document.removeEventListener("paste", collectPaste);
  const pending = typed;
  typed = [];
  if (term) for (const type of pending) type(term);
  return pending.length > 0;
}

/** Resolves at a pause, Esc or a press. Not at Enter: the next line may rely on the last, as one after `cd` does. */
export async function typingOver(): Promise<void> {
  const over = new AbortController();
  let pause = setTimeout(() => over.abort(), PAUSE_MS);
  const pressed = ({ key }: KeyboardEvent): void => {
    clearTimeout(pause);
    pause = setTimeout(() => over.abort(), key === "Escape" ? 0 : PAUSE_MS);
  };
  addEventListener("keydown", pressed, { signal: over.signal });
  addEventListener("pointerdown", () => over.abort(), { signal: over.signal });
  await new Promise((resolve) => over.signal.addEventListener("abort", resolve));
}
