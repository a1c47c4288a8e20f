/** Everything about a terminal that anyone could see, now or after more output, as plain data to compare. */

import { createEmulator } from "../../../src/common/xterm/emulator.ts";
import { historyRules } from "../../../src/common/xterm/guards.ts";
import { BLANK, COLOR, coreOf } from "../../../src/common/xterm/internals.ts";
import { Palette } from "../../../src/host/screen/palette.ts";
import { Screen } from "../../../src/host/screen/screen.ts";

function watchPalette(terminal) {
  const palette = new Palette();
  coreOf(terminal)._inputHandler.onColor((requests) => requests.map((request) => palette.handle(request)));
  return palette;
}

/** An xterm that parses every byte by itself, as a browser's does. */
export function viewer(size, terminal = createEmulator(size)) {
  return {
    terminal,
    palette: watchPalette(terminal),
    write: (data) => coreOf(terminal)._inputHandler.parse(data),
    resize: (...grid) => terminal.resize(...grid),
  };
}

/** A `Screen`, with the xterm that it draws into. */
export function watchedScreen(size, events = {}) {
  const terminal = createEmulator(size, true);
  return Object.assign(new Screen(size, events, terminal), { terminal, palette: watchPalette(terminal) });
}

function look(core, cell) {
  const extended = cell.hasExtendedAttrs() ? cell.extended : undefined;
  const link = core._oscLinkService.getLinkData(extended?.urlId);
  const color = (mode, value) => (mode ? `${mode >>> 24}/${value}` : "");
  return [
    cell.fg >>> 26 || "",
    (cell.bg >>> 26) & 0b11011 || "",
    color(cell.getFgColorMode(), cell.getFgColor()),
    color(cell.getBgColorMode(), cell.getBgColor()),
    cell.getUnderlineStyle() > 1 ? cell.getUnderlineStyle() : "",
    underlineColor(extended),
    link ? `${link.id}>${link.uri}` : "",
  ]
    .join()
    .replace(/,+$/, "");
}

function underlineColor(extended) {
  const color = extended?.underlineColor ?? 0;
  return (color >>> 24 === 2 ? color & 0x20000ff : color) || "";
}

function gridState(terminal, grid) {
  const core = coreOf(terminal);
  const cell = terminal.buffer.active.getNullCell();
  const isNormal = grid === core._bufferService.buffers.normal;
  const all = (isNormal && historyRules(terminal)?.history.view?.(grid)) || grid;
  const rows = Array.from({ length: grid.lines.length && all.ybase + terminal.rows }, (_, y) => {
    const row = all.lines.get(y);
    let text = row.isWrapped ? "↳" : "";
    for (let x = 0; x < terminal.cols; x++) {
      row.loadCell(x, cell);
      // Without the guards, the gap before a wrapped wide character keeps more of the pen than its background.
      if (x === terminal.cols - 1 && cell.content === BLANK) Object.assign(cell, { fg: 0, bg: cell.bg & COLOR });
      text += `|${cell.getChars()}${["₀", "", "₂"][cell.getWidth()]}${cell.fg || cell.bg ? look(core, cell) : ""}`;
    }
    return text;
  });
  const savedPen = grid.savedCurAttrData.clone();
  savedPen.bg &= ~(1 << 28);
  return {
    rows,
    y: grid.y,
    margins: [grid.scrollTop, grid.scrollBottom],
    tabs: Object.keys(grid.tabs).filter((x) => x < terminal.cols),
    saved: [
      Math.min(grid.savedX, terminal.cols - 1),
      Math.min(Math.max(grid.savedY - grid.ybase, 0), terminal.rows - 1),
      look(core, savedPen),
      grid.savedCharset,
    ],
  };
}

/** Takes a `viewer` or a `watchedScreen`. */
export function stateOf(subject) {
  // Reading a screen draws its deferred output.
  if (subject instanceof Screen) subject.read({ lines: 1, format: "text" });
  const { terminal, palette } = subject;
  const core = coreOf(terminal);
  const { buffers, buffer } = core._bufferService;
  const { _curAttrData: pen, _windowTitle, _windowTitleStack, _parser } = core._inputHandler;
  const { cursorStyle, cursorBlink, ...modes } = core.coreService.decPrivateModes;
  const { charset, glevel, _charsets } = core._charsetService;
  return {
    active: terminal.buffer.active.type,
    normal: gridState(terminal, buffers.normal),
    alt: gridState(terminal, buffers.alt),
    x: buffer.x,
    pen: [look(core, pen), underlineColor(pen.extended)],
    lastWidth: _parser.precedingJoinState >> 1,
    modes: { ...modes, ...core.coreService.modes, newline: terminal.options.convertEol },
    cursor: [core.coreService.isCursorHidden, terminal.options.cursorBlink, cursorStyle, cursorStyle && cursorBlink],
    mouse: [core.coreMouseService.activeProtocol, core.coreMouseService.activeEncoding],
    charsets: [charset, glevel, ...[0, 1, 2, 3].map((level) => _charsets[level])],
    titles: [..._windowTitleStack, _windowTitle],
    palette: palette.snapshot(),
  };
}
