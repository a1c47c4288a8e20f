/**
 * What a marked shell's commands have printed since an offset. The marks say what each byte is, so nothing is guessed:
 *
 *   $ echo hi⏎  hi⏎  $  late⏎
 *     └ line ┘  │    │  └ idle: a background job's output
 *          output    prompt
 *
 * The text is the output alone. A pattern may match a prompt too, and only then is that prompt part of the text.
 */
import type { TerminalOutput } from "../terminal/output.ts";
import type { Prompt, Span } from "../terminal/prompt.ts";
import { joinLines, type MatchCandidate, OVERLAP_CHARS, READ_BYTES, Transcript, tailOf } from "./transcript.ts";

export class MarkedOutput {
  /** How far the output has been read. */
  offset: number;
  /** The span that holds `offset`. */
  span: Span;
  /** Whether the reader has reached the output of any command. */
  ran = false;
  /** The transcript of `span`. For an idle span it includes the prompt before it. */
  transcript: Transcript;
  readonly #output: TerminalOutput;
  readonly #spans: Span[];
  /** The text of the spans that have ended. */
  #earlier = { text: "", truncated: false };
  /** The text includes something that the marks do not prove to be output. */
  #guessed = false;
  /** What the last span added to the text, until it has been offered for matching. */
  #unoffered: string | null = null;
  /** The last prompt, while a line is being typed at it. */
  #prompt = "";
  /** Where in the transcript the prompt ends. */
  #promptEnd = { line: 0, chars: 0 };

  /** `since` must not be before the prompt's first span. */
  constructor(output: TerminalOutput, { spans }: Prompt, since: number) {
    this.#output = output;
    this.#spans = spans;
    this.offset = since;
    this.span = spans.findLast(({ start }) => start <= since) as Span;
    this.transcript = new Transcript(output.screen);
  }

  /** An ended span counts as one unread byte, so that it is closed even if no output follows. */
  get behind(): number {
    return Math.max(this.#output.ring.end - this.offset, this.#next ? 1 : 0);
  }

  /** Reads a little more, of one span. */
  advance(): void {
    const { ring } = this.#output;
    const next = this.#next;
    if (this.offset < ring.start) {
      this.offset = ring.start;
      this.#earlier.truncated = true;
    }
    this.ran ||= this.span.kind === "output";
    const unread = (next?.start ?? ring.end) - this.offset;
    if (unread > 0) {
      const bytes = ring.view(this.offset, Math.min(unread, READ_BYTES));
      this.transcript.write(bytes);
      this.offset += bytes.length;
    } else if (next) {
      this.#enter(next);
    }
  }

  /** The text in which a match may lie that was not there at the last call. */
  printed(): MatchCandidate | null {
    const unoffered = this.#unoffered;
    this.#unoffered = null;
    if (unoffered !== null) return { text: unoffered, open: "", line: -1 };
    if (this.span.kind === "line") return null;
    const [text, open] = this.#recent();
    return { text, open, line: this.span.start + this.transcript.last };
  }

  text(matched: boolean): { text: string; truncated: boolean; guessed: boolean } {
    const { kind } = this.span;
    const own = this.#spanText();
    const prompt = matched && !own ? this.#promptText() : "";
    const truncated = this.#earlier.truncated || this.transcript.first > 0;
    return {
      ...tailOf(this.#earlier.text + own + prompt, truncated),
      guessed: this.#guessed || (kind !== "output" && own !== ""),
    };
  }

  get #next(): Span | undefined {
    const last = this.#spans.at(-1);
    return last === this.span ? undefined : this.#spans[this.#spans.lastIndexOf(this.span) + 1];
  }

  #enter(next: Span): void {
    const { transcript, span } = this;
    if (span.kind === "prompt" && next.kind === "idle") {
      this.#promptEnd = { line: transcript.last, chars: transcript.from(transcript.last).join("").length };
    } else {
      // If a line ran no command, the shell refused it, and the text below it is the shell's error message.
      const refused = span.kind === "line" && next.kind !== "output";
      const added = refused ? wholeLines(transcript.from(1)) : this.#spanText();
      this.#guessed ||= span.kind !== "output" && added !== "";
      this.#prompt = next.kind === "line" ? this.#promptText() : "";
      if (refused) this.#unoffered = added;
      else if (span.kind !== "line") this.#unoffered = this.#recent().join("");
      this.#earlier = tailOf(this.#earlier.text + added, this.#earlier.truncated || transcript.first > 0);
      this.transcript = new Transcript(this.#output.screen);
      this.#promptEnd = { line: 0, chars: 0 };
      this.offset = Math.max(next.start, this.#output.ring.start);
    }
    this.span = next;
  }

  /** The transcript's finished lines in which a new match may lie, and its unfinished one. */
  #recent(): [string, string] {
    const from = this.transcript.takeChanges();
    const lines = this.transcript.from(from);
    const open = lines.pop() ?? "";
    return [(from > 0 ? "" : lastLines(this.#earlier.text)) + joinLines([...lines, ""]), open];
  }

  #promptText(): string {
    const { kind } = this.span;
    return kind === "prompt" || kind === "idle" ? joinLines(this.transcript.from(0)) : this.#prompt;
  }

  #spanText(): string {
    if (this.span.kind === "output") return joinLines(this.transcript.from(0));
    if (this.span.kind !== "idle") return "";
    const [first = "", ...rest] = this.transcript.from(this.#promptEnd.line);
    return wholeLines([first.slice(this.#promptEnd.chars), ...rest]);
  }
}

/** The end of a text in whole lines, for a match to reach back into. */
function lastLines(text: string): string {
  const tail = text.length > OVERLAP_CHARS ? text.slice(-OVERLAP_CHARS).replace(/^.*\n?/, "") : text;
  return tail && !tail.endsWith("\n") ? `${tail}\n` : tail;
}

/** Without the unfinished last line. Empty if they are all blank. */
function wholeLines(lines: string[]): string {
  const text = joinLines([...lines.slice(0, -1), ""]);
  return text.trim() ? text : "";
}
