/** Keeps what is typed while the terminal that it is meant for is still on its way. */

const NAMED: Record<string, string> = { Enter: "\r", Backspace: "\x7f" };

let typed = "";

function collect(event: KeyboardEvent): void {
  const chord = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
  const text = [...event.key].length === 1 ? event.key : NAMED[event.key];
  const inField = (event.target as Element).closest("input, textarea, select, dialog");
  if (inField || chord || !text) return;
  event.preventDefault();
  typed += text;
}

export function startTypeahead(): void {
  document.addEventListener("keydown", collect);
}

/** Stops collecting, and returns what was typed. */
export function takeTypeahead(): string {
  document.removeEventListener("keydown", collect);
  const text = typed;
  typed = "";
  return text;
}
