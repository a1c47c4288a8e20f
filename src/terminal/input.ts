/**
 * The one way into the PTY. Keystrokes go straight through, unless a script has the turn: then they and other scripts
 * queue behind it, in order of arrival. Replies to queries pass between any two writes, because a program may wait for
 * one before it reads on.
 */
import { YardError } from "../protocol/errors.ts";
import { MAX_SEND_BYTES } from "../protocol/limits.ts";
import type { Pty } from "../protocol/pty.ts";
import { type Clock, NEVER } from "./clock.ts";

/** Input that the program has not read yet, beyond which more is refused. */
const MAX_PENDING_BYTES = 4 * MAX_SEND_BYTES;
const MAX_QUEUED_SCRIPTS = 256;
/** A program that asks without reading the answers gets no more of them. */
const MAX_REPLY_BYTES = 64 * 1024;
/** Focus and mouse reports, which a viewer sends without anyone typing. */
const REPORTS = /^(?:\x1b\[(?:[IO]|<?\d+;\d+;\d+[Mm]|M[\s\S]{3}))+$/;

const CR = 0x0d;
const LF = 0x0a;
const ESC = 0x1b;
const CTRL_C = 0x03;

/** What a write means to the program, as far as its bytes tell. */
export type Stroke = "text" | "navigation" | "enter" | "lines" | "interrupt";

function strokeOf(bytes: Uint8Array): Stroke | null {
  if (bytes[0] === ESC && bytes.length > 1) {
    if (REPORTS.test(Buffer.from(bytes).toString("latin1"))) return null;
    return bytes.length > 8 || bytes.at(-1) === CR ? "text" : "navigation";
  }
  const lineEnd = bytes.findIndex((byte) => byte === CR || byte === LF);
  if (lineEnd >= 0) return lineEnd === bytes.length - 1 ? "enter" : "lines";
  return bytes.at(-1) === CTRL_C || bytes[0] === ESC ? "interrupt" : "text";
}

export class InputQueue {
  /** When a person last typed. */
  typedAt = NEVER;
  readonly #pty: Pty;
  readonly #clock: Clock;
  readonly #written: (stroke: Stroke | null) => void;
  readonly #queue: (() => void)[] = [];
  #taken = false;
  #scripts = 0;
  #pendingBytes = 0;
  #replyBytes = 0;

  constructor(pty: Pty, clock: Clock, written: (stroke: Stroke | null) => void) {
    this.#pty = pty;
    this.#clock = clock;
    this.#written = written;
  }

  /** A viewer's keystrokes. Returns false, and never calls `done`, when there is no room for them. */
  type(bytes: Uint8Array, done: () => void): boolean {
    if (this.#pendingBytes + bytes.length > MAX_PENDING_BYTES) return false;
    const stroke = strokeOf(bytes);
    if (stroke) this.typedAt = this.#clock.now();
    this.#pendingBytes += bytes.length;
    const write = (): void => {
      void this.#write(bytes, stroke).then(() => {
        this.#pendingBytes -= bytes.length;
        done();
      });
    };
    if (this.#taken) this.#queue.push(write);
    else write();
    return true;
  }

  reply(text: string): void {
    if (this.#replyBytes > MAX_REPLY_BYTES) return;
    const bytes = Buffer.from(text);
    this.#replyBytes += bytes.length;
    void this.#pty.write(bytes).then(() => {
      this.#replyBytes -= bytes.length;
    });
  }

  /** Runs `script`, which writes about `size` bytes, with the PTY to itself. */
  async turn<T>(size: number, script: (write: (text: string) => Promise<void>) => Promise<T>): Promise<T> {
    if (this.#scripts >= MAX_QUEUED_SCRIPTS || this.#pendingBytes + size > MAX_PENDING_BYTES) {
      throw new YardError(
        "busy",
        "Too much input is waiting for this terminal. Send more when its program has read it.",
      );
    }
    this.#scripts++;
    this.#pendingBytes += size;
    if (this.#taken) {
      await new Promise<void>((resolve) =>
        this.#queue.push(() => {
          this.#taken = true;
          resolve();
        }),
      );
    }
    this.#taken = true;
    try {
      return await script((text) => {
        const bytes = Buffer.from(text);
        return this.#write(bytes, strokeOf(bytes));
      });
    } finally {
      this.#scripts--;
      this.#pendingBytes -= size;
      this.#taken = false;
      while (!this.#taken && this.#queue.length) this.#queue.shift()?.();
    }
  }

  #write(bytes: Uint8Array, stroke: Stroke | null): Promise<void> {
    const written = this.#pty.write(bytes);
    this.#written(stroke);
    return written;
  }
}
