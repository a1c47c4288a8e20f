/**
 * Draws what nearly all output consists of (text, CR, LF, colours, cursor moves and EL) straight from bytes into xterm's rows,
 * several times faster than its general parser. It stops before anything else, and before any awkward case of these.
 */
import {
  BG_DIM,
  BG_EXTENDED,
  BG_ITALIC,
  BLANK,
  CELL_WORDS,
  COLOR,
  COLOR_16,
  COLOR_256,
  COLOR_RGB,
  type Core,
  cursorRow,
  FG_BOLD,
  FG_INVERSE,
  type Pen,
  type Row,
  WIDTH_SHIFT,
} from "./internals.ts";
import { DROPPED, decode, lengthOf } from "./utf8.ts";

const LF = 0x0a;
const CR = 0x0d;
const ESC = 0x1b;
// The final bytes of the commands handled here.
const CUF = 0x43;
const CHA = 0x47;
const CUP = 0x48;
const EL = 0x4b;
const VPA = 0x64;
const SGR = 0x6d;
const MAX_PARAM = 9999;
const params = new Int32Array(16);

/** Returns where it stopped. The parser must be between sequences. */
export function drawDirectly(core: Core, bytes: Uint8Array, start: number, end: number): number {
  if (core._charsetService.charset || core.coreService.modes.insertMode) return start;
  const handler = core._inputHandler;
  let at = start;
  while (at < end) {
    const byte = bytes[at] as number;
    let next = at + 1;
    if (byte >= 0x20) {
      next = drawText(core, bytes, at, end);
      if (next === at) break;
      at = next;
      continue;
    }
    if (byte === ESC) next = runCommand(core, bytes, at, end);
    else if (byte === CR) core._bufferService.buffer.x = 0;
    else if (byte === LF) handler.lineFeed();
    else break;
    if (next === at) break;
    handler._parser.precedingJoinState = 0;
    at = next;
  }
  return at;
}

/** Characters that take up cells and fit on the cursor's row. */
function drawText(core: Core, bytes: Uint8Array, start: number, end: number): number {
  const { buffer: grid, cols } = core._bufferService;
  const pen = core._inputHandler._curAttrData;
  const { fg, bg } = pen;
  const row = cursorRow(grid);
  const cells = row._data;
  const first = grid.x * CELL_WORDS;
  const edge = cols * CELL_WORDS;
  let cell = first;
  let at = start;
  let width = 1;
  while (at < end && cell < edge) {
    const byte = bytes[at] as number;
    if (byte < 0x7f) {
      if (byte < 0x20) break;
      width = 1;
      cells[cell] = byte | BLANK;
      at++;
    } else {
      const length = lengthOf(byte);
      if (length === 1 || at + length > end) break;
      const code = length === 0 ? DROPPED : decode(bytes, at, length);
      if (code === DROPPED) {
        at++;
        continue;
      }
      if (code < 0xa0) break;
      const needs = core.unicodeService.wcwidth(code);
      if (needs === 0 || cell + needs * CELL_WORDS > edge) break;
      width = needs;
      cells[cell] = code | (width << WIDTH_SHIFT);
      at += length;
      if (width === 2) {
        cells[cell + 1] = fg;
        cells[cell + 2] = bg;
        cell += CELL_WORDS;
        cells[cell] = 0;
      }
    }
    cells[cell + 1] = fg;
    cells[cell + 2] = bg;
    cell += CELL_WORDS;
  }
  if (cell === first) return at;

  const x = (cell / CELL_WORDS) | 0;
  if (bg & BG_EXTENDED) for (let col = grid.x; col < x; col++) row._extendedAttrs[col] = pen.extended;
  if (first > 0 && isWide(cells, first - CELL_WORDS)) erase(cells, first - CELL_WORDS, first, bg);
  if (cell < edge && cells[cell] === 0) erase(cells, cell, cell + CELL_WORDS, bg);
  grid.x = x;
  core._inputHandler._parser.precedingJoinState = width << 1;
  return at;
}

function isWide(cells: Uint32Array, cell: number): boolean {
  return (cells[cell] as number) >>> WIDTH_SHIFT === 2;
}

function erase(cells: Uint32Array, from: number, to: number, bg: number): void {
  for (let cell = from; cell < to; cell += CELL_WORDS) {
    cells[cell] = BLANK;
    cells[cell + 1] = 0;
    cells[cell + 2] = bg & COLOR;
  }
}

