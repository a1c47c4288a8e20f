/** The calls into glibc. Its constants and structure layouts here are the same on x64 and arm64. */

import { dlopen, type Pointer, ptr, read } from "bun:ffi";
import { readdirSync } from "node:fs";
import { constants } from "node:os";
import type { LineMode, PtyExit, PtyOptions } from "../protocol/pty.ts";

const LIBRARY = "libc.so.6";

const O_RDWR = 0o2;
const O_NOCTTY = 0o400;
const O_NONBLOCK = 0o4000;
const O_CLOEXEC = 0o2000000;
const TIOCSWINSZ = 0x5414;
const POLLIN = 1;
const WNOHANG = 1;
const SPAWN_SETSIGDEF = 0x04;
const SPAWN_SETSIGMASK = 0x08;
const SPAWN_SETSID = 0x80;
const IUTF8 = 0o40000;
const ICANON = 0o2;
const ECHO = 0o10;
/** Indexes of `struct termios`, read as 32-bit words. */
const INPUT_FLAGS = 0;
const LOCAL_FLAGS = 3;
const TERMIOS_WORDS = 16;
const SIGSET_BYTES = 128;
/** More than `posix_spawnattr_t` and `posix_spawn_file_actions_t` take. */
const OPAQUE_BYTES = 512;
/** The line discipline's buffer, less one byte for the newline. */
const MAX_LINE_BYTES = 4095;

if (process.platform !== "linux") throw new Error("it needs Linux");

const c = dlopen(LIBRARY, {
  __errno_location: { returns: "ptr" },
  posix_openpt: { args: ["i32"], returns: "i32" },
  unlockpt: { args: ["i32"], returns: "i32" },
  ptsname_r: { args: ["i32", "ptr", "u64"], returns: "i32" },
  open: { args: ["ptr", "i32"], returns: "i32" },
  close: { args: ["i32"], returns: "i32" },
  read: { args: ["i32", "ptr", "u64"], returns: "i32" },
  write: { args: ["i32", "ptr", "u64"], returns: "i32" },
  poll: { args: ["ptr", "u64", "i32"], returns: "i32" },
  ioctl: { args: ["i32", "u64", "ptr"], returns: "i32" },
  tcgetattr: { args: ["i32", "ptr"], returns: "i32" },
  tcsetattr: { args: ["i32", "i32", "ptr"], returns: "i32" },
  tcgetpgrp: { args: ["i32"], returns: "i32" },
  waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" },
  posix_spawn: { args: ["ptr", "ptr", "ptr", "ptr", "ptr", "ptr"], returns: "i32" },
  posix_spawnattr_init: { args: ["ptr"], returns: "i32" },
  posix_spawnattr_setflags: { args: ["ptr", "i16"], returns: "i32" },
  posix_spawnattr_setsigdefault: { args: ["ptr", "ptr"], returns: "i32" },
  posix_spawn_file_actions_init: { args: ["ptr"], returns: "i32" },
  posix_spawn_file_actions_destroy: { args: ["ptr"], returns: "i32" },
  posix_spawn_file_actions_addopen: { args: ["ptr", "i32", "ptr", "i32", "u32"], returns: "i32" },
  posix_spawn_file_actions_adddup2: { args: ["ptr", "i32", "i32"], returns: "i32" },
  posix_spawn_file_actions_addclose: { args: ["ptr", "i32"], returns: "i32" },
  posix_spawn_file_actions_addchdir_np: { args: ["ptr", "ptr"], returns: "i32" },
}).symbols;

const errnoAddress = c.__errno_location() as Pointer;
const errno = (): number => read.i32(errnoAddress);

function nameIn(table: object, number: number): string | undefined {
  return Object.entries(table).find(([, value]) => value === number)?.[0];
}

/** An error like those of node:fs, whose `code` is a name such as "EMFILE". */
function systemError(number: number): Error {
  const code = nameIn(constants.errno, number) ?? `error ${number}`;
  return Object.assign(new Error(code), { code });
}

function checked(result: number): number {
  if (result < 0) throw systemError(errno());
  return result;
}

const cString = (text: string): Buffer => Buffer.from(`${text}\0`);

/** A NULL-ended `char *[]` with its strings behind it in the same buffer, so that one reference keeps all alive. */
function cStrings(texts: string[]): Buffer {
  let at = (texts.length + 1) * 8;
  const block = Buffer.alloc(texts.reduce((size, text) => size + Buffer.byteLength(text) + 1, at));
  const base = ptr(block);
  texts.forEach((text, index) => {
    block.writeBigUInt64LE(BigInt(base + at), index * 8);
    at += block.write(text, at) + 1;
  });
  return block;
}

