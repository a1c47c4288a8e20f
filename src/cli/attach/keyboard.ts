import { withoutAnswers } from "./colors.ts";

export interface KeyboardEvents {
  /** Bytes for the program. */
  typed(bytes: Buffer): void;
  /** The key after the escape key. Returns false if it means nothing, and then both are typed. */
  command(key: string): boolean;
  /** The outer terminal reports that it has gained or lost focus. */
  focus(focused: boolean, report: Buffer): void;
  /** A key was pressed, whatever becomes of it. */
  pressed(): void;
  /** `escaped` has changed. */
  changed(): void;
}

const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";
const FOCUS_IN = "\x1b[I";
const FOCUS_REPORT = /(\x1b\[[IO])/;

/** Picks yard's own two-key commands, and focus reports, out of what is typed. A paste holds neither. */
export class Keyboard {
  /** Whether the next key is a command. */
  escaped = false;
  /** What has come since `stop`, as latin1. Undefined before it. */
  unread: string | undefined;
  readonly #escape: string;
  readonly #events: KeyboardEvents;
  #pasting = false;
  /** The last bytes, for paste markers that arrive in pieces. */
  #recent = "";

  constructor(escapeByte: number, events: KeyboardEvents) {
    this.#escape = String.fromCharCode(escapeByte);
    this.#events = events;
  }

  read(bytes: Buffer): void {
    for (const [index, part] of withoutAnswers(bytes.toString("latin1")).split(FOCUS_REPORT).entries()) {
      if (this.unread !== undefined) this.unread += part;
      else if (index % 2 === 1 && !this.#pasting) this.#events.focus(part === FOCUS_IN, Buffer.from(part));
      else if (part) this.#readKeys(part);
    }
  }

  /** Stops handling input. `rest` is the unhandled end of the current read, which is kept for the next reader. */
  stop(rest = ""): void {
    this.unread ??= rest;
  }

  #readKeys(keys: string): void {
    this.#events.pressed();
    const was = this.escaped;
    let typed = "";
    const flush = (): void => {
      if (typed) this.#events.typed(Buffer.from(typed, "latin1"));
      typed = "";
    };
    for (const char of keys) {
      this.#recent = (this.#recent + char).slice(-PASTE_START.length);
      if (this.#recent === (this.#pasting ? PASTE_END : PASTE_START)) this.#pasting = !this.#pasting;
      if (this.unread !== undefined) {
        this.unread += char;
      } else if (this.escaped) {
        this.escaped = false;
        flush();
        if (char === this.#escape) typed = char;
        else if (!this.#events.command(char)) typed = this.#escape + char;
      } else if (char === this.#escape && !this.#pasting) {
        this.escaped = true;
      } else {
        typed += char;
      }
    }
    flush();
    if (this.escaped !== was) this.#events.changed();
  }
}
