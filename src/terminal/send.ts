import { YardError } from "../protocol/errors.ts";
import type { Actor } from "../protocol/host.ts";
import { SUBMIT_GAP_MS } from "../protocol/limits.ts";
import type { Send } from "../protocol/scripting.ts";
import { NEVER, pause } from "./clock.ts";
import { type Sending, squeeze } from "./echo.ts";
import { encodeKey } from "./keys.ts";
import type { Origin, Origins } from "./news.ts";
import { assertLive, assertMayDrive, framePaste, type Parts } from "./parts.ts";

/** Without a gap, programs read Escape and the next key as one Alt chord. */
const ESCAPE_GAP_MS = 60;
/** How long a send waits for a shell to draw its prompt. After that it may be the answer that a start-up file wants. */
const PROMPT_MS = 5000;
/** zsh asks for pastes only after it has drawn its prompt. A shell that has not asked by now takes none. */
const PASTE_MODE_MS = 250;
/** How long a send waits for its echo, and for a shell to begin the command. */
const ECHO_MS = 50;
const COMMAND_MS = 500;
/** A program that has just been started gets this long to leave line mode before a long line is refused. */
const MODE_GRACE_MS = 400;
/** The kernel tells nobody when input is read or modes change, so a send looks this often. */
const LOOK_MS = 10;
/** Enter waits this long at most for the program to read the text before it. */
const READ_MS = 10_000;
/**
 * Codex reads typed text at once but works through it key by key, and times Enter from the last key it has handled.
 * Only the screen tells when that was. Enter waits this long at most for the end of the text to show.
 */
const SHOW_MS = 1500;
const TAIL_CHARS = 12;
/** Shorter text is a key or two that answer a question, which no program shows or takes for a burst. */
const MIN_BURST_CHARS = 3;
/** Codex takes seconds over a longer line that is typed, and would count Enter as part of it. */
const MAX_TYPED_CHARS = 200;
const MAX_DRAFT_CHARS = 64 * 1024;

export interface Delivery {
  /** The screen before the first byte is written. */
  begin(origin: Origin): void;
  /** The last byte has been handed to the PTY. */
  written(): void;
}

/** What reads the input. A `slow agent` falls far behind when a long line is typed rather than pasted. */
export type Reader = "program" | "agent" | "slow agent";

type Write = (text: string) => Promise<void>;

/** Types a script's text or keys the way a program expects them from a person. */
export class Sender {
  /** The last message that was submitted. */
  last: Sending | undefined;
  readonly #parts: Parts;
  readonly #origins: Origins;
  /** An agent may not have left line mode yet, so the mode says nothing about how it reads Enter. */
  readonly #agent: boolean;
  readonly #slow: boolean;
  /** Sent since the last Enter. */
  #draft = "";
  #keyAt = NEVER;
  #escapeAt = NEVER;
  /** The program printed nothing at all for the last text, so it is not worth waiting for. */
  #mute = false;
  #enter = { at: NEVER, startsCommand: false };

  constructor(parts: Parts, origins: Origins, reader: Reader) {
    this.#parts = parts;
    this.#origins = origins;
    this.#agent = reader !== "program";
    this.#slow = reader === "slow agent";
  }

