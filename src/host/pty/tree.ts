/**
 * The processes of one terminal. Its first program leads a session, and the tree is the closure of that session under
 * "child of a member" and "in a member's session". That takes in every job, orphaned or not, and a descendant that
 * called setsid as long as its parent lives. After that, only its variables can tie it to the terminal.
 *
 * Pids are reused. The leader's cannot be until it is reaped, so it is relied on only until then.
 * From then on the tree grows only from members that an earlier look found, known by id and start time.
 *
 * Reading the process table is the cost, so one timer reads it once for all the trees that are waiting, and
 * shares the thread with typing while it does.
 */

import { KILL_GRACE_MS } from "../../protocol/limits.ts";
import type { Belonging, Listening, RunningProgram } from "../../protocol/pty.ts";
import type { KnownProcess, SavedPty } from "../../protocol/saved.ts";
import { findListening } from "./ports.ts";
import {
  childrenOf,
  directoryOf,
  holdsOpen,
  isFork,
  linkOf,
  outputPipeOf,
  type Process,
  type ProcessTable,
  programOf,
  readProcesses,
  readProcessesInSlices,
} from "./processes.ts";

/** A closing tree is first polled this often, as most programs end at once, and then slows to the second figure. */
const FIRST_LOOK_MS = 4;
const SLOWEST_LOOK_MS = 100;
/** SIGKILL does not end another user's process, or one that is stuck in the kernel. Closing gives up on those. */
const GIVE_UP_MS = KILL_GRACE_MS + 3000;
/**
 * `hasJobs` reuses a process table for this many times as long as it took to read, which bounds the time spent reading.
 */
const REUSE_FACTOR = 10;
/** The warden, bubblewrap and the init. */
const WRAPPERS = 3;

type Look = (table: ProcessTable | null) => void;

/** The unreaped leaders of this host's terminals. Each one's session belongs to its tree alone. */
const leaders = new Set<number>();
let waiting: Look[] = [];
let nextLook: { at: number; timer: Timer } | null = null;
let recent: { table: ProcessTable | null; until: number } | null = null;

/** Resolves with a table that was read after this call, and no later than `withinMs` from now. */
function freshTable(withinMs: number): Promise<ProcessTable | null> {
  const at = performance.now() + withinMs;
  if (!nextLook || at < nextLook.at) {
    clearTimeout(nextLook?.timer);
    nextLook = { at, timer: setTimeout(look, withinMs) };
  }
  return new Promise((resolve) => waiting.push(resolve));
}

async function look(): Promise<void> {
  const served = waiting;
  waiting = [];
  nextLook = null;
  const table = await readProcessesInSlices().catch(() => null);
  for (const resolve of served) resolve(table);
}

function recentTable(): ProcessTable | null {
  const start = performance.now();
  if (!recent || start > recent.until) {
    const table = readProcesses();
    const end = performance.now();
    recent = { table, until: end + (end - start) * REUSE_FACTOR };
  }
  return recent.table;
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  // kill(2) reads 0 as "my own group" and -1 as "everyone".
  if (!(group > 1)) return;
  try {
    process.kill(-group, signal);
  } catch {
    // It ended since the table was read, or belongs to another user.
  }
}

export class ProcessTree {
  readonly #leader: number;
  #leaderPinned = true;
  #members: KnownProcess[] = [];
  #helpers: KnownProcess[] = [];

  readonly #spares: Belonging["spares"];
  readonly #claims: Belonging["claims"];

  readonly #enclosed: boolean;
  /** From the leader down to the terminal's own program. */
  #line: number[];

  constructor(leader: number, { spares, claims, enclosed = false }: Belonging = {}) {
    this.#enclosed = enclosed;
    this.#line = [leader];
    this.#spares = spares;
    this.#claims = claims;
    this.#leader = leader;
    leaders.add(leader);
  }

