/**
 * Rows without their 12-byte cells: their text, and words that say how to put it back into cells.
 *
 *   text   each printed line as it reads, with a line feed between two lines. It can be searched as it is.
 *   words  for each row: a head, its runs, then 0.
 *          head  "wrapped" flag, and above it how many characters of the text come before the row's own
 *          run   count of cells | kind, fg, bg; then two words if it has an underline style or a link;
 *                then the length of its text if it is a cell with combining marks
 *
 * Blank cells of the default colours at the end of a row have no run.
 */
import {
  BG_EXTENDED,
  BLANK,
  CELL_WORDS,
  CODE_POINT,
  COMBINED,
  type Extended,
  HAS_TEXT,
  type Row,
  WIDTH_SHIFT,
} from "./internals.ts";

export interface PackedRows {
  text: string;
  words: Uint32Array;
}

// A run's kind is the top of its cells' content word (width and "combined"), with these flags in the bits below.
const COUNT = 0xffff;
/** The cells hold no character. */
const EMPTY = 1 << 16;
/** Each stands in the text as a space. */
const SPACED = 1 << 17;
/** Each character is wide, and the count includes the cell of zeros that follows it. */
const PAIRED = 1 << 18;
const SHAPE = ~CODE_POINT;
const SPACE = 0x20;
const LF = 0x0a;
const MOST_WORDS_FOR_A_CELL = 6;
/** More than guards.ts lets one cell hold. */
const MOST_UNITS_FOR_A_CELL = 40;

export class RowPacker {
  /** The column after the last row's text. */
  textEnd = 0;
  /** The last row has a cell that is not one column wide. */
  irregular = false;
  #units = new Uint16Array(0);
  #words = new Uint32Array(0);
  #unitCount = 0;
  #wordCount = 0;

