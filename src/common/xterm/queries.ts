/**
 * Answers to a program's questions. xterm itself answers DA1, DA2, DSR 5, DECRQM and CSI 18 t.
 * The clipboard and the title are never reported: output could then type text of its own choosing.
 */
import type { Terminal } from "@xterm/headless";
import { VERSION } from "../../protocol/version.ts";
import { coreOf } from "./internals.ts";
import { cursorShape } from "./modes.ts";
import { sgrParams, styleOfPen } from "./style.ts";

const STEADY_BLOCK = 2;

export function answerQueries(terminal: Terminal, reply: (text: string) => void): void {
  const core = coreOf(terminal);
  const { parser } = terminal;
  const answer = (text: string | false): boolean => {
    if (text) reply(text);
    return text !== false;
  };
  // xterm's own report ignores origin mode, and is one past the edge while a wrap is pending.
  const position = (): string => {
    const { buffer: grid, cols } = core._bufferService;
    const top = core.coreService.decPrivateModes.origin ? grid.scrollTop : 0;
    return `${grid.y - top + 1};${Math.min(grid.x + 1, cols)}`;
  };

  terminal.onData(reply);
  parser.registerCsiHandler({ final: "n" }, ([what]) => answer(what === 6 && `\x1b[${position()}R`));
  parser.registerCsiHandler({ prefix: "?", final: "n" }, ([what]) => answer(what === 6 && `\x1b[?${position()}R`));
  parser.registerCsiHandler({ prefix: ">", final: "q" }, ([what]) => answer(!what && `\x1bP>|yard(${VERSION})\x1b\\`));
  // XTGETTCAP: no capability is known, so programs go by terminfo.
  parser.registerDcsHandler({ intermediates: "+", final: "q" }, () => answer("\x1bP0+r\x1b\\"));
  // DECRQSS: xterm.js gives fixed answers for the pen and the cursor's shape, whatever they are.
  parser.registerDcsHandler({ intermediates: "$", final: "q" }, (setting) => {
    if (setting === "m") return answer(`\x1bP1$r${sgrParams(styleOfPen(core._inputHandler._curAttrData))}m\x1b\\`);
    return answer(setting === " q" && `\x1bP1$r${cursorShape(core) || STEADY_BLOCK} q\x1b\\`);
  });
}
