/** Replacing this process's program while it keeps its pid, its children and chosen descriptors. Linux and glibc only. */
import { dlopen } from "bun:ffi";
import { readdirSync, statSync } from "node:fs";
import { ownCommand } from "../../common/programs/own-command.ts";
import { checked, cString, cStrings, reap } from "./glibc.ts";
import { C_LIBRARY } from "./posix.ts";
import { childrenOf } from "./processes.ts";

const F_SETFD = 2;
const F_SETLK = 6;
const FD_CLOEXEC = 1;
const [F_WRLCK, F_UNLCK] = [1, 2];
const MFD_CLOEXEC = 1;
const FLOCK_BYTES = 32;

const c = dlopen(C_LIBRARY, {
  execve: { args: ["ptr", "ptr", "ptr"], returns: "i32" },
  fcntl: { args: ["i32", "i32", "i64"], returns: "i32" },
  memfd_create: { args: ["ptr", "u32"], returns: "i32" },
}).symbols;
const locking = dlopen(C_LIBRARY, { fcntl: { args: ["i32", "i32", "ptr"], returns: "i32" } }).symbols;

/** A file that exists only in memory. */
export function openMemoryFile(): number {
  return checked(c.memfd_create(cString("yard-state"), MFD_CLOEXEC));
}

function openDescriptors(): number[] {
  return readdirSync("/proc/self/fd").map(Number);
}

export function descriptorsOf(path: string): number[] {
  const { dev, ino } = statSync(path);
  return openDescriptors().filter((fd) => {
    const file = statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false });
    return file?.dev === dev && file.ino === ino;
  });
}

/** No program that this process starts, or becomes, inherits any descriptor but these and the standard three. */
export function passOnOnly(kept: number[]): void {
  for (const fd of openDescriptors()) if (fd > 2) c.fcntl(fd, F_SETFD, kept.includes(fd) ? 0 : FD_CLOEXEC);
}

/** This yard, with these arguments. */
export function ownProgram(args: string[]): { path: string; argv: string[] } {
  return { path: process.execPath, argv: [...ownCommand(), ...args] };
}

/** Returns only by throwing. */
export function execute(path: string, argv: string[], env: Record<string, string | undefined>, kept: number[]): never {
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  passOnOnly(kept);
  try {
    checked(c.execve(cString(path), cStrings(argv), cStrings(variables)));
    throw new Error("execve returned");
  } finally {
    passOnOnly([]);
  }
}

/** Locks the whole file. Before Linux 5.11, a process with threads lost its locks in execve. */
export function lockAgain(fd: number): void {
  setLock(fd, F_WRLCK);
}

export function unlock(fd: number): void {
  setLock(fd, F_UNLCK);
}

function setLock(fd: number, kind: number): void {
  const range = Buffer.alloc(FLOCK_BYTES);
  range.writeInt16LE(kind);
  locking.fcntl(fd, F_SETLK, range);
}

/** Collects, as they end, the children that an earlier program started for other things than terminals. */
export function reapOtherChildren(terminals: number[]): void {
  const others = new Set(childrenOf(process.pid).filter((pid) => !terminals.includes(pid)));
  const collect = (): void => {
    for (const pid of others) if (reap(pid)) others.delete(pid);
  };
  process.on("SIGCHLD", collect);
  collect();
}
