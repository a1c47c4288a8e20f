/**
 * Corrections that the host's xterm and the browser's must share. With them any bytes cost bounded time and memory,
 * leave the same screen however they were cut into writes, and never reach a state that a snapshot cannot describe.
 */

import { WIDTHS } from "../widths/widths.ts";
import { type History, HistoryRules } from "./history.ts";
import {
  BLANK,
  CELL_WORDS,
  COLOR,
  type Core,
  type CountedCommand,
  coreOf,
  cursorRow,
  FG_UNDERLINE,
  type Grid,
  type InputHandler,
  type Link,
  type Row,
  SPACE_CELL,
  savedRow,
} from "./internals.ts";
import { RowHistory } from "./row-history.ts";

/** Longer titles, links and colour lists are ignored. Setting all 256 colours at once fits. */
export const MAX_OSC_CHARS = 8192;
/** UTF-16 units in one cell: a flag's tag sequence takes 14. */
const MAX_CELL_CHARS = 32;
/** The oldest links are forgotten beyond this much text, each counting `LINK_OVERHEAD_CHARS` more. */
const MAX_LINK_CHARS = 2_000_000;
const LINK_OVERHEAD_CHARS = 64;
/** What one REP may print. Programs repeat within a row, and eight bytes should not cost a millisecond. */
const MAX_REPEAT_CHARS = 4096;
const FIRST_COMBINING_MARK = 0x300;

/** Makes a guarded terminal as good as new, in order with earlier writes, even in mid-sequence or mid-character. */
export const XTERM_RESET: Uint8Array = Uint8Array.of(0x18, 0x1b, 0x63);

const rules = new WeakMap<object, HistoryRules>();

/** The terminal must have been through `guardXterm`. */
export function historyRules(terminal: object): HistoryRules {
  return rules.get(terminal) as HistoryRules;
}

/**
 * Call once on a new `Terminal` of either build, before anything is written. Its `scrollback` option then counts
 * printed lines. With `kept`, that option must be 0, and the history is kept there instead.
 */
export function guardXterm(terminal: object, kept?: { history: History; scrollback: number }): void {
  const core = coreOf(terminal);
  const scrollback = (): number => (kept ?? core.optionsService.options).scrollback;
  rules.set(terminal, new HistoryRules(core, kept?.history ?? new RowHistory(core), scrollback));
  core.unicodeService.register(WIDTHS);
  core.unicodeService.activeVersion = WIDTHS.version;
  guardRows(Object.getPrototypeOf(cursorRow(core._bufferService.buffer)));
  guardDecoder(core._inputHandler);
  guardPrinting(core);
  guardScrolling(core);
  guardCounts(core);
  guardErasing(core);
  guardCursor(core);
  guardResizing(core);
  guardReset(core);
  guardLinks(core);
  for (const id of [0, 1, 2, 4, 8, 10, 11, 12, 104]) core.registerOscHandler(id, isOverlong);
}

function isOverlong(payload: string): boolean {
  return payload.length > MAX_OSC_CHARS;
}

let rowsGuarded: Row | undefined;

function guardRows(prototype: Row): void {
  if (rowsGuarded === prototype) return;
  rowsGuarded = prototype;
  const { setCellFromCodepoint, addCodepointToCell, insertCells } = prototype;

  // What is left of a broken wide character is an erased cell: it keeps a background and nothing else.
  prototype.setCellFromCodepoint = function (x, code, width, attributes) {
    const erased = code === 0 && width === 1;
    const kept = erased ? { fg: 0, bg: attributes.bg & COLOR, extended: attributes.extended } : attributes;
    setCellFromCodepoint.call(this, x, code, width, kept);
  };
  prototype.addCodepointToCell = function (x, code, width) {
    if (this.getString(x).length < MAX_CELL_CHARS) addCodepointToCell.call(this, x, code, width);
  };
  prototype.insertCells = function (x, count, fill) {
    if (x > 0 && this.getWidth(x - 1) === 2) this.setCellFromCodepoint(x, 0, 1, fill);
    insertCells.call(this, x, count, fill);
  };
}

/** xterm drops a character that is cut after a 0x80 byte, as "—" and "…" can be. */
function guardDecoder({ _utf8Decoder: decoder }: InputHandler): void {
  const decode = decoder.decode.bind(decoder);
  decoder.decode = (bytes, codes) => {
    if (!decoder.interim[0]) return decode(bytes, codes);
    const held = decoder.interim.filter((byte) => byte !== 0);
    const joined = new Uint8Array(held.length + bytes.length);
    joined.set(held);
    joined.set(bytes, held.length);
    decoder.interim.fill(0);
    return decode(joined, codes);
  };
}

