/**
 * The process beneath a host. It holds a copy of each PTY, so that no terminal is hung up when the host dies. It then becomes
 * the parent of their programs, collects their exit codes, and starts another host. It reads no PTY and no saved state.
 */
import { closeSync, fstatSync, openSync, statSync } from "node:fs";
import { findHome } from "../../common/home/paths.ts";
import { leaveDeletedDirectory } from "../../common/programs/own-command.ts";
import type { PtyExit } from "../../protocol/pty.ts";
import { CRASH_LOOP, HOST_ROLE, KEEPER_VARIABLE, RENEWAL_VARIABLE } from "../../protocol/words.ts";
import { execute, openMemoryFile, ownProgram, passOnOnly, unlock } from "../pty/exec.ts";
import { peekExit, reap } from "../pty/glibc.ts";
import { adoptOrphans, received, send, signalMessages, socketPair, spawnChild } from "../pty/keeping.ts";
import type { Keeping, Program, ToKeeper } from "./words.ts";

/** A host that dies sooner than this after it started did not last. */
const LASTING_MS = 10_000;
const MAX_STRIKES = 5;
const RETRY_MS = 50;

interface Executable extends Program {
  descriptor: number;
}

/** As in `renewal/handover.ts`, whose schema is too much to load here. */
interface FromRenewal {
  state: number;
  descriptors: number[];
  previous: Executable;
}

class Keeper {
  readonly ended = Promise.withResolvers<number>();
  readonly #ptys = new Map<number, { descriptors: number[]; exit?: PtyExit; told?: boolean }>();
  readonly #memory = openMemoryFile();
  /** The one that runs, and the one before its upgrade. */
  #executables: Executable[];
  /** Until the first host is ready: the state of a host that had no keeper, and has renewed into this one. */
  #renewal: FromRenewal | undefined;
  #host = { pid: 0, socket: -1, startedAt: 0, ready: false };
  #everReady = false;
  /** The host has begun to close its terminals. */
  #leaving = false;
  /** For a host that is still recovering, and would die of it with its terminals unclosed. */
  #stopSignal: NodeJS.Signals | undefined;
  #strikes = 0;