/** A whole SGR, CUP, CHA, VPA, CUF or EL with plain numbers. */
function runCommand(core: Core, bytes: Uint8Array, start: number, end: number): number {
  if (start + 2 >= end) return start;
  if (bytes[start + 1] !== 0x5b) {
    // terminfo resets attributes with ESC ( B before the SGR, and nearly always it changes nothing.
    const selectsAscii = bytes[start + 1] === 0x28 && bytes[start + 2] === 0x42;
    return selectsAscii && core._charsetService.glevel === 0 ? start + 3 : start;
  }
  let at = start + 2;
  let count = 0;
  let value = 0;
  let byte = 0;
  for (;;) {
    if (at === end) return start;
    byte = bytes[at++] as number;
    if (byte >= 0x30 && byte <= 0x39) {
      value = value * 10 + byte - 0x30;
      if (value > MAX_PARAM) return start;
      continue;
    }
    if (count === params.length) return start;
    params[count++] = value;
    value = 0;
    if (byte !== 0x3b) break;
  }
  const pen = core._inputHandler._curAttrData;
  if (byte === SGR) return setPen(pen, count) ? at : start;

  if (core.coreService.decPrivateModes.origin) return start;
  const { buffer: grid, cols, rows } = core._bufferService;
  const first = params[0] || 1;
  switch (byte) {
    case CUP:
      grid.y = Math.min(first, rows) - 1;
      grid.x = count > 1 ? Math.min(params[1] || 1, cols) - 1 : 0;
      return at;
    case CHA:
      grid.x = Math.min(first, cols) - 1;
      return at;
    case VPA:
      grid.y = Math.min(first, rows) - 1;
      grid.x = Math.min(grid.x, cols - 1);
      return at;
    case CUF:
      grid.x = Math.min(grid.x + first, cols - 1);
      return at;
    case EL:
      if (params[0] !== 0) return start;
      eraseToEdge(cursorRow(grid), grid.x, cols, pen.bg);
      return at;
    default:
      return start;
  }
}

function eraseToEdge(row: Row, x: number, cols: number, bg: number): void {
  const cell = x * CELL_WORDS;
  const splits = x > 0 && isWide(row._data, cell - CELL_WORDS);
  erase(row._data, splits ? cell - CELL_WORDS : cell, cols * CELL_WORDS, bg);
  if (x === 0) row.isWrapped = false;
}

/** Returns false, with nothing changed, unless every parameter is a common one. */
function setPen(pen: Pen, count: number): boolean {
  let { fg, bg } = pen;
  for (let index = 0; index < count; index++) {
    const code = params[index] as number;
    if (code === 0) {
      if (pen.extended._ext !== 0 || bg & BG_EXTENDED) return false;
      fg = 0;
      bg = 0;
    } else if (code >= 30 && code <= 37) fg = (fg & ~COLOR) | COLOR_16 | (code - 30);
    else if (code === 38 || code === 48) {
      const kind = params[index + 1];
      let color: number;
      if (kind === 5 && index + 2 < count) {
        color = COLOR_256 | channel(index + 2);
        index += 2;
      } else if (kind === 2 && index + 4 < count) {
        color = COLOR_RGB | (channel(index + 2) << 16) | (channel(index + 3) << 8) | channel(index + 4);
        index += 4;
      } else return false;
      if (code === 38) fg = (fg & ~COLOR) | color;
      else bg = (bg & ~COLOR) | color;
    } else if (code === 39) fg &= ~COLOR;
    else if (code === 1) fg |= FG_BOLD;
    else if (code === 2) bg |= BG_DIM;
    else if (code >= 40 && code <= 47) bg = (bg & ~COLOR) | COLOR_16 | (code - 40);
    else if (code === 49) bg &= ~COLOR;
    else if (code >= 90 && code <= 97) fg = (fg & ~COLOR) | COLOR_16 | (code - 82);
    else if (code >= 100 && code <= 107) bg = (bg & ~COLOR) | COLOR_16 | (code - 92);
    else if (code === 22) {
      fg &= ~FG_BOLD;
      bg &= ~BG_DIM;
    } else if (code === 3) bg |= BG_ITALIC;
    else if (code === 23) bg &= ~BG_ITALIC;
    else if (code === 7) fg |= FG_INVERSE;
    else if (code === 27) fg &= ~FG_INVERSE;
    else return false;
  }
  pen.fg = fg;
  pen.bg = bg;
  return true;
}

function channel(index: number): number {
  return (params[index] as number) & 0xff;
}
