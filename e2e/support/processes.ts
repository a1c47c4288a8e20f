import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";

/** Signals one process. A missing pid must never turn into "everyone". */
export function signal(pid: number | null | undefined, name: NodeJS.Signals): void {
  if (!pid || pid <= 1) throw new Error(`Refusing to send ${name} to pid ${pid}`);
  process.kill(pid, name);
}

/** The state's letter, or null for a process that is gone and reaped. Windows knows only whether it runs. */
export function stateOf(pid: number): string | null {
  try {
    if (process.platform === "linux")
      return /\) (\w) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))?.[1] ?? null;
    if (process.platform === "win32") return process.kill(pid, 0) && "R";
    return (
      Bun.spawnSync(["/bin/ps", "-o", "stat=", "-p", String(pid)])
        .stdout.toString()
        .trim()[0] ?? null
    );
  } catch {
    return null;
  }
}

export function parentOf(pid: number): number {
  return Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
}

/** The host that a keeper has started, or the process itself if it is no keeper. */
export function hostUnder(pid: number): number | undefined {
  if (!readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("--keeper")) return pid;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ").map(Number);
  return children.find(
    (child) => child && readFileSync(`/proc/${child}/cmdline`, "utf8").match(/\0(join|--local-host)\0/),
  );
}

/** The size of the file in memory that a keeper holds for its hosts. */
export function keptBytes(keeper: number): number {
  const files = readdirSync(`/proc/${keeper}/fd`).map((fd) => `/proc/${keeper}/fd/${fd}`);
  const isState = (path: string): boolean =>
    statSync(path, { throwIfNoEntry: false })?.isFile() === true && readlinkSync(path).includes("yard-state");
  return files.filter(isState).reduce((sum, path) => sum + statSync(path).blocks * 512, 0);
}

/** A zombie counts as gone. */
export function alive(pid: number): boolean {
  return (stateOf(pid) ?? "Z") !== "Z";
}

export function residentBytes(pid: number): number {
  return Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
}

export function descriptors(pid: number): number {
  return readdirSync(pid === process.pid ? "/dev/fd" : `/proc/${pid}/fd`).length;
}

/** A running command whose output is collected as it comes. */
export class Running {
  readonly process: Bun.Subprocess;
  output = "";
  #grew = Promise.withResolvers<void>();
  readonly #drained: Promise<unknown>;

  constructor(command: string[], options: { cwd: string; env: Record<string, string | undefined> }) {
    const child = Bun.spawn(command, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    this.process = child;
    this.#drained = Promise.all([this.#collect(child.stdout), this.#collect(child.stderr)]);
  }

  /** Rejects, with all that it printed, if it ends first. */
  async prints(pattern: RegExp, from = 0): Promise<RegExpExecArray> {
    let ended = false;
    for (;;) {
      const match = pattern.exec(this.output.slice(from));
      if (match) return match;
      if (ended) throw new Error(`It ended without printing ${pattern}:\n${this.output}`);
      ended = await Promise.race([this.#grew.promise.then(() => false), this.#drained.then(() => true)]);
    }
  }

  async end(name: NodeJS.Signals = "SIGTERM"): Promise<number> {
    this.process.kill(name);
    return this.process.exited;
  }

  async #collect(stream: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<void> {
    for await (const text of stream.pipeThrough(new TextDecoderStream())) {
      this.output += text;
      this.#grew.resolve();
      this.#grew = Promise.withResolvers();
    }
  }
}
