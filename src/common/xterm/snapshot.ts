/**
 * A snapshot is a program for a fresh terminal. Each step needs the defaults that later steps change, so the order is:
 *
 *   1. titles
 *   2. the normal buffer: rows, tab stops, saved cursor, margins
 *   3. the alternate buffer, likewise
 *   4. origin mode, the cursor, a pending wrap
 *   5. other modes, character sets, the pen
 *   6. the last character again, if it was the last thing printed: REP and combining marks refer to it
 *
 * Screen puts changed colours before it, and HostEmulator a half-received sequence after it.
 */

import { finish, type Steps } from "../slices/slices.ts";
import { designatorOf } from "./charsets.ts";
import { historyRules } from "./guards.ts";
import { type Charset, type Core, coreOf, cursorRow, type Grid, savedRow } from "./internals.ts";
import { cursorShape, mouseModes } from "./modes.ts";
import type { RowsView } from "./packed-history.ts";
import { isBlank, SnapshotPainter } from "./snapshot-painter.ts";
import { PLAIN, styleOfCell, styleOfPen } from "./style.ts";

const TAB_COLS = 8;
const DESIGNATE = ["\x1b(", "\x1b)", "\x1b*", "\x1b+"];
const INVOKE = ["", "\x0e", "\x1bn", "\x1bo"];

/**
 * `normal` has the rows of the normal buffer, and `marks` sequences to send from the start of some of them.
 * The oldest history is left out beyond `historyChars`. Only `normal` is read after this has returned.
 */
export function snapshotOf(
  terminal: object,
  normal: RowsView,
  marks: Map<number, string>,
  historyChars: number,
): Steps<string> {
  const core = coreOf(terminal);
  const { cols, rows } = core._bufferService;
  const painter = new SnapshotPainter(core._oscLinkService, cols, rows);
  const [before, layout] = [titles(core), buffers(core, painter)];
  const histories = [false, true].map((leftOut) => historyRules(terminal).sequence(marks.size > 0, leftOut));
  const after = [
    cursor(core, painter),
    modes(core),
    charsets(core),
    painter.pen(styleOfPen(core._inputHandler._curAttrData)),
    lastCharacter(core),
  ].join("");
  painter.pen(PLAIN);
  return (function* () {
    const painted = yield* painter.grid(normal, marks, historyChars);
    const history = histories[Number(painter.leftOut)];
    return [before, history, painted, layout, history, after].join("");
  })();
}

function moveTo(x: number, y: number): string {
  return `\x1b[${y + 1};${x + 1}H`;
}

function titles({ _inputHandler: { _windowTitle: title, _windowTitleStack: stack } }: Core): string {
  const pushed = stack.map((earlier) => `\x1b]2;${earlier}\x1b\\\x1b[22;2t`).join("");
  return title || pushed ? `${pushed}\x1b]2;${title}\x1b\\` : "";
}

/** All that follows the normal buffer's rows. */
function buffers(core: Core, painter: SnapshotPainter): string {
  const { buffer: active, buffers, cols, rows } = core._bufferService;
  const { normal, alt } = buffers;

  const layout = (grid: Grid): string => {
    const wholeScreen = grid.scrollTop === 0 && grid.scrollBottom === rows - 1;
    return tabStops(grid, cols) + (wholeScreen ? "" : `\x1b[${grid.scrollTop + 1};${grid.scrollBottom + 1}r`);
  };
  const save = (grid: Grid, sequence: string): string => {
    const { fg, bg } = styleOfPen(grid.savedCurAttrData);
    const position = moveTo(Math.min(grid.savedX, cols - 1), savedRow(grid, rows));
    const saving = grid.savedCharset ? designate(0, grid.savedCharset) + sequence + designate(0, undefined) : sequence;
    return position + painter.pen({ ...PLAIN, fg, bg }) + saving + painter.pen(PLAIN);
  };
  const savedCursor = (grid: Grid): string => {
    const { fg, bg } = grid.savedCurAttrData;
    return grid.savedX || savedRow(grid, rows) || fg || bg || grid.savedCharset ? save(grid, "\x1b7") : "";
  };

  // The alternate screen is painted first, so that its links are the ones kept if there are too many.
  const altRows = active === alt ? finish(painter.grid(alt)) : "";
  const out = layout(normal);
  if (active === normal) {
    const altCursor = savedCursor(alt);
    return out + (altCursor && `\x1b[?47h${altCursor}\x1b[?47l`) + savedCursor(normal);
  }
  // The row that the cursor left decides what a resize does to the normal buffer.
  const enter =
    savedRow(normal, rows) === normal.y
      ? save(normal, "\x1b[?1049h")
      : `${savedCursor(normal)}${moveTo(0, normal.y)}\x1b[?1047h`;
  // In other terminals the two buffers share their margins.
  return `${out}${enter}\x1b[r\x1b[H\x1b[2J${altRows}${layout(alt)}${savedCursor(alt)}`;
}

