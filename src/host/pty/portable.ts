/**
 * The bun-pty driver. The library reads and writes. On Linux and macOS, what it lacks is done directly on the terminal
 * device.
 * The library does not signal output, so it is polled: quickly after any activity, then less and less often.
 */

import { closeSync, constants, openSync, readdirSync } from "node:fs";
import type {
  LineMode,
  Listening,
  Pty,
  PtyEvents,
  PtyExit,
  PtyOptions,
  RunningProgram,
  SpawnPty,
} from "../../protocol/pty.ts";
import { BunPty } from "./bun-pty.ts";
import { checkOptions, launchFailure } from "./failure.ts";
import { PtyWriter } from "./input.ts";
import * as posix from "./posix.ts";
import { startingVariables } from "./processes.ts";
import { ProcessTree } from "./tree.ts";

const WINDOWS = process.platform === "win32";
/** The wait between polls is this share of the time since the last activity, from 1 ms up to the second figure. */
const POLL_SHARE = 0.1;
const SLOWEST_POLL_MS = 100;
/** How long `close` waits for the library to notice an exit, after the processes are gone or given up on. */
const EXIT_REPORT_MS = 1000;
/** Input goes to the library's unbounded queue in pieces of this size, and only while the program keeps up. */
const INPUT_PIECE_BYTES = 2048;
/** A program that is this far ahead of the host is stopped until all its output has been read. */
const MAX_BACKLOG_BYTES = 512 * 1024;
/** The master, the slave and the library's copies of them. */
const DESCRIPTORS_TO_START = 8;

// Bun ignores this signal, and bun-pty would pass that on to programs. A handler, unlike that, does not survive exec.
if (!WINDOWS) process.on("SIGXFSZ", () => {});

export const spawn: SpawnPty = (options, events) => new PortablePty(options, events);

/** bun-pty adds SHELL and this process's variables to the given ones. Only names are passed here: ps shows arguments. */
function withExactEnvironment(options: PtyOptions): PtyOptions {
  const atStart = startingVariables();
  const inherited = new Set(["SHELL", ...Object.keys(process.env), ...atStart.map((pair) => pair.split("=")[0] ?? "")]);
  const fold = (name: string): string => (WINDOWS ? name.toUpperCase() : name);
  const given = new Set(Object.keys(options.env).map(fold));
  const unwanted = [...inherited].filter((name) => name && !given.has(fold(name)));
  if (WINDOWS)
    return { ...options, env: { ...Object.fromEntries(unwanted.map((name) => [name, ""])), ...options.env } };
  // env would take a program whose path holds "=" for a variable.
  const shield = options.argv[0]?.includes("=") ? ["/usr/bin/nice", "-n", "0"] : [];
  return {
    ...options,
    argv: ["/usr/bin/env", ...unwanted.flatMap((name) => ["-u", name]), ...shield, ...options.argv],
  };
}

/** The library does not say why it failed, so this asks the OS for the same things. */
function scarcity(): unknown {
  const opened: number[] = [];
  try {
    while (opened.length < DESCRIPTORS_TO_START) {
      opened.push(openSync(opened.length === 0 ? "/dev/ptmx" : "/dev/null", constants.O_RDWR | constants.O_NOCTTY));
    }
    return null;
  } catch (error) {
    return error;
  } finally {
    for (const fd of opened) closeSync(fd);
  }
}

interface Device {
  /** The library's own descriptor. */
  master: number;
  slave: number;
  pidfd: number | null;
}

/** Null on Windows, and when the program has ended already. */
function findDevice(pid: number): Device | null {
  if (WINDOWS) return null;
  const pidfd = posix.openPidfd(pid);
  try {
    const descriptors = readdirSync("/dev/fd").map(Number);
    const master = descriptors.find((fd) => posix.sessionOn(fd) === pid);
    if (master !== undefined) {
      const slave = openSync(posix.slavePath(master), constants.O_RDWR | constants.O_NOCTTY);
      posix.enableUtf8(slave);
      return { master, slave, pidfd };
    }
  } catch {
    // The terminal works even if its device cannot be opened.
  }
  if (pidfd !== null) closeSync(pidfd);
  return null;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as { code?: string }).code === "EPERM";
  }
}

class PortablePty implements Pty {
  readonly pid: number;
  readonly #pty: BunPty;
  readonly #events: PtyEvents;
  readonly #tree: ProcessTree;
  readonly #input = new PtyWriter((bytes) => this.#handOver(bytes));
  readonly #ended = Promise.withResolvers<void>();
  #device: Device | null;
  #open = true;
  #paused = false;
  #ahead = false;
  #lastActive = performance.now();
  #cancelPoll = (): void => {};
  #closing: Promise<void> | null = null;

  constructor(options: PtyOptions, events: PtyEvents) {
    checkOptions(options);
    try {
      this.#pty = new BunPty(withExactEnvironment(options));
    } catch (error) {
      throw launchFailure(options, (WINDOWS ? null : scarcity()) ?? error);
    }
    this.pid = this.#pty.pid;
    this.#device = findDevice(this.pid);
    this.#events = events;
    this.#tree = new ProcessTree(this.pid, options);
    this.#pollSoon();
  }

