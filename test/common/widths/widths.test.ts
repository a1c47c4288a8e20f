import { dlopen } from "bun:ffi";
import { expect, test } from "bun:test";
import { createEmulator } from "../../../src/common/xterm/emulator.ts";
import { coreOf } from "../../../src/common/xterm/internals.ts";

const SIZE = { cols: 20, rows: 2, scrollback: 0 };
const LC_CTYPE = 0;
/** What Unicode 15.1 to 16, or glibc after 2.36, gave another width. */
const CHANGED =
  /[\u2630-\u2637\u268a-\u268f\u3164\uffa0\ufff9-\ufffb\u{1171e}\u{13430}-\u{1343f}\u{1d300}-\u{1d356}\u{1d360}-\u{1d376}]/u;

function differences(terminal, widthOf) {
  const { unicodeService } = coreOf(terminal);
  const differing = [];
  for (let code = 0x20; code < 0x110000; code++) {
    const width = widthOf(code);
    if (width >= 0 && width !== unicodeService.wcwidth(code)) differing.push(String.fromCodePoint(code));
  }
  return differing;
}

test.skipIf(process.platform !== "linux")("each character that this C library knows is as wide as it counts it", () => {
  const { symbols: libc } = dlopen("libc.so.6", {
    newlocale: { args: ["i32", "ptr", "ptr"], returns: "ptr" },
    uselocale: { args: ["ptr"], returns: "u64" },
    wcwidth: { args: ["i32"], returns: "i32" },
  });
  libc.uselocale(libc.newlocale(1 << LC_CTYPE, Buffer.from("C.UTF-8\0"), null));
  expect(libc.wcwidth(0x1fae0)).toBe(2);
  expect(differences(createEmulator(SIZE), libc.wcwidth).filter((character) => !CHANGED.test(character))).toEqual([]);
});
