import { expect, test } from "bun:test";
import { Terminal as Headless } from "@xterm/headless";
import { Terminal as Browser } from "@xterm/xterm/lib/xterm.mjs";
import { guardXterm } from "../../../src/common/xterm/guards.ts";
import { coreOf, cursorRow } from "../../../src/common/xterm/internals.ts";

const source = await Bun.file(new URL("../../../src/common/xterm/internals.ts", import.meta.url)).text();

/** The members that an interface in internals.ts declares at its top level. */
function declared(name) {
  const body = new RegExp(`^export interface ${name} [^\\n]*\\n(.*?)^}`, "ms").exec(source)[1];
  return [...body.matchAll(/^ {2}(\w+)[:(]/gm)].map(([, member]) => member);
}

test.each([
  ["headless", Headless],
  ["browser", Browser],
])("the %s build of xterm has the private parts that yard uses", (_, Terminal) => {
  const terminal = new Terminal({ cols: 10, rows: 2 });
  const core = coreOf(terminal);
  const handler = core._inputHandler;
  const grid = core._bufferService.buffer;
  const parts = {
    Core: core,
    InputHandler: handler,
    Parser: handler._parser,
    Pen: handler._curAttrData,
    Extended: handler._curAttrData.extended,
    LinkService: core._oscLinkService,
    Grid: grid,
    Row: cursorRow(grid),
  };
  for (const [name, part] of Object.entries(parts)) {
    expect(declared(name)).not.toBeEmpty();
    expect({ name, missing: declared(name).filter((member) => !(member in part)) }).toEqual({ name, missing: [] });
  }

  guardXterm(terminal);
  handler.parse("\x1b[1;3;31;48;5;9m漢");
  expect([...cursorRow(grid)._data.subarray(0, 4)]).toEqual([0x806f22, 0x9000001, 0x6000009, 0]);
  terminal.dispose();
});
