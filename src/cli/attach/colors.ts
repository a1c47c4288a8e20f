/** Asks the outer terminal for its colours, so that the host can give them to programs that ask. */
import type { Colors } from "../../protocol/colors.ts";
import { STDOUT, write } from "../output.ts";

/** The time-out for a terminal that answers no query at all. */
const ANSWER_MS = 500;
const ANSI = Array.from({ length: 16 }, (_, index) => `4;${index}`);
/**
 * Asked last. Every terminal answers it, and answers come in order, so its answer means that no more colours will come.
 */
const LAST_QUERY = "\x1b[c";
const LAST_ANSWER = /\x1b\[\?[\d;]*c/;
const COLOR_ANSWER = /\x1b\](1[01]|4;\d+);rgba?:([\da-f/]+)(?:\x07|\x1b\\)/gi;

let asked: Promise<Colors | undefined> | undefined;

/** Asks once. Keys that are typed meanwhile stay to be read. */
export function outerColors(): Promise<Colors | undefined> {
  asked ??= ask().then(parse);
  return asked;
}

/** Answers that come after `outerColors` has given up must not be typed into the program. */
export function withoutAnswers(input: string): string {
  return input.replace(COLOR_ANSWER, "").replace(LAST_ANSWER, "");
}

async function ask(): Promise<string> {
  const { stdin } = process;
  const answered = Promise.withResolvers<void>();
  let input = "";
  const read = (bytes: Buffer): void => {
    input += bytes.toString("latin1");
    if (LAST_ANSWER.test(input)) answered.resolve();
  };
  const timer = setTimeout(answered.resolve, ANSWER_MS);
  stdin.setRawMode(true).on("data", read).resume();
  write(STDOUT, [...ANSI, 10, 11].map((name) => `\x1b]${name};?\x07`).join("") + LAST_QUERY);
  await answered.promise;
  clearTimeout(timer);
  stdin.pause().off("data", read).setRawMode(false);
  stdin.unshift(Buffer.from(withoutAnswers(input), "latin1"));
  return input;
}

function parse(input: string): Colors | undefined {
  const answers = new Map(Array.from(input.matchAll(COLOR_ANSWER), ([, name, value = ""]) => [name, toHex(value)]));
  const [foreground, background] = [answers.get("10"), answers.get("11")];
  const ansi = ANSI.flatMap((name) => answers.get(name) ?? []);
  if (!foreground || !background) return undefined;
  return { foreground, background, ansi: ansi.length === ANSI.length ? ansi : undefined };
}

/** From X11's `r/g/b`, in which a channel has one to four digits. */
function toHex(value: string): string | undefined {
  const channels = value.split("/", 3).map((digits) => digits.repeat(2).slice(0, 2));
  const hex = channels.join("").toLowerCase();
  return hex.length === 6 ? `#${hex}` : undefined;
}
