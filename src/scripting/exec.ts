import { YardError } from "../protocol/errors.ts";
import type { Actor } from "../protocol/host.ts";
import type { Exec, Executed } from "../protocol/scripting.ts";
import { pause } from "../terminal/clock.ts";
import { cursorPlace } from "../terminal/cursor.ts";
import { type Command, FIRST_PROMPT_MS, type Prompt } from "../terminal/prompt.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { commandLine } from "./command-line.ts";
import { assertLive, assertMayDrive, bracketPaste } from "./context.ts";
import type { SentText } from "./guess/echo.ts";
import { joinLines, Transcript, tailOf } from "./transcript.ts";

/** A command that was just sent or interrupted gets this long to return to the prompt before the shell is `busy`. */
const BUSY_GRACE_MS = 300;
/** How long the user's own prompt may take to draw. */
const DRAWING_MS = 15_000;

/** Runs commands in a live shell, one at a time, and cuts each one's output out of the stream by its marks. */
export class Executor {
  readonly #context: ScriptContext;
  readonly #announce: (sent: SentText) => void;
  #taken = false;

  constructor(context: ScriptContext, announce: (sent: SentText) => void) {
    this.#context = context;
    this.#announce = announce;
  }

  async run(actor: Actor, request: Exec, signal: AbortSignal): Promise<Executed> {
    const { prompt, input, output } = this.#context;
    assertLive(this.#context);
    if (!prompt?.shell) throw unmarked("This terminal does not run one of them");
    if (request.command.includes("\0")) throw new YardError("invalid_request", "command: a shell cannot take a NUL.");
    assertMayDrive(this.#context, actor, request.force);
    if (this.#taken) throw new YardError("busy", "Another exec is running in this shell. Wait for it to return.");
    this.#taken = true;
    try {
      // Outside the turn: a start-up file may be asking a person something.
      await output.until(() => prompt.phase !== "starting", FIRST_PROMPT_MS - prompt.ageMs, signal);
      const line = commandLine(request.command, prompt.shell);
      const { executed } = await input.turn(line.length, async (write) => {
        await this.#awaitPrompt(prompt, signal);
        assertMayDrive(this.#context, actor, request.force);
        this.#announce({ text: line, prompt: cursorPlace(output.screen).before, echo: "program" });
        const executed = this.#collect(prompt, request.timeoutMs, signal);
        await write(output.screen.modes.bracketedPaste ? bracketPaste(line) : line);
        await write("\r");
        return { executed };
      });
      return await executed;
    } finally {
      this.#taken = false;
    }
  }

  async #awaitPrompt(prompt: Prompt, signal: AbortSignal): Promise<void> {
    const { output } = this.#context;
    // Typed-ahead commands may run one after another, so look again after each wait.
    const giveUpAt = output.clock.now() + BUSY_GRACE_MS;
    const settled = (): boolean => prompt.unsettledMs <= 0 && prompt.vacant;
    while (prompt.phase !== "starting" && !settled() && !output.ended && !signal.aborted) {
      const leftMs = giveUpAt - output.clock.now();
      if (prompt.phase === "drawing") {
        if (!(await output.until(() => prompt.phase !== "drawing", DRAWING_MS, signal))) break;
      } else if (prompt.phase === "ready" && prompt.unsettledMs > 0) {
        await pause(output.clock, prompt.unsettledMs);
      } else if (!(await output.until(() => prompt.phase === "drawing" || prompt.vacant, leftMs, signal))) {
        break;
      }
    }
    signal.throwIfAborted();
    assertLive(this.#context);
    if (prompt.phase === "starting") {
      throw unmarked(
        "This shell has shown no marked prompt: its start-up files may be waiting, or may have replaced it",
      );
    }
    if (prompt.vacant) return;
    throw this.#refusal(prompt);
  }

  #refusal({ phase }: Prompt): YardError {
    const { pty, output } = this.#context;
    if (phase === "ready") {
      return new YardError("busy", "The shell has a half-typed line. Finish it, or clear it by sent the key C-c.");
    }
    const running =
      "The shell is running something. Wait for it, talk to it with send, or interrupt it with the key C-c.";
    if (phase !== "running" || pty.hasForegroundJob() !== false) return new YardError("busy", running);
    // The shell's own process has the terminal. With a line editor on, that is a new prompt without marks.
    if (output.screen.modes.bracketedPaste) {
      return unmarked("This shell has replaced itself, as with `exec bash`, and only a new terminal has them again");
    }
    return new YardError("busy", `${running} If it has replaced itself, as with \`exec sh\`, open a new terminal.`);
  }

  async #collect(prompt: Prompt, timeoutMs: number, signal: AbortSignal): Promise<Executed> {
    const { output, tracker } = this.#context;
    const { ring, clock } = output;
    const transcript = new Transcript(output.screen);
    const before = { command: prompt.command, count: prompt.count, at: clock.now() };
    const own: { command?: Command; read: number } = { read: 0 };

    const over = await output.until(
      () => {
        if (!own.command && prompt.command && prompt.command !== before.command) {
          own.command = prompt.command;
          own.read = own.command.start;
        }
        if (!own.command) return output.ended || prompt.count > before.count;
        for (const end = own.command.end ?? ring.end; own.read < end; ) {
          const bytes = ring.view(own.read, end - own.read);
          transcript.write(bytes);
          own.read += bytes.length;
        }
        return output.ended || own.command.end !== null;
      },
      timeoutMs,
      signal,
    );
    // The caller has the result, so the terminal does not turn `done`.
    if (over) tracker.seen();
    const { text, truncated } = tailOf(joinLines(transcript.from(0)), transcript.first > 0);
    const exitCode = own.command?.exitCode ?? (output.ended ? this.#context.exit().exitCode : null);
    return { output: text, exitCode, durationMs: Math.round(clock.now() - before.at), truncated, timedOut: !over };
  }
}

function unmarked(cause: string): YardError {
  return new YardError(
    "conflict",
    `exec needs the marks that yard adds to bash (4.4 or newer), zsh and fish. ${cause}. Use send with a wait instead.`,
  );
}