/** At the right edge, stray combining marks and text that may not wrap would break cells or push the cursor out. */
function guardPrinting(core: Core): void {
  const { _inputHandler: handler, _bufferService: screen, unicodeService: unicode } = core;
  const print = handler.print.bind(handler);
  handler.print = (codes, start, end) => {
    const wraps = core.coreService.decPrivateModes.wraparound;
    const grid = screen.buffer;
    let from = start;
    for (let at = start; at < end; at++) {
      const code = codes[at] as number;
      if (wraps && code < FIRST_COMBINING_MARK) continue;
      const width = unicode.wcwidth(code);
      if (wraps && width > 0) continue;
      if (from < at) print(codes, from, at);
      from = at + 1;
      if (grid.x + width > screen.cols) {
        grid.x = screen.cols - 1;
        handler._parser.precedingJoinState = 0;
        if (width === 2) continue;
      }
      if (grid.x < screen.cols || handler._parser.precedingJoinState) print(codes, at, at + 1);
    }
    if (from < end) print(codes, from, end);
  };
}

/** Rows that SU pushes off the top go to history, as they do on a line feed. */
function guardScrolling({ _inputHandler: handler, _bufferService: screen }: Core): void {
  const scrollUp = handler.scrollUp.bind(handler);
  handler.scrollUp = (params) => {
    const grid = screen.buffer;
    if (grid.scrollTop > 0 || grid === screen.buffers.alt) return scrollUp(params);
    const saved = grid.savedY - grid.ybase;
    for (let count = params.params[0] || 1; count > 0; count--) screen.scroll(handler._eraseAttrData());
    grid.savedY = grid.ybase + saved;
    return true;
  };
}

/**
 * xterm repeats an operation as often as a sequence asks, without limit. Also, text that is moved from under the cursor
 * must leave a pending wrap that a snapshot can redraw.
 */
function guardCounts({ _inputHandler: handler, _bufferService: screen }: Core): void {
  const limit = (command: CountedCommand, most: () => number, movesText: boolean): void => {
    const run = handler[command].bind(handler);
    handler[command] = (params) => {
      params.params[0] = Math.min(params.params[0] as number, most());
      const handled = run(params);
      if (movesText) keepPendingWrap(screen.buffer, screen.cols);
      return handled;
    };
  };
  const region = (): number => screen.buffer.scrollBottom - screen.buffer.scrollTop + 1;
  const cols = (): number => screen.cols;
  const repeats = (): number => {
    const x = screen.buffer.x - (handler._parser.precedingJoinState >> 1);
    return Math.ceil(MAX_REPEAT_CHARS / (cursorRow(screen.buffer).getString(x).length || 1));
  };
  for (const command of ["insertLines", "deleteLines", "scrollUp", "scrollDown"] as const) limit(command, region, true);
  for (const command of ["scrollLeft", "scrollRight", "insertColumns", "deleteColumns"] as const) {
    limit(command, cols, true);
  }
  limit("cursorForwardTab", cols, false);
  limit("cursorBackwardTab", cols, false);
  limit("repeatPrecedingCharacter", repeats, false);
}

function guardErasing({ _inputHandler: handler, _bufferService: screen }: Core): void {
  const eraseInLine = handler.eraseInLine.bind(handler);
  const eraseInDisplay = handler.eraseInDisplay.bind(handler);
  /** Protected cells are looked for up to the cursor, which is beyond the row while a wrap is pending. */
  const selectively = (erase: typeof eraseInLine): typeof eraseInLine => {
    return (params, selective) => {
      const grid = screen.buffer;
      const { x } = grid;
      if (selective && params.params[0] === 1) endPendingWrap(grid, screen.cols);
      const handled = erase(params, selective);
      grid.x = x;
      if (selective) keepPendingWrap(grid, screen.cols);
      return handled;
    };
  };
  handler.eraseInLine = selectively(eraseInLine);
  handler.eraseInDisplay = selectively((params, selective) => {
    const grid = screen.buffer;
    if (params.params[0] === 3) grid.savedY = savedRow(grid, screen.rows);
    if (params.params[0] !== 1 || grid.x + 1 < screen.cols) return eraseInDisplay(params, selective);
    // From the last column xterm unwraps the wrong row, and on the last row it throws.
    grid.x = 0;
    eraseInDisplay(params, selective);
    eraseInLine({ params: [2] }, selective);
    if (grid.y + 1 < screen.rows) grid.lines.get(grid.ybase + grid.y + 1).isWrapped = false;
    return true;
  });
}

