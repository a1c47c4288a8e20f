import { expect, test } from "bun:test";
import { arrowKey, cleanPaste, isReport, withControl } from "../../../src/browser/island/keys.ts";
import { DEFAULT_SETTINGS, MAX_FONT_SIZE, parseSettings } from "../../../src/browser/island/settings.ts";
import { matchShortcut, SHORTCUTS } from "../../../src/browser/island/shortcuts.ts";
import { describeExit, describeLifetime } from "../../../src/browser/island/wording.ts";

test("pasted text keeps its tabs, lines and accents, and nothing that could end a bracketed paste", () => {
  expect(cleanPaste("é\t日本\r\n\x1b[201~\x9b201~\x1b\x1b[201~[201~\x03")).toBe("é\t日本\r\n[201~201~[201~[201~");
});

test("the key row follows the cursor-key mode and Ctrl", () => {
  expect([arrowKey("up", false, false), arrowKey("up", true, false), arrowKey("left", true, true)]).toEqual([
    "\x1b[A",
    "\x1bOA",
    "\x1b[1;5D",
  ]);
  expect(["d", "D", "[", " ", "é", "ab"].map(withControl)).toEqual([
    "\x04",
    "\x04",
    "\x1b",
    "\0",
    undefined,
    undefined,
  ]);
});

test("focus and mouse reports are told apart from keys", () => {
  expect(["\x1b[I", "\x1b[O", "\x1b[<0;3;4M", "\x1b[M !\xff"].every(isReport)).toBe(true);
  expect(["\x1bOA", "\x1b[A", "\x1b", "I"].some(isReport)).toBe(false);
});

test("shortcuts are distinct, and none is a key with Ctrl or Alt alone", () => {
  for (const [name, { key }] of Object.entries(SHORTCUTS)) {
    const stroke = { key, code: key.length === 1 ? `Key${key}` : key };
    expect(matchShortcut({ ...stroke, ctrlKey: true, shiftKey: true }, false)).toBe(name);
    for (const held of [{}, { ctrlKey: true }, { altKey: true }, { ctrlKey: true, shiftKey: true, altKey: true }]) {
      expect(matchShortcut({ ...stroke, ...held }, false)).toBeUndefined();
      expect(matchShortcut({ ...stroke, ...held }, true)).toBeUndefined();
    }
  }
});

test("shortcuts follow the keyboard layout, and leave Ctrl+_ to the shell", () => {
  const held = { ctrlKey: true, shiftKey: true };
  expect(matchShortcut({ ...held, key: "F", code: "KeyY" }, false)).toBe("search");
  expect(matchShortcut({ ...held, key: "А", code: "KeyF" }, false)).toBe("search");
  expect(matchShortcut({ ...held, key: "_", code: "Slash" }, false)).toBeUndefined();
  expect(matchShortcut({ metaKey: true, key: "f", code: "KeyF" }, true)).toBe("search");
});

test("an invalid setting takes its default, and the valid ones are kept", () => {
  expect(parseSettings(null)).toEqual(DEFAULT_SETTINGS);
  expect(parseSettings({ theme: "pink", fontSize: 900, screenReader: true })).toEqual({
    ...DEFAULT_SETTINGS,
    fontSize: MAX_FONT_SIZE,
    screenReader: true,
  });
});

test("an unknown exit status is never shown as success", () => {
  expect(describeExit({ state: "exited", exitCode: null, signal: null })).toContain("unknown");
  expect(describeExit({ state: "exited", exitCode: null, signal: "SIGKILL" })).toBe("Killed by SIGKILL.");
});

test("the lifetime note gives the idle time-out in its natural unit", () => {
  expect(describeLifetime(3_600_000)).toEndWith("idle for 1 hour.");
  expect(describeLifetime(90_000)).toEndWith("idle for 90 seconds.");
  expect(describeLifetime(0)).toEndWith("until you close the terminal.");
});
