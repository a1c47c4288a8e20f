/**
 * Output as lines of plain text, with no grid: lines keep their tabs and full length, and none scrolls away until
 * the text outgrows MAX_TEXT_BYTES. It follows what line-oriented programs do (carriage returns, backspaces, erasing,
 * moving up to redraw a progress bar). For a program that paints a whole screen it is only a rough copy, and says so.
 *
 * Lines are numbered from 0 as they appear; `lines[0]` has the number `first`. An overlong line is kept as several
 * pieces, all but the last ending in GLUE, so that editing its end stays cheap.
 */

import { utf8Tail } from "../../common/text/tail.ts";
import { widthOf } from "../../common/widths/widths.ts";
import { MAX_OUTPUT_FRAME_BYTES, MAX_TEXT_BYTES } from "../../protocol/limits.ts";
import { rowStartOf, splitAt } from "./cells.ts";

/** How much a wait reads in one step. */
export const READ_BYTES = MAX_OUTPUT_FRAME_BYTES / 2;
/** Text before the newest that a match may reach back into. */
const OVERLAP_LINES = 40;
export const OVERLAP_CHARS = 4096;
const GLUE = "\0";
const PIECE_CHARS = 8192;
/** An escape sequence that is still unfinished after this much is dropped. */
const MAX_SEQUENCE_CHARS = 256;