  /** Resolves to whether the text was framed as a paste. */
  async send(actor: Actor, request: Send, delivery: Delivery, signal: AbortSignal): Promise<boolean> {
    const { input, output, prompt } = this.#parts;
    const text = checkedText(request.text ?? "");
    const keys = [...(request.keys ?? []), ...((request.submit ?? !request.keys) ? ["Enter"] : [])];
    const typed = keys.map((key) => encodeKey(key, false));
    assertMayDrive(this.#parts, actor, request.force);
    if (prompt) await output.until(() => prompt.phase !== "starting", PROMPT_MS - prompt.ageMs, signal);

    return input.turn(text.length + keys.length, async (write) => {
      await this.#settle(signal);
      const needsFrame = /[\n\t]/.test(text);
      if (needsFrame && prompt?.editing)
        await output.until(() => output.screen.modes.bracketedPaste, PASTE_MODE_MS, signal);
      await this.#checkLineLength(text);
      signal.throwIfAborted();
      assertMayDrive(this.#parts, actor, request.force);

      const origin = this.#origins.take();
      const said = text + typed.filter((key) => !/\p{Cc}/u.test(key)).join("");
      origin.sending = this.#describe(said, origin);
      origin.linear = this.#lineMode;
      delivery.begin(origin);
      const shell = prompt?.editing ? { command: prompt.command, count: prompt.count } : null;
      const submits = typed.includes("\r");

      const { bracketedPaste } = output.screen.modes;
      const pasted = bracketedPaste && (needsFrame || (this.#slow && text.length > MAX_TYPED_CHARS));
      if (bracketedPaste && !pasted && !shell && submits) await this.#typeUntilShown(write, text);
      else if (text) await this.#type(write, pasted ? framePaste(text) : text);
      await this.#press(write, keys, origin);
      delivery.written();
      if (submits) this.last = { ...origin.sending, text: this.#draft + said, echo: "none" };
      const cleared = typed.some((key) => /^[\r\x03\x04\x15]$/.test(key));
      this.#draft = cleared ? "" : (this.#draft + said).slice(-MAX_DRAFT_CHARS);

      // Return after the echo, so that a wait which follows does not take it for news.
      if (prompt && shell && submits) {
        const taken = (): boolean => {
          if (prompt.command !== shell.command) origin.commandAt ??= prompt.command?.start;
          return prompt.command !== shell.command || prompt.count > shell.count;
        };
        // The shell may be asking for more lines. If it is only slow, the wait still learns where the command began.
        if (!(await output.until(taken, COMMAND_MS))) void output.until(taken, PROMPT_MS);
      } else if (said && !request.wait) {
        await output.until(() => output.ring.end > origin.offset, ECHO_MS);
      }
      return pasted;
    });
  }

  /** Waits until the program is likely to read what comes next as a message of its own, in its own modes. */
  async #settle(signal: AbortSignal): Promise<void> {
    const { output, prompt } = this.#parts;
    const { at, startsCommand } = this.#enter;
    const taken = (): boolean => (startsCommand ? prompt?.phase !== "running" : output.lastAt > at || this.#lineMode);
    await output.until(taken, at + SUBMIT_GAP_MS - output.clock.now(), signal);
    await output.until(() => prompt?.phase !== "drawing", PROMPT_MS, signal);
  }

  /** The kernel hands over whole lines, so the program cannot tell how they were timed. */
  get #lineMode(): boolean {
    return !this.#agent && this.#parts.pty.lineMode()?.canonical === true;
  }

  async #checkLineLength(text: string): Promise<void> {
    const { pty, output } = this.#parts;
    let longest: number | undefined;
    for (let waitedMs = 0; ; waitedMs += LOOK_MS) {
      const mode = pty.lineMode();
      if (!mode?.canonical || !text) return;
      longest ??= (this.#draft.slice(this.#draft.lastIndexOf("\n") + 1) + text)
        .split("\n")
        .reduce((most, line) => Math.max(most, Buffer.byteLength(line)), 0);
      if (longest <= mode.maxLineBytes) return;
      if (waitedMs >= MODE_GRACE_MS) {
        throw new YardError(
          "too_large",
          `The program reads whole lines (canonical mode), and the kernel would cut this ${longest}-byte line at ` +
            `${mode.maxLineBytes} bytes. Nothing was sent. Send shorter lines, or run \`stty -icanon\` first.`,
        );
      }
      await pause(output.clock, LOOK_MS);
    }
  }

  #describe(said: string, { prompt }: Origin): Sending {
    const mode = this.#parts.pty.lineMode();
    if (!said) return { text: this.#draft, prompt, echo: "none" };
    return { text: said, prompt, echo: mode?.echo ? "kernel" : mode?.canonical ? "none" : "program" };
  }

  async #type(write: Write, bytes: string): Promise<void> {
    const { clock } = this.#parts.output;
    await pause(clock, this.#escapeAt + ESCAPE_GAP_MS - clock.now());
    await write(bytes);
    this.#keyAt = clock.now();
    if (bytes === "\x1b") this.#escapeAt = this.#keyAt;
  }

  async #typeUntilShown(write: Write, text: string): Promise<void> {
    const { output } = this.#parts;
    const { screen, clock, ring } = output;
    const tail = squeeze(text).slice(-TAIL_CHARS);
    const copies = (): number => squeeze(this.#visibleLines().join("")).split(tail).length;
    const before = { copies: copies(), offset: screen.offset };
    if (text) await this.#type(write, text);
    if (tail.length < MIN_BURST_CHARS) return;

    const giveUpAt = clock.now() + (this.#mute ? SUBMIT_GAP_MS : SHOW_MS);
    while (clock.now() < giveUpAt && !output.ended) {
      await pause(clock, LOOK_MS);
      if (copies() <= before.copies) continue;
      this.#keyAt = Math.max(this.#keyAt, output.lastAt);
      break;
    }
    this.#mute = ring.end === before.offset;
  }

  #visibleLines(): string[] {
    const { screen } = this.#parts.output;
    return screen.linesFrom(screen.top).map(({ text }) => text);
  }

  async #press(write: Write, keys: string[], origin: Origin): Promise<void> {
    const { output, prompt } = this.#parts;
    for (const key of keys) {
      const bytes = encodeKey(key, output.screen.modes.applicationCursor);
      const startsCommand = prompt?.editing === true;
      if (bytes === "\r" && !startsCommand && !this.#lineMode) {
        await this.#submitGap();
        origin.typed ??= this.#visibleLines();
      }
      await this.#type(write, bytes);
      if (bytes === "\r") this.#enter = { at: this.#keyAt, startsCommand };
    }
  }

  /** The gap counts from when the program read the text, which a busy program does long after it was written. */
  async #submitGap(): Promise<void> {
    const { pty, output } = this.#parts;
    const { clock } = output;
    const giveUpAt = clock.now() + READ_MS;
    let readAt = this.#keyAt;
    do {
      // The kernel passes input on in the background, so even an empty queue is looked at again after a moment.
      await pause(clock, Math.min(LOOK_MS, readAt + SUBMIT_GAP_MS - clock.now()));
      if (pty.unreadInput()) readAt = clock.now();
    } while (clock.now() < Math.min(readAt + SUBMIT_GAP_MS, giveUpAt) && !output.ended);
    assertLive(this.#parts);
  }
}

function checkedText(text: string): string {
  const plain = text.replaceAll("\r\n", "\n");
  const control = /[^\P{Cc}\n\t]/u.exec(plain);
  if (!control) return plain;
  const code = control[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  throw new YardError(
    "invalid_request",
    `text: holds the control character U+${code} at position ${control.index}. Text may hold newlines and tabs; ` +
      'send anything else as keys, such as ["Escape"] or ["C-c"].',
  );
}
