import type { BigIntStats } from "node:fs";
import { lstat } from "node:fs/promises";
import { findProgram } from "../../common/programs/find.ts";
import { type ChildOptions, type ChildResult, causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";

/** Reading every file of a large repository from a cold disk. */
const QUERY_DEADLINE_MS = 60_000;
/** Writing every file of a large repository, or running a hook that runs the tests. */
export const CHANGE_DEADLINE_MS = 15 * 60_000;
/** The names of some 300,000 files. */
const MAX_ANSWER_CHARS = 32 * 1024 * 1024;
/** A repository's configuration and hooks can name programs, and nobody has reviewed those. */
const NO_HOOKS = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
const USAGE_EXIT_CODE = 129;
const FILES_SHOWN = 5;

/** Keeps a partial clone from fetching what it lacks, which would run its transport. */
export const OFFLINE = { GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };

export type GitOptions = Partial<Pick<ChildOptions, "input" | "encoding" | "deadlineMs" | "maxChars" | "lingerMs">>;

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

/** git in one directory. It asks no questions, and runs no hooks until `withHooks`. */
export class Git {
  readonly cwd: string;
  readonly #env: Env;
  /** What goes before the command's name. */
  readonly #flags: string[];

  constructor(cwd: string, env: Env, flags = NO_HOOKS) {
    this.cwd = cwd;
    this.#env = { GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0", ...env };
    this.#flags = flags;
  }

  in(cwd: string): Git {
    return new Git(cwd, this.#env, this.#flags);
  }

  with(env: Env, flags: string[] = []): Git {
    return new Git(this.cwd, { ...this.#env, ...env }, [...this.#flags, ...flags]);
  }

  withHooks(): Git {
    return new Git(this.cwd, this.#env, []);
  }

  run(args: string[], options: GitOptions = {}): Promise<ChildResult> {
    const program = findProgram("git", this.#env);
    if (!program) throw new YardError("launch_failed", "Worktrees need git, which is not installed on this host.");
    const defaults = { cwd: this.cwd, env: this.#env, deadlineMs: QUERY_DEADLINE_MS, maxChars: MAX_ANSWER_CHARS };
    return runChild([program, "--no-pager", ...this.#flags, ...args], { ...defaults, ...options });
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