const COLOURS = /\x1b\[[\d;:]*m/g;
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
const SEQUENCE = /\x1b(?:\[([0-?]*)[ -/]*([@-~])|([\]PX^_])|[ -/]*([0-Z\\`-~]))/y;
const UNFINISHED = /\x1b(?:\[[0-?]*)?[ -/]*$/y;
const STRING_END = /[\x07\x18\x1a\x1b]/g;
const ALT_SCREEN = /^\?(?:.*;)?(?:47|1047|1049)(?:;|$)/;

/** Text that may hold a new match. `open` is its last line, if the program may still be writing it. */
export interface MatchCandidate {
  text: string;
  open: string;
  /** The number of that line. */
  line: number;
}

export class Transcript {
  first = 0;
  /** The program has moved up or jumped about, so only the real screen shows what it means. */
  painted = false;
  /** The program has wiped the screen. */
  cleared = false;
  /** The number of the first line that has changed since `takeChanges`. */
  #changedFrom = 0;
  #lines: string[];
  #row = 0;
  /** In cells, from the start of the line. */
  #col: number;
  /** The cursor is known to be just after the last character of its line. */
  #atEnd = true;
  /** The cursor got here by printing: in the last column, it has not wrapped yet. */
  #printed = false;
  /** Added to `#lines` since they were last trimmed. */
  #chars = 0;
  #carry = "";
  #inString = false;
  #onAlt = false;
  #paintedBeforeAlt = false;
  readonly #size: { cols: number; rows: number };
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  /** `start` is what stands before the cursor on the first line. */
  constructor(size: { cols: number; rows: number }, start = "") {
    this.#size = size;
    this.#lines = [start];
    this.#col = widthOf(start);
  }

  /** The number of the last line, which has no line end yet. */
  get last(): number {
    return this.first + this.#lines.length - 1;
  }

  /** The lines from this number on. Join them with `joinLines`. */
  from(number: number): string[] {
    return this.#lines.slice(Math.max(0, number - this.first));
  }

  /** The number of the first line in which a match may begin that was not there at the last call. */
  takeChanges(): number {
    let from = this.#changedFrom;
    const earlier = this.from(from - OVERLAP_LINES).slice(0, Math.min(OVERLAP_LINES, from));
    for (let chars = 0; earlier.length && chars < OVERLAP_CHARS; from--) chars += earlier.pop()?.length ?? 0;
    this.#changedFrom = this.last;
    return from;
  }

  write(bytes: Uint8Array): void {
    const decoded = this.#carry + this.#decoder.decode(bytes, { stream: true });
    const text = decoded.replaceAll("\r\n", "\n").replace(COLOURS, "");
    this.#carry = "";
    for (let at = 0; at < text.length; ) {
      const stop = this.#inString ? STRING_END : CONTROL;
      stop.lastIndex = at;
      const end = stop.test(text) ? stop.lastIndex - 1 : text.length;
      if (end > at && !this.#inString) this.#print(text.slice(at, end));
      if (end === text.length) break;
      this.#inString = false;
      at = this.#control(text, end);
    }
    if (this.#chars > 2 * MAX_TEXT_BYTES) this.#trim();
  }

  /** Obeys the control character at `at`, and returns where text goes on. */
  #control(text: string, at: number): number {
    const character = text[at];
    if (character === "\r") this.#moveTo(this.#rowStart());
    else if (character === "\b") this.#moveTo(this.#col - 1);
    if (character !== "\x1b") return at + 1;

    SEQUENCE.lastIndex = UNFINISHED.lastIndex = at;
    const found = SEQUENCE.exec(text);
    if (!found) {
      if (text.length - at > MAX_SEQUENCE_CHARS || !UNFINISHED.test(text)) return at + 1;
      this.#carry = text.slice(at);
      return text.length;
    }
    const [whole, params = "", final, string, short] = found;
    if (final) this.#csi(params, final);
    else if (string) this.#inString = true;
    else if (whole.length === 2 && (short === "M" || short === "8" || short === "c")) this.painted = true;
    return at + whole.length;
  }

  #csi(params: string, final: string): void {
    if ((final === "h" || final === "l") && ALT_SCREEN.test(params)) {
      if (final === "h" && !this.#onAlt) this.#paintedBeforeAlt = this.painted;
      this.painted = final === "h" || (this.#onAlt ? this.#paintedBeforeAlt : this.painted);
      this.#onAlt = final === "h";
      return;
    }
    if (/^[<-?]/.test(params)) return;
    const { cols, rows } = this.#size;
    const [first = 0, second = 0] = params.split(";").map((param) => Number.parseInt(param, 10) || 0);
    const count = Math.min(first || 1, cols);
    const line = this.#lines[this.#row] ?? "";
    const col = this.#col;
    if ("AFHfdrLMST".includes(final)) this.painted = true;
    if (final === "C") this.#moveTo(Math.min(col + count, this.#rowStart() + cols - 1));
    else if (final === "D") this.#moveTo(Math.max(col - count, this.#rowStart()));
    else if (final === "G") this.#moveTo(this.#rowStart() + count - 1);
    else if (final === "P") this.#edit(this.#beforeCursor() + splitAt(line, col + count)[1]);
    else if (final === "@" && !this.#atEnd) this.#edit(splitAt(line, col).join(" ".repeat(count)));
    else if (final === "K") this.#eraseLine(first);
    else if (final === "J") this.#eraseScreen(first);
    else if (final === "A" || final === "F") this.#moveRows(-Math.min(first || 1, rows), final === "F");
    else if (final === "B" || final === "E") this.#moveRows(Math.min(first || 1, rows), final === "E");
    else if (final === "H" || final === "f" || final === "d") {
      this.#row = this.#lines.length - 1;
      if (this.#lines[this.#row]) this.#print("\n");
      this.#moveTo(Math.min(second, cols) - 1);
    }
  }

  #print(text: string): void {
    this.#chars += text.length;
    const parts = text.split("\n");
    for (let index = 0; index < parts.length; index++) {
      const part = parts[index] as string;
      if (index > 0) {
        this.#col = 0;
        this.#atEnd = ++this.#row === this.#lines.length;
        if (this.#atEnd) {
          // The common case, and the only one in a flood: a whole line at the end.
          const whole = index < parts.length - 1;
          this.#lines.push(whole ? part : "");
          if (whole) continue;
        }
      }
      if (part) this.#overwrite(part);
    }
    this.#printed = true;
  }

  #overwrite(text: string): void {
    const line = this.#lines[this.#row] ?? "";
    const start = this.#col;
    this.#col += widthOf(text);
    const rest = this.#atEnd ? "" : splitAt(line, this.#col)[1];
    this.#edit((this.#atEnd ? line : splitAt(line, start)[0]) + text + rest);
    this.#atEnd = rest === "";
    if (this.#col < PIECE_CHARS + this.#size.cols) return;
    const long = this.#lines[this.#row] ?? "";
    const cut = rowStartOf(long, this.#col - this.#size.cols, this.#size.cols);
    const [head, tail] = splitAt(long, cut);
    this.#lines.splice(this.#row++, 1, head + GLUE, tail);
    this.#col -= cut;
  }

  #edit(line: string): void {
    this.#chars += Math.max(0, line.length - (this.#lines[this.#row]?.length ?? 0));
    this.#lines[this.#row] = line;
    this.#changedFrom = Math.min(this.#changedFrom, this.first + this.#row);
  }

  #beforeCursor(): string {
    const line = this.#lines[this.#row] ?? "";
    return this.#atEnd || widthOf(line) <= this.#col ? line : splitAt(line, this.#col)[0];
  }

  #eraseLine(mode: number): void {
    if (mode === 0) {
      this.#edit(this.#beforeCursor());
      return;
    }
    // Of a line that wraps, the rows above the cursor's stay.
    const line = this.#lines[this.#row] ?? "";
    const start = this.#rowStart();
    const rest = mode === 1 ? splitAt(line, this.#col + 1)[1] : "";
    this.#edit(splitAt(line, start)[0] + (rest && " ".repeat(this.#col + 1 - start) + rest));
    this.#atEnd = false;
  }

  #eraseScreen(mode: number): void {
    const atTop = this.painted && this.#col === 0 && !this.#lines[this.#row];
    if (mode >= 2 || atTop) this.cleared = true;
    if (mode !== 0) return;
    this.#eraseLine(0);
    this.#lines.length = this.#row + 1;
  }

  /** Where the cursor's screen row begins within a line that wraps. */
  #rowStart(): number {
    const col = this.#printed && this.#col > 0 ? this.#col - 1 : this.#col;
    return rowStartOf(this.#lines[this.#row] ?? "", col, this.#size.cols);
  }

  #moveTo(col: number): void {
    this.#col = Math.max(0, col);
    this.#printed = this.#atEnd = false;
  }

  #moveRows(count: number, toStart: boolean): void {
    const col = toStart ? 0 : this.#col - this.#rowStart();
    const { cols } = this.#size;
    let start = this.#rowStart();
    // A line that wraps takes several rows.
    for (let left = -count; left > 0 && (start > 0 || this.#row > 0); left--) {
      if (start === 0) start = widthOf(this.#lines[--this.#row] ?? "");
      start = rowStartOf(this.#lines[this.#row] ?? "", Math.max(0, start - 1), cols);
    }
    for (let left = count; left > 0; left--) {
      start += cols;
      if (start < widthOf(this.#lines[this.#row] ?? "")) continue;
      start = 0;
      this.#row++;
    }
    for (; this.#lines.length <= this.#row; this.#chars++) this.#lines.push("");
    this.#moveTo(start + col);
  }

  #trim(): void {
    let keep = this.#row;
    for (let chars = 0; keep > 0 && chars <= MAX_TEXT_BYTES; ) chars += (this.#lines[--keep]?.length ?? 0) + 1;
    this.#lines = this.#lines.slice(keep);
    this.first += keep;
    this.#row -= keep;
    this.#chars = 0;
  }
}

export function joinLines(lines: string[]): string {
  return lines.join("\n").replaceAll(`${GLUE}\n`, "").replaceAll(GLUE, "");
}

/** The last MAX_TEXT_BYTES of a text, beginning at a whole character. */
export function tailOf(text: string, alreadyCut: boolean): { text: string; truncated: boolean } {
  const tail = utf8Tail(text, MAX_TEXT_BYTES);
  return { text: tail.text, truncated: tail.truncated || alreadyCut };
}
