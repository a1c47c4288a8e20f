/** The calls that only the libc driver makes. They need Linux and glibc 2.29, on x64 or arm64. */

import { dlopen, type Pointer, read as peek, ptr } from "bun:ffi";
import { readdirSync } from "node:fs";
import { constants } from "node:os";
import type { PtyExit, PtyOptions } from "../../protocol/pty.ts";
import { C_LIBRARY, exitOf, nameIn, requireGlibc } from "./posix.ts";

const O_RDWR = 0o2;
const O_NOCTTY = 0o400;
const O_NONBLOCK = 0o4000;
const O_ASYNC = 0o20000;
const O_CLOEXEC = 0o2000000;
const TIOCSWINSZ = 0x5414;
const F_SETFL = 4;
const F_SETOWN = 8;
const F_SETSIG = 10;
const EPOLL_CTL_ADD = 1;
const EPOLL_CTL_DEL = 2;
const EPOLLIN = 1;
/** `struct epoll_event` in 32-bit words, and where its data starts: it is packed on x64 alone. */
const [EVENT_WORDS, EVENT_DATA] = process.arch === "x64" ? [3, 1] : [4, 2];
/** Linux's default limit on the number of PTYs. */
const MAX_EVENTS = 4096;
const WNOHANG = 1;
const [P_ALL, P_PID, WEXITED, WNOWAIT, CLD_EXITED] = [0, 1, 4, 0x1000000, 1];
const SPAWN_SETSIGDEF = 0x04;
const SPAWN_SETSIGMASK = 0x08;
const SPAWN_SETSID = 0x80;
const SIGSET_BYTES = 128;
/** Larger than both `posix_spawnattr_t` and `posix_spawn_file_actions_t`. */
const OPAQUE_BYTES = 512;

requireGlibc();

const c = dlopen(C_LIBRARY, {
  __errno_location: { returns: "ptr" },
  posix_openpt: { args: ["i32"], returns: "i32" },
  unlockpt: { args: ["i32"], returns: "i32" },
  open: { args: ["ptr", "i32"], returns: "i32" },
  close: { args: ["i32"], returns: "i32" },
  read: { args: ["i32", "ptr", "u32"], returns: "i32" },
  write: { args: ["i32", "ptr", "u32"], returns: "i32" },
  ioctl: { args: ["i32", "u64", "ptr"], returns: "i32" },
  fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
  epoll_create1: { args: ["i32"], returns: "i32" },
  epoll_ctl: { args: ["i32", "i32", "i32", "ptr"], returns: "i32" },
  epoll_wait: { args: ["i32", "ptr", "i32", "i32"], returns: "i32" },
  waitid: { args: ["i32", "i32", "ptr", "i32"], returns: "i32" },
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
const errno = (): number => peek.i32(errnoAddress);

/** An error like those of node:fs, whose `code` is a name such as "EMFILE". */
function systemError(number: number): Error {
  const code = nameIn(constants.errno, number) ?? `error ${number}`;
  return Object.assign(new Error(code), { code });
}

export function checked(result: number): number {
  if (result < 0) throw systemError(errno());
  return result;
}

export const cString = (text: string): Buffer => Buffer.from(`${text}\0`);

/** A NULL-ended `char *[]` with its strings behind it in the same buffer, so that one reference keeps all alive. */
export function cStrings(texts: string[]): Buffer {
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
    return dlopen(C_LIBRARY, { posix_spawn_file_actions_addclosefrom_np: { args: ["ptr", "i32"], returns: "i32" } })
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
  const master = checked(c.posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  c.unlockpt(master);
  return master;
}

/** `signal` is what this process is sent when output arrives on the master while it is watched. */
export function claim(master: number, signal: number): void {
  c.fcntl(master, F_SETOWN, process.pid);
  c.fcntl(master, F_SETSIG, signal);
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

/** How many bytes were read into `buffer`, from `at` on: 0 when there are none. */
export function read(fd: number, buffer: Uint8Array, at: number): number {
  return Math.max(0, c.read(fd, at === 0 ? buffer : buffer.subarray(at), buffer.length - at));
}

const epoll = checked(c.epoll_create1(O_CLOEXEC));
const events = new Int32Array(EVENT_WORDS * MAX_EVENTS);

export function watch(master: number, on: boolean): void {
  const event = new Int32Array(EVENT_WORDS);
  event[0] = EPOLLIN;
  event[EVENT_DATA] = master;
  c.fcntl(master, F_SETFL, on ? O_NONBLOCK | O_ASYNC : O_NONBLOCK);
  c.epoll_ctl(epoll, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, master, event);
}

/** The watched masters that have output. Never waits. */
export function readableMasters(): number[] {
  const masters: number[] = [];
  const count = c.epoll_wait(epoll, events, MAX_EVENTS, 0);
  for (let index = 0; index < count; index++) masters.push(events[index * EVENT_WORDS + EVENT_DATA] as number);
  return masters;
}

export function setSize(fd: number, cols: number, rows: number): void {
  c.ioctl(fd, TIOCSWINSZ, Uint16Array.of(rows, cols, 0, 0));
}

/** This child, or any, if it has ended. It is left to be collected. Undefined if there is no such child. */
export function peekExit(pid?: number): { pid: number; exit: PtyExit } | null | undefined {
  const info = new Int32Array(32);
  if (c.waitid(pid ? P_PID : P_ALL, pid ?? 0, info, WEXITED | WNOHANG | WNOWAIT) < 0) return undefined;
  const [, , code, , child, , status = 0] = info;
  return child ? { pid: child, exit: exitOf(code === CLD_EXITED ? status << 8 : status) } : null;
}

/** Collects a child that has ended. Null while it runs. */
export function reap(pid: number): PtyExit | null {
  const status = new Int32Array(1);
  const result = c.waitpid(pid, status, WNOHANG);
  if (result === 0) return null;
  return result < 0 ? { exitCode: null, signal: null } : exitOf(status[0] as number);
}
