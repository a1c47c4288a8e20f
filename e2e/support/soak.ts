/**
 * Terminals print numbered lines while viewers come, go and stall, the server and the host are killed, and the host is renewed.
 * The seed fixes what is done and in which order. It cannot fix the timing.
 */
import { readlinkSync } from "node:fs";
import { until } from "./poll.ts";
import { alive, descriptors, hostUnder, keptBytes, residentBytes, signal } from "./processes.ts";
import { seeded } from "./random.ts";
import { otherBuild, renew, tryRenewal } from "./renewal.ts";
import type { Viewer } from "./viewer.ts";
import { type Shell, startYard, type Yard } from "./yard.ts";

export interface SoakPlan {
  seed: number;
  terminals: number;
  kills: number;
  /** Of the host: at rest, in a renewal, or while it recovers from the last. */
  crashes: number;
  /** Each into the build that the host does not run. A server that finds the other build adds one of its own. */
  renewals: number;
  onRound?(count: number): void;
}

const VIEWERS_EACH = 3;
const MOVES_PER_ROUND = 12;
const LONGEST_GAP_MS = 60;
const LONGEST_CRASH_DELAY_MS = 400;
/** Lines in each burst. Every fourth terminal is fast enough to overrun the ring while a viewer is away. */
const BURSTS = [600, 5, 40, 1];
/** What the garbage collector may be sitting on. */
const MEMORY_SLACK_BYTES = 48 * 1024 * 1024;

const FILLER = "x".repeat(96);
const LINE = new RegExp(`line (\\d+) ${FILLER}\\.`, "g");
const GAP = "the host crashed";
const LINE_OR_GAP = new RegExp(`${LINE.source}|${GAP}`, "g");

/** Runs until Enter. `read -t 0` only looks: with a real time-out, bash can take the line and still report the time-out. */
const counter = (burst: number): string =>
  `stty -echo; i=0; until read -t 0; do for ((n = 0; n < ${burst}; n++)); do` +
  ` printf 'line %d %s.\\n' $((++i)) ${FILLER}; done; sleep 0.05; done; read; echo "total $i"`;

