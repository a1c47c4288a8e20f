import { YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import { SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import type { Send } from "../../protocol/scripting.ts";
import { NEVER, pause } from "../terminal/clock.ts";
import type { Write } from "../terminal/input.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import type { Baseline, Baselines } from "./baseline.ts";
import { assertLive, assertMayDrive, bracketPaste } from "./context.ts";
import type { Deadline } from "./deadline.ts";
import { type SentText, squeeze } from "./guess/echo.ts";
import { encodeKey } from "./keys.ts";
import type { SavedScripts } from "./progress.ts";
import { awaitStart, restoreMarks } from "./restore-marks.ts";

/** Without a gap, programs read Escape and the next key as one Alt chord. */
const ESCAPE_GAP_MS = 60;
/**
 * How long a send waits for a shell to draw its prompt. After that it types anyway, since a start-up file may be
 * waiting for an answer.
 */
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
 * A full-screen program may read typed text at once but work through it key by key, and time Enter from the last one.
 * Only the screen tells when that was. Enter waits this long at most for the end of the text to show.
 */
const SHOW_MS = 1500;
const TAIL_CHARS = 12;
/** Shorter text is a key or two that answer a question, which no program shows or takes for a burst. */
const MIN_BURST_CHARS = 3;
const MAX_DRAFT_CHARS = 64 * 1024;

export interface Delivery {
  /** The screen before the first byte is written. */
  begin(baseline: Baseline): void;
  /** The last byte has been handed to the PTY. */
  written(): void;
}

/** Types a script's text or keys the way a program expects them from a person. */
export class Sender {
  /** The last message that was submitted. */
  last: SentText | undefined;
  readonly #context: ScriptContext;
  readonly #baselines: Baselines;
  /** An agent may not have left line mode yet, so the mode says nothing about how it reads Enter. */
  readonly #agent: boolean;
  /** Sent since the last Enter. */
  #draft = "";
  #keyAt = NEVER;
  #escapeAt = NEVER;
  /** The program did not echo the last text, so the next send does not wait for an echo. */
  #mute = false;
  /** When a marked shell's line was last known to hold no text typed by a person. */
  #claimedAt = NEVER;
  #enter = { at: NEVER, startsCommand: false };

  constructor(context: ScriptContext, baselines: Baselines) {
    this.#context = context;
    this.#baselines = baselines;
    this.#agent = context.agent;
  }

  save(): SavedScripts["sender"] {
    return {
      last: this.last,
      draft: this.#draft,
      keyAt: this.#keyAt,
      escapeAt: this.#escapeAt,
      mute: this.#mute,
      claimedAt: this.#claimedAt,
      enter: this.#enter,
    };
  }

  restore(saved: SavedScripts["sender"]): void {
    ({ last: this.last, draft: this.#draft, keyAt: this.#keyAt, escapeAt: this.#escapeAt } = saved);
    ({ mute: this.#mute, claimedAt: this.#claimedAt, enter: this.#enter } = saved);
  }

  /** Resolves to whether the text was sent as a bracketed paste. */
  async send(
    actor: Actor,
    request: Send,
    delivery: Delivery,
    deadline: Pick<Deadline, "signal" | "beginTyping">,
  ): Promise<boolean> {
    const { signal } = deadline;
    const { input, output, prompt } = this.#context;
    const text = checkedText(request.text ?? "");
    const keys = [...(request.keys ?? []), ...((request.submit ?? !request.keys) ? ["Enter"] : [])];
    const typed = keys.map((key) => encodeKey(key, false));
    assertMayDrive(this.#context, actor, request.force);
    await awaitStart(this.#context, PROMPT_MS, signal);
    // Without marks, a prompt shows only as text before the cursor.
    if (prompt?.marks.shell === null && prompt.touchedAt === NEVER) {
      await output.until(() => output.screen.cursor.col > 0, PROMPT_MS, signal);
    }

    return input.hold(
      text.length + keys.length,
      async (write) => {
        await this.#settle(signal);
        if (text && request.wait) {
          assertMayDrive(this.#context, actor, request.force);
          await restoreMarks(this.#context, write, signal);
        }
        const needsPaste = /[\n\t]/.test(text);
        if (needsPaste && prompt?.editing)
          await output.until(() => output.screen.modes.bracketedPaste, PASTE_MODE_MS, signal);
        await this.#checkLineLength(text);
        deadline.beginTyping();
        assertMayDrive(this.#context, actor, request.force);
        this.#claimLine(text !== "", actor, request.force);

        const baseline = this.#baselines.take();
        const said = text + typed.filter((key) => !/\p{Cc}/u.test(key)).join("");
        baseline.sent = this.#describe(said, baseline);
        baseline.linear = this.#lineMode;
        delivery.begin(baseline);
        const shell = prompt?.editing ? { command: prompt.command, count: prompt.count } : null;
        const submits = typed.includes("\r");

        const { bracketedPaste } = output.screen.modes;
        const pasted = bracketedPaste && needsPaste;
        if (bracketedPaste && !pasted && !shell && submits) await this.#typeUntilShown(write, text);
        else if (text) await this.#type(write, pasted ? bracketPaste(text) : text);
        await this.#press(write, keys, baseline, signal);
        delivery.written();
        if (submits) this.last = { ...baseline.sent, text: this.#draft + said, echo: "none" };
        const cleared = typed.some((key) => /^[\r\x03\x04\x15]$/.test(key));
        this.#draft = cleared ? "" : (this.#draft + said).slice(-MAX_DRAFT_CHARS);

        // Return after the echo, so that a wait which follows does not take it for new text.
        if (prompt && shell && submits) {
          const taken = (): boolean => {
            if (prompt.command !== shell.command) baseline.commandAt ??= prompt.command?.start;
            return prompt.command !== shell.command || prompt.count > shell.count;
          };
          // The shell may be asking for more lines. If it is only slow, the wait still learns where the command began.
          if (!(await output.until(taken, COMMAND_MS))) void output.until(taken, PROMPT_MS);
        } else if (said && !request.wait) {
          await output.until(() => output.ring.end > baseline.offset, ECHO_MS);
        }
        return pasted;
      },
      signal,
    );
  }

  /** Keeps text out of a line that a person has begun. A built-in agent's input box is read by its messenger. */
  #claimLine(hasText: boolean, actor: Actor, force: boolean): void {
    const { input, output, prompt, watcher } = this.#context;
    if (prompt?.vacant) {
      input.draft.clear();
    } else if (!hasText || watcher.agentName) {
      return;
    } else if (!(force && actor.owner)) {
      // At a marked prompt, a line recalled with Up or continued after an open quote counts too.
      const begun = prompt?.phase === "ready" ? input.typedAt > this.#claimedAt : input.draft.personal;
      if (begun) throw halfTyped(actor);
    }
    this.#claimedAt = output.clock.now();
  }

  /** Waits until the program is likely to read what comes next as a message of its own, in its own modes. */
  async #settle(signal: AbortSignal): Promise<void> {
    const { input, output, prompt } = this.#context;
    const { at, startsCommand } = this.#enter;
    const taken = (): boolean => (startsCommand ? prompt?.phase !== "running" : output.lastAt > at || this.#lineMode);
    await output.until(taken, at + SUBMIT_GAP_MS - output.clock.now(), signal);
    await output.until(() => prompt?.phase !== "drawing", PROMPT_MS, signal);
    while (prompt?.phase === "ready" && input.typedAt > this.#claimedAt && prompt.unsettledMs > 0 && !signal.aborted) {
      await pause(output.clock, prompt.unsettledMs);
    }
  }

  /** In line mode the program gets whole lines, so it cannot see the gap before Enter. */
  get #lineMode(): boolean {
    return !this.#agent && this.#context.pty.lineMode()?.canonical === true;
  }

  async #checkLineLength(text: string): Promise<void> {
    const { pty, output } = this.#context;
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

  #describe(said: string, { prompt }: Baseline): SentText {
    const mode = this.#context.pty.lineMode();
    if (!said) return { text: this.#draft, prompt, echo: "none" };
    return { text: said, prompt, echo: mode?.echo ? "kernel" : mode?.canonical ? "none" : "program" };
  }

  async #type(write: Write, bytes: string): Promise<void> {
    const { clock } = this.#context.output;
    await pause(clock, this.#escapeAt + ESCAPE_GAP_MS - clock.now());
    await write(bytes);
    this.#keyAt = clock.now();
    if (bytes === "\x1b") this.#escapeAt = this.#keyAt;
  }

  async #typeUntilShown(write: Write, text: string): Promise<void> {
    const { output } = this.#context;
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
    const { screen } = this.#context.output;
    return screen.linesFrom(screen.top).map(({ text }) => text);
  }

  async #press(write: Write, keys: string[], baseline: Baseline, signal: AbortSignal): Promise<void> {
    const { output, prompt } = this.#context;
    for (const key of keys) {
      const bytes = encodeKey(key, output.screen.modes.applicationCursor);
      const startsCommand = prompt?.editing === true;
      if (bytes === "\r" && !startsCommand && !this.#lineMode) {
        await this.#submitGap(signal);
        baseline.typed ??= this.#visibleLines();
      }
      await this.#type(write, bytes);
      if (bytes === "\r") this.#enter = { at: this.#keyAt, startsCommand };
    }
  }

  /** The gap counts from when the program read the text, which a busy program does long after it was written. */
  async #submitGap(signal: AbortSignal): Promise<void> {
    const { pty, output } = this.#context;
    const { clock } = output;
    const giveUpAt = clock.now() + READ_MS;
    let readAt = this.#keyAt;
    do {
      // The kernel passes input on in the background, so even an empty queue is looked at again after a moment.
      await pause(clock, Math.min(LOOK_MS, readAt + SUBMIT_GAP_MS - clock.now()));
      signal.throwIfAborted();
      if (pty.unreadInput()) readAt = clock.now();
    } while (clock.now() < Math.min(readAt + SUBMIT_GAP_MS, giveUpAt) && !output.ended);
    assertLive(this.#context);
  }
}

export function halfTyped({ owner }: Actor): YardError {
  return new YardError(
    "controlled",
    "Someone has a half-typed line in this terminal, so nothing was sent. Let them finish it, " +
      `or clear it with the key C-u${owner ? ", or force it" : ""}.`,
  );
}

export function checkedText(text: string): string {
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
