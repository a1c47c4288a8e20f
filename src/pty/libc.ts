/**
 * The driver that talks to glibc itself.
 *
 * It holds the slave open as well as the master, so reading never ends by itself: not when a program closes its
 * standard streams and later opens /dev/tty, and not only when the last background job lets go. The end is the first
 * program's exit, which SIGCHLD reports, followed by whatever output the kernel still holds.
 */

import type { LineMode, Pty, PtyEvents, PtyExit, PtyOptions, SpawnPty } from "../protocol/pty.ts";
import { checkOptions, launchFailure } from "./failure.ts";
import * as glibc from "./glibc.ts";
import { InputQueue } from "./input.ts";
import { directoryOf } from "./processes.ts";
import { ProcessTree } from "./tree.ts";

/** More than the kernel and Bun's reader hold between them: beyond this, a surviving job is doing the writing. */
const MAX_LAST_BYTES = 1024 * 1024;

interface Reader {
  read(): Promise<{ value?: Uint8Array }>;
  cancel(): Promise<void>;
}

const running = new Set<LibcPty>();

function reapChildren(): void {
  for (const pty of running) pty.reap();
}

export function loadLibcDriver(): SpawnPty {
  process.off("SIGCHLD", reapChildren).on("SIGCHLD", reapChildren);
  return (options, events) => new LibcPty(options, events);
}

class LibcPty implements Pty {
  readonly pid: number;
  readonly #master: number = -1;
  readonly #slave: number = -1;
  readonly #reader: Reader;
  readonly #events: PtyEvents;
  readonly #tree: ProcessTree;
  readonly #input = new InputQueue((bytes) => glibc.write(this.#master, bytes));
  readonly #ended = Promise.withResolvers<void>();
  #state: "running" | "reaped" | "ended" = "running";
  #paused = false;
  #reading = false;
  #bytesRead = 0;
  #closing: Promise<void> | null = null;

  constructor(options: PtyOptions, events: PtyEvents) {
    checkOptions(options);
    let reader: Reader | undefined;
    try {
      this.#master = glibc.openMaster();
      const path = glibc.slavePath(this.#master);
      this.#slave = glibc.openSlave(path);
      glibc.setSize(this.#master, options.cols, options.rows);
      glibc.enableUtf8(this.#master);
      reader = Bun.file(this.#master).stream().getReader();
      this.pid = glibc.spawnOn(path, options);
    } catch (error) {
      this.#release(reader);
      throw launchFailure(options, error);
    }
    this.#reader = reader;
    this.#events = events;
    this.#tree = new ProcessTree(this.pid);
    running.add(this);
    void this.#read();
  }

  write(bytes: Uint8Array): Promise<void> {
    return this.#input.push(bytes);
  }

  resize(cols: number, rows: number): void {
    if (this.#state === "running") glibc.setSize(this.#master, cols, rows);
  }

  pause(): void {
    this.#paused = this.#state === "running";
  }

  resume(): void {
    this.#paused = false;
    void this.#read();
  }

  lineMode(): LineMode | null {
    return this.#state === "running" ? glibc.lineMode(this.#master) : null;
  }

  hasForegroundJob(): boolean | null {
    const group = this.#state === "running" ? glibc.foregroundGroup(this.#master) : null;
    return group === null ? null : group !== this.pid;
  }

  hasJobs(): boolean {
    return this.hasForegroundJob() || this.#tree.hasJobs();
  }

  cwd(): string | null {
    return this.#state === "running" ? directoryOf(this.pid) : null;
  }

  close(): Promise<void> {
    this.#closing ??= this.#tree.end().then(() => {
      this.reap();
      if (this.#state === "running") void this.#finish({ exitCode: null, signal: null });
      return this.#ended.promise;
    });
    return this.#closing;
  }

  reap(): void {
    const exit = running.has(this) ? glibc.reap(this.pid) : null;
    if (!exit) return;
    running.delete(this);
    this.#tree.leaderReaped();
    if (this.#state === "running") void this.#finish(exit);
  }

  async #read(): Promise<void> {
    if (this.#reading) return;
    this.#reading = true;
    while (!this.#paused) {
      const { value } = await this.#reader.read().catch(() => ({ value: undefined }));
      if (!value) return;
      this.#bytesRead += value.length;
      this.#events.data(value);
    }
    this.#reading = false;
  }

  /** Delivers the last bytes, paused or not, then the exit. */
  async #finish(exit: PtyExit): Promise<void> {
    this.#state = "reaped";
    this.#input.end();
    this.resume();
    const limit = this.#bytesRead + MAX_LAST_BYTES;
    let before: number;
    do {
      before = this.#bytesRead;
      await new Promise((resolve) => setImmediate(resolve));
    } while ((this.#bytesRead > before || glibc.isReadable(this.#master)) && this.#bytesRead < limit);
    this.#state = "ended";
    this.#release(this.#reader);
    this.#ended.resolve();
    this.#events.exit(exit);
  }

  #release(reader: Reader | undefined): void {
    reader?.cancel().catch(() => {});
    for (const fd of [this.#slave, this.#master]) if (fd >= 0) glibc.close(fd);
  }
}
