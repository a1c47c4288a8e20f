/** The xterm instance, set up to mirror the host's emulator and to leave every answer to it. */
import { type IFunctionIdentifier, Terminal } from "@xterm/xterm";
import { guardXterm } from "../../common/xterm/guards.ts";
import { DEFAULT_COLS, DEFAULT_ROWS, DEFAULT_SCROLLBACK_LINES } from "../../protocol/limits.ts";
import { holdColumns } from "./columns.ts";
import { cleanPaste } from "./keys.ts";

const SCROLLBAR_PX = 10;

/** Device attributes, status and cursor reports, mode reports and the version. */
const CSI_QUERIES: IFunctionIdentifier[] = [
  { final: "c" },
  { prefix: ">", final: "c" },
  { final: "n" },
  { prefix: "?", final: "n" },
  { intermediates: "$", final: "p" },
  { prefix: "?", intermediates: "$", final: "p" },
  { prefix: ">", final: "q" },
];
/** The palette, foreground, background and cursor colours: each is set by a value and asked for by "?". */
const COLOR_OSCS = [4, 10, 11, 12];

export function createEmulator(): Terminal {
  const term = new Terminal({
    allowProposedApi: true,
    cols: DEFAULT_COLS,
    rows: DEFAULT_ROWS,
    scrollback: DEFAULT_SCROLLBACK_LINES,
    minimumContrastRatio: 4.5,
    cursorInactiveStyle: "outline",
    macOptionClickForcesSelection: true,
    rescaleOverlappingGlyphs: true,
    overviewRuler: { width: SCROLLBAR_PX },
    windowOptions: { pushTitle: true, popTitle: true },
    // xterm would log every malformed sequence, output included, to the console.
    logLevel: "off",
  });
  guardXterm(term);

  for (const query of CSI_QUERIES) term.parser.registerCsiHandler(query, () => true);
  term.parser.registerDcsHandler({ intermediates: "$", final: "q" }, () => true);
  for (const osc of COLOR_OSCS) term.parser.registerOscHandler(osc, (data) => data.split(";").includes("?"));

  const paste = term.paste.bind(term);
  term.paste = (text) => paste(cleanPaste(text));
  // xterm draws no cursor until it is focused or changes buffers, and an observer's may never be.
  term.write("\x1b[?47l");
  return term;
}

export function openEmulator(term: Terminal, parent: HTMLElement): void {
  term.open(parent);
  holdColumns(term, parent);
  // After a shortcut moves focus, xterm would think the key still held and drop dictated or picked text.
  term.textarea?.addEventListener("blur", ({ target }) => {
    target?.dispatchEvent(new KeyboardEvent("keyup", { key: "Shift", keyCode: 16 }));
  });
}
