/**
 * The driver that talks to glibc itself.
 *
 * It holds the slave open as well as the master, so output never ends by itself: a program may close its standard
 * streams and open /dev/tty later. The end is the first program's exit, which SIGCHLD reports, after whatever output
 * the kernel still holds. Jobs that outlive it do not delay that.
 */

import { isRunning } from "../../common/home/processes.ts";
import type {
  Belonging,
  LineMode,
  Listening,
  Pty,
  PtyEvents,
  PtyExit,
  PtyOptions,
  RunningProgram,
  SpawnPty,
} from "../../protocol/pty.ts";
import type { SavedPty } from "../../protocol/saved.ts";
import { checkOptions, launchFailure } from "./failure.ts";
import * as glibc from "./glibc.ts";
import { PtyWriter } from "./input.ts";
import { OUTPUT_SIGNAL, PtyReader } from "./output.ts";
import * as posix from "./posix.ts";
import { ProcessTree } from "./tree.ts";

const unreaped = new Set<LibcPty>();
/** Listening for a signal does not keep this process running, but a terminal should. */
const keepAlive = setInterval(() => {}, 2 ** 30).unref();

/** Holds the PTYs too, and is the parent of the programs that an earlier host started. */
export interface Custodian {
  keep(pid: number, descriptors: number[]): void;
  exited(pid: number, exit: PtyExit): void;
  drop(pid: number): void;
  exitOf(pid: number): PtyExit | undefined;
}

let custodian: Custodian | undefined;
/** Set once a program is not this process's child. If its parent has died too, nobody tells of its end. */
let polling: Timer | undefined;
const POLL_MS = 2000;
const TELLING_TRIES = 100;

export function entrust(to: Custodian): void {
  custodian = to;
}

process.on("SIGCHLD", () => {
  for (const pty of unreaped) queueMicrotask(() => pty.reap());
});

type Opened = Pick<SavedPty, "pid" | "descriptors">;

export const spawn: SpawnPty = (options, events) => new LibcPty(open(options), options, events);

/**
 * Takes over a PTY from this process's last program. Nothing is read, written or reaped before the next pass of the
 * event loop.
 */
export function adopt(saved: SavedPty, belonging: Belonging, events: PtyEvents): Pty {
  const pty = new LibcPty(saved, belonging, events);
  pty.restore(saved);
  return pty;
}

function open(options: PtyOptions): Opened {
  checkOptions(options);
  const descriptors = { master: -1, slave: -1 };
  try {
    descriptors.master = glibc.openMaster();
    const path = posix.slavePath(descriptors.master);
    descriptors.slave = glibc.openSlave(path);
    glibc.setSize(descriptors.master, options.cols, options.rows);
    posix.enableUtf8(descriptors.master);
    return { pid: glibc.spawnOn(path, options), descriptors };
  } catch (error) {
    closeAll(descriptors.slave, descriptors.master);
    throw launchFailure(options, error);
  }
}

function closeAll(...descriptors: number[]): void {
  for (const fd of descriptors) if (fd >= 0) glibc.close(fd);
}

class LibcPty implements Pty {
  readonly pid: number;
  readonly #master: number;
  readonly #slave: number;
  readonly #events: PtyEvents;
  readonly #tree: ProcessTree;
  readonly #output: PtyReader;
  readonly #input = new PtyWriter((bytes) => glibc.write(this.#master, bytes));
  /** Once false, the descriptors' numbers may belong to another terminal. */
  #open: boolean;
  #closing: Promise<void> | null = null;
  #foreign = false;
  #missed = 0;

  constructor({ pid, descriptors }: Opened, belonging: Belonging, events: PtyEvents) {
    this.pid = pid;
    this.#master = descriptors?.master ?? -1;
    this.#slave = descriptors?.slave ?? -1;
    this.#open = descriptors !== null;
    this.#events = events;
    this.#tree = new ProcessTree(pid, belonging);
    this.#output = new PtyReader(this.#master, events);
    if (!this.#open) return;
    glibc.claim(this.#master, OUTPUT_SIGNAL);
    custodian?.keep(pid, [this.#master, this.#slave]);
    this.#output.start();
    unreaped.add(this);
    keepAlive.ref();
  }

  save(): SavedPty {
    const descriptors = this.#open ? { master: this.#master, slave: this.#slave } : null;
    return { pid: this.pid, descriptors, unwritten: this.#input.unwritten, tree: this.#tree.save() };
  }

  restore({ tree, unwritten }: SavedPty): void {
    this.#tree.restore(tree, this.#open);
    if (this.#open) this.#input.restore(unwritten);
    else this.#input.end();
    // The child may have exited during the renewal, when nothing listened for SIGCHLD.
    setImmediate(() => this.reap());
  }

  write(bytes: Uint8Array, signal?: AbortSignal): Promise<number> {
    this.#output.expectAnswer();
    return this.#input.push(bytes, signal);
  }

  resize(cols: number, rows: number): void {
    if (this.#open) glibc.setSize(this.#master, cols, rows);
  }

  pause(): void {
    if (!this.#closing) this.#output.stop();
  }

  resume(): void {
    if (this.#open) this.#output.start();
  }

  lineMode(): LineMode | null {
    return this.#open ? posix.lineMode(this.#master) : null;
  }

  unreadInput(): number | null {
    return this.#open ? posix.unreadInput(this.#slave) : null;
  }

  isStalled(): boolean {
    return this.#open && this.#tree.isStalled();
  }

  hasForegroundJob(): boolean | null {
    return this.#open ? posix.hasForegroundJob(this.#master, this.#tree.line) : null;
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
    // Output is read again, so that a program that prints while exiting does not block.
    this.resume();
    this.#closing ??= this.#tree.end().then(async () => {
      this.reap();
      // The keeper tells of the exit a moment later.
      for (let tries = 0; this.#foreign && this.#open && tries < TELLING_TRIES; tries++) await Bun.sleep(5);
      this.#end({ exitCode: null, signal: null });
    });
    return this.#closing;
  }

  reap(): void {
    const exit = unreaped.has(this) ? this.#collect() : null;
    if (!exit) return;
    unreaped.delete(this);
    if (unreaped.size === 0) keepAlive.unref();
    this.#tree.leaderReaped();
    this.#end(exit);
  }

  /** For a program that has gone, and whose exit nobody has told of since the last poll. */
  poll(): void {
    if (!this.#foreign) return;
    this.#missed = isRunning(this.pid) ? 0 : this.#missed + 1;
    if (this.#missed > 0) this.reap();
  }

  /** The keeper hears of an exit before it is collected, so that a crash in between cannot lose it. */
  #collect(): PtyExit | null | undefined {
    const child = this.#foreign ? undefined : glibc.peekExit(this.pid);
    if (child) custodian?.exited(this.pid, child.exit);
    if (child !== undefined) return child && glibc.reap(this.pid);
    this.#foreign = true;
    if (!polling) {
      polling = setInterval(() => {
        for (const pty of unreaped) pty.poll();
      }, POLL_MS).unref();
    }
    return custodian?.exitOf(this.pid) ?? (this.#missed > 1 ? { exitCode: null, signal: null } : null);
  }

  #end(exit: PtyExit): void {
    if (!this.#open) return;
    this.#open = false;
    this.#input.end();
    try {
      this.#output.drain();
    } finally {
      this.#output.stop();
      closeAll(this.#slave, this.#master);
      this.#events.exit(exit);
      custodian?.drop(this.pid);
    }
  }
}
