/**
 * macOS's process table, from sysctl(3) as ps itself reads it. Running ps would hold up every terminal for tens of
 * milliseconds, and would run a program's arguments together.
 */
import { dlopen } from "bun:ffi";
import { C_LIBRARY } from "./posix.ts";

const CTL_KERN = 1;
const KERN_PROC = 14;
const KERN_PROC_ALL = 0;
const KERN_PROCARGS2 = 49;
const SSTOP = 4;
const SZOMB = 5;
/** `struct kinfo_proc`, the same on x64 and arm64: its size, and the offsets of its fields. */
const ROW_BYTES = 648;
const AT = { startSeconds: 0, startMicros: 8, state: 36, pid: 40, parent: 560, group: 564, foreground: 576 };
/** Processes may start between asking for the size and asking for the rows. */
const SPARE_BYTES = 64 * ROW_BYTES;

export interface KernelRow {
  pid: number;
  parent: number;
  group: number;
  foreground: number;
  asleep: boolean;
  started: string;
}

const load = () =>
  dlopen(C_LIBRARY, { sysctl: { args: ["ptr", "u32", "ptr", "ptr", "ptr", "u64"], returns: "i32" } }).symbols;
let symbols: ReturnType<typeof load> | undefined;

function sysctl(...name: number[]): Buffer {
  symbols ??= load();
  const size = new BigUint64Array(1);
  const ask = (into: Buffer | null): number => {
    if (symbols?.sysctl(Int32Array.from(name), name.length, into, size, null, 0) !== 0)
      throw new Error("sysctl failed");
    return Number(size[0]);
  };
  const answer = Buffer.alloc(ask(null) + SPARE_BYTES);
  size[0] = BigInt(answer.length);
  return answer.subarray(0, ask(answer));
}

export function readKernelRows(): KernelRow[] {
  return parseKernelRows(sysctl(CTL_KERN, KERN_PROC, KERN_PROC_ALL));
}

/** Leaves out zombies. Throws for rows of another layout, since signals go to the groups that they name. */
export function parseKernelRows(table: Buffer): KernelRow[] {
  const rows: KernelRow[] = [];
  for (let at = 0; at + ROW_BYTES <= table.length; at += ROW_BYTES) {
    if (table[at + AT.state] === SZOMB) continue;
    const field = (name: keyof typeof AT): number => table.readInt32LE(at + AT[name]);
    const started = `${table.readBigInt64LE(at + AT.startSeconds)}.${field("startMicros")}`;
    rows.push({
      pid: field("pid"),
      parent: field("parent"),
      group: field("group"),
      foreground: field("foreground"),
      asleep: table[at + AT.state] !== SSTOP,
      started,
    });
  }
  if (table.length % ROW_BYTES === 0 && rows.some(({ pid }) => pid === process.pid)) return rows;
  throw new Error("the process table has an unknown layout");
}

/** What a process was started with. Throws for one that is gone, or is another user's. */
export function readCommand(pid: number): { argv: string[]; variables: string[] } {
  return parseCommand(sysctl(CTL_KERN, KERN_PROCARGS2, pid));
}

/** The count of arguments, the executable's path, NULs as padding, the arguments, and then NAME=VALUE pairs. */
export function parseCommand(area: Buffer): { argv: string[]; variables: string[] } {
  const count = area.readInt32LE(0);
  const words = area
    .toString("utf8", 4)
    .replace(/^[^\0]*\0+/, "")
    .split("\0");
  return { argv: words.slice(0, count), variables: words.slice(count).filter((word) => word.includes("=")) };
}
