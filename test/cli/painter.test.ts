import { expect, test } from "bun:test";
import type { Terminal } from "@xterm/headless";
import { seeded } from "../../e2e/support/random.ts";
import { Mirror } from "../../src/cli/attach/mirror.ts";
import { WindowPainter } from "../../src/cli/attach/painter.ts";
import { createEmulator } from "../../src/common/xterm/emulator.ts";

const SIZE = { cols: 20, rows: 6 };
const PIECES = [
  ...[
    "word ",
    "a line that is long enough to wrap",
    "日本語",
    "🙂",
    "e\u0301",
    "\r\n",
    "\r\n",
    "\r\n\r\n",
    "\t",
    "row\r\n".repeat(15),
    "\b",
  ],
  ...[
    "31m",
    "1;44m",
    "38;2;1;2;3m",
    "7m",
    "0m",
    "K",
    "1K",
    "2J",
    "H",
    "3;7H",
    "2L",
    "M",
    "3P",
    "2S",
    "2;5r",
    "r",
    "?1049h",
    "?1049l",
  ].map((sequence) => `\x1b[${sequence}`),
];

/** History and screen, with the look of every cell. */
function picture({ buffer: { active } }: Terminal) {
  const rows = Array.from({ length: active.length }, (_, y) =>
    Array.from({ length: SIZE.cols }, (_, x) => {
      const cell = active.getLine(y)?.getCell(x);
      const char = cell?.getChars().trim();
      return `${char || " "}${char ? cell?.getFgColor() : ""}/${cell?.getBgColor()}`;
    }).join(" "),
  );
  return { type: active.type, rows, cursor: [Math.min(active.cursorX, SIZE.cols - 1), active.cursorY] };
}

test("whatever a program prints and whenever it is drawn, the window ends up with the same screen and history", async () => {
  const random = seeded(1).int;
  for (let round = 0; round < 30; round++) {
    let drawn = "\x1b[?7l";
    const draw = (text = "", badge = "") => {
      drawn += painter.paint({ text, badge }).text;
    };
    const ignore = () => {};
    const changed = () => random(3) === 0 && draw(random(2) ? "a bar" : "", random(2) ? "2" : "");
    const mirror = new Mirror({ changed, due: draw, bell: ignore, title: ignore, copy: ignore });
    const painter = new WindowPainter(mirror, SIZE);
    mirror.restore(SIZE, "");
    for (let count = 0; count < 80; count++) mirror.write(Buffer.from(PIECES[random(PIECES.length)] as string), ignore);
    await new Promise<void>((resolve) => mirror.afterWrites(resolve));
    draw();

    const window = createEmulator({ ...SIZE, scrollback: 1000 });
    await new Promise<void>((resolve) => window.write(drawn, resolve));
    expect(picture(window)).toEqual(picture(mirror.terminal));
  }
});
