/** What viewers need to read from a `Terminal` of either build, and xterm's public API does not offer or makes slow. */
import { BG_EXTENDED, CELL_WORDS, coreOf, HAS_TEXT, type Row } from "./internals.ts";
import { cursorShape, mouseModes } from "./modes.ts";

export type { Row };

/** In UTF-8, the first byte of the C1 controls. */
export const C1_LEAD = 0xc2;

/** Row `y` of the active screen; below 0 is history. */
export function screenRow(terminal: object, y: number): Row {
  const { lines, ybase } = coreOf(terminal)._bufferService.buffer;
  return lines.get(ybase + y);
}

/** The column after the last cell that has text, a background or another visible attribute. */
export function endOfContent(row: Row): number {
  let end = row.length;
  for (; end > 0; end--) {
    const cell = (end - 1) * CELL_WORDS;
    const blank = !((row._data[cell] as number) & HAS_TEXT) && !((row._data[cell + 2] as number) & ~BG_EXTENDED);
    if (!blank || row.getWidth(end - 1) === 0) break;
  }
  return end;
}

/** The address behind a `Style`'s link. */
export function linkUri(terminal: object, link: number): string | undefined {
  return coreOf(terminal)._oscLinkService.getLinkData(link)?.uri;
}

/** `cursorShape` is the parameter of DECSCUSR, and `mouse` holds DEC mode numbers. Each is 0 when unset. */
export function cursorAndMouseModes(terminal: object): { cursorHidden: boolean; cursorShape: number; mouse: number[] } {
  const core = coreOf(terminal);
  return { cursorHidden: core.coreService.isCursorHidden, cursorShape: cursorShape(core), mouse: mouseModes(core) };
}

/** Whether plain text would now only print and scroll: no sequence is open, and no scroll margins are set. */
export function textOnlyScrolls(terminal: object): boolean {
  const { _inputHandler: handler, _bufferService: screen } = coreOf(terminal);
  const { scrollTop, scrollBottom } = screen.buffer;
  const betweenSequences = handler._parser.currentState === 0 && handler._utf8Decoder.interim[0] !== C1_LEAD;
  return betweenSequences && scrollTop === 0 && scrollBottom === screen.rows - 1;
}
