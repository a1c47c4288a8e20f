/**
 * Tells the echo of sent text from the program's answer. Programs wrap, indent and frame what they echo, so lines are
 * compared without white space and box drawing. A line is echo when it carries the next part of the sent text:
 *
 * - after a prompt (`>>> `, `› `), any number of times: type-ahead shows twice, and agents repeat it in their history;
 * - with nothing before it, once: the second `hello` from `cat` is its answer.
 */

export interface SentText {
  text: string;
  /** What stood before the cursor. */
  prompt: string;
  /** `kernel`: the tty echoes it for certain. `program`: the program may. `none`: only ever after a prompt. */
  echo: "kernel" | "program" | "none";
}

const DECORATION = /[\s\0\u2500-\u259f]+/g;
/** The last one is the arrow of powerline themes. */
const PROMPT_END = /[>$#%❯›»➜λ\ue0b0]/g;
const RIGHT_PROMPT_GAP = "    ";
const MAX_PROMPT_CHARS = 200;
/** A line with only the beginning of a sent line is a wrapped echo if it holds at least this much. */
const MIN_WRAPPED_CHARS = 12;

export function squeeze(text: string): string {
  return text.replace(DECORATION, "");
}

export class Echo {
  readonly #sent: SentText;
  readonly #prompt: string;
  readonly #lines: string[];
  /** The next part to expect: a line of `#lines`, and how much of it has been seen. */
  #at = { line: 0, seen: 0 };
  #bare: boolean;

  constructor(sent: SentText) {
    this.#sent = sent;
    this.#prompt = squeeze(sent.prompt);
    this.#lines = sent.text.split("\n").map(squeeze).filter(Boolean);
    this.#bare = sent.echo !== "none";
  }

  /** A cheap test for a batch of lines: false if none of them can be echo. */
  mayShowIn(text: string): boolean {
    const start = /\S{1,8}/.exec(this.#sent.text)?.[0];
    return start !== undefined && (this.#at.line > 0 || this.#at.seen > 0 || text.includes(start));
  }

  /**
   * Returns what is left of the next line without its echo, or null if it is all echo.
   * A line that is not `finished` changes no state, since it will be passed again.
   */
  strip(line: string, finished: boolean): string | null {
    const squeezed = squeeze(line);
    const { line: index, seen } = this.#at;
    const expected = this.#lines[index]?.slice(seen);
    if (!expected) return line;
    const begun = index > 0 || seen > 0;
    if (!squeezed) return begun ? null : line;

    const take = (chars: number): null => {
      if (!finished) return null;
      this.#bare = false;
      this.#at = chars < expected.length ? { line: index, seen: seen + chars } : { line: index + 1, seen: 0 };
      if (this.#at.line === this.#lines.length) this.#at.line = 0;
      return null;
    };
    for (const start of this.#starts(squeezed, begun)) {
      const rest = squeezed.slice(start);
      const enough = !finished || seen > 0 || rest.length >= Math.min(expected.length, MIN_WRAPPED_CHARS);
      if (rest && enough && expected.startsWith(rest)) return take(rest.length);
      const beforeGap = (): string => squeeze(line.slice(0, line.trimEnd().lastIndexOf(RIGHT_PROMPT_GAP) + 1));
      // The caller may have taken the prompt off already.
      const prompted = start > 0 || (this.#bare && this.#prompt !== "");
      if (prompted && rest.startsWith(expected) && beforeGap().slice(start) === expected) return take(expected.length);
    }
    // Continuation prompts take any shape.
    if (begun) return squeezed.endsWith(expected) ? take(expected.length) : line;
    if (!this.#bare || this.#sent.echo !== "kernel") return line;

    // The kernel echoes into the middle of whatever the program is printing.
    const sent = this.#sent.text.trimStart().split("\n", 1)[0] ?? "";
    if (!line.includes(sent)) return line;
    take(expected.length);
    return line.replace(sent, "");
  }

  /** The places in a line where echo may begin. */
  *#starts(squeezed: string, begun: boolean): Generator<number> {
    if (begun || this.#bare) yield 0;
    if (this.#prompt && squeezed.startsWith(this.#prompt)) yield this.#prompt.length;
    for (const { index } of squeezed.slice(0, MAX_PROMPT_CHARS).matchAll(PROMPT_END)) yield index + 1;
  }
}

/** As `Echo.strip`, for several sends. A line is the echo of one at most. */
export function withoutEcho(echoes: Echo[], line: string, finished: boolean): string | null {
  for (const echo of echoes) {
    const left = echo.strip(line, finished);
    if (left !== line) return left;
  }
  return line;
}
