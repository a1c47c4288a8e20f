/** Key names, and the bytes that xterm sends for them. */
import { YardError } from "../../protocol/errors.ts";

const SHIFT = 1;
const ALT = 2;
const CTRL = 4;

const MODIFIER = /^(?:(s|shift)|(m|alt|meta)|c|ctrl)[-+](?=.)/is;

/** Sent as CSI or SS3 with this final letter. */
const CURSOR_KEYS = new Map(Object.entries({ up: "A", down: "B", right: "C", left: "D", home: "H", end: "F" }));
const SS3_KEYS = new Map(Object.entries({ f1: "P", f2: "Q", f3: "R", f4: "S" }));
/** Sent as CSI, this number and a tilde. */
const TILDE_KEYS = new Map([
  ...Object.entries({ insert: 2, delete: 3, pageup: 5, pagedown: 6 }),
  ...[15, 17, 18, 19, 20, 21, 23, 24].map((code, index): [string, number] => [`f${index + 5}`, code]),
]);
const CHARACTER_KEYS = new Map(
  Object.entries({ enter: "\r", tab: "\t", escape: "\x1b", backspace: "\x7f", space: " " }),
);
/** The spellings of tmux and of browsers. */
const ALIASES = new Map(
  Object.entries({
    return: "enter",
    esc: "escape",
    bspace: "backspace",
    del: "delete",
    dc: "delete",
    ic: "insert",
    pgup: "pageup",
    ppage: "pageup",
    pgdn: "pagedown",
    npage: "pagedown",
    arrowup: "up",
    arrowdown: "down",
    arrowleft: "left",
    arrowright: "right",
  }),
);
const CONTROLLED = new Map(Object.entries({ " ": "\0", "?": "\x7f", "/": "\x1f", "-": "\x1f", "\x7f": "\b" }));

/** Throws `invalid_request` for a name that is no key. */
export function encodeKey(name: string, applicationCursor: boolean): string {
  let rest = /^btab$/i.test(name) ? "S-Tab" : name.replace(/^\^(?=.$)/, "C-");
  let modifiers = 0;
  for (let found = MODIFIER.exec(rest); found; found = MODIFIER.exec(rest)) {
    modifiers |= found[1] ? SHIFT : found[2] ? ALT : CTRL;
    rest = rest.slice(found[0].length);
  }
  const key = ALIASES.get(rest.toLowerCase()) ?? rest.toLowerCase();
  const character = CHARACTER_KEYS.get(key) ?? (/^[^\p{Cc}\p{Cs}]$/u.test(rest) ? rest : null);
  const bytes = character ? encodeCharacter(character, modifiers) : encodeSequence(key, modifiers, applicationCursor);
  if (bytes) return bytes;
  throw new YardError(
    "invalid_request",
    `${JSON.stringify(name)} is not a key. Give one character, or Enter, Tab, Escape, Backspace, Space, Up, Down, ` +
      "Left, Right, Home, End, PageUp, PageDown, Insert, Delete or F1 to F12, with C-, M- or S- in front if needed. " +
      "Send words as text.",
  );
}

function encodeSequence(key: string, modifiers: number, applicationCursor: boolean): string | null {
  const code = TILDE_KEYS.get(key);
  if (code) return modifiers ? `\x1b[${code};${modifiers + 1}~` : `\x1b[${code}~`;
  const letter = CURSOR_KEYS.get(key) ?? SS3_KEYS.get(key);
  if (!letter) return null;
  if (modifiers) return `\x1b[1;${modifiers + 1}${letter}`;
  return applicationCursor || SS3_KEYS.has(key) ? `\x1bO${letter}` : `\x1b[${letter}`;
}

function encodeCharacter(character: string, modifiers: number): string | null {
  // ESC CR is what agents read as a new line in the message.
  if (character === "\r") return modifiers & (SHIFT | ALT) ? "\x1b\r" : "\r";
  let bytes: string | undefined = character;
  if (modifiers & CTRL) {
    bytes = /[@-_a-z]/.test(character)
      ? String.fromCharCode(character.charCodeAt(0) & 0x1f)
      : CONTROLLED.get(character);
  } else if (modifiers & SHIFT) {
    bytes = character === "\t" ? "\x1b[Z" : character.toUpperCase();
  }
  if (bytes === undefined) return null;
  return modifiers & ALT ? `\x1b${bytes}` : bytes;
}