  write(bytes: Uint8Array, signal?: AbortSignal): Promise<number> {
    return this.#input.push(bytes, signal);
  }

  resize(cols: number, rows: number): void {
    this.#pty.resize(cols, rows);
    this.#pollSoon();
  }

  pause(): void {
    if (!this.#closing) this.#setPaused(true);
  }

  resume(): void {
    this.#setPaused(false);
  }

  lineMode(): LineMode | null {
    return this.#device && posix.lineMode(this.#device.master);
  }

  unreadInput(): number | null {
    return this.#device && posix.unreadInput(this.#device.slave);
  }

  isStalled(): boolean {
    return this.#open && this.#tree.isStalled();
  }

  hasForegroundJob(): boolean | null {
    return this.#device && posix.hasForegroundJob(this.#device.master, this.#tree.line);
  }

  lineage(): RunningProgram[] {
    return this.#open ? this.#tree.lineage() : [];
  }

  foreground(): RunningProgram[] {
    return this.#open ? this.#tree.foreground() : [];
  }

  excuseHelpers(): void {
    this.#tree.excuseHelpers();
  }

  hasJobs(): boolean {
    return this.hasForegroundJob() || this.#tree.hasJobs();
  }

  listening(): Promise<Listening> {
    return this.#tree.listening();
  }

  cwd(): string | null {
    return this.#open ? this.#tree.cwd() : null;
  }

  close(): Promise<void> {
    this.resume();
    this.#closing ??= this.#tree.end().then(async () => {
      this.#pollSoon();
      const giveUp = setTimeout(() => this.#end(), EXIT_REPORT_MS);
      await this.#ended.promise;
      clearTimeout(giveUp);
    });
    return this.#closing;
  }

  #setPaused(paused: boolean): void {
    if (!this.#device || paused === this.#paused) return;
    this.#paused = paused;
    posix.stopOutput(this.#device.slave, paused || this.#ahead);
    this.#pollSoon();
  }

  #handOver(bytes: Uint8Array): number {
    if ((this.unreadInput() ?? 0) >= INPUT_PIECE_BYTES) return 0;
    const piece = bytes.subarray(0, INPUT_PIECE_BYTES);
    this.#pty.write(piece);
    this.#pollSoon();
    return piece.length;
  }

  #pollSoon(): void {
    this.#lastActive = performance.now();
    this.#pollIn(0);
  }

  #pollIn(ms: number): void {
    this.#cancelPoll();
    if (!this.#open) return;
    if (ms === 0) {
      const immediate = setImmediate(this.#poll);
      this.#cancelPoll = () => clearImmediate(immediate);
    } else {
      const timer = setTimeout(this.#poll, ms);
      this.#cancelPoll = () => clearTimeout(timer);
    }
  }

  readonly #poll = (): void => {
    // The last bytes and the exit are not held back by a pause.
    const bytes = this.#paused && exists(this.pid) ? null : this.#pty.read();
    this.#pace();
    if (bytes?.length) {
      this.#pollSoon();
      this.#events.data(bytes);
    } else {
      const now = performance.now();
      const wait = 1 + (now - this.#lastActive) * POLL_SHARE;
      // Idle terminals poll at the same instants, so the process wakes once for all of them.
      this.#pollIn(wait < SLOWEST_POLL_MS ? wait : SLOWEST_POLL_MS + 1 - (now % SLOWEST_POLL_MS));
    }
    if (this.#pty.exitCode !== null) this.#end();
  };

  #pace(): void {
    const wasAhead = this.#ahead;
    this.#ahead = this.#pty.backlog > (wasAhead ? 0 : MAX_BACKLOG_BYTES);
    const stopped = this.#paused || this.#ahead;
    // Stopped anew each time: on macOS any key starts the output again, as a program can anywhere.
    if (this.#device && (stopped || wasAhead)) posix.stopOutput(this.#device.slave, stopped);
  }

  #exit(): PtyExit {
    const exact = this.#device?.pidfd ? posix.exitByPidfd(this.#device.pidfd) : null;
    const code = this.#pty.exitCode ?? -1;
    // The library reports exit code 1 for death by a signal too. While the terminal is being closed, a signal is the
    // likely cause.
    return exact ?? { exitCode: code === -1 || (code === 1 && this.#closing) ? null : code, signal: null };
  }

  #end(): void {
    if (!this.#open) return;
    this.#open = false;
    const exit = this.#exit();
    this.#cancelPoll();
    this.#input.end();
    this.#tree.leaderReaped();
    if (this.#device) {
      posix.stopOutput(this.#device.slave, false);
      closeSync(this.#device.slave);
      if (this.#device.pidfd !== null) closeSync(this.#device.pidfd);
      this.#device = null;
    }
    this.#pty.free();
    this.#ended.resolve();
    this.#events.exit(exit);
  }
}
