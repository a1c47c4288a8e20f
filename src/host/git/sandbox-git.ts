/**
 * git for a sandboxed worktree. Inside, a git directory of the sandbox's own lies over the worktree's, and borrows the
 * repository's objects, which it can only read.
 *
 * A command that needs only objects and refs runs outside, in an empty folder. Every other one runs inside, where a filter,
 * a nested repository or a swapped symlink gains nothing. All that comes out is objects, which git checks as it would a
 * stranger's.
 */
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../common/home/real-paths.ts";
import { type ChildResult, causeOf, type Env, runChild } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { Enclosure } from "../sandbox/enclosure.ts";
import { sandboxFolder } from "../sandbox/folder.ts";
import { type Mount, type Site, wallsOf } from "../sandbox/walls.ts";
import { CHANGE_DEADLINE_MS, type Git, type GitCall, OFFLINE, runOutside } from "./git.ts";
import { copyLfsObjects } from "./lfs.ts";
import { GIVEN } from "./sandbox-config.ts";

/** yard gives `diff` only commits, and `hash-object` only files of its own. */
const OUTSIDE = new Set(
  "cat-file commit-tree config diff diff-tree for-each-ref hash-object log ls-tree merge-base merge-tree remote rev-list rev-parse show-ref symbolic-ref update-ref var".split(
    " ",
  ),
);
const PASSED_IN =
  /^(PATH|LANG|LC_ALL|YARD_GIT_\w+|GIT_(DIR|WORK_TREE|INDEX_FILE|LITERAL_PATHSPECS|OPTIONAL_LOCKS|EDITOR|REFLOG_ACTION|TERMINAL_PROMPT|(AUTHOR|COMMITTER)_\w+))$/;
const HOOKS_FLAG = "core.hooksPath=";
export const OBJECT_ID = /^[\da-f]{40}([\da-f]{24})?$/;

export interface SandboxedPlace {
  top: string;
  gitDir: string;
}

export class SandboxGit {
  readonly folder: string;
  /** The git directory that is used inside. */
  readonly innerDir: string;
  /** Runs every command outside, on the worktree's real HEAD and index. */
  readonly outer: Git;
  /** Runs every command inside. */
  readonly inner: Git;

