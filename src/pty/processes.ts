/** The machine's process table, read from /proc on Linux and from ps on macOS. */

import { closeSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { sessionOf } from "./posix.ts";

export interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /** With `pid`, tells this process from a later one that is given the same id. */
  started: string;
}

/** Living processes only: a zombie is gone but for its exit status. */
export class ProcessTable {
  readonly byPid = new Map<number, Process>();
  readonly byParent: Map<number, Process[]>;
  readonly bySession: Map<number, Process[]>;

  constructor(processes: Process[]) {
    for (const each of processes) this.byPid.set(each.pid, each);
    this.byParent = Map.groupBy(processes, (each) => each.parent);
    this.bySession = Map.groupBy(processes, (each) => each.session);
  }
}

const statBuffer = Buffer.alloc(1024);

/** The fields of /proc/PID/stat after the program's name, which may itself hold spaces and brackets. */
function statFields(pid: number): string[] | null {
  let fd: number | undefined;
  try {
    fd = openSync(`/proc/${pid}/stat`, "r");
    const text = statBuffer.toString("latin1", 0, readSync(fd, statBuffer));
    return text.slice(text.lastIndexOf(")") + 2).split(" ", 20);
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
  const [state, parent, group, session] = fields;
  // A program whose main thread has ended shows as a zombie while its other threads run.
  if ((state === "Z" || state === "X") && Number(fields[17]) <= 1) return [];
  return [{ pid, parent: Number(parent), group: Number(group), session: Number(session), started: fields[19] ?? "" }];
}

/** Apple's ps prints no session ids, so those come from getsid. */
export function listByPs(): Process[] {
  const { stdout, success } = Bun.spawnSync(["/bin/ps", "-axo", "pid=,ppid=,pgid=,stat=,lstart="]);
  if (!success) throw new Error("ps failed");
  return [...stdout.toString().matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.+)$/gm)].map((row) => {
    const pid = Number(row[1]);
    return { pid, parent: Number(row[2]), group: Number(row[3]), session: sessionOf(pid), started: row[4] ?? "" };
  });
}

function listByProc(): Process[] {
  return readdirSync("/proc").map(Number).filter(Boolean).flatMap(fromProc);
}

/** Null when the table cannot be read, as when this process is out of descriptors. */
export function readProcesses(): ProcessTable | null {
  if (process.platform === "win32") return null;
  try {
    return new ProcessTable(process.platform === "linux" ? listByProc() : listByPs());
  } catch {
    return null;
  }
}

export function directoryOf(pid: number): string | null {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return null;
  }
}
