/** Seeded generators of terminal output. */

/** More rounds for a longer hunt: `ROUNDS=50 bun test test/host/screen`. */
export function seeds(count) {
  return Array.from({ length: count * Number(process.env.ROUNDS ?? 1) }, (_, seed) => seed);
}

const WORDS = ["a", "lq", "word ", "  ", "#x~", "0123456789", "漢", "漢字かな", "😀", "é", "—", "…", "°", "𝒳"];
const MARKS = ["e\u0301", "\u0301", "\u200d", "か\u3099", "\ufeff"];
const SGRS = [
  ..."0 00 1 2 3 4 5 7 8 9 21 22 23 24 25 27 28 29 31 37 39 42 49 53 55 59 93 104 4:0 4:3 4:5".split(" "),
  ..."38;5;3 38;5;200 48;5;17 38;2;1;2;3 48;2;250;0;9 38:2::9:8:7 58;5;4 58:2::1:2:3 38;5 48;2;1 0:1".split(" "),
  "",
];
const PRIVATE_MODES = [1, 6, 7, 7, 9, 12, 25, 45, 47, 66, 1000, 1002, 1003, 1004, 1006, 1016, 1047, 1048, 1049, 2004];
const ESCAPES = [..."778DEHM=>no", "(0", "(B", ")0", ")B", "*A", "+K", "%G"];
const STRINGS = [
  ..."]2;one ]0;twö ]8;;https://a.test ]8;id=x;https://b.test ]8;; ]8;; ]4;1;#102030 ]11;rgb:12/34/56".split(" "),
  ..."]104 ]111 ]133;A ]133;C ]133;D;1 ]9;hello ]9;4;1 ]7;file:///tmp ]10;? P$qm Pqjunk _apc ^pm".split(" "),
];
const ODD_BYTES = [[0x80], [0xe2, 0x80], [0xf0, 0x9f], [0xc2], [0xff], [0xc0, 0x9b], [0xed, 0xa0, 0x80], [0x7f], [0]];

function sgr({ int, pick }) {
  return `\x1b[${Array.from({ length: 1 + int(3) }, () => pick(SGRS)).join(";")}m`;
}

function anyPiece(random) {
  const { int, pick, chance } = random;
  const count = () => pick(["", "1", "2", "3", int(12), int(40)]);
  return pick([
    () => pick(WORDS),
    () => pick(WORDS) + pick(WORDS),
    () => pick(WORDS).repeat(int(8)),
    () => pick(WORDS) + pick(MARKS),
    () => pick(["\r\n", "\r\n", "\n", "\r", "\t", "\b", "\x07", "\x0e", "\x0f", "\x0b"]),
    () => sgr(random),
    () => `\x1b[${count()};${count()}${pick([..."HHHr"])}`,
    () => `\x1b[${count()}${pick([..."@ABCDEFGILMPSTXZ`abbde", " @", " A", "'}", "'~"])}`,
    () => `\x1b[${pick(["", "", "?"])}${pick(["", 0, 1, 2, 3])}${pick([..."JKKg"])}`,
    () => `\x1b[?${pick([...PRIVATE_MODES, 2026])}${pick([..."hl"])}`,
    () => `\x1b${pick(ESCAPES)}`,
    () => `\x1b${pick(STRINGS)}${pick(["\x07", "\x1b\\", "\x1b\\", "\x9c", "\x18", ""])}`,
    () => `\x1b[${pick(["4h", "4l", "20h", "20l", "s", "u", '1"q', '0"q', `${int(7)} q`, "22;2t", "23;2t", "6n"])}`,
    () => (chance(0.2) ? pick(["\x1bc", "\x1b[!p", "\x1b#8"]) : pick(MARKS)),
    () => (chance(0.5) ? pick(ODD_BYTES) : pick(["\x1b", "\x1b[", "\x1b[1\n;2H", "\x9b2C", "\x85", "\x1b[1?m"])),
  ])();
}

function plainPiece(random) {
  const { pick, chance } = random;
  if (chance(0.3)) return pick(["\r\n", "\r\n", "\r\n", "\n", "\r", "\t", "\x1b[K", "\x1b[1K", "\x1b[0K"]);
  if (chance(0.2)) return sgr(random);
  return chance(0.05) ? pick([...MARKS, ...ODD_BYTES.slice(0, 3).map((bytes) => [...bytes, 0x20])]) : pick(WORDS);
}

function join(count, piece) {
  return Buffer.concat(Array.from({ length: count }, () => Buffer.from(piece())));
}

/** Every kind of sequence that xterm knows, with some broken ones. */
export function anyOutput(random, pieces) {
  return join(pieces, () => anyPiece(random));
}

/** Lines of text and colour only. */
export function plainOutput(random, pieces) {
  return join(pieces, () => plainPiece(random));
}

/** One coloured line as a program prints it, with no cursor movement. */
export function printedLine(random) {
  const { int, pick, chance } = random;
  const piece = () => (chance(0.2) ? sgr(random) : pick(WORDS) + (chance(0.05) ? "e\u0301" : ""));
  return `${Array.from({ length: int(chance(0.1) ? 80 : 15) }, piece).join("")}\x1b[0m.`;
}

/** Bytes that favour those with a meaning to a parser. */
export function noise({ int, pick, chance }, length) {
  const loaded = Buffer.from("\x1b\x1b\x1b[[]];;:0123456789mKHP\\\r\n\x07\x18\xc2\x9b\x9d\x9c\xe2\x80?", "latin1");
  return Buffer.from(Array.from({ length }, () => (chance(0.7) ? pick(loaded) : int(256))));
}

export function cutUp({ int }, bytes, longest) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + 1 + int(longest)));
  return chunks;
}
