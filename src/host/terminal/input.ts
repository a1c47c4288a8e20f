/**
 * The one way into the PTY. Keystrokes go straight through, unless a script holds the input queue: then they and other scripts
 * queue behind it, in order of arrival. Replies to queries pass between any two writes, because a program may wait for
 * one before it reads on.
 */
import { z } from "zod";
import { PartlyDone, YardError } from "../../protocol/errors.ts";
import { MAX_SEND_BYTES } from "../../protocol/limits.ts";
import type { Pty } from "../../protocol/pty.ts";
import { SavedTime } from "../../protocol/saved.ts";
import { type Clock, NEVER } from "./clock.ts";
import { Draft, PASTE_END, SavedDraft } from "./draft.ts";
import type { Witness } from "./witness.ts";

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
const TILDE = 0x7e;
const CTRL_C = 0x03;

/** What a write means to the program, as far as its bytes tell. */
export type Stroke = "text" | "navigation" | "enter" | "lines" | "interrupt";

/** Null for what nobody typed. */
export function strokeOf(bytes: Uint8Array): Stroke | null {
  if (bytes[0] === ESC && bytes.length > 1) {
    if (REPORTS.test(Buffer.from(bytes).toString("latin1"))) return null;
    // A paste or a function key, and then Enter.
    if (bytes.at(-1) === CR && bytes.at(-2) === TILDE) return "enter";
    return bytes.length > 8 || bytes.at(-1) === CR ? "text" : "navigation";
  }
  const lineEnd = bytes.findIndex((byte) => byte === CR || byte === LF);
  if (lineEnd >= 0) return lineEnd === bytes.length - 1 ? "enter" : "lines";
  return bytes.at(-1) === CTRL_C || bytes[0] === ESC ? "interrupt" : "text";
}

/** Resolves when the kernel has taken the text. Rejects once the script's signal has aborted, and drops what is left. */
export type Write = (text: string) => Promise<void>;

export const SavedInput = z.object({ draft: SavedDraft, typedAt: SavedTime });
export type SavedInput = z.infer<typeof SavedInput>;

export class InputQueue {
  readonly draft = new Draft();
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

  readonly #witness: Witness | undefined;

  constructor(pty: Pty, clock: Clock, written: (stroke: Stroke | null) => void, witness?: Witness) {
    this.#witness = witness;
    this.#pty = pty;
    this.#clock = clock;
    this.#written = written;
  }

  /** A script holds the input queue. */
  get taken(): boolean {
    return this.#taken;
  }

  /** Call while no script holds the input queue: all input is then with the PTY. */
  save(): SavedInput {
    return { draft: this.draft.save(), typedAt: this.typedAt };
  }

  restore({ draft, typedAt }: SavedInput): void {
    this.draft.restore(draft);
    this.typedAt = typedAt;
  }

  /** A viewer's keystrokes. Returns false, and never calls `done`, when there is no room for them. */
  type(bytes: Uint8Array, done: () => void): boolean {
    if (this.#pendingBytes + bytes.length > MAX_PENDING_BYTES) return false;
    const stroke = strokeOf(bytes);
    if (stroke) this.typedAt = this.#clock.now();
    this.#pendingBytes += bytes.length;
    const write = (): void => {
      // First, so that the program is already at work on it during the rest.
      void this.#pty.write(bytes).then(() => {
        this.#pendingBytes -= bytes.length;
        done();
      });
      if (stroke) this.draft.note(bytes, "person");
      this.#written(stroke);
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

  /**
   * Runs `script`, which writes about `size` bytes, with the PTY to itself. Once `signal` aborts, nothing more is typed.
   * If its reason is a YardError, the rejection adds how much had been.
   */
  async hold<T>(size: number, script: (write: Write) => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#scripts >= MAX_QUEUED_SCRIPTS || this.#pendingBytes + size > MAX_PENDING_BYTES) {
      throw new YardError(
        "busy",
        "Too much input is waiting for this terminal. Send more when its program has read it.",
      );
    }
    let typed = 0;
    const write: Write = async (text) => {
      signal?.throwIfAborted();
      const bytes = Buffer.from(text);
      const written = this.#pty.write(bytes, signal);
      this.#written(strokeOf(bytes));
      const dropped = await written;
      const taken = bytes.subarray(0, bytes.length - dropped);
      typed += taken.length;
      this.draft.note(taken, "script");
      if (!dropped) return;
      // Left open, the paste would swallow whatever anyone types next.
      if (taken.length && this.draft.pasting) this.#endPaste();
      signal?.throwIfAborted();
    };
    this.#scripts++;
    this.#pendingBytes += size;
    try {
      if (this.#taken) await this.#awaitKeyboard(signal);
      this.#taken = true;
      this.#witness?.changed(true);
      return await script(write).finally(() => this.#passKeyboard());
    } catch (error) {
      if (error !== signal?.reason || !(error instanceof YardError)) throw error;
      const fate = typed ? `Only its first ${typed} bytes were typed, and no more will be.` : "Nothing was typed.";
      throw new (typed ? PartlyDone : YardError)(error.code, `${error.message} ${fate}`);
    } finally {
      this.#scripts--;
      this.#pendingBytes -= size;
    }
  }

  #awaitKeyboard(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#queue.splice(this.#queue.indexOf(take), 1);
        reject(signal?.reason);
      };
      const take = (): void => {
        signal?.removeEventListener("abort", leave);
        this.#taken = true;
        resolve();
      };
      signal?.addEventListener("abort", leave);
      this.#queue.push(take);
    });
  }

  #passKeyboard(): void {
    this.#taken = false;
    this.#witness?.changed();
    while (!this.#taken && this.#queue.length) this.#queue.shift()?.();
  }

  #endPaste(): void {
    const bytes = Buffer.from(PASTE_END);
    this.draft.note(bytes, "script");
    void this.#pty.write(bytes);
  }
}
