import { accessSync, constants, fstatSync, statSync } from "node:fs";
import { isatty } from "node:tty";
import { decodeText, isUnmarkedUtf16, UNMARKED_UTF16 } from "../common/text/decode.ts";
import { EXIT, Exit } from "./exit.ts";
import { STDERR, STDIN } from "./output.ts";

export function canAsk(): boolean {
  return isatty(STDIN) && isatty(STDERR);
}

/** Whether stdin is a pipe or a file with something in it. It is not read: it may be feeding the caller's loop. */
export function stdinIsRedirected(): boolean {
  const stdin = fstatSync(STDIN);
  return stdin.isFIFO() || (stdin.isFile() && stdin.size > 0);
}

/** Asks a question whose default answer is no. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    lines.once("close", () => resolve(""));
    lines.question(`${question} [y/N] `, resolve);
  });
  lines.close();
  return /^y(es)?$/i.test(answer.trim());
}

export function decodeInput(bytes: Uint8Array, source: string): string {
  if (isUnmarkedUtf16(bytes)) throw new Exit(EXIT.usage, `${source} ${UNMARKED_UTF16}`);
  try {
    return decodeText(bytes);
  } catch {
    throw new Exit(EXIT.usage, `${source} is not UTF-8 text. Convert it, for example with iconv.`);
  }
}

/** All of stdin without its final newline. */
export async function readStdin(maxBytes: number): Promise<string> {
  const markAndNewline = 5;
  return (await readText("-", maxBytes + markAndNewline)).replace(/\r?\n$/, "");
}

/** A file's text, or that of stdin for "-". Stops reading as soon as there is too much. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const source = path === "-" ? "The input" : path;
  if (path !== "-") requireFile(path);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (path === "-" ? Bun.stdin : Bun.file(path)).stream()) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) {
      const limit = Math.floor(maxBytes / 1024);
      throw new Exit(EXIT.usage, `${source} is over ${limit} KiB. Send it in parts, or send the path of a file.`);
    }
  }
  return decodeInput(Buffer.concat(chunks), source);
}

function requireFile(path: string): void {
  try {
    accessSync(path, constants.R_OK);
  } catch (error) {
    throw new Exit(EXIT.usage, `${path} cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }
  if (statSync(path).isDirectory()) throw new Exit(EXIT.usage, `${path} is a folder. Name the files in it.`);
}
