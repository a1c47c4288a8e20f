/**
 * Writes output to xterm in order, and skips most of a flood of short lines.
 *
 * xterm's cost is by the line, so the window of output that waits ahead of a Ctrl-C is slow to draw when `yes` or
 * `seq` filled it. Such text is held here instead. Whatever has enough lines after it to scroll out of the history
 * is dropped, and the rest is drawn when the flood pauses, when anything else arrives, and a few times a second.
 */
import type { Terminal } from "@xterm/xterm";
import { historyRules } from "../../common/xterm/guards.ts";
import { C1_LEAD, textOnlyScrolls } from "../../common/xterm/inspect.ts";

const LF = 0x0a;
const CR = 0x0d;
const TAB = 0x09;
/** A frame with fewer lines than this is no flood. */
const FLOOD_LINES = 500;
const PAUSE_MS = 20;
const REDRAW_MS = 200;

/** The text at the start of `bytes` that can do nothing but print and scroll. */
function bareStart(bytes: Uint8Array): { length: number; lines: number } {
  let lines = 0;
  let length = 0;
  for (; length < bytes.length; length++) {
    const byte = bytes[length] as number;
    if (byte === LF) lines++;
    else if (byte < 0x20 ? byte !== CR && byte !== TAB : byte === C1_LEAD) break;
  }
  return { length, lines };
}

/** The end of `text`, from the last CR that `lines` line feeds follow. */
function lastLines(text: Uint8Array, lines: number): Uint8Array {
  let at = text.length;
  while (lines > 0 && at > 0) if (text[--at] === LF) lines--;
  return text.subarray(Math.max(0, text.lastIndexOf(CR, at)));
}

export class Inflow {
  readonly #term: Terminal;
  #held: Uint8Array = new Uint8Array();
  #heldSince = 0;
  #pause: ReturnType<typeof setTimeout> | undefined;
  /** Counts writes of anything but bare text: each may change what bare text does. */
  #writes = 0;
  /** The count at which xterm was last found in a state where dropping is safe. */
  #safeAt = -1;

  constructor(term: Terminal) {
    this.#term = term;
  }

  /** `taken` is called once `bytes` have been parsed or set aside, and so no longer delay later output. */
  output(bytes: Uint8Array, taken: () => void): void {
    const { length, lines } = bareStart(bytes);
    if (this.#held.length === 0) {
      if (lines < FLOOD_LINES) {
        if (length < bytes.length) this.#writes++;
        this.#term.write(bytes, taken);
        return;
      }
      this.#heldSince = performance.now();
    }
    this.#hold(bytes.subarray(0, length));
    if (length < bytes.length) {
      this.write(bytes.subarray(length), taken);
      return;
    }
    const writes = this.#writes;
    this.#term.write("", () => {
      if (textOnlyScrolls(this.#term)) this.#safeAt = writes;
      taken();
      clearTimeout(this.#pause);
      if (this.#safeAt !== this.#writes || performance.now() - this.#heldSince > REDRAW_MS) this.#flush();
      else this.#pause = setTimeout(() => this.#flush(), PAUSE_MS);
    });
  }

  /** `parsed` runs after `data` and everything before it, and before anything written later. */
  write(data: string | Uint8Array, parsed?: () => void): void {
    this.#flush();
    this.#writes++;
    this.#term.write(data, parsed);
  }

  #hold(text: Uint8Array): void {
    const kept = this.#worthDrawing();
    this.#held = new Uint8Array(kept.length + text.length);
    this.#held.set(kept);
    this.#held.set(text, kept.length);
  }

  #flush(): void {
    if (this.#held.length === 0) return;
    const text = this.#worthDrawing();
    this.#held = new Uint8Array();
    this.#term.write(text);
  }

  #worthDrawing(): Uint8Array {
    if (this.#safeAt !== this.#writes) return this.#held;
    // The cursor may need one screenful of line feeds to reach the bottom row before anything scrolls.
    return lastLines(this.#held, historyRules(this.#term).limit + 2 * this.#term.rows);
  }
}
