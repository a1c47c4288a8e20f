/**
 * Turns bytes into whole characters and whole sequences for xterm, by following xterm's own transition table.
 * xterm's parser is therefore always between sequences, and what has arrived of the next one is here, where it is
 * bounded, has a known offset, and can be copied into a snapshot.
 */

import { drawDirectly } from "./direct.ts";
import { MAX_OSC_CHARS } from "./guards.ts";
import type { Core } from "./internals.ts";
import { DROPPED, decode, isContinuation, lengthOf } from "./utf8.ts";

// xterm's names for the states and actions in its table.
const GROUND = 0;
const ESCAPE = 1;
const OSC_STRING = 8;
const PRINT = 2;
const EXECUTE = 3;
const OSC_END = 6;
const CSI_DISPATCH = 7;
const ESC_DISPATCH = 10;
const DCS_UNHOOK = 14;

const BEL = 0x07;
const ESC = 0x1b;
const BACKSLASH = 0x5c;
const ST = 0x9c;
const NON_ASCII = 0xa0;
const C1_OPENERS = [0x90, 0x98, 0x9b, 0x9d, 0x9e, 0x9f];

/** A sequence loses its middle beyond this. By then the guards ignore an OSC, and xterm any further parameter. */
const MAX_SEQUENCE_CODES = 2 * MAX_OSC_CHARS;
/** Bytes between looks at the clock, when none of them is a command that may be costly. */
const STRIDE_BYTES = 4096;

/** Shared by all readers, which is safe because it is filled and parsed within one call. */
const codes = new Uint32Array(MAX_SEQUENCE_CODES + 16);

export class SequenceReader {
  /** Whether the string being handled ended in BEL rather than ST: its answer should end alike. */
  endedInBell = false;
  #state = GROUND;
  /** The first `length` entries are what has arrived of the current sequence. */
  readonly #sequence: number[] = [];
  #length = 0;
  #sequenceStart = 0;
  /** The start of a string that an ESC has just ended, until the next byte shows whether that ESC began an ST. */
  #stringStart: number | undefined;
  readonly #character = new Uint8Array(4);
  #characterBytes = 0;
  readonly #core: Core;
  /** Told the offsets of each OSC and DCS string after xterm has handled it. */
  readonly #onString: (start: number, end: number) => void;

  constructor(core: Core, onString: (start: number, end: number) => void) {
    this.#core = core;
    this.#onString = onString;
  }

  get pendingBytes(): number {
    return this.#characterBytes;
  }

  get atRest(): boolean {
    return this.#state === GROUND && this.#characterBytes === 0;
  }

  /** What has arrived of the current sequence, or as much as makes another parser treat the rest alike. */
  get unfinished(): string {
    if (this.#state === OSC_STRING && this.#length >= MAX_SEQUENCE_CODES) return "\x1b]-";
    return String.fromCodePoint(...this.#sequence.slice(0, this.#length));
  }

  /** Takes bytes from `start` on, at least one, and returns where it stopped. `bytes[0]` is at stream offset `base`. */
  run(bytes: Uint8Array, start: number, end: number, base: number, deadline: number): number {
    let at = start;
    while (at < end) {
      const stop = Math.min(end, at + STRIDE_BYTES);
      while (at < stop) {
        if (this.atRest) {
          at = drawDirectly(this.#core, bytes, at, stop);
          if (at === stop) break;
        }
        const ranCommand = this.#takeByte(bytes[at] as number, base + ++at);
        if (ranCommand && performance.now() > deadline) return at;
      }
      if (at < end && performance.now() > deadline) break;
    }
    return at;
  }

  #takeByte(byte: number, after: number): boolean {
    if (byte < 0x80) {
      this.#characterBytes = 0;
      return this.#takeCode(byte, after - 1, after);
    }
    if (!isContinuation(byte)) {
      this.#character[0] = byte;
      this.#characterBytes = lengthOf(byte) > 0 ? 1 : 0;
      return false;
    }
    if (this.#characterBytes === 0) return false;
    this.#character[this.#characterBytes++] = byte;
    const length = this.#characterBytes;
    if (length < lengthOf(this.#character[0] as number)) return false;
    this.#characterBytes = 0;
    const code = decode(this.#character, 0, length);
    return code !== DROPPED && this.#takeCode(code, after - length, after);
  }

  /** Returns whether it ran a command. */
  #takeCode(code: number, start: number, end: number): boolean {
    const parser = this.#core._inputHandler._parser;
    const transition = parser._transitions.table[(this.#state << 8) | Math.min(code, NON_ASCII)] as number;
    const action = transition >> 4;
    const next = transition & 15;

    if (this.#stringStart !== undefined) {
      const stringStart = this.#stringStart;
      this.#stringStart = undefined;
      this.#onString(stringStart, code === BACKSLASH ? end : this.#sequenceStart);
    }
    if (action === PRINT || action === EXECUTE) {
      if (next === GROUND && this.#state !== GROUND) this.#rest();
      codes[0] = code;
      parser.parse(codes, 1);
      return false;
    }
    if (action === CSI_DISPATCH || action === ESC_DISPATCH) {
      this.#dispatch(code);
      return true;
    }
    if (action === OSC_END || action === DCS_UNHOOK) {
      this.#endString(code, start, end);
      return true;
    }
    if (next === GROUND) this.#rest();
    else if (code === ESC || (code >= 0x80 && C1_OPENERS.includes(code))) this.#open(code, next, start);
    else {
      if (next !== this.#state || (code >= 0x20 && this.#length < MAX_SEQUENCE_CODES))
        this.#sequence[this.#length++] = code;
      this.#state = next;
    }
    return false;
  }

  #endString(code: number, start: number, end: number): void {
    const sequenceStart = this.#sequenceStart;
    this.endedInBell = code === BEL;
    this.#dispatch(code === ESC ? ST : code);
    if (code === ESC) {
      this.#open(code, ESCAPE, start);
      this.#stringStart = sequenceStart;
    } else this.#onString(sequenceStart, end);
  }

  #dispatch(final: number): void {
    const sequence = this.#sequence;
    const length = this.#length;
    for (let index = 0; index < length; index++) codes[index] = sequence[index] as number;
    codes[length] = final;
    this.#rest();
    this.#core._inputHandler._parser.parse(codes, length + 1);
  }

  #open(code: number, state: number, start: number): void {
    this.#state = state;
    this.#sequence[0] = code;
    this.#length = 1;
    this.#sequenceStart = start;
  }

  #rest(): void {
    this.#state = GROUND;
    this.#length = 0;
  }
}
