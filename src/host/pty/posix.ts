/** The terminal calls that both drivers use. They work with glibc, with musl and on macOS. */

import { dlopen } from "bun:ffi";
import { constants } from "node:os";
import type { LineMode, PtyExit } from "../../protocol/pty.ts";

/** `localFlags` is where c_lflag lies in `struct termios`, in 32-bit words. `maxLineBytes` leaves room for the newline. */
const OS =
  process.platform === "darwin"
    ? { localFlags: 6, ICANON: 0x100, TCOOFF: 1, TCOON: 2, maxLineBytes: 1023 }
    : { localFlags: 3, ICANON: 0x2, TCOOFF: 0, TCOON: 1, maxLineBytes: 4095 };
const ECHO = 0x8;
const IUTF8 = 0x4000;
const TERMIOS_WORDS = 32;
const LINUX_FIONREAD = 0x541b;

// musl's loader accepts glibc's file name too.
export const C_LIBRARY = process.platform === "darwin" ? "/usr/lib/libSystem.B.dylib" : "libc.so.6";

const load = () =>
  dlopen(C_LIBRARY, {
    getsid: { args: ["i32"], returns: "i32" },
    ioctl: { args: ["i32", "u64", "ptr"], returns: "i32" },
    ptsname: { args: ["i32"], returns: "cstring" },
    syscall: { args: ["i64", "i64", "i64"], returns: "i32" },
    tcflow: { args: ["i32", "i32"], returns: "i32" },
    tcgetattr: { args: ["i32", "ptr"], returns: "i32" },
    tcgetpgrp: { args: ["i32"], returns: "i32" },
    tcgetsid: { args: ["i32"], returns: "i32" },
    tcsetattr: { args: ["i32", "i32", "ptr"], returns: "i32" },
  }).symbols;

let symbols: ReturnType<typeof load> | undefined;

/** Loaded on first use, so that Windows can import this file. */
function c(): ReturnType<typeof load> {
  symbols ??= load();
  return symbols;
}

/** musl lays some structures out differently, and a layer that imitates glibc on it claims a much older version. */
export function requireGlibc(library = C_LIBRARY): void {
  if (process.platform !== "linux") throw new Error("it needs Linux");
  let version = "0";
  try {
    version = String(dlopen(library, { gnu_get_libc_version: { returns: "cstring" } }).symbols.gnu_get_libc_version());
  } catch {
    // Only glibc has that function.
  }
  const [major = 0, minor = 0] = version.split(".").map(Number);
  if (major * 1000 + minor < 2029) throw new Error("it needs glibc 2.29 or newer");
}

export function slavePath(master: number): string {
  return String(c().ptsname(master));
}

function termios(fd: number): Uint32Array | null {
  const words = new Uint32Array(TERMIOS_WORDS);
  return c().tcgetattr(fd, words) === 0 ? words : null;
}

/**
 * Makes Backspace erase a whole character, not its last byte, for programs that leave line editing to the kernel. On macOS
 * it must be given the slave: setting modes on a master discards the output that is waiting there.
 */
export function enableUtf8(fd: number): void {
  const words = termios(fd);
  if (!words) return;
  words[0] = (words[0] as number) | IUTF8;
  c().tcsetattr(fd, 0, words);
}

export function lineMode(fd: number): LineMode | null {
  const flags = termios(fd)?.[OS.localFlags];
  if (flags === undefined) return null;
  return { canonical: (flags & OS.ICANON) !== 0, echo: (flags & ECHO) !== 0, maxLineBytes: OS.maxLineBytes };
}

export function hasForegroundJob(master: number, own: number[]): boolean | null {
  const group = c().tcgetpgrp(master);
  return group > 0 ? !own.includes(group) : null;
}

/** Linux only: ioctl is variadic, and Apple silicon passes such arguments in a way that bun:ffi cannot. */
export function unreadInput(slave: number): number | null {
  const count = new Int32Array(1);
  return process.platform === "linux" && c().ioctl(slave, LINUX_FIONREAD, count) === 0 ? (count[0] as number) : null;
}

/** While output is stopped, the terminal's programs block in their next write. */
export function stopOutput(slave: number, stopped: boolean): void {
  c().tcflow(slave, stopped ? OS.TCOOFF : OS.TCOON);
}

/** The session that a master's terminal belongs to, or -1. */
export function sessionOn(master: number): number {
  return c().tcgetsid(master);
}

export function sessionOf(pid: number): number {
  return c().getsid(pid);
}

export function nameIn(table: object, number: number): string | undefined {
  return Object.entries(table).find(([, value]) => value === number)?.[0];
}

export function exitOf(waitStatus: number): PtyExit {
  const signal = waitStatus & 0x7f;
  if (signal === 0) return { exitCode: (waitStatus >> 8) & 0xff, signal: null };
  return { exitCode: null, signal: nameIn(constants.signals, signal) ?? `SIG${signal}` };
}

const SYS_PIDFD_OPEN = 434;
const PIDFD_GET_INFO = 0xc040ff0b;
const PIDFD_INFO_EXIT = 0x8;
/** `struct pidfd_info` in 32-bit words: the mask comes first and the wait status last. */
const PIDFD_INFO_WORDS = 16;

/** A descriptor for a process, on Linux. Null where there are none, or if the process is gone. */
export function openPidfd(pid: number): number | null {
  const fd = process.platform === "linux" ? c().syscall(SYS_PIDFD_OPEN, pid, 0) : -1;
  return fd < 0 ? null : fd;
}

/** From Linux 6.15, a pidfd keeps the status of a process that somebody else has reaped. */
export function exitByPidfd(pidfd: number): PtyExit | null {
  const info = new Int32Array(PIDFD_INFO_WORDS);
  info[0] = PIDFD_INFO_EXIT;
  const known = c().ioctl(pidfd, PIDFD_GET_INFO, info) === 0 && (info[0] & PIDFD_INFO_EXIT) !== 0;
  return known ? exitOf(info[PIDFD_INFO_WORDS - 1] as number) : null;
}
