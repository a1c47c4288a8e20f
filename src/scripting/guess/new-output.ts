/**
 * The rendered text that is new since an offset, without old output and without the echo of what was sent.
 *
 * While the program prints lines, that is a Transcript of the bytes since the offset, which misses nothing in a flood.
 * Once it paints, bytes say little: it may rewrite old lines and skip unchanged cells of new ones. Then it is the
 * difference between the screen and the Baseline, a copy of its text taken at the offset.
 */
import { MAX_OUTPUT_FRAME_BYTES } from "../../protocol/limits.ts";
import type { Line, Screen } from "../../screen/screen.ts";
import type { TerminalOutput } from "../../terminal/output.ts";
import { cursorLine } from "../../terminal/prompt.ts";
import { joinLines, Transcript, tailOf } from "../transcript.ts";
import { Echo, type SentText, squeeze, withoutEcho } from "./echo.ts";
import { newLines } from "./screen-diff.ts";

/** History that counts as old, for programs that repaint more than the screen. */
const HISTORY_ROWS = 300;
/** Offsets handed to callers, for which `since` finds a copy of the screen. */
const BASELINES_KEPT = 4;
/** Text before the newest that a match may reach back into. */
const OVERLAP_LINES = 40;
const OVERLAP_CHARS = 4096;
/** Sends whose echo one wait still looks out for. */
const SENDS_KEPT = 4;
const READ_BYTES = MAX_OUTPUT_FRAME_BYTES / 2;

export interface Baseline {
  offset: number;
  /** The screen's first row, and the first row of `lines`. */
  top: number;
  row: number;
  lines: Line[];
  altScreen: boolean;
  /** What stood before the cursor. */
  prompt: string;
  /** The screen as it stood just before Enter, with the sent text in the program's input box. */
  typed?: string[];
  sent?: SentText;
  /** Where the output of the shell command that was sent begins. Nothing before it is new. */
  commandAt?: number;
  /** The send went to something like `sh`: it has no marks, and never repaints old output. */
  linear?: boolean;
}

export class Baselines {
  readonly #screen: Screen;
  readonly #kept: Baseline[] = [];

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** Copies the screen's text, and remembers the copy for a later `since`. */
  take(): Baseline {
    const screen = this.#screen;
    const { offset, top } = screen;
    const row = top - HISTORY_ROWS;
    const { text, col } = cursorLine(screen);
    const lines = screen.linesFrom(row);
    const prompt = text.slice(0, col).padEnd(col);
    const baseline = { offset, top, row, lines, prompt, altScreen: screen.modes.altScreen };
    // Reading the screen again and again must not push out the last send's.
    const lastSent = this.#kept.findLast(({ sent }) => sent);
    if (this.#kept.push(baseline) > BASELINES_KEPT) this.#kept.splice(this.#kept[0] === lastSent ? 1 : 0, 1);
    return baseline;
  }

  find(offset: number): Baseline | null {
    if (offset === 0) return { offset, top: 0, row: 0, lines: [], prompt: "", altScreen: false };
    return this.#kept.findLast((baseline) => baseline.offset === offset) ?? null;
  }
}

/** Text that may hold a new match. `open` is its last line, if the program may still be writing it. */
export interface MatchCandidate {
  text: string;
  open: string;
  /** The number of that line. */
  line: number;
}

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
    const transcript = this.#transcript;
    const { changedFrom, last } = transcript;
    let from = changedFrom;
    const earlier = transcript.from(changedFrom - OVERLAP_LINES).slice(0, Math.min(OVERLAP_LINES, changedFrom));
    for (let chars = 0; earlier.length && chars < OVERLAP_CHARS; from--) chars += earlier.pop()?.length ?? 0;
    transcript.changedFrom = last;
    const lines = this.#lines(from);
    const open = lines.pop() ?? "";
    return { text: lines.length ? joinLines([...lines, ""]) : "", open, line: last };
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
    // On the cursor's row it is still in an input box, and the program may answer above that.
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

/** A prompt on the last line that has since been typed at is used up: the next one like it is new. */
function oldLines({ lines, prompt, altScreen }: Baseline, now: Line[]): string[] {
  const last = lines.findLast(({ text }) => text);
  const grown = now.find(({ row }) => row === last?.row)?.text ?? "";
  const used = !altScreen && last?.text === prompt.trimEnd() && grown !== last.text && grown.startsWith(last.text);
  return lines.filter((line) => !used || line !== last).map(({ text }) => text);
}
