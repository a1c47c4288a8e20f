import { expect, test } from "bun:test";
import { joinLines, Transcript, tailOf } from "../../../src/host/scripting/transcript.ts";
import { MAX_TEXT_BYTES } from "../../../src/protocol/limits.ts";

function render(output, pieceBytes) {
  const transcript = new Transcript({ cols: 20, rows: 5 });
  const bytes = Buffer.from(output);
  for (let at = 0; at < bytes.length; at += pieceBytes) transcript.write(bytes.subarray(at, at + pieceBytes));
  return tailOf(joinLines(transcript.from(0)), transcript.first > 0);
}

test.each([
  ["tabs, blanks and long lines stay", `a\tb  \r\n\r\n${"é😀".repeat(30)}`, `a\tb  \n\n${"é😀".repeat(30)}`],
  ["escapes go", "\x1b[1;31mred\x1b(B\x1b[m \x1b]8;;http://x\x1b\\link\x1b]8;;\x07\x1bPq#\x1b\\\x07", "red link"],
  ["a carriage return overwrites", "10%\r100%\r\nlonger\rab\x1b[K\r\r\n", "100%\nab\n"],
  ["a carriage return stays in its row", `${"x".repeat(20)}abc\rZ`, `${"x".repeat(20)}Zbc`],
  ["wide characters take two columns", "日本語\rab\r\n😀😀\b\bx\r\n日本\rx", "ab本語\n😀x \nx 本"],
  ["a wide character that does not fit begins a row", `${"x".repeat(19)}日本\rab`, `${"x".repeat(19)}ab本`],
  ["an accent takes no column", "e\u0301e\u0301\bx", "e\u0301x"],
  ["moving up counts the rows of a line that wraps", `a\r\n${"x".repeat(30)}\r\n\x1b[2A\x1b[Jb\r\n`, "a\nb\n"],
  ["erasing a row keeps the rows above it", `${"x".repeat(30)}\x1b[2K\rb`, `${"x".repeat(20)}b`],
  ["backspaces and cursor moves edit", "abd\bc\x1b[3D\x1b[P\x1b[5Gx", "bc  x"],
  ["progress lines are redrawn", "a 1\r\nb 1\r\n\x1b[2Aa 2\r\n\x1b[2Kb 2\r\n", "a 2\nb 2\n"],
  ["a cleared screen starts afresh", "\x1b[H\x1b[2J\x1b[3Jhi\r\n", "hi\n"],
])("%s, wherever the stream is cut", (_, output, text) => {
  for (const pieceBytes of [1, 2, 3, 7, 1000]) expect(render(output, pieceBytes).text).toBe(text);
});

test("past the limit the tail is kept, of many lines or of one", () => {
  const numbers = Array.from({ length: 500_000 }, (_, index) => index);
  for (const [end, newline] of [
    ["\r\n", "\n"],
    [" ", " "],
  ]) {
    const { text, truncated } = render(numbers.join(end), 32_768);
    expect([truncated, text === numbers.join(newline).slice(-MAX_TEXT_BYTES)]).toEqual([true, true]);
  }
});