function tabStops(grid: Grid, cols: number): string {
  let stops = "";
  let usual = true;
  for (let x = 0; x < cols; x++) {
    if (grid.tabs[x]) stops += `\x1b[${x + 1}G\x1bH`;
    if (Boolean(grid.tabs[x]) !== (x % TAB_COLS === 0)) usual = false;
  }
  return usual ? "" : `\x1b[3g${stops}`;
}

function cursor(core: Core, painter: SnapshotPainter): string {
  const { buffer: grid, cols } = core._bufferService;
  const { origin } = core.coreService.decPrivateModes;
  const at = (x: number): string => (origin ? `\x1b[?6h${moveTo(x, grid.y - grid.scrollTop)}` : moveTo(x, grid.y));
  const lastWidth = core._inputHandler._parser.precedingJoinState >> 1;
  if (lastWidth > 0) {
    // In insert mode, printing the character again pushes the rest of the row back to where it is.
    return at(grid.x - lastWidth) + (core.coreService.modes.insertMode ? `\x1b[${lastWidth}P` : "");
  }
  if (grid.x < cols) return at(grid.x);

  // Only printing in the last column leaves a wrap pending. If that cell is blank, the row was erased since.
  const row = cursorRow(grid);
  if (isBlank(row, cols - 1)) return `${at(cols - 1)} ${painter.erase(row, cols - 1, "\x1b[1K")}`;
  const x = row.getWidth(cols - 2) === 2 ? cols - 2 : cols - 1;
  return at(x) + painter.pen(styleOfCell(row, x)) + row.getString(x);
}

function modes(core: Core): string {
  const { decPrivateModes: dec, modes, isCursorHidden } = core.coreService;
  const { convertEol, cursorBlink } = core.optionsService.options;
  const set = [
    dec.applicationCursorKeys && 1,
    cursorBlink && 12,
    dec.reverseWraparound && 45,
    ...mouseModes(core),
    dec.sendFocus && 1004,
    dec.bracketedPasteMode && 2004,
    dec.synchronizedOutput && 2026,
  ];
  const shape = cursorShape(core);
  return [
    ...set.map((mode) => mode && `\x1b[?${mode}h`),
    dec.applicationKeypad && "\x1b=",
    !dec.wraparound && "\x1b[?7l",
    modes.insertMode && "\x1b[4h",
    convertEol && "\x1b[20h",
    shape && `\x1b[${shape} q`,
    // Always present, so that a character printed for a pending wrap is not the last thing in the snapshot.
    isCursorHidden ? "\x1b[?25l" : "\x1b[?25h",
  ]
    .filter(Boolean)
    .join("");
}

function designate(level: number, charset: Charset): string {
  return DESIGNATE[level] + designatorOf(charset);
}

function charsets({ _charsetService: { _charsets: designated, glevel } }: Core): string {
  return designated.map((charset, level) => (charset ? designate(level, charset) : "")).join("") + INVOKE[glevel];
}

function lastCharacter(core: Core): string {
  const grid = core._bufferService.buffer;
  const width = core._inputHandler._parser.precedingJoinState >> 1;
  return width > 0 ? cursorRow(grid).getString(grid.x - width) : "";
}
