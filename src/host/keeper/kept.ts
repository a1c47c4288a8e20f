/** A host's side of its keeper. */
import { closeSync, openSync } from "node:fs";
import { isRunning } from "../../common/home/processes.ts";
import type { PtyExit } from "../../protocol/pty.ts";
import { KEEPER_ROLE, KEEPER_VARIABLE } from "../../protocol/words.ts";
import type { Custodian } from "../pty/libc.ts";
import type { Exited, Keeping, ToKeeper } from "./words.ts";

type Calls = typeof import("../pty/keeping.ts") & typeof import("../pty/exec.ts");

/** Replaces this program with a keeper, which starts it again as its child. Resolves only where there can be none. */
export async function becomeKeeper(env: Record<string, string | undefined>, descriptors: number[] = []): Promise<void> {
  const exec = await import("../pty/exec.ts").catch(() => null);
  if (!exec) return;
  const { path, argv } = exec.ownProgram([KEEPER_ROLE, ...process.argv.slice(2)]);
  exec.execute(path, argv, { ...process.env, ...env }, descriptors);
}

/** Null unless this process is a keeper's child. */
export async function findKeeper(): Promise<OwnKeeper | null> {
  const keeping: Keeping | null = JSON.parse(process.env[KEEPER_VARIABLE] ?? "null");
  if (keeping?.pid !== process.ppid) return null;
  const [own, exec, libc] = await Promise.all([
    import("../pty/keeping.ts"),
    import("../pty/exec.ts"),
    import("../pty/libc.ts"),
  ]);
  const keeper = new OwnKeeper(keeping, { ...own, ...exec });
  // Its file may have been replaced, and a command line must name where yard is now.
  process.execPath = process.execPath.replace(/ \(deleted\)$/, "");
  exec.passOnOnly([]);
  libc.entrust(keeper);
  return keeper;
}

export class OwnKeeper implements Custodian {
  readonly #exits = new Map<number, PtyExit>();

  constructor(
    readonly keeping: Keeping,
    readonly calls: Calls,
  ) {}

  /** Null once it has died. The host then goes on without one. */
  get pid(): number | null {
    return isRunning(this.keeping.pid) ? this.keeping.pid : null;
  }

  keep(pid: number, descriptors: number[]): void {
    this.#tell({ type: "keep", pid }, descriptors);
  }

  exited(pid: number, exit: PtyExit): void {
    this.#tell({ type: "exited", pid, exit });
  }

  drop(pid: number): void {
    this.#exits.delete(pid);
    this.#tell({ type: "drop", pid });
  }

  exitOf(pid: number): PtyExit | undefined {
    for (const [{ pid, exit }] of this.calls.received<Exited>(this.keeping.socket)) this.#exits.set(pid, exit);
    return this.#exits.get(pid);
  }

  ready(): void {
    const executable = openSync("/proc/self/exe", "r");
    this.#tell({ type: "ready", program: this.calls.ownProgram(process.argv.slice(2)) }, [executable]);
    closeSync(executable);
  }

  leaving(): void {
    this.#tell({ type: "leaving" });
  }

  #tell(message: ToKeeper, descriptors: number[] = []): void {
    this.calls.send(this.keeping.socket, message, descriptors, true);
  }
}
