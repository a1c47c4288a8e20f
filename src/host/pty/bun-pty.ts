/**
 * The one file that knows bun-pty, its private parts included. The contract test fails if an upgrade moves them.
 *
 * Left alone, the library decodes output as UTF-8 and reads in a loop of its own, which polls every 8 ms and does not
 * yield while output keeps coming. Here its decoder hands over the bytes instead, and the loop runs only inside `read`.
 * Its thread queues output without limit. A patch in `patches/` lets one read take megabytes of that, not 4 KiB.
 */

import { type IPty, spawn } from "bun-pty";
import { MAX_OUTPUT_FRAME_BYTES } from "../../protocol/limits.ts";
import type { PtyOptions } from "../../protocol/pty.ts";

interface Internals {
  _decoder: { decode(bytes?: Uint8Array): string };
  /** The loop runs while this is true, and will not start if it is true already. */
  _readLoop: boolean;
  /** The library's read loop. It runs synchronously until there is nothing to read. */
  _startReadLoop(): Promise<void>;
}

export class BunPty {
  readonly pid: number;
  /** Set by the `read` that finds the end of the output. Negative if unknown, and 1 for death by any signal. */
  exitCode: number | null = null;
  readonly #pty: IPty & Internals;
  #backlog = new Uint8Array();

  constructor({ argv: [program = "", ...args], cwd, env, cols, rows }: PtyOptions) {
    this.#pty = spawn(program, args, { name: env.TERM ?? "", cwd, env, cols, rows }) as IPty & Internals;
    this.pid = this.#pty.pid;
    this.#pty._readLoop = true;
    this.#pty._decoder = { decode: (bytes) => this.#collect(bytes) };
    this.#pty.onExit(({ exitCode }) => {
      this.exitCode ??= exitCode;
    });
  }

  /** How many bytes are known to be waiting. */
  get backlog(): number {
    return this.#backlog.length;
  }

  /** What has arrived, up to MAX_OUTPUT_FRAME_BYTES. Call it only from a later task than the constructor's. */
  read(): Uint8Array {
    if (this.backlog === 0) {
      this.#pty._readLoop = false;
      void this.#pty._startReadLoop();
      this.#pty._readLoop = false;
    }
    const bytes = this.#backlog.subarray(0, MAX_OUTPUT_FRAME_BYTES);
    this.#backlog = bytes.length < this.backlog ? this.#backlog.subarray(bytes.length) : new Uint8Array();
    return bytes;
  }

  /** Queues without limit. The library asks for a string, but passes it to `Buffer.from`, which copies bytes as they are. */
  write(bytes: Uint8Array): void {
    this.#pty.write(bytes as unknown as string);
  }

  resize(cols: number, rows: number): void {
    this.#pty.resize(cols, rows);
  }

  /**
   * The library frees a terminal only in `kill`, which also sends its pid a SIGHUP. Call this at once, before the pid
   * can be reused.
   */
  free(): void {
    this.#pty.kill();
  }

  #collect(bytes: Uint8Array | undefined): string {
    if (bytes) {
      this.#backlog = new Uint8Array(bytes);
      this.#pty._readLoop = false;
    }
    return "";
  }
}
