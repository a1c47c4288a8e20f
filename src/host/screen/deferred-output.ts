/**
 * Plain output that has been taken but not yet drawn.
 *
 * Plain means text, CR, LF, TAB, SGR and EL. These need no reply, raise no alert and change no mode, so they can wait
 * until the screen is read or other output arrives. By then most of a flood would have scrolled out of history. That
 * part is never drawn: only its colour changes are applied, since they still affect the text that follows.
 *
 *   0          start                    end        length
 *   | done with | waiting to be drawn    | free     |
 */
import type { HostEmulator, SequenceReader } from "../../common/xterm/host-emulator.ts";

const LF = 0x0a;
const CR = 0x0d;
const ESC = 0x1b;
const SGR = 0x6d;
const EL = 0x4b;

/** Drawing this much takes some tens of milliseconds, which a reader may have to wait. */
const MAX_BYTES = 4 * 1024 * 1024;
/** The buffer has this much for each cell of screen and history, so that most of a full buffer can be skipped. */
const BYTES_PER_CELL = 4;
const GROWTH = 8;

// The scanner's states are shift counts: an entry of STEPS packs, for one byte, the next state from each state.
// A step is then one load and one shift, with no branch to mispredict.
const TEXT = 0;
const AFTER_ESC = 5;
const IN_CSI = 10;
/** 0xC2 starts the C1 controls as well as ordinary characters. */
const AFTER_C2 = 15;
const NOT_PLAIN = 20;
const STATE = 31;
const SCAN_STRIDE_BYTES = 256;

const STEPS = Int32Array.from({ length: 256 }, (_, byte) => {
  const isText = byte >= 0x20 || byte === CR || byte === LF || byte === 0x09;
  const fromText = byte === ESC ? AFTER_ESC : byte === 0xc2 ? AFTER_C2 : isText ? TEXT : NOT_PLAIN;
  const fromEsc = byte === 0x5b ? IN_CSI : NOT_PLAIN;
  const fromCsi = byte >= 0x30 && byte <= 0x3b ? IN_CSI : byte === SGR || byte === EL ? TEXT : NOT_PLAIN;
  const fromC2 = byte >= 0x80 && byte < 0xa0 ? NOT_PLAIN : fromText;
  return (
    (fromText << TEXT) | (fromEsc << AFTER_ESC) | (fromCsi << IN_CSI) | (fromC2 << AFTER_C2) | (NOT_PLAIN << NOT_PLAIN)
  );
});

function scan(bytes: Uint8Array, from: number): number {
  const steps = STEPS;
  const { length } = bytes;
  let state = from;
  let at = 0;
  while (at + 4 <= length && (state & STATE) !== NOT_PLAIN) {
    const stop = Math.min(length - 3, at + SCAN_STRIDE_BYTES);
    for (; at < stop; at += 4) {
      state = (steps[bytes[at] as number] as number) >> state;
      state = (steps[bytes[at + 1] as number] as number) >> state;
      state = (steps[bytes[at + 2] as number] as number) >> state;
      state = (steps[bytes[at + 3] as number] as number) >> state;
    }
  }
  for (; at < length && (state & STATE) !== NOT_PLAIN; at++) state = (steps[bytes[at] as number] as number) >> state;
  return state & STATE;
}

const NO_BYTES = new Uint8Array(0);

export class DeferredOutput {
  #bytes = NO_BYTES;
  #start = 0;
  #end = 0;
  #state = TEXT;
  #draining = false;
  readonly #emulator: HostEmulator;
  readonly #reader: SequenceReader;

  constructor(emulator: HostEmulator) {
    this.#emulator = emulator;
    this.#reader = emulator.reader;
  }

  get empty(): boolean {
    return this.#end === 0;
  }

  get bytes(): number {
    return this.#end - this.#start;
  }

