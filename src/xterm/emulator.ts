import { Unicode11Addon } from "@xterm/addon-unicode11/lib/addon-unicode11.mjs";
import { Terminal } from "@xterm/headless";
import { guardXterm } from "./guards.ts";
import { coreOf } from "./internals.ts";

export interface ScreenSize {
  cols: number;
  rows: number;
  scrollback: number;
}

const NO_CODES = new Uint32Array(0);

/** A headless xterm that behaves as the browser's does. */
export function createEmulator({ cols, rows, scrollback }: ScreenSize): Terminal {
  const terminal = new Terminal({
    cols,
    rows,
    scrollback,
    allowProposedApi: true,
    logLevel: "off",
    windowOptions: { pushTitle: true, popTitle: true, getWinSizeChars: true },
  });
  terminal.loadAddon(new Unicode11Addon());
  terminal.unicode.activeVersion = "11";
  guardXterm(terminal);
  // 16 KiB that only xterm's own `write` uses, and that grows back on demand.
  coreOf(terminal)._inputHandler._parseBuffer = NO_CODES;
  return terminal;
}
