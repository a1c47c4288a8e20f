import type { Executed } from "../../protocol/scripting.ts";
import type { Write } from "../terminal/input.ts";
import type { Command, Prompt } from "../terminal/prompt.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { Deadline } from "./deadline.ts";
import { keyboardHolder } from "./foreground.ts";
import type { SavedRun } from "./progress.ts";
import { restoreMarks } from "./restore-marks.ts";
import { joinLines, Transcript, tailOf } from "./transcript.ts";

/**
 * A command that enables a line editor may have started a shell without marks. That is checked at growing intervals.
 */
const FIRST_LOOK_MS = 100;
const RAREST_LOOK_MS = 2000;
const PASTE_MODE_ON = Buffer.from("\x1b[?2004h");

/** The output of the next command, read from the moment this is made. */
export class CommandRun {
  readonly #context: ScriptContext;
  readonly #prompt: Prompt;
  readonly #transcript: Transcript;
  readonly #before: { command: Command | null; count: number; at: number };
  readonly #stopListening: () => void;
  #command: Command | null = null;
  #offset = 0;
  /** The line on which a line editor was first turned on. */
  #editorLine: number | null = null;
  /** The start of its output had left the ring when the host was renewed. */
  #cut = false;
  #endsAt = 0;
  /** The command started a shell without marks, and that shell has been given them. */
  #restored = false;

  constructor(context: ScriptContext, prompt: Prompt, saved?: SavedRun) {
    const { output } = context;
    this.#context = context;
    this.#prompt = prompt;
    this.#transcript = new Transcript(output.screen);
    const { count = prompt.count, at = output.clock.now(), began = false, restored = false } = saved ?? {};
    this.#before = { command: began ? null : prompt.command, count, at };
    this.#restored = restored;
    this.#stopListening = output.listen(() => this.#read());
    this.#read();
  }

  /** The output is not saved: after a renewal it is read again from the ring. */
  save(): SavedRun {
    const { count, at } = this.#before;
    return { count, at, began: this.#command !== null, endsAt: this.#endsAt, restored: this.#restored };
  }

  async finish(timeoutMs: number, signal: AbortSignal): Promise<Executed> {
    const context = this.#context;
    const { output, tracker, input, pty } = context;
    const { clock } = output;
    const endsAt = clock.now() + timeoutMs;
    this.#endsAt = endsAt;
    const until = (test: () => boolean, ms = Number.POSITIVE_INFINITY): Promise<boolean> =>
      output.until(() => this.#over || test(), Math.min(ms, endsAt - clock.now()), signal);
    const editorOn = (): boolean => this.#command !== null && output.screen.modes.bracketedPaste;
    for (let lookMs = FIRST_LOOK_MS; (await until(editorOn)) && !this.#over; lookMs *= 2) {
      if ((await until(() => false, Math.min(lookMs, RAREST_LOOK_MS))) || clock.now() >= endsAt || signal.aborted)
        break;
      using deadline = new Deadline(clock, endsAt - clock.now(), signal);
      const restore = (write: Write): Promise<boolean> => restoreMarks(context, write, deadline.signal);
      // The command has been typed, so its result is returned even if this step fails.
      this.#restored = await input.hold(0, restore, deadline.signal).catch(() => false);
    }

    const [over, restored] = [this.#over, this.#restored];
    // The caller has the result, so the terminal's status does not become `done`.
    if (over) tracker.seen();
    const { first } = this.#transcript;
    const lines = this.#transcript.from(0);
    // What follows is an unmarked prompt and the line that was typed at it.
    if (restored && this.#editorLine !== null) lines.splice(Math.max(0, this.#editorLine - first), Infinity, "");
    const { text, truncated } = tailOf(joinLines(lines), first > 0 || this.#cut);
    const exitCode = this.#command?.exitCode ?? (output.ended ? context.exit().exitCode : restored ? 0 : null);
    const result = { output: text, exitCode, durationMs: Math.round(clock.now() - this.#before.at), truncated };
    const keyboard = this.#command && !over && keyboardHolder(pty);
    return { ...result, timedOut: !over, ...(keyboard && { keyboard }) };
  }

  [Symbol.dispose](): void {
    this.#stopListening();
  }

  get #over(): boolean {
    if (this.#context.output.ended) return true;
    return this.#command ? this.#command.end !== null : this.#prompt.count > this.#before.count;
  }

  #read(): void {
    const { ring } = this.#context.output;
    const { command } = this.#prompt;
    if (!this.#command && command && command !== this.#before.command) {
      this.#command = command;
      this.#offset = Math.max(command.start, ring.start);
      this.#cut = this.#offset > command.start;
    }
    if (!this.#command) return;
    for (const end = this.#command.end ?? ring.end; this.#offset < end; ) {
      const bytes = ring.view(this.#offset, end - this.#offset);
      const editorAt = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).indexOf(PASTE_MODE_ON);
      if (editorAt === 0) this.#editorLine ??= this.#transcript.last;
      const piece = editorAt > 0 ? bytes.subarray(0, editorAt) : bytes;
      this.#transcript.write(piece);
      this.#offset += piece.length;
    }
  }
}
