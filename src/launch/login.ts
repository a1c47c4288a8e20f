import { delimiter } from "node:path";
import { type Env, runChild } from "./child.ts";
import { inheritable } from "./environment.ts";
import { pathEntries } from "./programs.ts";

/** Start-up files that load nvm or conda take seconds on a busy machine. */
const LOGIN_DEADLINE_MS = 10_000;
/** A reading is reused for this many times as long as it took, so slow start-up files are seldom run. */
const REUSE_FACTOR = 30;

interface Reading {
  shell: string;
  env: Promise<Env>;
  staleAt: number;
  hung: boolean;
}

/**
 * The environment that the user's start-up files build, where agents' PATH entries and keys usually come from.
 * It is `base` when the shell fails or hangs.
 */
export class LoginEnvironment {
  private last: Reading | undefined;

  /** For listing what could start, which pages do often. */
  recent(shell: string, base: Env): Promise<Env> {
    if (this.last?.shell !== shell || performance.now() > this.last.staleAt) this.last = read(shell, base);
    return this.last.env;
  }

  /** For starting something: a key that was exported a moment ago counts, as it would in a new shell. */
  fresh(shell: string, base: Env): Promise<Env> {
    if (!this.last?.hung) this.last = undefined;
    return this.recent(shell, base);
  }
}

function read(shell: string, base: Env): Reading {
  const started = performance.now();
  const env = askShell(shell, base).finally(() => {
    const tookMs = performance.now() - started;
    reading.staleAt = started + tookMs * REUSE_FACTOR;
    reading.hung = tookMs >= LOGIN_DEADLINE_MS;
  });
  const reading: Reading = { shell, env, staleAt: Number.POSITIVE_INFINITY, hung: false };
  return reading;
}

async function askShell(shell: string, base: Env): Promise<Env> {
  if (process.platform === "win32") return base;
  const start = crypto.randomUUID();
  const end = crypto.randomUUID();
  // Interactive, because nvm and its kind hook into .bashrc and .zshrc. The line is valid in sh, zsh and fish.
  const argv = [shell, "-l", "-i", "-c", `echo ${start}; /usr/bin/env -0; echo ${end}`];
  const probe = { ...base, TERM: "dumb", YARD_READING_ENVIRONMENT: "1" };
  const options = { cwd: "/", env: probe, deadlineMs: LOGIN_DEADLINE_MS, until: end };
  const result = await runChild(argv, options).catch(() => null);
  const listing = result?.stdout.match(new RegExp(`${start}\n(.*)\0${end}`, "s"))?.[1];
  if (!listing) return base;
  const pairs = listing.split("\0").map((entry) => entry.split(/=(.*)/s, 2));
  const login = inheritable(Object.fromEntries(pairs));
  return { ...login, PATH: mergePaths(pathEntries(login), pathEntries(base)).join(delimiter) };
}

/** Debian's /etc/profile replaces PATH. What it lost goes back in, behind what the user put in front. */
function mergePaths(login: string[], base: string[]): string[] {
  const lost = base.filter((entry) => !login.includes(entry));
  const firstShared = login.findIndex((entry) => base.includes(entry));
  return login.toSpliced(firstShared < 0 ? login.length : firstShared, 0, ...lost);
}
