import { createEmulator } from "./emulator.ts";
import { type Charset, coreOf } from "./internals.ts";

const ASCII = "B";
const DESIGNATORS = "0A4CRQKYEZH=";

let designators: Map<Charset, string> | undefined;

/**
 * The last character of the sequence that selects a character set. xterm does not keep it, so it is found by trying
 * each on a spare terminal.
 */
export function designatorOf(charset: Charset): string {
  if (!charset) return ASCII;
  if (!designators) {
    designators = new Map();
    const spare = createEmulator({ cols: 2, rows: 1, scrollback: 0 });
    const core = coreOf(spare);
    for (const designator of DESIGNATORS) {
      core._inputHandler._parser.parse(Uint32Array.of(0x1b, 0x28, designator.charCodeAt(0)), 3);
      designators.set(core._charsetService.charset, designator);
    }
    spare.dispose();
  }
  return designators.get(charset) ?? ASCII;
}
