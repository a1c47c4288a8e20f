/**
 * The private parts of xterm.js 6 that yard relies on, the same in the browser and headless builds.
 * `coreOf` is the only way in; test/common/xterm/internals.test.ts fails when an upgrade moves one.
 *
 * A row holds three 32-bit words for each cell:
 *   content  code point (21 bits), "combined" flag, width (2 bits). A wide character is followed by a cell of all zeros.
 *   fg, bg   colour (24 bits), colour mode (2 bits), six flags each.
 * Combined text, and underline style, underline colour and link, stand in side tables keyed by column.
 */

export const CELL_WORDS = 3;
export const CODE_POINT = 0x1fffff;
export const COMBINED = 0x200000;
export const HAS_TEXT = CODE_POINT | COMBINED;
export const WIDTH_SHIFT = 22;
/** The content of a cell that nothing was written to. */
export const BLANK = 1 << WIDTH_SHIFT;
export const SPACE_CELL = BLANK | 0x20;

export const COLOR = 0x3ffffff;
export const COLOR_MODE = 0x3000000;
export const COLOR_16 = 0x1000000;
export const COLOR_256 = 0x2000000;
export const COLOR_RGB = 0x3000000;

export const FG_INVERSE = 1 << 26;
export const FG_BOLD = 1 << 27;
export const FG_UNDERLINE = 1 << 28;
export const FG_BLINK = 1 << 29;
export const FG_INVISIBLE = 1 << 30;
export const FG_STRIKE = 1 << 31;
export const BG_ITALIC = 1 << 26;
export const BG_DIM = 1 << 27;
export const BG_EXTENDED = 1 << 28;
export const BG_PROTECTED = 1 << 29;
export const BG_OVERLINE = 1 << 30;
export const UNDERLINE_STYLE_SHIFT = 26;

export interface Extended {
  /** Underline colour, and above it the underline style. */
  _ext: number;
  urlId: number;
  underlineStyle: number;
  clone(): Extended;
}

export interface Attributes {
  fg: number;
  bg: number;
  extended: Extended;
}

export interface Pen extends Attributes {
  updateExtended(): void;
}

export interface Row {
  _data: Uint32Array;
  _combined: Record<number, string | undefined>;
  _extendedAttrs: Record<number, Extended | undefined>;
  length: number;
  isWrapped: boolean;
  getWidth(x: number): number;
  getString(x: number): string;
  setCellFromCodepoint(x: number, code: number, width: number, attributes: Attributes): void;
  addCodepointToCell(x: number, code: number, width: number): void;
  insertCells(x: number, count: number, fill: Attributes): void;
  resize(cols: number, fill: Attributes): void;
  clone(): Row;
}

export type Charset = Record<string, string> | undefined;

export interface Grid {
  lines: {
    length: number;
    maxLength: number;
    readonly isFull: boolean;
    get(index: number): Row;
    push(row: Row): void;
    trimStart(count: number): void;
  };
  /** Rows of history above the screen. */
  ybase: number;
  /** The first row in view. */
  ydisp: number;
  /** Equal to the number of columns while a wrap is pending. */
  x: number;
  y: number;
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean | undefined>;
  savedX: number;
  /** Counted from the top of history. */
  savedY: number;
  savedCurAttrData: Attributes;
  savedCharset: Charset;
  markers: { line: number; dispose(): void }[];
  getNullCell(): Attributes;
  getBlankLine(fill: Attributes): Row;
  clear(): void;
}

export interface Params {
  params: Int32Array | number[];
}

export interface Parser {
  /** 0 between sequences. */
  currentState: number;
  /** Indexed by `state << 8 | code`; an entry is `action << 4 | next state`. */
  _transitions: { table: Uint8Array };
  /** The last character's `width << 1`, or 0 once anything else has followed it: combining marks and REP need it. */
  precedingJoinState: number;
  parse(codes: Uint32Array, length: number): void;
}

export type CountedCommand =
  | "insertLines"
  | "deleteLines"
  | "scrollUp"
  | "scrollDown"
  | "scrollLeft"
  | "scrollRight"
  | "insertColumns"
  | "deleteColumns"
  | "cursorForwardTab"
  | "cursorBackwardTab"
  | "repeatPrecedingCharacter";

