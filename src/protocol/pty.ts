/** The seam between `pty`, which implements it, and `terminal`, which is handed one. */
import type { ListeningPort } from "./ports.ts";
import type { SavedPty } from "./saved.ts";

export const PTY_DRIVERS = ["libc", "bun-pty"] as const;
export type PtyDriverName = (typeof PTY_DRIVERS)[number];

/** What decides, besides sessions and parents, which processes are a terminal's. */
export interface Belonging {
  /** Picks out daemons: a process with its own session that passes this test is not ended with the terminal. */
  spares?(argv: string[]): boolean;
  /** A session that has lost its tie to the terminal is still part of it, if this is true of its NAME=VALUE pairs. */
  claims?(variables: string[]): boolean;
  /** The first program is a sandbox's warden. Below it stand bubblewrap, the init, and then the terminal's own program. */
  enclosed?: boolean;
}

export interface PtyOptions extends Belonging {
  /** `argv[0]` is an absolute path. */
  argv: string[];
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Record<string, string>;
  cols: number;
  rows: number;
}

/** Both are null when the driver cannot know. */
export interface PtyExit {
  exitCode: number | null;
  /** A name such as "SIGKILL". */
  signal: string | null;
}

export interface PtyEvents {
  /** Output is about to be taken from the kernel. `data` follows, with no bytes if there were none. */
  reading?(): void;
  /** `bytes` is reused after the call. Never called before the spawn has returned. */
  data(bytes: Uint8Array): void;
  /** Once, after the last byte. */
  exit(exit: PtyExit): void;
}

/** What the kernel's line discipline is doing with input right now. */
export interface LineMode {
  /** Input is collected into lines, and the kernel cuts those longer than `maxLineBytes`. */
  canonical: boolean;
  echo: boolean;
  maxLineBytes: number;
}

export interface RunningProgram {
  argv: string[];
  /** Differs between processes, and after a process has replaced its program. */
  image: string;
}

export interface Listening {
  /** In order of port. */
  ports: ListeningPort[];
  /** How many processes the terminal has. */
  processes: number;
}

export interface Pty {
  readonly pid: number;
  /**
   * Writes keep their order. Resolves when the kernel has taken every byte, the PTY has ended or the signal has aborted,
   * to the number of bytes that were dropped. Never rejects.
   */
  write(bytes: Uint8Array, signal?: AbortSignal): Promise<number>;
  resize(cols: number, rows: number): void;
  /** Stops the program at its next write. A chunk that was already read may still arrive. */
  pause(): void;
  resume(): void;
  /** Null where the driver or the OS cannot tell. */
  lineMode(): LineMode | null;
  /** Bytes of input that the program has not read yet (whole lines only, in canonical mode). Null if unknown. */
  unreadInput(): number | null;
  /** Whether the program that reads the terminal is stopped, at work, or waiting for a core or a disk. False if unknown. */
  isStalled(): boolean;
  /** Whether a process group other than the first program's holds the terminal. Cheap. Null if unknown. */
  hasForegroundJob(): boolean | null;
  /** The process group that holds the terminal, oldest first. Empty if unknown. */
  foreground(): RunningProgram[];
  /** The oldest of that group and its forebears in the terminal, without forks that run their parent's program. */
  lineage(): RunningProgram[];
  /** Whether any other process lives in the terminal, in the background too, apart from a shell's own helpers. */
  hasJobs(): boolean;
  /**
   * Marks the processes that run now as the shell's helpers, started by its start-up files. They do not count as jobs.
   */
  excuseHelpers(): void;
  /** The TCP ports on which the terminal's processes listen, as read after this call. Throws a YardError. */
  listening(): Promise<Listening>;
  /** The first program's directory according to the OS. Null if unknown. */
  cwd(): string | null;
  /** Ends every process of the terminal and resolves when they are gone. Harmless to repeat, and after `exit`. */
  close(): Promise<void>;
  /** For the host's next program. Left out by a driver whose PTYs cannot be handed over. */
  save?(): SavedPty;
}

/** Throws a YardError with the code `launch_failed` that names the cause. */
export type SpawnPty = (options: PtyOptions, events: PtyEvents) => Pty;