  /** `plain` runs in the user's own checkout. `shown` are further folders that git inside may read. */
  constructor(
    readonly plain: Git,
    readonly commonDir: string,
    readonly place: SandboxedPlace,
    private readonly shown: string[] = [],
  ) {
    this.folder = sandboxFolder(place.gitDir);
    this.innerDir = join(this.folder, "git");
    this.outer = plain.in(place.top).through((call) => this.#runOutside(call));
    this.inner = plain.in(place.top).through((call) => this.#runInside(call));
  }

  async site(): Promise<Site> {
    const { commonDir, folder } = this;
    const { top, gitDir } = this.place;
    const objects = join(commonDir, "objects");
    const borrowed = (await readFile(join(objects, "info/alternates"), "utf8").catch(() => "")).split("\n");
    const read = [objects, join(commonDir, "lfs/objects"), join(commonDir, "hooks"), ...this.shown];
    const mounts = [
      ...[...read, ...borrowed.filter(Boolean).map((path) => resolve(objects, path))].map((from) => ({ from })),
      { from: join(folder, "given"), at: GIVEN },
      { from: this.innerDir, at: gitDir, writable: true },
      { from: top, writable: true },
      { from: join(top, ".git") },
    ];
    // For any other repository that is made inside.
    const env = { GIT_CONFIG_SYSTEM: join(GIVEN, "identity") };
    return { folder, top, mounts, env, closed: [commonDir, this.plain.env.HOME ?? "/"] };
  }

  async run(call: GitCall): Promise<ChildResult> {
    const { cwd, args, env } = call;
    if (cwd === this.place.top && OUTSIDE.has(args[0] ?? "") && !args.includes("--file")) return this.#runOutside(call);
    const result = await this.#runInside(call);
    if (args[0] === "write-tree" && result.ok) await this.bringOut(result.stdout.trim(), env);
    return result;
  }

  /** Copies a commit or a tree into the repository, or to where `env` has git write. All of `known` is there already. */
  async bringOut(id: string, env = this.plain.env, known?: string): Promise<void> {
    const pack = ["pack-objects", "--revs", "--local", "--missing=allow-any", "--window=0", "--quiet", "--stdout"];
    const { program } = this.plain;
    const packing = await this.#walled([program, ...pack], this.place.top, this.plain.env, []);
    const refuse = (cause: string): YardError =>
      new YardError("conflict", `git refuses what the sandbox of ${this.place.top} holds: ${cause}.`);
    if (!OBJECT_ID.test(id)) throw refuse("it is no object");
    const result = await runChild(["/bin/sh", "-c", '"$@" | "$0" unpack-objects -q --strict', program, ...packing], {
      cwd: this.plain.cwd,
      env: { ...env, ...OFFLINE },
      input: Buffer.from(known ? `${id}\n^${known}\n` : `${id}\n`),
      deadlineMs: CHANGE_DEADLINE_MS,
    });
    if (!result.ok || !(await this.plain.with(env).run(["cat-file", "-e", id])).ok) throw refuse(causeOf(result));
    if (!env.GIT_OBJECT_DIRECTORY || isWithin(this.commonDir, env.GIT_OBJECT_DIRECTORY))
      await copyLfsObjects(join(this.innerDir, "lfs"), join(this.commonDir, "lfs"));
  }

  /** Another program than git, with no network and no home. */
  async runProgram(argv: string[]): Promise<ChildResult> {
    const walled = await this.#walled(argv, this.place.top, this.plain.env, []);
    return runChild(walled, { cwd: "/", env: {}, deadlineMs: CHANGE_DEADLINE_MS });
  }

  /** A hook gets all that a terminal there has. `hooks` is the folder that it comes from. */
  async runHook(
    argv: string[],
    hooks: string,
    { env, options }: Pick<GitCall, "env" | "options">,
  ): Promise<ChildResult> {
    const { top } = this.place;
    const enclosure = await Enclosure.open(await this.site(), this.plain.env);
    // husky's hooks lie in a folder below the scripts that they run.
    const scripts = isWithin(top, hooks) ? [] : [{ from: basename(hooks) === "_" ? dirname(hooks) : hooks }];
    const mounts = [...scripts, ...temporaryAmong([...argv, env.GIT_INDEX_FILE ?? ""])];
    return enclosure.run(argv, { ...options, cwd: top, env: { ...enclosure.env, ...passedIn(env) } }, mounts);
  }

  #runOutside(call: GitCall): Promise<ChildResult> {
    const cwd = join(this.folder, "empty");
    // That index was made inside.
    const { GIT_INDEX_FILE: _, ...env } = call.env;
    return runOutside({ ...call, cwd, env: { ...env, GIT_DIR: this.place.gitDir, GIT_WORK_TREE: cwd } });
  }

  async #runInside(call: GitCall): Promise<ChildResult> {
    const { cwd, env, argv, args, options } = call;
    if (args[0] === "hook") {
      const hooks = argv.findLast((word) => word.startsWith(HOOKS_FLAG)) ?? "";
      return this.runHook(argv, hooks.slice(HOOKS_FLAG.length), call);
    }
    const walled = await this.#walled(argv, cwd, env, temporaryAmong([env.GIT_INDEX_FILE ?? "", `${cwd}/.`]));
    return runChild(walled, { ...options, cwd: "/", env: {} });
  }

  async #walled(argv: string[], cwd: string, env: Env, mounts: Mount[]): Promise<string[]> {
    const variables = Object.entries({ ...passedIn(env), HOME: "/tmp" });
    return [
      ...(await wallsOf(await this.site(), this.plain.env, [], mounts)),
      ...["--new-session", "--chdir", cwd, "--", "/usr/bin/env", "-i"],
      ...variables.map((pair) => pair.join("=")),
      ...argv,
    ];
  }
}

function passedIn(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_IN.test(name)));
}

/** The folders of those paths that are yard's own temporary files. */
function temporaryAmong(paths: string[]): Mount[] {
  const own = paths.filter((path) => path.startsWith(join(tmpdir(), "yard-git-")));
  return Array.from(new Set(own.map(dirname)), (from) => ({ from, writable: true }));
}