function guardCursor(core: Core): void {
  const { _inputHandler: handler, _bufferService: screen, _charsetService: charsets } = core;
  const restoreCursor = handler.restoreCursor.bind(handler);
  // xterm restores the character set and the underline flag, but not the state that they are derived from.
  handler.restoreCursor = () => {
    restoreCursor();
    const { charset, glevel, _charsets: designated } = charsets;
    if (charset !== designated[glevel]) {
      if (charset === designated[0]) charsets.setgLevel(0);
      else charsets.setgCharset(glevel, charset);
    }
    const pen = handler._curAttrData;
    pen.extended = pen.extended.clone();
    pen.extended.underlineStyle = pen.fg & FG_UNDERLINE ? 1 : 0;
    pen.updateExtended();
    return true;
  };
  screen.buffers.onBufferActivate(() => {
    const { x } = screen.buffer;
    handler._restrictCursor();
    screen.buffer.x = x;
    keepPendingWrap(screen.buffer, screen.cols);
  });
  const fillWithE = handler.screenAlignmentPattern.bind(handler);
  // In origin mode xterm starts at the top margin, and runs past the last row into the oldest ones.
  handler.screenAlignmentPattern = () => {
    core.coreService.decPrivateModes.origin = false;
    return fillWithE();
  };
}

/**
 * xterm keeps cells beyond the new edges and shows them at the next resize, so they are cleared. `HistoryRules` handles
 * the normal buffer.
 */
function guardResizing({ _inputHandler: handler, _bufferService: screen }: Core): void {
  const resize = screen.resize.bind(screen);
  screen.resize = (cols, rows) => {
    const { normal, alt } = screen.buffers;
    endPendingWrap(alt, screen.cols);
    for (const grid of [normal, alt]) {
      grid.savedX = Math.min(grid.savedX, screen.cols - 1);
      grid.savedY = grid.ybase + savedRow(grid, screen.rows);
      for (const stop of Object.keys(grid.tabs).map(Number)) if (stop >= screen.cols) delete grid.tabs[stop];
    }
    handler._parser.precedingJoinState = 0;
    resize(cols, rows);
    keepPendingWrap(screen.buffer, cols);
    if (screen.buffer !== alt) alt.clear();
    alt.savedY = savedRow(alt, rows);
    const blank = alt.getNullCell();
    for (let y = 0; y < alt.lines.length; y++) {
      const row = alt.lines.get(y);
      row.resize(cols, blank);
      if (row.getWidth(cols - 1) === 2) row.setCellFromCodepoint(cols - 1, 0, 1, blank);
    }
  };
}

/** Other terminals reset these on RIS, and xterm.js does not. */
function guardReset(core: Core): void {
  const { _inputHandler: handler, optionsService } = core;
  const fullReset = handler.fullReset.bind(handler);
  const { cursorBlink } = optionsService.options;
  handler.fullReset = () => {
    core.coreService.isCursorHidden = false;
    optionsService.options.convertEol = false;
    optionsService.options.cursorBlink = cursorBlink;
    handler._windowTitleStack.length = 0;
    if (handler._windowTitle) handler.setTitle("");
    handler.restoreIndexedColor("");
    handler.restoreFgColor();
    handler.restoreBgColor();
    handler.restoreCursorColor();
    return fullReset();
  };
}

/** xterm ties a listener to each row of each link, so every scroll slows with their number. This is a plain table. */
function guardLinks({ _oscLinkService: service }: Core): void {
  const links = new Map<number, Link>();
  const numbers = new Map<string, number>();
  const keyOf = (link: Link): string => `${link.id ?? ""};${link.uri}`;
  let oldest = 1;
  let chars = 0;
  service.addLineToLink = () => {};
  service.getLinkData = (number) => links.get(number);
  service.registerLink = (link) => {
    const key = keyOf(link);
    const known = numbers.get(key);
    if (known) return known;
    const number = oldest + links.size;
    links.set(number, link);
    numbers.set(key, number);
    chars += key.length + LINK_OVERHEAD_CHARS;
    while (chars > MAX_LINK_CHARS) {
      const forgotten = keyOf(links.get(oldest) as Link);
      links.delete(oldest++);
      numbers.delete(forgotten);
      chars -= forgotten.length + LINK_OVERHEAD_CHARS;
    }
    return number;
  };
}

function endPendingWrap(grid: Grid, cols: number): void {
  grid.x = Math.min(grid.x, cols - 1);
}

/** Only printing in the last column leaves a wrap pending, so a snapshot needs a character there. A space looks the same. */
function keepPendingWrap(grid: Grid, cols: number): void {
  if (grid.x < cols) return;
  const row = cursorRow(grid);
  const last = (cols - 1) * CELL_WORDS;
  const endsWide = row.getWidth(cols - 2) === 2;
  if (endsWide ? row._data[last] === 0 : row._data[last] !== BLANK && row.getWidth(cols - 1) === 1) return;
  // A wide character that was pushed halfway off the row, or over another, cannot be drawn there.
  if (endsWide) row._data[last - CELL_WORDS] = SPACE_CELL;
  row._data[last] = SPACE_CELL;
}