  constructor(args: string[]) {
    this.#executables = [{ ...ownProgram(args), descriptor: openSync("/proc/self/exe", "r") }];
    const handover = process.env[RENEWAL_VARIABLE];
    this.#renewal = handover ? JSON.parse(handover) : undefined;
    // A server starts no host while a keeper has this file open. The lock on it is the host's.
    if (args.includes(HOST_ROLE)) openSync(findHome().hostLock, "a");
    adoptOrphans();
    for (const signal of ["SIGCHLD", "SIGURG"]) process.on(signal, () => this.#look());
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => {
        const { pid, ready } = this.#host;
        if (signal !== "SIGHUP" || !ready) this.#stopSignal = signal;
        if (pid > 1 && (ready || !(this.#everReady || this.#renewal))) process.kill(pid, signal);
      });
    }
    this.#renewal?.descriptors.forEach(unlock);
    this.#start();
  }

  #start(crash?: Keeping["crash"]): void {
    const [{ descriptor, path, argv }] = this.#executables as [Executable];
    const [socket, theirs] = socketPair();
    signalMessages(socket);
    const ptys = Object.fromEntries(this.#ptys.entries().map(([pid, { descriptors }]) => [pid, descriptors]));
    const keeping: Keeping = { pid: process.pid, socket: theirs, memory: this.#memory, ptys, crash };
    leaveDeletedDirectory();
    passOnOnly([theirs, this.#memory, ...Object.values(ptys).flat(), ...this.#handedOver]);
    const unchanged = statSync(path, { throwIfNoEntry: false })?.ino === fstatSync(descriptor).ino;
    const env = { ...process.env, [KEEPER_VARIABLE]: JSON.stringify(keeping) };
    const pid = spawnChild(unchanged ? path : `/proc/self/fd/${descriptor}`, argv, env);
    closeSync(theirs);
    this.#host = { pid: pid ?? 0, socket, startedAt: performance.now(), ready: false };
    if (!pid) setTimeout(() => this.#died({ exitCode: 126, signal: null }), LASTING_MS / MAX_STRIKES / 2);
  }

  get #handedOver(): number[] {
    const renewal = this.#renewal;
    return renewal ? [renewal.state, renewal.previous.descriptor, ...renewal.descriptors] : [];
  }

  #look(): void {
    const { pid, socket } = this.#host;
    if (!pid) return;
    // First, so that all that a dead host has said is read.
    const exit = reap(pid);
    if (exit) this.#host.pid = 0;
    for (const [message, descriptors] of received<ToKeeper>(socket)) this.#take(message, descriptors);
    if (exit) this.#died(exit);
    else if (this.#host.ready) this.#collect();
  }

  #take(message: ToKeeper, descriptors: number[]): void {
    const kept = "pid" in message ? this.#ptys.get(message.pid) : undefined;
    if (message.type === "keep" && !kept) this.#ptys.set(message.pid, { descriptors: descriptors.splice(0) });
    if (message.type === "exited" && kept) Object.assign(kept, { exit: message.exit, told: true });
    if (message.type === "drop" && this.#ptys.delete(message.pid)) descriptors.push(...(kept?.descriptors ?? []));
    if (message.type === "leaving") this.#leaving = true;
    if (message.type === "ready") {
      const [present] = this.#executables as [Executable];
      if (descriptors[0] && fstatSync(descriptors[0]).ino !== fstatSync(present.descriptor).ino) {
        const next = { ...message.program, descriptor: descriptors.pop() as number };
        descriptors.push(...this.#executables.slice(1).map(({ descriptor }) => descriptor));
        this.#executables = [next, present];
        this.#strikes = 0;
        this.#host.startedAt = performance.now();
      }
      descriptors.push(...this.#handedOver);
      this.#renewal = undefined;
      delete process.env[RENEWAL_VARIABLE];
      this.#host.ready = true;
      this.#everReady = true;
      for (const each of this.#ptys.values()) each.told = false;
      if (this.#stopSignal && this.#host.pid > 1) process.kill(this.#host.pid, this.#stopSignal);
    }
    for (const descriptor of descriptors) closeSync(descriptor);
  }

  /** Only once a host is ready has it named all of its terminals. */
  #collect(): void {
    const { pid: host, socket } = this.#host;
    for (let child = peekExit(); child && child.pid !== host; child = peekExit()) {
      const kept = this.#ptys.get(child.pid);
      if (kept) kept.exit = child.exit;
      reap(child.pid);
    }
    for (const [pid, kept] of this.#ptys) {
      if (!kept.exit || kept.told) continue;
      kept.told = send(socket, { type: "exited", pid, exit: kept.exit }, [], false);
      if (host > 1) process.kill(host, "SIGCHLD");
      if (kept.told) continue;
      setTimeout(() => this.#look(), RETRY_MS);
      return;
    }
  }

  #died({ exitCode, signal }: PtyExit): void {
    const { socket, startedAt, ready } = this.#host;
    const cause = signal ? `was killed by ${signal}` : `exited with code ${exitCode}`;
    closeSync(socket);
    this.#host.pid = 0;
    // An outright kill is someone's doing, and says nothing of the program.
    const killed = signal === "SIGKILL";
    const lasted = performance.now() - startedAt > LASTING_MS || (ready && killed);
    this.#strikes = lasted ? 0 : this.#strikes + 1;
    if (this.#renewal && !this.#leaving) {
      const { descriptor, argv } = this.#renewal.previous;
      const env = { ...process.env, [RENEWAL_VARIABLE]: JSON.stringify({ ...this.#renewal, failure: `It ${cause}` }) };
      execute(`/proc/self/fd/${descriptor}`, argv, env, this.#handedOver);
    }
    const loops = this.#strikes >= MAX_STRIKES;
    if (loops) {
      console.error(`${CRASH_LOOP} ${MAX_STRIKES} times in a row, so its terminals have ended. The last one ${cause}.`);
    }
    const done = this.#leaving && (!signal || this.#ptys.size === 0);
    if (this.#leaving) this.#stopSignal ??= "SIGTERM";
    if (loops || done || !this.#everReady) {
      this.ended.resolve(loops ? 1 : (exitCode ?? 1));
      return;
    }
    const fellBack = this.#executables.length > 1 && !lasted && !killed;
    if (fellBack) closeSync((this.#executables.shift() as Executable).descriptor);
    this.#leaving = false;
    this.#start({ cause, strikes: this.#strikes, fellBack });
  }
}

/** `args` are the host's own. */
export function runKeeper(args: string[]): Promise<number> {
  // Listening for signals does not keep a process running.
  setInterval(() => {}, 2 ** 30);
  return new Keeper(args).ended.promise;
}
