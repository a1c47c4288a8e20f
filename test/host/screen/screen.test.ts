import { describe, expect, test } from "bun:test";
import { Screen } from "../../../src/host/screen/screen.ts";
import { MAX_TEXT_BYTES } from "../../../src/protocol/limits.ts";
import { VERSION } from "../../../src/protocol/version.ts";

function show(output, size = {}) {
  const seen = { reply: [], title: [], cwd: [], mark: [], alert: [] };
  const events = Object.fromEntries(Object.keys(seen).map((name) => [name, (value) => seen[name].push(value)]));
  const screen = new Screen({ cols: 20, rows: 5, scrollback: 100, ...size }, events);
  const write = (text) => screen.write(Buffer.from(text));
  write(output);
  return { screen, seen, write, text: (lines = 1000, format = "text") => screen.read({ lines, format }).text };
}

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);

describe("queries", () => {
  test.each([
    ["DA1", "\x1b[c", "\x1b[?1;2c"],
    ["DA2", "\x1b[>c", "\x1b[>0;276;0c"],
    ["DSR", "\x1b[5n", "\x1b[0n"],
    ["CPR", "a\r\n漢\x1b[6n", "\x1b[2;3R"],
    ["CPR while a wrap is pending", `${"x".repeat(20)}\x1b[6n`, "\x1b[1;20R"],
    ["CPR in origin mode", "\x1b[3;5r\x1b[?6h\x1b[?6n", "\x1b[?1;1R"],
    ["CPR after a flood", `${"line\r\n".repeat(9000)}ab\x1b[6n`, "\x1b[5;3R"],
    ["DECRQM", "\x1b[?2026$p", "\x1b[?2026;2$y"],
    ["DECRQSS for the pen", "\x1b[1;4:3;38;2;1;2;3m\x1bP$qm\x1b\\", "\x1bP1$r0;1;4:3;38;2;1;2;3m\x1b\\"],
    ["DECRQSS for the cursor", "\x1b[5 q\x1bP$q q\x1b\\", "\x1bP1$r5 q\x1b\\"],
    ["DECRQSS for the margins", "\x1b[2;4r\x1bP$qr\x1b\\", "\x1bP1$r2;4r\x1b\\"],
    ["a palette colour", "\x1b]4;67;?\x1b\\", "\x1b]4;67;rgb:5f5f/8787/afaf\x1b\\"],
    ["a changed background, ended as asked", "\x1b]11;#102030\x07\x1b]11;?\x07", "\x1b]11;rgb:1010/2020/3030\x07"],
    ["a restored colour", "\x1b]4;232;#fff\x07\x1b]104\x07\x1b]4;232;?\x07", "\x1b]4;232;rgb:0808/0808/0808\x07"],
    ["XTVERSION", "\x1b[>q", `\x1bP>|yard(${VERSION})\x1b\\`],
    ["XTGETTCAP", "\x1bP+q544e\x1b\\", "\x1bP0+r\x1b\\"],
    ["the size", "\x1b[18t", "\x1b[8;5;20t"],
  ])("a query for %s gets one answer", (_, query, answer) => {
    expect(show(query).seen.reply).toEqual([answer]);
  });

  test("the clipboard and the title are never reported, and kitty's keyboard is not claimed", () => {
    expect(show("\x1b]2;rm -rf\x07\x1b[21t\x1b[20t\x1b]52;c;?\x07\x1b[?u").seen.reply).toEqual([]);
  });
});

describe("notices", () => {
  test("a shell mark has its exact offsets and sees the screen as it then was, however it is cut", () => {
    const bytes = Buffer.from("é\x1b]133;C\x07out\r\n\x1b]133;D;2;k=v\x1b\\next");
    for (let cut = 0; cut <= bytes.length; cut++) {
      const marks = [];
      const mark = (seen) => marks.push({ ...seen, ...screen.cursor, offset: screen.offset });
      const screen = new Screen({ cols: 20, rows: 5, scrollback: 0 }, { mark });
      screen.write(bytes.subarray(0, cut));
      screen.write(bytes.subarray(cut));
      expect(marks).toEqual([
        { kind: "C", params: [], start: 2, end: 10, offset: 10, row: 0, col: 1 },
        { kind: "D", params: ["2", "k=v"], start: 15, end: 30, offset: 30, row: 1, col: 0 },
      ]);
    }
  });

  test.each([
    ["\x07", { kind: "bell" }],
    ["\x1b]9;3 tests failed\x07", { kind: "notification" }],
    ["\x1b]777;notify;Title;Body\x1b\\", { kind: "notification" }],
    ["\x1b]99;i=1:d=0;Title\x1b\\\x1b]99;i=1:p=body;Body\x1b\\", { kind: "notification" }],
    ["\x1b]9;4;3;\x07", { kind: "progress", state: 3 }],
    ["\x1b]7420;status;needs_input\x07", { kind: "status", status: "needs_input" }],
  ])("printing %j raises one alert", (output, alert) => {
    expect(show(output).seen.alert).toEqual([alert]);
  });

  test.each(["9;9;/tmp", "9;12", "9;4;9", "777;precmd", "99;i=1:p=?;", "7420;status;lost", "2;title"])(
    "OSC %s raises no alert",
    (payload) => expect(show(`\x1b]${payload}\x07`).seen.alert).toEqual([]),
  );

  test("directories are reported whether or not the shell escaped them", () => {
    const urls = ["file://box/caf%C3%A9%20x", "file:///a b#c?100%", "https://a.test/", "file:///%1b%5b2J"];
    expect(show(urls.map((url) => `\x1b]7;${url}\x07`).join("")).seen.cwd).toEqual(["/café x", "/a b#c?100%"]);
  });

  test("a title comes back when the program that pushed it pops it", () => {
    expect(show("\x1b]0;sh\x07\x1b[22;0t\x1b]2;vim\x07\x1b[23;0t").seen.title).toEqual(["sh", "vim", "sh"]);
  });

  test("a screen reports the modes that its program has set", () => {
    const { screen, write } = show("\x1b[?1;1049;2004;2026h");
    const on = { applicationCursor: true, altScreen: true, bracketedPaste: true, synchronized: true };
    expect(screen.modes).toMatchObject(on);
    write("\x1bc");
    for (const mode of Object.keys(on)) expect(screen.modes[mode]).toBe(false);
  });
});

