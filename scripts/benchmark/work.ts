/** What the terminals are made to print: the same bytes in every run. */
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MB } from "./figures.ts";
import { ROWS } from "./session.ts";

const LEVELS = ["\x1b[32mINFO \x1b[0m", "\x1b[34mDEBUG\x1b[0m", "\x1b[1;33mWARN \x1b[0m", "\x1b[1;31mERROR\x1b[0m"];
const WORDS = ["编译中", "テスト", "완료", "worker", "queue", "données", "──────", "cache"];

function logLine(index: number): string {
  const time = new Date(1_700_000_000_000 + index * 37).toISOString();
  const request = `\x1b[36mGET\x1b[0m /api/orders/${(index * 7919) % 100_000}?page=${index % 50}`;
  return `\x1b[2m${time}\x1b[0m ${LEVELS[index % 4]} ${request} status=200 took=${index % 997}ms line=${index}\n`;
}

/** With random ids, so that it compresses about as well as real logs do. `logs` compresses more than twice as well. */
function tracedLine(index: number): string {
  return logLine(index)
    .replace("line=", `trace=${Bun.MD5.hash(String(index), "hex")} line=`)
    .replace(" status=200", "");
}

/** Every row is addressed, coloured in pieces and cleared to its end, as htop and editors do. */
function redraw(index: number): string {
  let text = "";
  for (let row = 0; row < ROWS - 1; row++) {
    text += `\x1b[${row + 1};1H\x1b[48;5;${232 + ((index + row) % 8)}m`;
    for (let column = 0; column < 7; column++) {
      const seed = index * 31 + row * 7 + column;
      const color = column % 3 === 0 ? `2;${seed % 256};${(seed * 3) % 256};200` : `5;${seed % 256}`;
      text += `\x1b[38;${color}m${WORDS[seed % WORDS.length]} ${String(seed % 99_991).padStart(5)}  `;
    }
    text += "\x1b[0m\x1b[K";
  }
  return text;
}

const PIECES = { logs: logLine, traces: tracedLine, redraws: redraw };
export type Work = keyof typeof PIECES;

/** The path of a file with this many megabytes of it. */
export function workFile(dir: string, work: Work, megabytes: number): string {
  const path = join(dir, `${work}-${megabytes}`);
  if (existsSync(path)) return path;
  const bytes = Buffer.alloc(megabytes * MB + MB);
  let length = 0;
  for (let index = 0; length < megabytes * MB; index++) length += bytes.write(PIECES[work](index), length);
  writeFileSync(path, bytes.subarray(0, length));
  return path;
}
