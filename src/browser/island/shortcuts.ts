/**
 * Every shortcut of yard. A terminal's encoding has no room for Ctrl+Shift with a character, nor for Command, so
 * shells, vim and agents do not miss these keys. Browsers keep Ctrl+Shift with N, P, Q, T, W and Tab to themselves.
 */

interface Shortcut {
  label: string;
  /** Pressed with Ctrl+Shift: a capital letter, or else a `KeyboardEvent.code`. */
  key: string;
  /** On a Mac it is pressed with Command alone. */
  command?: true;
  /** Who acts on it. The terminal lets the page's shortcuts bubble. */
  scope: "page" | "terminal";
}

export const SHORTCUTS = {
  switcher: { label: "Switch to any terminal", key: "K", command: true, scope: "page" },
  nextTab: { label: "Next tab", key: "BracketRight", scope: "page" },
  previousTab: { label: "Previous tab", key: "BracketLeft", scope: "page" },
  newTerminal: { label: "New terminal", key: "Enter", scope: "page" },
  split: { label: "Split side by side", key: "Backslash", scope: "page" },
  help: { label: "Show shortcuts", key: "Slash", scope: "page" },
  leave: { label: "Move focus out of the terminal", key: "M", scope: "terminal" },
  search: { label: "Find in the history", key: "F", command: true, scope: "terminal" },
  previousCommand: { label: "Previous command", key: "ArrowUp", command: true, scope: "terminal" },
  nextCommand: { label: "Next command", key: "ArrowDown", command: true, scope: "terminal" },
  copy: { label: "Copy", key: "C", command: true, scope: "terminal" },
  paste: { label: "Paste", key: "V", command: true, scope: "terminal" },
} as const satisfies Record<string, Shortcut>;

export type ShortcutName = keyof typeof SHORTCUTS;

export const IS_MAC = /Mac|iPhone|iPad/.test(globalThis.navigator?.platform ?? "");

const KEY_CAPS: Record<string, string> = {
  BracketRight: "]",
  BracketLeft: "[",
  Backslash: "\\",
  Slash: "/",
  ArrowUp: "↑",
  ArrowDown: "↓",
};

type Keystroke = Pick<KeyboardEvent, "key" | "code" | "ctrlKey" | "shiftKey" | "altKey" | "metaKey">;

export function matchShortcut(event: Keystroke, mac: boolean = IS_MAC): ShortcutName | undefined {
  if (event.altKey) return undefined;
  const withControl = event.ctrlKey && event.shiftKey && !event.metaKey;
  const withCommand = event.metaKey && !event.ctrlKey && !event.shiftKey;
  // Ctrl+_ is undo in shells, wherever the layout puts it.
  if (!(withControl || withCommand) || event.key === "_") return undefined;
  // Letters follow the layout; a layout without Latin letters falls back on the key's place.
  const key = /^[a-z]$/i.test(event.key)
    ? event.key.toUpperCase()
    : event.key > "\x7f"
      ? event.code.replace(/^Key/, "")
      : event.code;
  return (Object.keys(SHORTCUTS) as ShortcutName[]).find((name) => {
    const shortcut: Shortcut = SHORTCUTS[name];
    return shortcut.key === key && (mac && shortcut.command ? withCommand : withControl);
  });
}

/** The keys to show for a shortcut, such as `["Ctrl", "Shift", "K"]`. */
export function shortcutKeys(name: ShortcutName, mac: boolean = IS_MAC): string[] {
  const { key, command }: Shortcut = SHORTCUTS[name];
  return [...(mac && command ? ["⌘"] : ["Ctrl", "Shift"]), KEY_CAPS[key] ?? key];
}