/** One call since glibc 2.34. Before that, one for each descriptor that is open now. */
const closeFrom = ((): ((actions: Uint8Array, lowest: number) => void) => {
  try {
    return dlopen(LIBRARY, { posix_spawn_file_actions_addclosefrom_np: { args: ["ptr", "i32"], returns: "i32" } })
      .symbols.posix_spawn_file_actions_addclosefrom_np;
  } catch {
    return (actions, lowest) => {
      for (const fd of readdirSync("/proc/self/fd").map(Number)) {
        if (fd >= lowest) c.posix_spawn_file_actions_addclose(actions, fd);
      }
    };
  }
})();

const attributes = new Uint8Array(OPAQUE_BYTES);
c.posix_spawnattr_init(attributes);
c.posix_spawnattr_setflags(attributes, SPAWN_SETSID | SPAWN_SETSIGDEF | SPAWN_SETSIGMASK);
// Not sigfillset: it leaves out glibc's two private signals, which the program would then start with ignored.
c.posix_spawnattr_setsigdefault(attributes, new Uint8Array(SIGSET_BYTES).fill(0xff));

export function openMaster(): number {
  return checked(c.posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
}

export function slavePath(master: number): string {
  const name = Buffer.alloc(64);
  checked(c.unlockpt(master));
  const failure = c.ptsname_r(master, name, name.length);
  if (failure) throw systemError(failure);
  return name.toString("latin1", 0, name.indexOf(0));
}

export function openSlave(path: string): number {
  return checked(c.open(cString(path), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
}

export function close(fd: number): void {
  c.close(fd);
}

/** Starts a session leader. Opening the slave, as its first terminal, makes that its controlling terminal. */
export function spawnOn(slave: string, { argv, cwd, env }: PtyOptions): number {
  const actions = new Uint8Array(OPAQUE_BYTES);
  c.posix_spawn_file_actions_init(actions);
  try {
    c.posix_spawn_file_actions_addopen(actions, 0, cString(slave), O_RDWR, 0);
    c.posix_spawn_file_actions_adddup2(actions, 0, 1);
    c.posix_spawn_file_actions_adddup2(actions, 0, 2);
    c.posix_spawn_file_actions_addchdir_np(actions, cString(cwd));
    closeFrom(actions, 3);
    const pid = new Int32Array(1);
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const failure = c.posix_spawn(
      pid,
      cString(argv[0] ?? ""),
      actions,
      attributes,
      cStrings(argv),
      cStrings(variables),
    );
    if (failure) throw systemError(failure);
    return pid[0] as number;
  } finally {
    c.posix_spawn_file_actions_destroy(actions);
  }
}

/** How many bytes the kernel took: 0 when it has no room. */
export function write(fd: number, bytes: Uint8Array): number {
  return Math.max(0, c.write(fd, bytes, bytes.length));
}

export function isReadable(fd: number): boolean {
  return c.poll(Int32Array.of(fd, POLLIN), 1, 0) > 0;
}

export function setSize(fd: number, cols: number, rows: number): void {
  c.ioctl(fd, TIOCSWINSZ, Uint16Array.of(rows, cols, 0, 0));
}

function termios(fd: number): Uint32Array | null {
  const words = new Uint32Array(TERMIOS_WORDS);
  return c.tcgetattr(fd, words) === 0 ? words : null;
}

/** Makes Backspace erase a whole character, not its last byte, for programs that leave line editing to the kernel. */
export function enableUtf8(fd: number): void {
  const words = termios(fd);
  if (!words) return;
  words[INPUT_FLAGS] = (words[INPUT_FLAGS] as number) | IUTF8;
  c.tcsetattr(fd, 0, words);
}

export function lineMode(fd: number): LineMode | null {
  const flags = termios(fd)?.[LOCAL_FLAGS];
  if (flags === undefined) return null;
  return { canonical: (flags & ICANON) !== 0, echo: (flags & ECHO) !== 0, maxLineBytes: MAX_LINE_BYTES };
}

export function foregroundGroup(master: number): number | null {
  const group = c.tcgetpgrp(master);
  return group > 0 ? group : null;
}

/** Collects a child that has ended. Null while it runs. */
export function reap(pid: number): PtyExit | null {
  const status = new Int32Array(1);
  const result = c.waitpid(pid, status, WNOHANG);
  if (result === 0) return null;
  return result < 0 ? { exitCode: null, signal: null } : exitOf(status[0] as number);
}

function exitOf(status: number): PtyExit {
  const signal = status & 0x7f;
  if (signal === 0) return { exitCode: (status >> 8) & 0xff, signal: null };
  return { exitCode: null, signal: nameIn(constants.signals, signal) ?? `SIG${signal}` };
}
