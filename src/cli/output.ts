/** Everything the CLI prints. Writes are synchronous, so nothing is left to flush when the process exits. */
import { writeSync } from "node:fs";
import { isatty } from "node:tty";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

let printed = false;

/** Whether anything has gone to stdout. */
export function hasPrinted(): boolean {
  return printed;
}

/** Returns false once the reader has gone, as `head` does: that is no error. */
export function write(fd: number, text: string): boolean {
  printed ||= fd === STDOUT;
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(fd, bytes, at);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EPIPE" || code === "EIO") return false;
      if (code !== "EAGAIN") throw error;
      Bun.sleepSync(1);
    }
  }
  return true;
}

/** A result, on stdout. */
export function print(line: string): boolean {
  return write(STDOUT, `${line}\n`);
}

/** A remark for the person, on stderr, where it stays out of `$(…)` and pipes. */
export function note(text: string): void {
  write(STDERR, `${safeLines(text)}\n`);
}

function escaped(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function printJson(body: unknown, indent = 2): boolean {
  return print(JSON.stringify(body, null, indent).replace(/[\x7f-\x9f]/g, escaped));
}

/** Someone else's text on one line, unable to move the cursor or reorder what stands beside it. */
export function safe(text: string): string {
  return text.replace(/[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escaped);
}

/** Someone else's text with its lines and tabs, and no other control character. */
export function safeLines(text: string): string {
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, escaped);
}

/** As `safeLines`, keeping colours and attributes. */
export function safeColoured(text: string): string {
  return text
    .split(/(\x1b\[[\d;:]*m)/)
    .map((part, index) => (index % 2 ? part : safeLines(part)))
    .join("");
}

/** Rendered terminal text, ending in a newline unless there is none. */
export function printText(text: string): void {
  write(STDOUT, text === "" || text.endsWith("\n") ? text : `${text}\n`);
}

const SGR = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type TextStyle = keyof typeof SGR;

export function hasColour(fd: number): boolean {
  return !process.env.NO_COLOR && process.env.TERM !== "dumb" && isatty(fd);
}

export function styled(style: TextStyle | undefined, text: string, fd: number = STDOUT): string {
  return style && hasColour(fd) ? `\x1b[${SGR[style]}m${text}\x1b[0m` : text;
}

const DIFF_STYLES: Record<string, TextStyle> = { "+": "green", "-": "red", "@": "cyan" };

export function diffLine(line: string, fd: number): string {
  return styled(DIFF_STYLES[line.charAt(0)], line, fd);
}

export interface JsonFlag {
  json?: boolean;
}

/** Prints the API's body for --json, and otherwise a sentence. */
export function report(flags: JsonFlag, body: unknown, sentence: string): void {
  if (flags.json) printJson(body);
  else print(safe(sentence));
}

/** Prints the API's body for --json. Otherwise stdout gets only `value`, for `$(…)`, and a person gets `remark`. */
export function reportValue(flags: JsonFlag, body: unknown, value: string, remark: string): void {
  if (flags.json) return void printJson(body);
  print(safe(value));
  if (isatty(STDERR)) note(remark);
}