  add(row: Row): void {
    const { _data: cells, length: cols } = row;
    this.#reserve(cols);
    const units = this.#units;
    const words = this.#words;
    let unit = this.#unitCount;
    let word = this.#wordCount;

    if (word > 0 && !row.isWrapped) units[unit++] = LF;
    else if (word > 0) for (let x = this.textEnd + Number(row.getWidth(0) === 2); x < cols; x++) units[unit++] = SPACE;
    words[word++] = Number(row.isWrapped) | ((unit - this.#unitCount) << 1);

    let end = cols * CELL_WORDS;
    while (end > 0 && cells[end - 3] === BLANK && cells[end - 2] === 0 && cells[end - 1] === 0) end -= CELL_WORDS;
    let textEnd = end;
    while (textEnd > 0 && cells[textEnd - 3] === BLANK) textEnd -= CELL_WORDS;

    this.irregular = false;
    for (let cell = 0; cell < end; ) {
      const first = cell;
      const kind = kindOf(row, cell, textEnd);
      const fg = cells[cell + 1] as number;
      const bg = cells[cell + 2] as number;
      const extended = bg & BG_EXTENDED ? row._extendedAttrs[cell / CELL_WORDS] : undefined;
      const textStart = unit;
      if (kind === BLANK && !extended) {
        // Nearly every run is narrow text of one colour.
        for (; cell < end && cells[cell + 1] === fg && cells[cell + 2] === bg; cell += CELL_WORDS) {
          const code = (cells[cell] as number) - BLANK;
          if (code <= 0 || code > 0xffff) break;
          units[unit++] = code;
        }
      }
      if (cell === first) {
        do {
          const text = kind & EMPTY ? (kind & SPACED ? " " : "") : row.getString(cell / CELL_WORDS);
          for (let index = 0; index < text.length; index++) units[unit++] = text.charCodeAt(index);
          cell += kind & PAIRED ? 2 * CELL_WORDS : CELL_WORDS;
        } while (
          cell < end &&
          !(kind & COMBINED) &&
          sameStyle(row, first, cell) &&
          kindOf(row, cell, textEnd) === kind
        );
      }
      if (kind >>> WIDTH_SHIFT !== 1) this.irregular = true;
      words[word++] = kind | ((cell - first) / CELL_WORDS);
      words[word++] = fg;
      words[word++] = bg;
      if (bg & BG_EXTENDED) {
        words[word++] = extended?._ext ?? 0;
        words[word++] = extended?.urlId ?? 0;
      }
      if (kind & COMBINED) words[word++] = unit - textStart;
    }
    words[word++] = 0;
    this.#unitCount = unit;
    this.#wordCount = word;
    this.textEnd = textEnd / CELL_WORDS;
  }

  get packed(): PackedRows {
    return {
      text: Buffer.from(this.#units.buffer, 0, this.#unitCount * 2).toString("utf16le"),
      words: this.#words.slice(0, this.#wordCount),
    };
  }

  /** Starts again, in the same buffers. */
  clear(): void {
    this.#unitCount = 0;
    this.#wordCount = 0;
  }

  #reserve(cols: number): void {
    const units = this.#unitCount + cols * MOST_UNITS_FOR_A_CELL;
    const words = this.#wordCount + cols * MOST_WORDS_FOR_A_CELL + 2;
    if (units > this.#units.length) this.#units = grown(this.#units, new Uint16Array(units * 2));
    if (words > this.#words.length) this.#words = grown(this.#words, new Uint32Array(words * 2));
  }
}

function grown<Array extends Uint16Array | Uint32Array>(old: Array, larger: Array): Array {
  larger.set(old);
  return larger;
}

function kindOf(row: Row, cell: number, textEnd: number): number {
  const content = row._data[cell] as number;
  const shape = content & SHAPE;
  if (!(content & HAS_TEXT)) return shape | EMPTY | (content !== 0 && cell < textEnd ? SPACED : 0);
  const next = cell + CELL_WORDS;
  return content >>> WIDTH_SHIFT === 2 && row._data[next] === 0 && sameStyle(row, cell, next) ? shape | PAIRED : shape;
}

function sameStyle({ _data: cells, _extendedAttrs: extended }: Row, one: number, other: number): boolean {
  const bg = cells[one + 2] as number;
  if (cells[one + 1] !== cells[other + 1] || bg !== cells[other + 2]) return false;
  return !(bg & BG_EXTENDED) || extended[one / CELL_WORDS] === extended[other / CELL_WORDS];
}

/** `blank` is an empty row of the width at which they were packed, and `plain` any of xterm's extended attributes. */
export function unpackRows({ text, words }: PackedRows, blank: Row, plain: Extended, spare: Row[] = []): Row[] {
  const rows: Row[] = [];
  let unit = 0;
  let word = 0;
  const next = (): number => words[word++] as number;
  while (word < words.length) {
    const row = blanked(spare.pop(), blank);
    const cells = row._data;
    const head = next();
    row.isWrapped = (head & 1) === 1;
    unit += head >>> 1;
    for (let x = 0, run = next(); run !== 0; run = next()) {
      const fg = next();
      const bg = next();
      const extended = bg & BG_EXTENDED ? Object.assign(plain.clone(), { _ext: next() | 0, urlId: next() }) : undefined;
      const first = x;
      for (const end = x + (run & COUNT); x < end; x++) {
        let content = run & SHAPE;
        if (run & PAIRED && (x - first) % 2 === 1) content = 0;
        else if (run & EMPTY) unit += run & SPACED ? 1 : 0;
        else if (run & COMBINED) {
          const start = unit;
          unit += next();
          row._combined[x] = text.slice(start, unit);
        } else {
          const code = text.codePointAt(unit) as number;
          content |= code;
          unit += code > 0xffff ? 2 : 1;
        }
        cells[x * CELL_WORDS] = content;
        cells[x * CELL_WORDS + 1] = fg;
        cells[x * CELL_WORDS + 2] = bg;
        if (extended) row._extendedAttrs[x] = extended;
      }
    }
    rows.push(row);
  }
  return rows;
}

function blanked(spare: Row | undefined, blank: Row): Row {
  if (spare?.length !== blank.length) return blank.clone();
  spare._data.set(blank._data);
  spare._combined = {};
  spare._extendedAttrs = {};
  return spare;
}