  /** Line feeds after which nothing that came before them is left on the screen or in history. */
  get #lines(): number {
    // One screenful may go to reaching the bottom row, over old text, before rows begin to scroll.
    return this.#emulator.historyLimit + 2 * this.#emulator.rows;
  }

  get #capacity(): number {
    return Math.min(MAX_BYTES, this.#lines * this.#emulator.cols * BYTES_PER_CELL);
  }

  /**
   * Takes all of `bytes` or none. For the first write, the parser must be between sequences and no scroll margins set.
   */
  hold(bytes: Uint8Array): boolean {
    if (this.#draining) return false;
    const state = scan(bytes, this.#state);
    if (state === NOT_PLAIN || !this.#makeRoom(bytes.length)) return false;
    this.#bytes.set(bytes, this.#end);
    this.#end += bytes.length;
    this.#state = state;
    return true;
  }

  /** Draws what is waiting, and returns whether it finished before the deadline. */
  drain(deadline: number): boolean {
    if (this.empty) return true;
    if (!this.#draining) this.#skipUnseen();
    this.#start = this.#reader.run(this.#bytes, this.#start, this.#end, 0, deadline);
    this.#draining = this.#start < this.#end;
    if (this.#draining) return false;
    this.#replace(NO_BYTES);
    this.#start = 0;
    this.#end = 0;
    this.#state = TEXT;
    return true;
  }

  /** Frees the old buffer now: the garbage collector would let hundreds of megabytes of them gather. */
  #replace(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.#bytes !== NO_BYTES) this.#bytes.buffer.transfer(0);
    this.#bytes = bytes;
  }

  #makeRoom(count: number): boolean {
    if (this.#end + count <= this.#bytes.length) return true;
    this.#skipUnseen();
    const needed = this.#end - this.#start + count;
    // With less than a quarter of the buffer free, the kept bytes would be moved so often that drawing them is cheaper.
    if (needed > this.#capacity * 0.75) return false;
    if (this.#bytes.length < this.#capacity) {
      const grown = new Uint8Array(Math.min(this.#capacity, (this.#end + count) * GROWTH));
      grown.set(this.#bytes.subarray(this.#start, this.#end));
      this.#replace(grown);
    } else this.#bytes.copyWithin(0, this.#start, this.#end);
    this.#end -= this.#start;
    this.#start = 0;
    return true;
  }

  #skipUnseen(): void {
    if (this.#end - this.#start <= this.#lines) return;
    const waiting = Buffer.from(this.#bytes.buffer, this.#start, this.#end - this.#start);
    let at = waiting.length;
    for (let lines = this.#lines; lines > 0 && at > 0; lines--) at = waiting.lastIndexOf(LF, at - 1);
    const cut = at > 0 ? waiting.lastIndexOf(CR, at) : -1;
    if (cut <= 0) return;
    this.#carryColors(waiting.subarray(0, cut));
    this.#start += cut;
  }

  /** Applies the SGR sequences of skipped text, from the last one that resets everything. */
  #carryColors(skipped: Buffer): void {
    const colors = keepColors(skipped, lastReset(skipped));
    this.#reader.run(skipped, 0, colors, 0, Number.POSITIVE_INFINITY);
  }
}

/** How far back to look for an SGR reset. Coloured logs have one every few lines. */
const RESET_SEARCH_BYTES = 8192;

/** Where the last SGR that starts with a reset is, or 0. */
function lastReset(text: Uint8Array): number {
  for (let at = text.length - 1; at > 0 && at > text.length - RESET_SEARCH_BYTES; at--) {
    if (text[at] !== ESC) continue;
    let next = at + 2;
    while (text[next] === 0x30) next++;
    if (text[next] === 0x3b) while ((text[next] as number) < 0x40) next++;
    if (text[next] === SGR) return at;
  }
  return 0;
}

/** Moves the SGR sequences at and after `from` to the front of `text`, and returns their length. */
function keepColors(text: Buffer, from: number): number {
  let kept = 0;
  const first = text.indexOf(ESC, from);
  for (let at = first; at >= 0 && at < text.length; at++) {
    if (text[at] !== ESC) continue;
    const sequence = kept;
    text[kept++] = ESC;
    text[kept++] = text[++at] as number;
    do text[kept++] = text[++at] as number;
    while ((text[at] as number) < 0x40);
    if (text[at] !== SGR) kept = sequence;
  }
  return kept;
}
