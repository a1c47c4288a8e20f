import { Terminal } from "@xterm/headless";
import { guardXterm } from "./guards.ts";
import { coreOf } from "./internals.ts";
import { PackedHistory } from "./packed-history.ts";

export interface ScreenSize {
  cols: number;
  rows: number;
  scrollback: number;
}

const NO_CODES = new Uint32Array(0);

/** A headless xterm that behaves as the browser's does. With `packed`, it holds only the screen, as the host's does. */
export function createEmulator({ cols, rows, scrollback }: ScreenSize, packed = false): Terminal {
  const terminal = new Terminal({
    cols,
    rows,
    scrollback: packed ? 0 : scrollback,
    allowProposedApi: true,
    logLevel: "off",
    windowOptions: { pushTitle: true, popTitle: true, getWinSizeChars: true },
  });
  guardXterm(terminal, packed ? { history: new PackedHistory(coreOf(terminal)), scrollback } : undefined);
  // 16 KiB that only xterm's own `write` uses, and that grows back on demand.
  coreOf(terminal)._inputHandler._parseBuffer = NO_CODES;
  return terminal;
}
