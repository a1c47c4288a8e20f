/** The system calls of a keeper and its host: a socket that carries descriptors, shared memory, and children. Linux and glibc only. */
import { dlopen, type Pointer, ptr, toArrayBuffer } from "bun:ffi";
import { constants } from "node:os";
import { checked, cString, cStrings } from "./glibc.ts";
import { C_LIBRARY } from "./posix.ts";

const AF_UNIX = 1;
const SOCK_SEQPACKET = 5;
const SOCK_CLOEXEC = 0o2000000;
const [SOL_SOCKET, SCM_RIGHTS] = [1, 1];
const [MSG_DONTWAIT, MSG_NOSIGNAL, MSG_CMSG_CLOEXEC] = [0x40, 0x4000, 0x40000000];
const [F_SETFL, F_SETOWN, F_SETSIG, O_ASYNC] = [4, 8, 10, 0o20000];
const [PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER] = [1, 36];
const [READ_AND_WRITE, MAP_SHARED] = [3, 1];
/** FALLOC_FL_KEEP_SIZE and FALLOC_FL_PUNCH_HOLE. */
const PUNCH_HOLE = 3;
/** The size of `struct cmsghdr`, which the descriptors follow. */
const CONTROL_HEAD_BYTES = 16;
const MAX_DESCRIPTORS = 2;
const MAX_MESSAGE_BYTES = 64 * 1024;

const c = dlopen(C_LIBRARY, {
  fallocate: { args: ["i32", "i32", "i64", "i64"], returns: "i32" },
  fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
  mmap: { args: ["ptr", "u64", "i32", "i32", "i32", "i64"], returns: "i64" },
  posix_spawn: { args: ["ptr", "ptr", "ptr", "ptr", "ptr", "ptr"], returns: "i32" },
  prctl: { args: ["i32", "u64", "u64", "u64", "u64"], returns: "i32" },
  recvmsg: { args: ["i32", "ptr", "i32"], returns: "i32" },
  sendmsg: { args: ["i32", "ptr", "i32"], returns: "i32" },
  socketpair: { args: ["i32", "i32", "i32", "ptr"], returns: "i32" },
}).symbols;

export function socketPair(): [number, number] {
  const pair = new Int32Array(2);
  checked(c.socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair));
  return [pair[0] as number, pair[1] as number];
}

/** This process gets SIGURG whenever a message arrives. */
export function signalMessages(socket: number): void {
  c.fcntl(socket, F_SETOWN, process.pid);
  c.fcntl(socket, F_SETSIG, constants.signals.SIGURG);
  c.fcntl(socket, F_SETFL, O_ASYNC);
}

const text = Buffer.alloc(MAX_MESSAGE_BYTES);
const control = Buffer.alloc(CONTROL_HEAD_BYTES + 4 * MAX_DESCRIPTORS);
const vector = new BigUint64Array(2);
const header = new BigUint64Array(7);

/** `struct msghdr` over the two buffers above. */
function headerOf(textBytes: number, controlBytes: number): BigUint64Array {
  vector.set([ptr(text), textBytes].map(BigInt));
  header.set([0, 0, ptr(vector), 1, ptr(control), controlBytes, 0].map(BigInt));
  return header;
}

/** False if the other end has gone or, unless `waits`, has no room. */
export function send(socket: number, message: object, descriptors: number[], waits: boolean): boolean {
  const controlBytes = descriptors.length && CONTROL_HEAD_BYTES + 4 * descriptors.length;
  control.writeBigUInt64LE(BigInt(controlBytes));
  for (const [at, value] of [SOL_SOCKET, SCM_RIGHTS, ...descriptors].entries()) control.writeInt32LE(value, 8 + 4 * at);
  const flags = MSG_NOSIGNAL | (waits ? 0 : MSG_DONTWAIT);
  return c.sendmsg(socket, headerOf(text.write(JSON.stringify(message)), controlBytes), flags) > 0;
}

/** The messages that are waiting. */
export function* received<Message>(socket: number): Generator<[Message, descriptors: number[]]> {
  for (;;) {
    const length = c.recvmsg(socket, headerOf(text.length, control.length), MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length <= 0) return;
    const count = header[5] ? (Number(control.readBigUInt64LE()) - CONTROL_HEAD_BYTES) / 4 : 0;
    const descriptors = Array.from({ length: count }, (_, at) => control.readInt32LE(CONTROL_HEAD_BYTES + 4 * at));
    yield [JSON.parse(text.toString("utf8", 0, length)), descriptors];
  }
}

/** The children of a descendant that dies become this process's own. */
export function adoptOrphans(): void {
  c.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

export function dieWithParent(): void {
  c.prctl(PR_SET_PDEATHSIG, constants.signals.SIGKILL, 0, 0, 0);
}

/** It has this process's session, directory and inheritable descriptors. Null if it cannot be started. */
export function spawnChild(path: string, argv: string[], env: Record<string, string | undefined>): number | null {
  const pid = new Int32Array(1);
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return c.posix_spawn(pid, cString(path), null, null, cStrings(argv), cStrings(variables)) ? null : (pid[0] as number);
}

/** A part of a file, for as long as this program runs. What is stored there outlasts a crash. */
export function mapShared(file: number, offset: number, length: number): ArrayBuffer {
  const address = Number(c.mmap(null, length, READ_AND_WRITE, MAP_SHARED, file, offset));
  return toArrayBuffer(checked(address) as Pointer, 0, length);
}

/** Gives the memory of a part of a file back. It then reads as zeros. */
export function release(file: number, offset: number, length: number): void {
  c.fallocate(file, PUNCH_HOLE, offset, length);
}
