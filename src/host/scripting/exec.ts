import { YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import type { Exec, Executed } from "../../protocol/scripting.ts";
import { pause } from "../terminal/clock.ts";
import { cursorPlace } from "../terminal/cursor.ts";
import type { Write } from "../terminal/input.ts";
import { FIRST_PROMPT_MS, MARKED_SHELLS, type MarkedShell, type Prompt } from "../terminal/prompt.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { commandLine, keysFor, REPORT_LINE_KEYS } from "./command-line.ts";
import { CommandRun } from "./command-run.ts";
import { assertLive, assertMayDrive } from "./context.ts";
import { Deadline } from "./deadline.ts";
import { foregroundShell, keyboardHolder, nameOf } from "./foreground.ts";
import type { SentText } from "./guess/echo.ts";
import type { Progress } from "./progress.ts";
import { awaitNestedStart, awaitStart, holdsUnfinishedLine, restoreMarks } from "./restore-marks.ts";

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

  async run(actor: Actor, request: Exec, caller: AbortSignal, progress: Progress): Promise<Executed> {
    const { prompt, input, output } = this.#context;
    const saved = progress.earlier.run;
    if (!saved) assertLive(this.#context);
    if (!prompt) throw unmarked("This terminal does not run one of them");
    if (request.command.includes("\0")) throw new YardError("invalid_request", "command: a shell cannot take a NUL.");
    if (!saved) assertMayDrive(this.#context, actor, request.force);
    if (this.#taken) throw new YardError("busy", "Another exec is running in this shell. Wait for it to return.");
    using held = new DisposableStack();
    this.#taken = true;
    held.defer(() => {
      this.#taken = false;
    });
    const finish = (run: CommandRun, leftMs: number): Promise<Executed> => {
      progress.note(() => ({ run: run.save() }));
      return run.finish(leftMs, caller);
    };
    if (saved)
      return await finish(held.use(new CommandRun(this.#context, prompt, saved)), saved.endsAt - output.clock.now());
    const deadline = held.use(new Deadline(output.clock, request.timeoutMs, caller));
    const { signal } = deadline;

    // Before taking the input queue, which must stay free: a start-up file may be asking a person something.
    await awaitStart(this.#context, FIRST_PROMPT_MS, signal);
    const type = async (write: Write): Promise<CommandRun> => {
      assertMayDrive(this.#context, actor, request.force);
      const shell = await this.#reachPrompt(prompt, write, signal);
      assertMayDrive(this.#context, actor, request.force);
      const line = commandLine(request.command, shell);
      this.#checkLength(line);
      deadline.beginTyping();
      this.#announce({ text: line, prompt: cursorPlace(output.screen).before, echo: "program" });
      const run = held.use(new CommandRun(this.#context, prompt));
      for (const keys of keysFor(request.command, shell, prompt.hasKeys, input.draft.touched)) await write(keys);
      return run;
    };
    const run = await input.hold(request.command.length, type, signal);
    return await finish(run, deadline.leftMs);
  }

  /** Waits until an empty marked prompt is showing, and resolves to the shell that drew it. */
  async #reachPrompt(prompt: Prompt, write: Write, signal: AbortSignal): Promise<MarkedShell> {
    const context = this.#context;
    await this.#awaitVacancy(prompt, signal);
    await awaitNestedStart(context, signal);
    await restoreMarks(context, write, signal);
    if (prompt.phase !== "running") await this.#awaitVacancy(prompt, signal);
    const reportKey = prompt.shell && REPORT_LINE_KEYS[prompt.shell];
    if (reportKey && prompt.hasKeys && prompt.editing && !prompt.vacant) {
      await write(reportKey);
      await this.#awaitVacancy(prompt, signal);
    }
    signal.throwIfAborted();
    assertLive(context);
    if (prompt.vacant && prompt.shell) return prompt.shell;
    throw this.#refusal(prompt);
  }

  async #awaitVacancy(prompt: Prompt, signal: AbortSignal): Promise<void> {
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
  }

  #checkLength(line: string): void {
    const mode = this.#context.pty.lineMode();
    if (!mode?.canonical || Buffer.byteLength(line) <= mode.maxLineBytes) return;
    throw new YardError(
      "too_large",
      `This shell's line editor is off, so the kernel would cut the command at ${mode.maxLineBytes} bytes. Put it in a file.`,
    );
  }

  #refusal({ phase, images, unmarkable, shell }: Prompt): YardError {
    if (process.platform === "win32" && !shell) return unmarked("PowerShell and cmd have none");
    const { pty } = this.#context;
    const halfTyped = new YardError(
      "busy",
      "The shell has a half-typed line. Finish it, or clear it with the key C-c.",
    );
    if (phase === "ready") return halfTyped;
    if (phase === "drawing") return new YardError("busy", "The shell has not finished drawing its prompt.");

    const program = foregroundShell(pty);
    if (program && !images.has(program.image)) {
      const name = nameOf(program);
      if (!MARKED_SHELLS.some((known) => known === name)) return unmarked(`This terminal is at the prompt of ${name}`);
      if (unmarkable.has(program.image)) {
        return unmarked(`This ${name} did not take them: it is too old or may not read YARD_HOME, as its screen shows`);
      }
      if (holdsUnfinishedLine(this.#context)) return halfTyped;
      return unmarked(
        `This ${name} shows no prompt at which to add them: its start-up files are still running or asking, it is ` +
          "busy, or its bracketed paste is off",
      );
    }
    if (!shell) return unmarked("This terminal does not run one of them");
    const holder = keyboardHolder(pty);
    if (holder) return new YardError("busy", `${holder.program} has taken the keyboard. ${holder.wayOut}`);
    const doing = phase === "starting" ? "still in its start-up files" : "running something";
    return new YardError(
      "busy",
      `The shell is ${doing}. Wait for it, talk to it with send, or interrupt it with the key C-c.`,
    );
  }
}

function unmarked(cause: string): YardError {
  return new YardError(
    "conflict",
    `exec needs the marks that yard adds to bash (4.4 or newer), zsh and fish. ${cause}. Use send with a wait instead.`,
  );
}
