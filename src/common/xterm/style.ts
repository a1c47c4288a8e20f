import {
  type Attributes,
  BG_DIM,
  BG_EXTENDED,
  BG_ITALIC,
  BG_OVERLINE,
  CELL_WORDS,
  COLOR,
  COLOR_16,
  COLOR_256,
  COLOR_MODE,
  COLOR_RGB,
  FG_BLINK,
  FG_BOLD,
  FG_INVERSE,
  FG_INVISIBLE,
  FG_STRIKE,
  FG_UNDERLINE,
  type Row,
  UNDERLINE_STYLE_SHIFT,
} from "./internals.ts";

/** How a cell looks, in xterm's packed words. */
export interface Style {
  fg: number;
  bg: number;
  underline: number;
  link: number;
}

export const PLAIN: Style = { fg: 0, bg: 0, underline: 0, link: 0 };

export function styleOfCell(row: Row, x: number): Style {
  const bg = row._data[x * CELL_WORDS + 2] as number;
  const extended = bg & BG_EXTENDED ? row._extendedAttrs[x] : undefined;
  return {
    fg: (row._data[x * CELL_WORDS + 1] as number) | 0,
    bg: bg & ~BG_EXTENDED,
    underline: extended?._ext ?? 0,
    link: extended?.urlId ?? 0,
  };
}

export function styleOfPen({ fg, bg, extended }: Attributes): Style {
  return { fg, bg: bg & ~BG_EXTENDED, underline: extended._ext, link: extended.urlId };
}

export function sameLook(one: Style, other: Style): boolean {
  return one.fg === other.fg && one.bg === other.bg && one.underline === other.underline;
}

/** The column at which the run of cells that share the style of cell `x` ends. */
export function endOfStyle(row: Row, x: number, limit: number): number {
  const cells = row._data;
  const fg = cells[x * CELL_WORDS + 1];
  const bg = cells[x * CELL_WORDS + 2] as number;
  const extended = bg & BG_EXTENDED ? row._extendedAttrs[x] : undefined;
  let end = x + 1;
  while (end < limit && cells[end * CELL_WORDS + 1] === fg && cells[end * CELL_WORDS + 2] === bg) {
    if (extended && row._extendedAttrs[end] !== extended) break;
    end++;
  }
  return end;
}

/** The SGR parameters that give this style whatever came before. */
export function sgrParams({ fg, bg, underline }: Style): string {
  let params = "0";
  if (fg & FG_BOLD) params += ";1";
  if (bg & BG_DIM) params += ";2";
  if (bg & BG_ITALIC) params += ";3";
  if (fg & FG_UNDERLINE) {
    const kind = (underline >> UNDERLINE_STYLE_SHIFT) & 7;
    params += kind > 1 ? `;4:${kind}` : ";4";
  }
  if (fg & FG_BLINK) params += ";5";
  if (fg & FG_INVERSE) params += ";7";
  if (fg & FG_INVISIBLE) params += ";8";
  if (fg & FG_STRIKE) params += ";9";
  if (bg & BG_OVERLINE) params += ";53";
  return params + color(fg, 30) + color(bg, 40) + underlineColor(underline);
}

/** By foreground word, for the styles that have nothing else: nearly all of a coloured log's. */
const SEQUENCES = new Map<number, string>();
const MAX_SEQUENCES = 1024;

export function sgr(style: Style): string {
  if (style.bg !== 0 || style.underline !== 0) return `\x1b[${sgrParams(style)}m`;
  let known = SEQUENCES.get(style.fg);
  if (known === undefined) {
    known = ["\x1b[", sgrParams(style), "m"].join("");
    if (SEQUENCES.size < MAX_SEQUENCES) SEQUENCES.set(style.fg, known);
  }
  return known;
}

function color(word: number, base: number): string {
  const index = word & 0xff;
  switch (word & COLOR_MODE) {
    case COLOR_16:
      return `;${index < 8 ? base + index : base + 52 + index}`;
    case COLOR_256:
      return `;${base + 8};5;${index}`;
    case COLOR_RGB:
      return `;${base + 8};2;${(word >> 16) & 0xff};${(word >> 8) & 0xff};${index}`;
    default:
      return "";
  }
}

/** With colons, so that a terminal that does not know SGR 58 skips its arguments too. */
function underlineColor(word: number): string {
  // xterm stores "the default colour" of SGR 59 as all ones.
  if ((word & COLOR) === COLOR) return ";59";
  if ((word & COLOR_MODE) === COLOR_RGB) return `;58:2::${(word >> 16) & 0xff}:${(word >> 8) & 0xff}:${word & 0xff}`;
  return word & COLOR_MODE ? `;58:5:${word & 0xff}` : "";
}
