/** What a wait reads: by a shell's marks wherever they tell, and otherwise by guessing. */

import type { ScriptContext } from "../terminal/terminal.ts";
import type { Baseline } from "./baseline.ts";
import { foregroundShell } from "./foreground.ts";
import type { SentText } from "./guess/echo.ts";
import { NewOutput, SENDS_KEPT } from "./guess/new-output.ts";
import { MarkedOutput } from "./marked-output.ts";
import type { SavedWait } from "./progress.ts";
import type { MatchCandidate } from "./transcript.ts";

/** A line that has started no command after this long is still being edited: the shell may be asking for more. */
const COMMAND_MS = 500;

export type TextSource = "screen" | "transcript";

export class OutputReader {
  readonly #context: ScriptContext;
  readonly #newGuess: () => NewOutput;
  readonly #openedAt: number;
  readonly #origin: Omit<SavedWait["reader"], "later">;
  /** Null once the marks can tell no more. */
  #marked: MarkedOutput | null;
  /** While this is set, it is the one that is read. */
  #guess: NewOutput | null = null;
  /** Sent while the wait was open, by anyone. */
  #later: SentText[] = [];

  /** `sent` is the last send, when the baseline has none of its own. */
  constructor(context: ScriptContext, since: number, baseline: Baseline | null, sent?: SentText) {
    const { output, prompt } = context;
    this.#context = context;
    this.#openedAt = output.clock.now();
    this.#origin = { since, baseline, sent };
    this.#newGuess = () => {
      const guess = new NewOutput(output, since, baseline, sent);
      for (const later of this.#later) guess.expect(later);
      return guess;
    };
    const marked = prompt?.shell && (prompt.spans[0]?.start ?? 0) <= since;
    this.#marked = marked ? new MarkedOutput(output, prompt, since) : null;
    this.#choose();
  }

  /** The next program reads again from the same offset. */
  save(): SavedWait["reader"] {
    return { ...this.#origin, later: this.#later };
  }

  get offset(): number {
    return this.#current.offset;
  }

  get behind(): number {
    return this.#current.behind;
  }

  /** Whether the screen rather than the transcript holds the new text. */
  get painted(): boolean {
    return this.#guess?.painted ?? false;
  }

  /** After how long `advance` has work to do although nothing is printed. Null for never. */
  get dueMs(): number | null {
    return !this.#guess && this.#editing ? this.#patienceMs : null;
  }

  /** The echo of a later send does not count as new either. */
  expect(sent: SentText): void {
    this.#later = [...this.#later, sent].slice(-SENDS_KEPT);
    this.#guess?.expect(sent);
  }

  /** Reads a little more of the ring. */
  advance(): void {
    this.#choose();
    this.#current.advance();
    this.#choose();
  }

  printed(screenLines: number): MatchCandidate | null {
    return this.#current.printed(screenLines);
  }

  repainted(): string {
    return this.#guess?.repainted() ?? "";
  }

  /** `matched` is where a pattern matched, if one did. */
  result(matched: TextSource | null): { text: string; truncated: boolean; guessed: boolean; offset: number } {
    if (!this.#guess && this.#editing) {
      this.#guess = this.#newGuess();
      while (this.#guess.behind > 0) this.#guess.advance();
    }
    const guess = this.#guess;
    if (!guess) return { ...(this.#marked as MarkedOutput).text(matched !== null), offset: this.offset };
    const source = matched ?? (guess.painted ? "screen" : "transcript");
    const offset = source === "screen" ? this.#context.output.ring.end : guess.offset;
    return { ...guess.text(source), guessed: true, offset };
  }

  get #current(): NewOutput | MarkedOutput {
    return this.#guess ?? (this.#marked as MarkedOutput);
  }

  /** All that has happened is that the shell's line was edited. */
  get #editing(): boolean {
    const marked = this.#marked;
    return marked?.span.kind === "line" && !marked.ran && marked.span === this.#context.prompt?.spans.at(-1);
  }

  get #patienceMs(): number {
    const { prompt, output } = this.#context;
    return Math.max(prompt?.touchedAt ?? 0, this.#openedAt) + COMMAND_MS - output.clock.now();
  }

  /** The command is a program that is talked to, or that paints the screen as it waits for keys. */
  #interactive({ span, transcript }: MarkedOutput): boolean {
    const { prompt, output, pty } = this.#context;
    if (span.typedInto) return true;
    if (span.kind !== "output" || span !== prompt?.spans.at(-1)) return false;
    // The shell's own line editor may be on before the mark that ends the command has been read.
    const painting = transcript.painted && pty.lineMode()?.canonical === false;
    return output.screen.modes.altScreen || (painting && !foregroundShell(pty));
  }

  #choose(): void {
    if (this.#marked && this.#interactive(this.#marked)) this.#marked = null;
    if (!this.#marked || (this.#editing && (this.#guess || this.#patienceMs <= 0))) this.#guess ??= this.#newGuess();
    else this.#guess = null;
  }
}
