import { delimiter } from "node:path";
import { pathEntries } from "../../common/programs/find.ts";
import { type Env, runChild } from "../../common/programs/run.ts";
import { inheritable } from "./environment.ts";

/** Start-up files that load nvm or conda take seconds on a busy machine. */
const LOGIN_DEADLINE_MS = 10_000;
/** Start-up files may have effects, such as starting an ssh-agent, so a page that refreshes must not keep running them. */
const REUSE_MS = 60_000;

/**
 * The environment that the user's start-up files build, where agents' PATH entries and keys usually come from.
 * It is `base` when the shell fails or hangs.
 */
export class LoginEnvironment {
  #last: { shell: string; base: Env; at: number; env: Promise<Env> } | undefined;

  /** A cached environment, for listing what could start. */
  recent(shell: string, base: Env): Promise<Env> {
    const last = this.#last;
    const alike = last?.shell === shell && Bun.deepEquals(last.base, base);
    return alike && performance.now() - last.at < REUSE_MS ? last.env : this.fresh(shell, base);
  }

  /** A fresh environment, for starting a program: an API key that was just added to a start-up file must count. */
  fresh(shell: string, base: Env): Promise<Env> {
    this.#last = { shell, base, at: performance.now(), env: askShell(shell, base) };
    return this.#last.env;
  }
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
