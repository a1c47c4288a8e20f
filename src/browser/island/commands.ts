import type { IDecoration, IMarker, Terminal } from "@xterm/xterm";
import type { Pan } from "./pan.ts";
import { failureColor } from "./theme.ts";

/** xterm updates every marker for each line that leaves the history, so each one slows a flood of output. */
const MAX_COMMANDS = 300;
const HIGHLIGHT_MS = 1200;

interface Command {
  prompt: IMarker;
  ran: boolean;
}

/** Follows the shell's OSC 133 marks: a sign in the gutter for each command, and jumps between their prompts. */
export class Commands {
  readonly #term: Terminal;
  readonly #pan: Pan;
  readonly #commands: Command[] = [];
  /** Where the last jump landed, and the scroll position that it left. */
  #landed: { prompt: IMarker; viewportY: number } | undefined;
  #highlight: IDecoration | undefined;

  constructor(term: Terminal, pan: Pan) {
    this.#pan = pan;
    this.#term = term;
    term.parser.registerOscHandler(133, (data) => {
      if (term.buffer.active.type === "normal") this.#onMark(data.split(";"));
      return false;
    });
    // A full reset replaces the buffer without telling its markers.
    term.parser.registerEscHandler({ final: "c" }, () => {
      for (const { prompt } of [...this.#commands]) prompt.dispose();
      return false;
    });
    term.onKey(() => {
      this.#landed = undefined;
    });
  }

  /** Returns false where there are no commands to jump between. */
  jump(direction: "previous" | "next"): boolean {
    const term = this.#term;
    const { viewportY, baseY, cursorY, type } = term.buffer.active;
    const prompts = this.#commands.filter(({ ran }) => ran).map(({ prompt }) => prompt);
    if (type !== "normal" || prompts.length === 0) return false;

    const landed = this.#landed?.viewportY === viewportY ? this.#landed.prompt.line : -1;
    const from = landed >= 0 ? landed : viewportY === baseY ? baseY + cursorY : viewportY;
    const prompt =
      direction === "previous" ? prompts.findLast(({ line }) => line < from) : prompts.find(({ line }) => line > from);
    if (prompt) {
      term.scrollToLine(Math.min(baseY, Math.max(0, prompt.line - 1)));
      this.#pan.reveal({ row: prompt.line, col: 0, width: term.cols });
      this.#landed = { prompt, viewportY: term.buffer.active.viewportY };
      this.#flash(prompt);
    } else if (direction === "next") {
      term.scrollToBottom();
      this.#pan.submitted();
      this.#landed = undefined;
    }
    return true;
  }

  #onMark([mark, ...details]: string[]): void {
    const last = this.#commands.at(-1);
    if (mark === "A" && !details.some((detail) => /^k=[csr]$/.test(detail))) this.#onPrompt();
    else if (mark === "C" && last) last.ran = true;
    else if (mark === "D" && last?.ran && /^\d+$/.test(details[0] ?? "")) this.#sign(last.prompt, Number(details[0]));
  }

  #onPrompt(): void {
    const prompt = this.#term.registerMarker();
    // Drops prompts at which nothing ran, and those at or below this row, which have been drawn over.
    for (const old of this.#commands.filter(({ ran, prompt: { line } }) => !ran || line >= prompt.line)) {
      old.prompt.dispose();
    }
    const command = { prompt, ran: false };
    this.#commands.push(command);
    prompt.onDispose(() => this.#commands.splice(this.#commands.indexOf(command), 1));
    if (this.#commands.length > MAX_COMMANDS) this.#commands[0]?.prompt.dispose();
  }

  #sign(marker: IMarker, exitCode: number): void {
    const overviewRulerOptions = exitCode ? { color: failureColor(), position: "full" as const } : undefined;
    this.#term.registerDecoration({ marker, overviewRulerOptions })?.onRender((element) => {
      element.classList.add("island-command");
      element.dataset.outcome = exitCode ? "failed" : "ok";
      element.title = exitCode ? `Failed with exit code ${exitCode}` : "Succeeded";
    });
  }

  #flash(marker: IMarker): void {
    this.#highlight?.dispose();
    const highlight = this.#term.registerDecoration({ marker, width: this.#term.cols });
    highlight?.onRender((element) => element.classList.add("island-landed"));
    setTimeout(() => highlight?.dispose(), HIGHLIGHT_MS);
    this.#highlight = highlight;
  }
}