  /** Those that stand for the terminal's own program, which comes last. No other is a job. */
  get line(): number[] {
    while (this.#enclosed && this.#leaderPinned && this.#line.length <= WRAPPERS) {
      const [child] = childrenOf(this.#line.at(-1) as number);
      if (!child) break;
      this.#line.push(child);
    }
    return this.#line;
  }

  /** Null while a sandbox is being built. */
  cwd(): string | null {
    const program = this.line[this.#enclosed ? WRAPPERS : 0];
    return program ? directoryOf(program) : null;
  }

  save(): SavedPty["tree"] {
    return { members: this.#members, helpers: this.#helpers };
  }

  restore({ members, helpers }: SavedPty["tree"], leaderPinned: boolean): void {
    this.#members = members;
    this.#helpers = helpers;
    this.#leaderPinned = leaderPinned;
    if (!leaderPinned) leaders.delete(this.#leader);
  }

  /** Lists the members by the leader's pid one last time, before another process can be given that pid. */
  leaderReaped(): void {
    leaders.delete(this.#leader);
    if (process.platform === "win32") this.#leaderPinned = false;
    void freshTable(0).then((table) => {
      if (table && !table.byPid.has(this.#leader)) this.#members = this.#find(table);
      this.#leaderPinned = false;
    });
  }

  hasJobs(): boolean {
    const table = recentTable();
    // An unreadable process table counts as having jobs, so that no terminal is expired or closed on a guess.
    if (!table) return true;
    const others = this.#find(table).filter(({ pid }) => !this.line.includes(pid));
    const helpers = new Set(others.filter((member) => this.#isHelper(member)));
    // A helper's children and process group are helpers too: gitstatusd's watchdog shares only its group.
    for (const { pid, group } of helpers) {
      for (const other of others) if (other.parent === pid || other.group === group) helpers.add(other);
    }
    return helpers.size < others.length;
  }

  excuseHelpers(): void {
    const table = this.#readTable();
    this.#helpers = table ? this.#find(table) : [];
  }

  foreground(): RunningProgram[] {
    const table = this.#readTable();
    return table ? this.#holders(table).flatMap(({ pid }) => programOf(pid) ?? []) : [];
  }

  /** What the program has started for itself, such as an MCP server, is in its group but reads something else. */
  isStalled(): boolean {
    const table = this.#readTable();
    const readsTerminal = (pid: number): boolean => /^\/dev\/(pts|tty)/.test(linkOf(pid, "fd/0") ?? "/dev/tty");
    return table !== null && this.#holders(table).some(({ pid, asleep }) => !asleep && readsTerminal(pid));
  }

  lineage(): RunningProgram[] {
    const table = this.#readTable();
    if (!table) return [];
    const own = new Map(this.#own(table).map((member) => [member.pid, member]));
    const line: Process[] = [];
    for (let each = this.#holders(table)[0]; each; each = own.get(each.parent)) line.push(each);
    return line.flatMap(({ pid, parent }) => (isFork(pid, parent) ? [] : (programOf(pid) ?? [])));
  }

  listening(): Promise<Listening> {
    return findListening((table) => this.#own(table).map(({ pid }) => pid), this.#enclosed);
  }

  /** Asks every process to end, kills those that stay, and resolves when they are gone. */
  async end(): Promise<void> {
    if (process.platform === "win32") return this.#endOnWindows();
    let groups = this.#groups(await freshTable(0));
    // SIGCONT comes last, because a stopped job handles the first two signals only once it runs again.
    for (const signal of ["SIGHUP", "SIGTERM", "SIGCONT"] as const) {
      for (const group of groups) signalGroup(group, signal);
    }
    const start = performance.now();
    for (let pause = FIRST_LOOK_MS; groups.size > 0; pause = Math.min(pause * 2, SLOWEST_LOOK_MS)) {
      groups = this.#groups(await freshTable(pause));
      const waited = performance.now() - start;
      if (waited >= KILL_GRACE_MS) for (const group of groups) signalGroup(group, "SIGKILL");
      if (waited >= GIVE_UP_MS) return;
    }
  }

  /** Windows has neither signals nor sessions. What taskkill cannot reach ends when the console is closed. */
  async #endOnWindows(): Promise<void> {
    if (!this.#leaderPinned || !(this.#leader > 1)) return;
    const taskkill = `${process.env.SystemRoot}\\System32\\taskkill.exe`;
    await Bun.spawn([taskkill, "/T", "/F", "/PID", String(this.#leader)], { stderr: "ignore", windowsHide: true })
      .exited;
  }

  /**
   * A shell's helper, such as gitstatusd: a process that ran before the first prompt, or that prints into a pipe to the
   * shell.
   */
  #isHelper({ pid, started }: Process): boolean {
    if (this.#helpers.some((helper) => helper.pid === pid && helper.started === started)) return true;
    const pipe = outputPipeOf(pid);
    return pipe !== null && holdsOpen(this.line.at(-1) as number, pipe);
  }

  /** Without the other terminals, so that it takes no longer among hundreds. */
  #readTable(): ProcessTable | null {
    return readProcesses((session) => session !== this.#leader && leaders.has(session));
  }

  #holders(table: ProcessTable): Process[] {
    const group = table.byPid.get(this.#leader)?.foreground;
    return this.#own(table).filter((member) => member.group === group);
  }

  #own(table: ProcessTable): Process[] {
    const wrappers = this.#enclosed ? this.line.slice(0, WRAPPERS) : [];
    return this.#find(table).filter(({ pid }) => !wrappers.includes(pid));
  }

  #groups(table: ProcessTable | null): Set<number> {
    if (!table) return new Set(this.#leaderPinned ? [this.#leader] : []);
    const members = this.#find(table);
    this.#members = members;
    return new Set(members.map((member) => member.group));
  }

  /** A session is taken whole, so one claimed process in it is not enough: that may be the user's desktop session. */
  #strays(table: ProcessTable): Process[] {
    const claims = this.#claims;
    if (!claims) return [];
    const isSpared = (each: Process | undefined): boolean =>
      each !== undefined &&
      each.pid > 1 &&
      (Boolean(this.#spares?.(programOf(each.pid)?.argv ?? [])) || isSpared(table.byPid.get(each.parent)));
    return table.sessionHeads
      .filter(
        (heads) => heads[0]?.session !== this.#leader && heads.every((head) => claims(table.variablesOf(head.pid))),
      )
      .filter((heads) => !heads.some(isSpared))
      .flat();
  }

  #find(table: ProcessTable): Process[] {
    const found = new Set(this.#leaderPinned ? table.bySession.get(this.#leader) : []);
    for (const { pid, started } of this.#members) {
      const now = table.byPid.get(pid);
      if (now?.started === started) found.add(now);
    }
    for (const stray of this.#strays(table)) found.add(stray);
    const sessions = new Set<number>();
    for (const { pid, session } of found) {
      for (const child of table.byParent.get(pid) ?? []) {
        const detached = child.session !== session;
        if (!detached || !this.#spares?.(programOf(child.pid)?.argv ?? [])) found.add(child);
      }
      if (session <= 1 || sessions.has(session)) continue;
      sessions.add(session);
      for (const peer of table.bySession.get(session) ?? []) found.add(peer);
    }
    return [...found];
  }
}
