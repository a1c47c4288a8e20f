/**
 * The rendered text that is new since an offset, without old output and without the echo of what was sent.
 *
 * While the program prints lines, that is a Transcript of the bytes since the offset, which misses nothing in a flood.
 * Once it paints, bytes say little: it may rewrite old lines and skip unchanged cells of new ones. Then it is the
 * difference between the screen and the Baseline, a copy of its text taken at the offset.
 */
import type { Line } from "../../screen/screen.ts";
import type { TerminalOutput } from "../../terminal/output.ts";
import type { Baseline } from "../baseline.ts";
import { joinLines, type MatchCandidate, OVERLAP_CHARS, READ_BYTES, Transcript, tailOf } from "../transcript.ts";
import { Echo, type SentText, squeeze, withoutEcho } from "./echo.ts";
import { newLines } from "./screen-diff.ts";

/** How many sends one wait keeps, to leave out their echo. */
export const SENDS_KEPT = 4;

export class NewOutput {
  /** How far the output has been read. */
  offset: number;
  readonly #output: TerminalOutput;
  readonly #baseline: Baseline | null;
  #sent: SentText | undefined;
  #transcript: Transcript;
  /** Sent while the wait was open, by anyone. */
  #later: SentText[] = [];
  #echoes: Echo[];
  /** Lines of the transcript that held echo, with what is left of each. */
  readonly #echoed = new Map<number, string | null>();
  /** Lines before this one have been through `#echoes`. */
  #sifted = 0;
  #lost: boolean;
  #inCommand = false;
  /** Lines that have gone by since the screen was last compared. */
  #unseenLines = 0;
  #lastPainted = "";

  /** `sent` is the last send, when the baseline has none of its own. */
  constructor(output: TerminalOutput, since: number, baseline: Baseline | null, sent?: SentText) {
    this.#output = output;
    this.#baseline = baseline;
    this.#sent = baseline?.sent ?? sent;
    this.#echoes = this.#sent ? [new Echo(this.#sent)] : [];
    this.#transcript = new Transcript(output.screen, baseline?.prompt);
    this.offset = Math.max(since, output.ring.start);
    this.#lost = this.offset > since;
  }

  get behind(): number {
    return this.#output.ring.end - this.offset;
  }

  /** Whether the screen rather than the transcript holds the new text. */
  get painted(): boolean {
    const baseline = this.#baseline;
    if (!baseline) return false;
    return this.#output.screen.modes.altScreen || (this.#transcript.painted && !baseline.altScreen);
  }

  /** The echo of a later send does not count as new either. */
  expect(sent: SentText): void {
    this.#later = [...this.#later, sent].slice(-SENDS_KEPT);
    this.#echoes = [new Echo(sent), ...this.#echoes].slice(0, SENDS_KEPT);
  }

  /** Reads a little more of the ring. */
  advance(): void {
    const { ring, screen } = this.#output;
    const commandAt = this.#inCommand ? undefined : this.#baseline?.commandAt;
    if (commandAt !== undefined) {
      this.#inCommand = true;
      this.#transcript = new Transcript(screen);
      this.#echoes = this.#freshEchoes();
      this.#echoed.clear();
      this.#sifted = 0;
      this.offset = commandAt;
    }
    if (this.offset < ring.start) {
      this.offset = ring.start;
      this.#lost = true;
    }
    const bytes = ring.view(this.offset, READ_BYTES);
    const before = this.#transcript.last;
    this.#transcript.write(bytes);
    this.offset += bytes.length;
    this.#unseenLines += Math.max(0, this.#transcript.last - before);
    this.#sift();
  }

