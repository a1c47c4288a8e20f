import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isWithin, realPath } from "../home/real-paths.ts";
import { findProgram } from "../programs/find.ts";
import { type ChildResult, causeOf, type Env, runChild } from "../programs/run.ts";
import { YardError } from "../protocol/errors.ts";
import type { Worktree } from "../protocol/project.ts";

const QUERY_DEADLINE_MS = 15_000;
/** A repository's configuration and hooks can name programs, and nobody has reviewed those. */
const RUN_NOTHING = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** A worktree's `path` is the project's folder in it: below `top` when the project is a subfolder of its repository. */
export interface Checkout {
  worktree: Worktree;
  top: string;
}

/** The git repository around a project. */
export class Repository {
  readonly #env: Env;
  /** The project's directory, with symlinks resolved. */
  readonly project: string;
  readonly top: string;
  readonly #commonDir: string;

  private constructor(env: Env, project: string, top: string, commonDir: string) {
    this.#env = env;
    this.project = project;
    this.top = top;
    this.#commonDir = commonDir;
  }

  /** Throws `invalid_request` with git's reason when there is none. */
  static async open(project: string, env: Env): Promise<Repository> {
    const found = await git(["rev-parse", "--show-toplevel", "--git-common-dir"], project, env, QUERY_DEADLINE_MS);
    const [top = "", commonDir = ""] = found.stdout.split("\n");
    if (!found.ok || !isWithin(resolve(top), project)) {
      const cause = found.ok ? `its files are kept in ${top}` : causeOf(found);
      throw new YardError("invalid_request", `Worktrees need a git repository, and git says of ${project}: ${cause}.`);
    }
    return new Repository(env, project, resolve(top), await realPath(resolve(project, commonDir)));
  }

  static find(project: string, env: Env): Promise<Repository | null> {
    return Repository.open(project, env).catch(() => null);
  }

  git(args: string[], cwd = this.top, deadlineMs = QUERY_DEADLINE_MS): Promise<ChildResult> {
    return git(args, cwd, this.#env, deadlineMs);
  }

  /** The project's own checkout comes first. */
  async checkouts(): Promise<Checkout[]> {
    const listed = await this.git(["worktree", "list", "--porcelain"]);
    if (!listed.ok) throw new YardError("launch_failed", `git could not list the worktrees: ${causeOf(listed)}.`);
    const branches = new Map<string, string | null>([[this.top, null]]);
    for (const record of listed.stdout.split("\n\n")) {
      const listedTop = record.match(/^worktree (.+)/)?.[1];
      if (!listedTop) continue;
      // A submodule's first record names its git directory instead of its files.
      const real = await realPath(listedTop);
      const top = real === this.#commonDir && !/^bare$/m.test(record) ? this.top : real;
      if (top !== this.top && !(await this.#owns(top))) continue;
      branches.set(top, record.match(/^branch refs\/heads\/(.+)$/m)?.[1] ?? null);
    }
    return [...branches].map(([top, branch]) => {
      const path = join(top, relative(this.top, this.project));
      const id = `w${Bun.SHA256.hash(path, "hex").slice(0, 9)}`;
      return { top, worktree: { id, branch, path, main: top === this.top } };
    });
  }

  /** git lists whatever directory its records name. A real worktree points back. */
  async #owns(top: string): Promise<boolean> {
    const link = join(top, ".git");
    try {
      if (!(await stat(link)).isFile()) return (await realpath(link)) === this.#commonDir;
      const gitDir = (await readFile(link, "utf8")).replace(/^gitdir: /, "").trimEnd();
      return dirname(await realpath(resolve(top, gitDir))) === join(this.#commonDir, "worktrees");
    } catch {
      return false;
    }
  }
}

/** `ref` is an id, a branch or a path. */
export async function pickCheckout(checkouts: Checkout[], ref: string): Promise<Checkout> {
  const wanted = (isAbsolute(ref) ? await realPath(ref) : ref).normalize();
  const found =
    checkouts.find(({ worktree }) => worktree.id === wanted) ??
    checkouts.find(({ worktree, top }) =>
      [worktree.branch, worktree.path, top].some((name) => name?.normalize() === wanted),
    );
  if (found) return found;
  throw new YardError(
    isAbsolute(ref) ? "outside_workspace" : "not_found",
    `"${ref}" is not one of this project's worktrees. See them with \`yard worktree ls\`.`,
  );
}

async function git(args: string[], cwd: string, env: Env, deadlineMs: number): Promise<ChildResult> {
  const program = findProgram("git", env);
  if (!program) throw new YardError("launch_failed", "Worktrees need git, which is not installed on this host.");
  const quiet = { ...env, GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0" };
  return runChild([program, ...RUN_NOTHING, ...args], { cwd, env: quiet, deadlineMs });
}