/** One person's view of one terminal, across all of their connections. */
class Watcher {
  lines = 0;
  resumes = 0;
  resyncs = 0;
  gaps = 0;
  readonly faults: string[] = [];
  /** The newest line that it has seen, in the stream or in a snapshot. */
  last = 0;
  #viewer: Viewer | null = null;
  #offset: number | undefined;
  /** The start of a line whose end has not come. Null after a snapshot, which may have cut one. */
  #partial: string | null = null;
  /** A crash has been marked since the last line. */
  #marked = false;
  readonly #shell: Shell;

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  async join(): Promise<void> {
    if (this.#viewer && !this.#viewer.ended) return;
    this.leave();
    const early: Buffer[] = [];
    let onData = (bytes: Buffer): void => void early.push(bytes);
    this.#viewer = await this.#shell.attach({ offset: this.#offset, onData: (bytes) => onData(bytes) });
    onData = (bytes) => this.#take(bytes);
    early.forEach(onData);
  }

  leave(): void {
    if (!this.#viewer) return;
    this.readFrames();
    this.#offset = this.#viewer.offset;
    this.#viewer.socket.onmessage = null;
    this.#viewer.socket.terminate();
    this.#viewer = null;
  }

  stall(stalled: boolean): void {
    const socket = this.#viewer?.socket as { pause(): void; resume(): void } | undefined;
    if (stalled) socket?.pause();
    else socket?.resume();
  }

  readFrames(): void {
    for (const frame of this.#viewer?.frames.splice(0) ?? []) {
      if (frame.type === "resume") {
        this.resumes++;
        if (frame.offset !== this.#offset) this.faults.push(`resumed at ${frame.offset}, not ${this.#offset}`);
      } else if (frame.type === "snapshot") {
        if (this.#offset !== undefined || this.lines > 0) this.resyncs++;
        const newest = Number([...frame.data.matchAll(LINE)].at(-1)?.[1] ?? 0);
        if (newest < this.last) this.faults.push(`a snapshot went back from line ${this.last} to ${newest}`);
        this.last = newest;
        this.#partial = null;
        this.#marked = frame.data.lastIndexOf(GAP) > frame.data.lastIndexOf(`line ${newest} `);
      }
    }
  }

  #take(bytes: Buffer): void {
    this.readFrames();
    const text = (this.#partial ?? "") + bytes.toString("latin1");
    const end = text.lastIndexOf("\n") + 1;
    if (this.#partial === null) {
      if (end === 0) return;
      // What is left of the line that the snapshot cut still counts as that line.
      const first = text.slice(0, text.indexOf("\n"));
      if (first.endsWith(".\r") && !first.match(LINE)) this.last++;
    }
    this.#partial = text.slice(end);
    for (const [, number] of text.slice(0, end).matchAll(LINE_OR_GAP)) {
      const skipped = Number(number) - this.last - 1;
      if (skipped < 0 || (skipped > 0 && !this.#marked))
        this.faults.push(`line ${number} came after line ${this.last}`);
      if (skipped > 0) this.gaps++;
      this.#marked = number === undefined;
      if (this.#marked) continue;
      this.last = Number(number);
      this.lines++;
    }
  }
}

async function pidsOf(yard: Yard): Promise<{ keeper: number; host: number }> {
  const [keeper, host] = await yard.hostProcesses();
  if (!keeper || !host) throw new Error("The host has no keeper");
  return { keeper, host };
}

/** A program exits as soon as the host's has been replaced, which is before the new one can listen for that. */
async function renewUnderExit(yard: Yard, exitCode: number): Promise<string[]> {
  const [host, shell] = [await yard.hostPid(), await yard.newShell()];
  const before = readlinkSync(`/proc/${host}/exe`);
  const next = before === yard.binary ? await otherBuild() : yard.binary;
  const stays = `while [ /proc/${host}/exe -ef '${before}' ]; do sleep 0.01; done`;
  const exited = shell.send(`echo armed$?; ${stays}; echo bye; exit ${exitCode}`, { wait: { exit: true } });
  await shell.shows("armed0");
  await renew(yard, next);
  const [{ text = "" }, ended] = [await exited, await shell.get()];
  return [
    ...(readlinkSync(`/proc/${host}/exe`) === next ? [] : ["the host kept its program"]),
    ...(ended.exitCode === exitCode ? [] : [`a program exited with ${exitCode}, not ${ended.exitCode}`]),
    ...(/^armed0\nbye$/m.test(text) ? [] : [`a program's last words came as ${JSON.stringify(text)}`]),
  ];
}

/** A program exits as soon as the host has died, when only the keeper can collect it. `moment` is 0, 1 or 2. */
async function crashUnderExit(yard: Yard, exitCode: number, moment: number, delayMs: number): Promise<string[]> {
  const { keeper, host } = await pidsOf(yard);
  const shell = await yard.newShell();
  await shell.send(`echo armed$?; while kill -0 ${host} 2>/dev/null; do sleep 0.01; done; echo bye; exit ${exitCode}`);
  await shell.shows("armed0");
  const renewing = moment === 1 && tryRenewal(yard);
  await Bun.sleep(delayMs);
  signal(host, "SIGKILL");
  if (moment === 2) {
    const next = await until(() => !alive(host) && hostUnder(keeper));
    await Bun.sleep(delayMs);
    signal(next, "SIGKILL");
    await until(() => !alive(next));
  }
  await renewing;
  const ended = await until(async () => {
    const { hostPid, hostReachable } = await yard.client.status();
    const now = await shell.get();
    return hostReachable && alive(hostPid ?? 0) && now.state !== "running" && now;
  }, "the exit");
  const screen = await shell.screen().catch((error) => error.message);
  return [
    ...(ended.exitCode === exitCode ? [] : [`a program exited with ${exitCode}, not ${ended.exitCode}`]),
    ...(/^armed0\n(bye$|\n?\[yard: )/m.test(screen)
      ? []
      : [`a program's last words came as ${JSON.stringify(screen)}`]),
  ];
}

async function churn(yard: Yard, watchers: Watcher[], plan: SoakPlan, afterRound: (count: number) => Promise<void>) {
  const random = seeded(plan.seed).int;
  const faults: string[] = [];
  const rounds = plan.kills + plan.renewals + plan.crashes;
  let { kills, crashes } = plan;
  for (let round = 1; round <= rounds; round++) {
    for (let move = 0; move < MOVES_PER_ROUND; move++) {
      const watcher = watchers[random(watchers.length)] as Watcher;
      const roll = random(10);
      if (roll < 6) await watcher.join();
      else if (roll < 7) watcher.leave();
      else watcher.stall(roll < 9);
      await Bun.sleep(random(LONGEST_GAP_MS));
    }
    const lot = random(rounds - round + 1);
    if (lot < kills) {
      kills--;
      await yard.killAndRestartServer();
    } else if (lot < kills + crashes) {
      crashes--;
      faults.push(...(await crashUnderExit(yard, 1 + random(120), random(3), random(LONGEST_CRASH_DELAY_MS))));
    } else faults.push(...(await renewUnderExit(yard, 1 + random(120))));
    // Either closes their sockets. Most come straight back, as pages do.
    for (const watcher of watchers) watcher.leave();
    await Promise.all(watchers.filter(() => random(4) > 0).map((watcher) => watcher.join()));
    await afterRound(round);
  }
  return faults;
}

/** `faults` is empty if every promise held. */
export async function soak(plan: SoakPlan) {
  await using yard = await startYard({ args: ["--max-terminals", String(plan.terminals + 1)] });
  const faults: string[] = [];
  const check = (holds: () => unknown, promise: string) =>
    until(holds, promise).catch(() => void faults.push(`expected ${promise}`));

  // Whatever is opened once, on first use, belongs to the baseline.
  const first = await yard.newShell();
  await first.exec("true");
  await first.close();
  const { keeper, host: firstHost } = await pidsOf(yard);
  const keeperBefore = residentBytes(keeper);
  const idleDescriptors = {
    keeper: descriptors(keeper),
    host: descriptors(firstHost),
    server: descriptors(yard.server.process.pid),
  };

  const shells = await Promise.all(Array.from({ length: plan.terminals }, () => yard.newShell()));
  // Memory is compared between times when every ring and every history is full.
  for (const shell of shells) await shell.exec("seq -f %0118.0f 10000");
  await Promise.all(shells.map((shell, index) => shell.send(counter(BURSTS[index % BURSTS.length] as number))));
  const audiences = shells.map((shell) => Array.from({ length: VIEWERS_EACH }, () => new Watcher(shell)));
  const watchers = audiences.flat();

  const memory: number[] = [];
  const unkept = await churn(yard, watchers, plan, async (count) => {
    memory.push(residentBytes(await yard.hostPid()) + keptBytes(keeper));
    plan.onRound?.(count);
  });
  faults.push(...unkept);

  for (const [index, shell] of shells.entries()) {
    const { state, pid } = await shell.get();
    if (state !== "running" || pid !== shell.pid || !alive(pid)) faults.push(`terminal ${index} is ${state}`);
    await shell.send(["Enter"], { force: true });
    const total = Number(/^total (\d+)/m.exec(await shell.shows(/^total \d+/m))?.[1]);
    for (const watcher of audiences[index] ?? []) {
      await watcher.join();
      await check(() => {
        watcher.readFrames();
        return watcher.last === total;
      }, `a viewer of terminal ${index} to reach line ${total}`);
      watcher.leave();
      faults.push(...watcher.faults.map((fault) => `terminal ${index}: ${fault}`));
    }
  }

  // The lowest of a quarter of the run is what is left after a collection.
  const quarter = Math.ceil(memory.length / 4);
  const hostBytes = { early: Math.min(...memory.slice(0, quarter)), late: Math.min(...memory.slice(-quarter)) };
  if (hostBytes.late > hostBytes.early + MEMORY_SLACK_BYTES) faults.push("the host's memory grew");
  const { keeper: lastKeeper, host } = await pidsOf(yard);
  if (lastKeeper !== keeper) faults.push("the keeper was replaced");
  const keeperBytes = { before: keeperBefore, after: residentBytes(keeper) };
  if (keeperBytes.after > keeperBytes.before + MEMORY_SLACK_BYTES / 2) faults.push("the keeper's memory grew");

  for (const shell of shells) await shell.close();
  await check(() => descriptors(host) <= idleDescriptors.host, "the host's descriptors back at baseline");
  // It holds the executable before the last upgrade too.
  await check(() => descriptors(keeper) <= idleDescriptors.keeper + 1, "the keeper's descriptors back at baseline");
  await check(
    () => descriptors(yard.server.process.pid) <= idleDescriptors.server,
    "the server's descriptors back at baseline",
  );

  const sum = (count: "lines" | "resumes" | "resyncs" | "gaps") =>
    watchers.reduce((all, watcher) => all + watcher[count], 0);
  return {
    faults,
    lines: sum("lines"),
    resumes: sum("resumes"),
    resyncs: sum("resyncs"),
    gaps: sum("gaps"),
    hostBytes,
    keeperBytes,
    hostDescriptors: { before: idleDescriptors.host, after: descriptors(host) },
  };
}