  /** What the transcript has gained since the last call. Null once the program moves the cursor up, as vim does: see `repainted`. */
  printed(screenLines: number): MatchCandidate | null {
    if (this.painted && this.#unseenLines < screenLines) return null;
    const lines = this.#lines(this.#transcript.takeChanges());
    const open = lines.pop() ?? "";
    return { text: lines.length ? joinLines([...lines, ""]) : "", open, line: this.#transcript.last };
  }

  /** The screen's new text, from shortly before where it differs from the last call's. */
  repainted(): string {
    const text = this.#screenText();
    let same = 0;
    while (same < text.length && text[same] === this.#lastPainted[same]) same++;
    this.#lastPainted = text;
    this.#unseenLines = 0;
    return same <= OVERLAP_CHARS ? text : text.slice(text.lastIndexOf("\n", same - OVERLAP_CHARS) + 1);
  }

  text(source: "screen" | "transcript"): { text: string; truncated: boolean } {
    if (source === "screen") return tailOf(this.#screenText(), false);
    const lines = this.#lines(0);
    // zsh and fish begin each prompt with a line of spaces.
    if (!lines.at(-1)?.trim()) lines[lines.length - 1] = "";
    return tailOf(joinLines(lines), this.#lost || this.#transcript.first > 0);
  }

  #sift(): void {
    const { first, last } = this.#transcript;
    const from = Math.max(this.#sifted, first);
    this.#sifted = last;
    if (this.#echoes.length === 0 || from >= last) return;
    const lines = this.#transcript.from(from);
    const batch = lines.join("");
    if (!this.#echoes.some((echo) => echo.mayShowIn(batch))) return;
    for (let number = from; number < last; number++) {
      const line = this.#withoutPrompt(lines[number - from] ?? "", number);
      const left = withoutEcho(this.#echoes, line, true);
      if (left !== line) this.#echoed.set(number, left);
    }
    for (const number of this.#echoed.keys()) {
      if (number >= first) break;
      this.#echoed.delete(number);
    }
  }

  /** The transcript's lines from this number on. The last is the open one, and is never left out. */
  #lines(from: number): string[] {
    const first = Math.max(from, this.#transcript.first);
    const lines: (string | null)[] = this.#transcript.from(first);
    lines[0] = this.#withoutPrompt(lines[0] ?? "", first);
    const open = lines.pop() ?? "";
    for (const [number, left] of this.#echoed)
      if (number >= first && number - first < lines.length) lines[number - first] = left;
    const kept = lines.filter((line) => line !== null);
    kept.push(withoutEcho(this.#echoes, open, false) ?? "");
    return kept;
  }

  #withoutPrompt(line: string, number: number): string {
    const prompt = number === 0 && !this.#inCommand ? (this.#baseline?.prompt ?? "") : "";
    return line.startsWith(prompt) ? line.slice(prompt.length) : line;
  }

  /** Newest first. */
  #freshEchoes(): Echo[] {
    const own = this.#sent && new Echo(this.#inCommand ? { ...this.#sent, echo: "none" } : this.#sent);
    return [...this.#later.map((sent) => new Echo(sent)).reverse(), ...(own ? [own] : [])];
  }

  #screenText(): string {
    const { screen } = this.#output;
    const baseline = this.#baseline as Baseline;
    // A command that wipes the screen is not repainting the output of earlier ones.
    const wiped = (this.#inCommand || baseline.linear === true) && this.#transcript.cleared;
    const blank = wiped || baseline.altScreen !== screen.modes.altScreen;
    const cursorRow = screen.top + screen.cursor.row;
    const now = screen.linesFrom(screen.modes.altScreen ? 0 : blank ? baseline.top : baseline.row);
    const sent = this.#sent;
    const prompted = sent && new Echo({ ...sent, echo: "none" });
    // If the sent text is on the cursor's row, it is still in an input box, and the program may answer above that.
    const beginsMessage = (index: number): boolean => {
      const { row, text } = now[index] as Line;
      return baseline.typed !== undefined && row < cursorRow && prompted?.strip(text, false) === null;
    };
    const fresh = newLines(
      blank ? [] : oldLines(baseline, now),
      now.map(({ row, text }) => (row === cursorRow && text ? text.padEnd(screen.cursor.col) : text)),
      beginsMessage,
    );
    const echoes = this.#freshEchoes();
    const message = squeeze(sent?.text ?? "");
    // An input box may show only the end of a long message.
    const boxed = new Set(baseline.typed?.map(squeeze).filter((line) => line && message.includes(line)));
    return fresh
      .flatMap((line) => withoutEcho(echoes, line, true) ?? [])
      .filter((line) => !boxed.has(squeeze(line)))
      .join("\n")
      .replace(/^\n+/, "");
  }
}

/** The old screen's last prompt has been typed at since, so the next identical prompt counts as new text. */
function oldLines({ lines, prompt, altScreen }: Baseline, now: Line[]): string[] {
  const last = lines.findLast(({ text }) => text);
  const grown = now.find(({ row }) => row === last?.row)?.text ?? "";
  const used = !altScreen && last?.text === prompt.trimEnd() && grown !== last.text && grown.startsWith(last.text);
  return lines.filter((line) => !used || line !== last).map(({ text }) => text);
}
