import type { BigIntStats } from "node:fs";
import { lstat } from "node:fs/promises";
import { findProgram } from "../../common/programs/find.ts";
import { type ChildOptions, type ChildResult, causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { sandboxAround } from "../sandbox/folder.ts";

/** Reading every file of a large repository from a cold disk. */
const QUERY_DEADLINE_MS = 60_000;
/** Writing every file of a large repository, or running a hook that runs the tests. */
export const CHANGE_DEADLINE_MS = 15 * 60_000;
/** The names of some 300,000 files. */
const MAX_ANSWER_CHARS = 32 * 1024 * 1024;
/** A repository's configuration and hooks can name programs, and nobody has reviewed those. */
const NO_HOOKS = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
const FATAL_EXIT_CODE = 128;
const USAGE_EXIT_CODE = 129;
const ATTEMPTS = 4;
const RETRY_MS = 20;
const FILES_SHOWN = 5;

/** Keeps a partial clone from fetching what it lacks, which would run its transport. */
export const OFFLINE = { GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };

export type GitOptions = Partial<
  Pick<ChildOptions, "input" | "encoding" | "deadlineMs" | "maxChars" | "lingerMs" | "outlives">
>;

/** A file's name with one character for each byte, so that one which is not UTF-8 can be handed back to git. */
export type RawPath = string;

export function shownPath(path: RawPath): string {
  return Buffer.from(path, "latin1").toString();
}

/** "a/b/c" lies in "a" and "a/b". */
export function foldersOf(path: RawPath): RawPath[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index));
}

/** Input for a command that was given `-z`. */
export function nulSeparated(lines: RawPath[]): GitOptions {
  return { input: Buffer.from(lines.map((line) => `${line}\0`).join(""), "latin1") };
}

/** "a, b, c and 4 more" */
export function someOf(names: string[]): string {
  const more = names.length > FILES_SHOWN ? ` and ${names.length - FILES_SHOWN} more` : "";
  return names.slice(0, FILES_SHOWN).join(", ") + more;
}

export interface GitCall {
  cwd: string;
  env: Env;
  /** The whole command line. */
  argv: string[];
  /** From the command's name on. */
  args: string[];
  options: Omit<ChildOptions, "cwd" | "env">;
}

type Runner = (call: GitCall) => Promise<ChildResult>;

/** Refuses a sandboxed worktree, so that no caller can run git on its files by mistake. */
export const runOutside: Runner = async ({ cwd, env, argv, options }) => {
  const top = sandboxAround(cwd);
  if (top) throw withinSandbox(top);
  return runChild(argv, { ...options, cwd, env });
};

export function withinSandbox(top: string): YardError {
  return new YardError("launch_denied", `${top} is a sandboxed worktree. Name it as a worktree of its own project.`);
}

/** False for a path that a forged index could name. */
export function staysInside(path: RawPath): boolean {
  return !/^\/|(^|\/)\.\.(\/|$)/.test(path);
}

/**
 * These commands first read every worktree's record, without a lock, and die if anyone is making, unlocking or removing one
 * just then. `worktree add` has made its branch by that point, so it cannot be run again.
 */
function metChangingRecord([command = "", action]: string[], { exitCode, stderr }: ChildResult): boolean {
  const repeatable = ["worktree", "branch", "fetch"].includes(command) && action !== "add";
  return repeatable && exitCode === FATAL_EXIT_CODE && /[ '/]worktrees\//.test(stderr);
}

/** git in one directory. It asks no questions, and runs no hooks until `withHooks`. */
export class Git {
  readonly cwd: string;
  readonly env: Env;
  /** What goes before the command's name. */
  readonly #flags: string[];
  readonly #runner: Runner;

  constructor(cwd: string, env: Env, flags = NO_HOOKS, runner = runOutside) {
    this.cwd = cwd;
    this.env = { GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", ...env };
    this.#flags = flags;
    this.#runner = runner;
  }

  get program(): string {
    const program = findProgram("git", this.env);
    if (program) return program;
    throw new YardError("launch_failed", "Worktrees need git, which is not installed on this host.");
  }

  get sandboxed(): boolean {
    return this.#runner !== runOutside;
  }

  through(runner: Runner): Git {
    return new Git(this.cwd, this.env, this.#flags, runner);
  }

  in(cwd: string): Git {
    return new Git(cwd, this.env, this.#flags, this.#runner);
  }

  with(env: Env, flags: string[] = []): Git {
    return new Git(this.cwd, { ...this.env, ...env }, [...this.#flags, ...flags], this.#runner);
  }

  withHooks(): Git {
    return new Git(this.cwd, this.env, [], this.#runner);
  }

  async run(args: string[], options: GitOptions = {}): Promise<ChildResult> {
    const argv = [this.program, "--no-pager", ...this.#flags, ...args];
    const defaults = { deadlineMs: QUERY_DEADLINE_MS, maxChars: MAX_ANSWER_CHARS };
    const call = { cwd: this.cwd, env: this.env, argv, args, options: { ...defaults, ...options } };
    for (let attempt = 1; ; attempt++) {
      const result = await this.#runner(call);
      if (attempt === ATTEMPTS || !metChangingRecord(args, result)) return result;
      await Bun.sleep(attempt * RETRY_MS);
    }
  }

  /** What it printed, less the last newline. Throws `conflict` with git's reason. */
  async read(args: string[], options?: GitOptions): Promise<string> {
    const result = await this.run(args, options);
    if (!result.ok) throw this.failure(args, result);
    return result.stdout.replace(/\n$/, "");
  }

  /** As `read`, for a question that git answers with "no" by failing. */
  async ask(args: string[]): Promise<string | null> {
    const { ok, stdout } = await this.run(args);
    return ok ? stdout.replace(/\n$/, "") : null;
  }

  /** The fields that a command with `-z` printed. */
  async fields(args: string[], options?: GitOptions): Promise<RawPath[]> {
    return (await this.read(args, { ...options, encoding: "latin1" })).split("\0").slice(0, -1);
  }

  commitOf(revision: string): Promise<string | null> {
    if (revision.startsWith("-")) return Promise.resolve(null);
    return this.ask(["rev-parse", "--verify", "--quiet", `${revision}^{commit}`]);
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.run(["merge-base", "--is-ancestor", older, newer])).ok;
  }

  /** Of a symlink itself. Null if there is nothing there. */
  stat(path: RawPath): Promise<BigIntStats | null> {
    return lstat(this.fileOf(path), { bigint: true }).catch(() => null);
  }

  fileOf(path: RawPath): Buffer {
    return Buffer.concat([Buffer.from(`${this.cwd}/`), Buffer.from(path, "latin1")]);
  }

  failure([command]: string[], result: ChildResult): YardError {
    if (result.cut) return new YardError("too_large", `git ${command} names too many files in ${this.cwd}.`);
    const cause = result.exitCode === USAGE_EXIT_CODE ? "this takes git 2.38 or newer" : causeOf(result);
    return new YardError("conflict", `git ${command} failed in ${this.cwd}: ${cause}.`);
  }
}