export interface ColorRequest {
  /** 0 reports, 1 sets, 2 restores. */
  type: 0 | 1 | 2;
  /** 0 to 255, then foreground, background and cursor. Missing when the whole palette is restored. */
  index?: number;
  color?: [number, number, number];
}

export interface InputHandler extends Record<CountedCommand, (params: Params) => boolean> {
  _parser: Parser;
  _parseBuffer: Uint32Array;
  _utf8Decoder: { interim: Uint8Array; decode(bytes: Uint8Array, codes: Uint32Array): number };
  _curAttrData: Pen;
  _windowTitle: string;
  _windowTitleStack: string[];
  _eraseAttrData(): Attributes;
  _restrictCursor(): void;
  print(codes: Uint32Array, start: number, end: number): void;
  lineFeed(): boolean;
  eraseInDisplay(params: Params, selective?: boolean): boolean;
  eraseInLine(params: Params, selective?: boolean): boolean;
  restoreCursor(): boolean;
  screenAlignmentPattern(): boolean;
  fullReset(): boolean;
  setTitle(title: string): boolean;
  restoreIndexedColor(indexes: string): boolean;
  restoreFgColor(): boolean;
  restoreBgColor(): boolean;
  restoreCursorColor(): boolean;
  onColor(listener: (requests: ColorRequest[]) => void): unknown;
}

export interface Link {
  id?: string;
  uri: string;
}

export interface LinkService {
  registerLink(link: Link): number;
  addLineToLink(): void;
  getLinkData(id: number): Link | undefined;
}

export interface Core {
  /** In a browser, once the terminal is open. */
  _renderService?: {
    refreshRows(start: number, end: number): void;
    handleSelectionChanged(...selection: unknown[]): void;
  };
  _inputHandler: InputHandler;
  _oscLinkService: LinkService;
  _bufferService: {
    cols: number;
    rows: number;
    buffer: Grid;
    buffers: {
      normal: Grid;
      alt: Grid;
      onBufferActivate(listener: () => void): unknown;
      resize(cols: number, rows: number): void;
      reset(): void;
    };
    scroll(fill: Attributes, isWrapped?: boolean): void;
    resize(cols: number, rows: number): void;
  };
  _charsetService: {
    charset: Charset;
    glevel: number;
    _charsets: Charset[];
    setgLevel(level: number): void;
    setgCharset(level: number, charset: Charset): void;
  };
  coreService: {
    isCursorHidden: boolean;
    modes: { insertMode: boolean };
    decPrivateModes: {
      applicationCursorKeys: boolean;
      applicationKeypad: boolean;
      bracketedPasteMode: boolean;
      cursorBlink: boolean | undefined;
      cursorStyle: "block" | "underline" | "bar" | undefined;
      origin: boolean;
      reverseWraparound: boolean;
      sendFocus: boolean;
      synchronizedOutput: boolean;
      wraparound: boolean;
    };
  };
  coreMouseService: {
    activeProtocol: "NONE" | "X10" | "VT200" | "DRAG" | "ANY";
    activeEncoding: "DEFAULT" | "SGR" | "SGR_PIXELS";
  };
  unicodeService: { activeVersion: string; register(provider: object): void; wcwidth(code: number): number };
  optionsService: { options: { convertEol: boolean; cursorBlink: boolean; scrollback: number } };
  registerOscHandler(id: number, handler: (data: string) => boolean): unknown;
}

/** Takes a `Terminal` of either build. */
export function coreOf(terminal: object): Core {
  return (terminal as { _core: Core })._core;
}

export function cursorRow(grid: Grid): Row {
  return grid.lines.get(grid.ybase + grid.y);
}

export function blankRow(core: Core, cols: number): Row {
  const grid = core._bufferService.buffer;
  const Row = grid.getBlankLine(grid.getNullCell()).constructor as new (cols: number) => Row;
  return new Row(cols);
}

/** The screen row to which restoring the cursor would go. */
export function savedRow(grid: Grid, rows: number): number {
  return Math.max(0, Math.min(grid.savedY - grid.ybase, rows - 1));
}
