/** The machine's process table, read from /proc on Linux and from sysctl on macOS. */

import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { slices } from "../../common/slices/slices.ts";
import type { RunningProgram } from "../../protocol/pty.ts";
import { readCommand, readKernelRows } from "./darwin.ts";
import { sessionOf } from "./posix.ts";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /** The foreground process group of its terminal. */
  foreground: number;
  /** It waits for something to happen. On macOS, which tells this only of threads, it is not stopped. */
  asleep: boolean;
  /** With `pid`, tells this process from a later one that is given the same id. */
  started: string;
}

/** Living processes only: a zombie is gone but for its exit status. */
export class ProcessTable {
  readonly byPid = new Map<number, Process>();
  readonly byParent: Map<number, Process[]>;
  readonly bySession: Map<number, Process[]>;
  /** For each session, those of its processes whose parent is outside it. */
  readonly sessionHeads: Process[][];
  readonly #variables = new Map<number, string[]>();

  constructor(processes: Process[]) {
    for (const each of processes) this.byPid.set(each.pid, each);
    this.byParent = Map.groupBy(processes, (each) => each.parent);
    this.bySession = Map.groupBy(processes, (each) => each.session);
    this.sessionHeads = [...this.bySession]
      .filter(([session]) => session > 1)
      .map(([session, members]) => members.filter(({ parent }) => this.byPid.get(parent)?.session !== session));
  }

  /** Read once for all the terminals that share this table. */
  variablesOf(pid: number): string[] {
    return this.#variables.getOrInsertComputed(pid, variablesOf);
  }
}

const statBuffer = Buffer.alloc(1024);

/** The fields of /proc/PID/stat after the program's name, which may itself hold spaces and brackets. */
function statFields(pid: number): string[] | null {
  let fd: number | undefined;
  try {
    fd = openSync(`/proc/${pid}/stat`, "r");
    const text = statBuffer.toString("latin1", 0, readSync(fd, statBuffer));
    return text.slice(text.lastIndexOf(")") + 2).split(" ", 26);
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === "EMFILE" || code === "ENFILE") throw error;
    return null;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function fromProc(pid: number): Process[] {
  const fields = statFields(pid);
  if (!fields) return [];
  const [state] = fields;
  const [, parent = 0, group = 0, session = 0, , foreground = 0] = fields.slice(0, 6).map(Number);
  // A program whose main thread has ended shows as a zombie while its other threads run.
  if ((state === "Z" || state === "X") && Number(fields[17]) <= 1) return [];
  return [{ pid, parent, group, session, foreground, asleep: !/[RDTt]/.test(state ?? ""), started: fields[19] ?? "" }];
}

/** sysctl gives no session ids, so each is asked for. That fails for a process that has just ended. */
function listBySysctl(): Process[] {
  return readKernelRows()
    .map((row) => ({ ...row, session: sessionOf(row.pid) }))
    .filter(({ pid, session }) => pid > 0 && session > 0);
}

function listByProc(skips?: (session: number) => boolean): Process[] {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  return (skips ? pids.filter((pid) => !skips(sessionOf(pid))) : pids).flatMap(fromProc);
}

/**
 * Null when the table cannot be read, as when this process is out of descriptors. The sessions that `skips` names may be
 * left out: asking for a process's session costs a fraction of reading its entry.
 */
export function readProcesses(skips?: (session: number) => boolean): ProcessTable | null {
  if (process.platform === "win32") return null;
  try {
    return new ProcessTable(process.platform === "linux" ? listByProc(skips) : listBySysctl());
  } catch {
    return null;
  }
}

/** As `readProcesses`, without holding up the thread. Throws when the table cannot be read. */
export async function readProcessesInSlices(): Promise<ProcessTable> {
  if (process.platform === "win32") throw new Error("Windows has no such table");
  if (process.platform !== "linux") return new ProcessTable(listBySysctl());
  const processes: Process[] = [];
  await slices.each("processes", (await readdir("/proc")).map(Number).filter(Boolean), (pid) =>
    processes.push(...fromProc(pid)),
  );
  return new ProcessTable(processes);
}

/** Null if the process is gone. */
export function programOf(pid: number): RunningProgram | null {
  try {
    const linux = process.platform === "linux";
    const argv = (linux ? readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0") : readCommand(pid).argv).filter(
      Boolean,
    );
    // The stack is placed at random by each execve, so this tells even `exec bash` from the bash before it.
    const stack = linux ? statFields(pid)?.[25] : "";
    return argv.length ? { argv, image: [pid, stack, ...argv].join(" ") } : null;
  } catch {
    return null;
  }
}

/** Whether a process runs the very program that its parent does, as a subshell does. */
export function isFork(pid: number, parent: number): boolean {
  const [own, parents] = [pid, parent].map((each) => programOf(each)?.image.slice(`${each}`.length));
  return own === parents;
}

/** A process's variables as it was started. None for one that is gone, or is another user's. */
function variablesOf(pid: number): string[] {
  try {
    if (process.platform === "darwin") return readCommand(pid).variables;
    return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    return [];
  }
}

/** Native code still sees those of this process's variables that have been deleted from `process.env`. */
export function startingVariables(): string[] {
  return variablesOf(process.pid);
}

/** The pipe that a process prints to. Null if it prints elsewhere, and on systems without /proc. */
export function outputPipeOf(pid: number): string | null {
  const target = linkOf(pid, "fd/1");
  return target?.startsWith("pipe:") ? target : null;
}

export function holdsOpen(pid: number, pipe: string): boolean {
  return openFilesOf(pid).includes(pipe);
}

/** Empty on systems without /proc. */
export function openFilesOf(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => linkOf(pid, `fd/${fd}`) ?? []);
  } catch {
    return [];
  }
}

/** The children of a process's main thread, oldest first. None on systems without /proc. */
export function childrenOf(pid: number): number[] {
  try {
    return readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1").split(" ").map(Number).filter(Boolean);
  } catch {
    return [];
  }
}

export function directoryOf(pid: number): string | null {
  return linkOf(pid, "cwd");
}

export function linkOf(pid: number, name: string): string | null {
  try {
    return readlinkSync(`/proc/${pid}/${name}`);
  } catch {
    return null;
  }
}