describe("text", () => {
  test("soft wraps are joined, keeping spaces but not the gap before a wide character", () => {
    const lines = [`${"a".repeat(18)}  b`, `${"c".repeat(19)}漢字`, "", "e\u0301😀"];
    expect(show(`${lines.join("\r\n")}   \r\n\r\n`).text()).toBe(lines.join("\n"));
  });

  test("`lines` counts from the last line with text, and the alternate screen stands alone", () => {
    const { screen, write, text } = show(`${numbers(1, 50).join("\r\n")}\r\n`);
    expect(text(2)).toBe("49\n50");
    write("\x1b[?1049h\x1b[2;3Hvim");
    expect(screen.read({ lines: 9, format: "text" })).toMatchObject({
      text: "\n  vim",
      altScreen: true,
      cursor: { row: 1, col: 5 },
    });
  });

  test("`ansi` tells a faint suggestion from typed text", () => {
    expect(show("> \x1b[2mdeploy now\x1b[0m").text(1, "ansi")).toBe("> \x1b[0;2mdeploy now\x1b[0m");
  });

  test.each(["\r\n", ""])("screen text past the size limit is cut to its tail (separator %j)", (separator) => {
    const output = `${"漢".repeat(250)}${separator}`.repeat(1500);
    const { screen } = show(`${output}end`, { cols: 500, scrollback: 2000 });
    const { text, truncated } = screen.read({ lines: 9999, format: "text" });
    expect(truncated).toBe(true);
    expect(Buffer.byteLength(text)).toBeWithin(MAX_TEXT_BYTES - 1000, MAX_TEXT_BYTES + 1);
    expect(text[0] + text.slice(-3)).toBe("漢end");
  });

  test("lines that a region scrolls off the top are in history", () => {
    const { screen, text } = show(`${numbers(1, 20).join("\r\n")}\r\n\x1b[1;20r\x1b[5S\x1b[r`, { rows: 24 });
    expect(screen.top).toBe(5);
    expect(text()).toBe(numbers(1, 20).join("\n"));
  });

  test("search ignores case, crosses wraps, takes no patterns and keeps the newest", () => {
    const { screen, write } = show(`one ÉCHEC\r\n${"-".repeat(18)}échec (a.b)\r\naxb\r\n`);
    write("\x1b[?1049h\x1b[HÉchec");
    expect(screen.search("échec", 9).map(({ line }) => line)).toEqual([0, 1, 5]);
    expect(screen.search("échec", 2).map(({ line }) => line)).toEqual([1, 5]);
    expect(screen.search("a.b", 9)).toEqual([{ line: 1, text: `${"-".repeat(18)}échec (a.b)` }]);
  });

  test("a row keeps its number through trimming, clearing history and a resize", () => {
    const { screen, write } = show("", { scrollback: 10 });
    for (const number of numbers(0, 39)) write(`${number}${".".repeat(13)}\r\n`);
    expect(screen.linesFrom(0)[0]).toEqual({ row: 26, text: `26${".".repeat(13)}` });
    write("\x1b[3Jhere");
    screen.resize(10, 4);
    expect(screen.linesFrom(40)).toEqual([{ row: 40, text: "here" }]);
    write("\x1bcfresh");
    expect(screen.linesFrom(0)[0].row).toBeGreaterThan(40);
  });

  test("a compressed screen reads as it did", () => {
    const line = (number) => `\x1b[4:3;3${number % 8}m${"漢e\u0301 ".repeat(number % 9)}${number}\r\n`;
    const { screen, text } = show(numbers(1, 400).map(line).join(""), { scrollback: 300 });
    const readings = () => [screen.snapshot(), text(999, "ansi"), screen.search("33", 99), screen.linesFrom(0)];
    const before = readings();
    screen.compress();
    expect(readings()).toEqual(before);
  });

  test("narrowing with a full history leaves the newest lines alone", () => {
    for (const scrollback of numbers(20, 24)) {
      const lines = numbers(100, 160).map((number) => `${number}`.repeat(6));
      const { screen, text } = show(`${lines.join("\r\n")}\r\n$`, { scrollback });
      screen.resize(4, 5);
      expect(text(3)).toBe(`${lines.slice(-2).join("\n")}\n$`);
    }
  });
});
