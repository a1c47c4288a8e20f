/**
 * Replaces the host's program while it stays the parent of its terminals.
 *
 *   1. screens  each is saved as a snapshot, in time slices
 *   2. check    the new executable restores a copy of the state in a process of its own
 *   3. settle   new calls are held until none is half done, and servers are told to repeat what stays unanswered
 *   4. execve   the only pause: what has changed since 1 is saved, and screens are drawn again when first needed
 */
import { closeSync, statSync } from "node:fs";
import type { HostLinks } from "../../common/link/host-end.ts";
import { ChildError, causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { messageOf } from "../../protocol/errors.ts";
import { RENEWAL_CHECK_MS } from "../../protocol/limits.ts";
import type { Renewed, RenewRequest } from "../../protocol/renewal.ts";
import { CHECK_PASSED, CHECK_RENEWAL_COMMAND, isLive } from "../../protocol/words.ts";
import type { TerminalHost } from "../host.ts";
import { writeState } from "../keeper/state-file.ts";
import { type Execve, type HostRole, type HostState, handOver, loadExecve, STATE_FORMAT } from "./handover.ts";

/** Calls are held this long at most, and this often. They are let through in between, since one may be a Ctrl-C. */
const HOLD_MS = 2000;
const HOLDS = 5;
const BETWEEN_HOLDS_MS = 50;
const LOOK_MS = 2;
/** How often a renewal that had to wait looks whether it still must. */
const DEFERRED_MS = 2000;
/** Lets the answer leave before a host gives way to a new process. */
const LAST_ANSWER_MS = 50;

const RENEWED: Renewed = { outcome: "renewed", reason: null };

export interface RenewalOptions {
  host: TerminalHost;
  links: HostLinks;
  role(exec: Execve): HostRole;
  /** Runs this yard. */
  command: string[];
  /** The request that started this program and, if the host had to go back to it, why. */
  last?: { request: RenewRequest; failure?: string };
  /** Ends the host, where a server would start another. */
  stop?(): void;
  /** Notes the request for a host that would follow a crash of the next program. */
  beforeHandOver(request: RenewRequest | undefined): void;
  report(line: string): void;
}

export class Renewal {
  readonly #options: RenewalOptions;
  readonly #startedAt = Date.now();
  #queue: Promise<unknown> = Promise.resolve();
  #deferred: Timer | undefined;

  constructor(options: RenewalOptions) {
    this.#options = options;
  }

  /** Never settles if it succeeds. */
  request(request: RenewRequest): Promise<Renewed> {
    const { last, command } = this.#options;
    const justBecame =
      this.#startedAt >= (request.since ?? Number.POSITIVE_INFINITY) &&
      Bun.deepEquals(request.command, last?.request.command ?? command);
    if (justBecame || request.id === last?.request.id) {
      return Promise.resolve(last?.failure ? refused(request, `failed to take over: ${last.failure}`) : RENEWED);
    }
    const result = this.#queue.then(() => this.#attempt(request));
    this.#queue = result;
    return result;
  }

  async #attempt(request: RenewRequest): Promise<Renewed> {
    clearInterval(this.#deferred);
    const { host, stop } = this.#options;
    const exec = await loadExecve().catch(() => null);
    if (!exec) {
      const reason = "Only on Linux with glibc can a host replace its program.";
      if (!stop) return { outcome: "impossible", reason };
      this.#giveWayWhenEmpty(stop, this.#empty ? LAST_ANSWER_MS : DEFERRED_MS);
      if (this.#empty) return RENEWED;
      return { outcome: "deferred", reason: `${reason} It starts afresh once it has no live terminals.` };
    }
    try {
      const obstacle = host.renewalObstacle ?? (await this.#replace(exec, request));
      const retry = async (): Promise<void> => {
        const { outcome, reason } = await this.request(request);
        if (outcome === "refused") this.#options.report(`The host was not renewed. ${reason}`);
      };
      this.#defer(() => !host.renewalObstacle && !this.#unfinished, retry);
      return { outcome: "deferred", reason: obstacle };
    } catch (error) {
      return refused(request, messageOf(error));
    }
  }

  #defer(ready: () => boolean, act: () => unknown, everyMs = DEFERRED_MS): void {
    clearInterval(this.#deferred);
    this.#deferred = setInterval(() => {
      if (!ready()) return;
      clearInterval(this.#deferred);
      act();
    }, everyMs).unref();
  }

  get #empty(): boolean {
    return !this.#options.host.terminals().some(({ state }) => isLive(state));
  }

  /** The calls that are held stay unanswered, so the server repeats them to the next host. */
  #giveWayWhenEmpty(stop: () => void, afterMs = DEFERRED_MS): void {
    const giveWay = async (): Promise<void> => {
      using held = new DisposableStack();
      held.use(this.#options.links.holdCalls());
      await this.#comeToRest();
      if (this.#empty && !this.#unfinished && this.#options.links.announced) {
        held.move();
        stop();
      } else this.#giveWayWhenEmpty(stop);
    };
    this.#defer(() => this.#empty, giveWay, afterMs);
  }

  /** Resolves only if the host did not come to rest, to the reason. */
  async #replace(exec: Execve, request: RenewRequest): Promise<string> {
    const { host, links } = this.#options;
    const checked = identify(request.command);
    using _screens = await host.saveScreens();
    await this.#check(exec, request);
    let unfinished: string | null = null;
    for (let holds = 0; holds < HOLDS; holds++) {
      if (holds > 0) await Bun.sleep(BETWEEN_HOLDS_MS);
      await host.saveScreens();
      using _ = links.holdCalls();
      await this.#comeToRest();
      if (host.renewalObstacle) return host.renewalObstacle;
      if (identify(request.command) !== checked) throw new Error("changed while it was being checked");
      unfinished = this.#unfinished;
      if (!unfinished && links.announced) this.#handOver(exec, request);
    }
    return `It is busy: ${unfinished ?? "calls keep coming"}. It goes ahead by itself when that is over.`;
  }

  /** While calls are held: waits for those under way, and tells the servers. It may give up before either is done. */
  async #comeToRest(): Promise<void> {
    const giveUpAt = performance.now() + HOLD_MS;
    await this.#settle(giveUpAt);
    if (!this.#unfinished) await this.#options.links.announceRenewal();
    // A message that was waiting for its agent may have begun to be typed meanwhile.
    await this.#settle(giveUpAt);
  }

  /** Sleeps at least once, so that the replies to what has just finished have left. */
  async #settle(giveUpAt: number): Promise<void> {
    do await Bun.sleep(LOOK_MS);
    while (this.#unfinished && performance.now() < giveUpAt);
  }

  get #unfinished(): string | null {
    const { host, links } = this.#options;
    return links.unfinishedCall ? `a call of "${links.unfinishedCall}" is under way` : host.unfinished;
  }

  #state(exec: Execve, request: RenewRequest): HostState {
    const { host, links, role } = this.#options;
    return { format: STATE_FORMAT, request, role: role(exec), links: links.save(), host: host.save() };
  }

  #handOver(exec: Execve, request: RenewRequest): never {
    const state = this.#state(exec, request);
    const lock = state.role.kind === "local" ? state.role.lock : [];
    const ptys = state.host.terminals.flatMap(({ terminal }) => Object.values(terminal.pty?.descriptors ?? {}));
    const { host, beforeHandOver } = this.#options;
    try {
      beforeHandOver(request);
      return handOver(exec, state, [...lock, ...ptys, ...host.keeperDescriptors]);
    } catch (error) {
      beforeHandOver(undefined);
      throw new Error(`could not be started: ${messageOf(error)}`);
    }
  }

  async #check(exec: Execve, request: RenewRequest): Promise<void> {
    using opened = new DisposableStack();
    const input = opened.adopt(exec.openMemoryFile(), closeSync);
    writeState(input, this.#state(exec, request));
    const options = { cwd: "/", env: process.env as Env, deadlineMs: RENEWAL_CHECK_MS, lingerMs: 100, input };
    const result = await runChild([...request.command, CHECK_RENEWAL_COMMAND], options).catch((error: unknown) => {
      throw new Error(`could not be checked: ${error instanceof ChildError ? error.fault : messageOf(error)}`);
    });
    if (result.ok && result.stdout.trim() === CHECK_PASSED) return;
    throw new Error(`cannot take over (exit code ${result.exitCode}): ${causeOf(result)}`);
  }
}

function refused({ command }: RenewRequest, fault: string): Renewed {
  return { outcome: "refused", reason: `${command.join(" ")} ${fault}.` };
}

/** Differs once the file has been replaced or written to. */
function identify([path = ""]: string[]): string {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file) throw new Error("does not exist");
  return [file.dev, file.ino, file.size, file.mtimeMs].join();
}
