/** What keys and pastes become on the wire. */

/** Agents read ESC CR as a new line within a message. */
export const SHIFT_ENTER = "\x1b\r";

export const ARROWS = { up: "A", down: "B", right: "C", left: "D" } as const;

export function arrowKey(arrow: keyof typeof ARROWS, applicationMode: boolean, control: boolean): string {
  return `${control ? "\x1b[1;5" : applicationMode ? "\x1bO" : "\x1b["}${ARROWS[arrow]}`;
}

/** The control character that Ctrl makes of `key`, or undefined where there is none. */
export function withControl(key: string): string | undefined {
  if (key === " ") return "\0";
  if (key === "?") return "\x7f";
  return /^[@-_a-z]$/.test(key) ? String.fromCharCode(key.charCodeAt(0) & 0x1f) : undefined;
}

/** Drops every control character but tabs and line ends, so that pasted text can neither end a bracketed paste nor press keys. */
export function cleanPaste(text: string): string {
  return text.replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g, "");
}

/** Focus and mouse reports: sent by the emulator, not typed, and worthless if they come late. */
export function isReport(data: string): boolean {
  return /^\x1b\[(?:[IO]$|M...$|<\d+;\d+;\d+[Mm]$)/s.test(data);
}
