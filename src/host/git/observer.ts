/**
 * Looks at a checkout without changing it or running a program that it names. git is given a copy of the index and
 * an object store of its own, both in a temporary folder, so it may stage and merge there as it likes.
 */
import { copyFile, mkdir, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { makeTempFolder } from "../../common/home/files.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { LARGE_FILE_BYTES } from "../../protocol/limits.ts";
import { type Git, nulSeparated, OFFLINE, type RawPath, staysInside } from "./git.ts";
import { matchingTheirPointers } from "./lfs.ts";

/** What each setting that names a program becomes, by its last word. */
const HARMLESS: Record<string, string> = {
  clean: "",
  smudge: "",
  process: "",
  required: "false",
  enabled: "false",
  driver: "git merge-file %A %O %B",
};
const NAMES_PROGRAM = "^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver|hook\\..*\\.command)$";
/** A split index would be written beside the real one. */
const FLAGS = ["-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.fsync=none"];
/** git loads a smaller file whole, and takes some twenty times its size to compare its lines. */
const STREAM_LARGE_FILES = ["-c", `core.bigFileThreshold=${LARGE_FILE_BYTES}`];
/** A submodule's own status would run its own filters. */
const STATUS = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
/** The only part of its folder that a sandbox can write to. */
const INDEXES = "indexes";
/** As `ls-files -z --debug` prints it. */
const INDEX_ENTRY = /([^\0]+)\0 {2}ctime: (\d+):(\d+)\n(?: {2}.*\n?){4}/g;

export interface Uncommitted {
  /** Tracked or not. */
  paths: RawPath[];
  /** Those that the last commit lacks. */
  added: RawPath[];
  /** Those that are on the disk, and not in the index as they are. */
  unstaged: RawPath[];
  /** Those that are in the index, and not on the disk. */
  deleted: RawPath[];
  unmerged: RawPath[];
}

export class Observer implements AsyncDisposable {
  readonly git: Git;
  readonly #folder: string;
  readonly #filtersOff: boolean;

  private constructor(git: Git, folder: string, filtersOff: boolean) {
    this.git = git;
    this.#folder = folder;
    this.#filtersOff = filtersOff;
  }

  /** `git` runs in the checkout's top. With `runFilters` its filters do run, for a step that may change it anyway. */
  static async open(git: Git, gitDir: string, commonDir: string, runFilters = false): Promise<Observer> {
    const { env, flags } = runFilters ? { env: {}, flags: [] } : await withoutPrograms(git);
    const folder = await makeTempFolder("yard-git-");
    const own = {
      GIT_INDEX_FILE: join(folder, INDEXES, "index"),
      GIT_OBJECT_DIRECTORY: join(folder, "objects"),
      // Quoted, because a colon would split it.
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(commonDir, "objects")),
    };
    const observer = new Observer(
      git.with({ ...OFFLINE, ...env, ...own }, [...FLAGS, ...STREAM_LARGE_FILES, ...flags]),
      folder,
      flags.length > 0,
    );
    try {
      await Promise.all([mkdir(own.GIT_OBJECT_DIRECTORY), mkdir(join(folder, INDEXES))]);
      await copyIndex(observer.git, join(gitDir, "index"), own.GIT_INDEX_FILE);
    } catch (error) {
      await observer[Symbol.asyncDispose]();
      throw error;
    }
    return observer;
  }

  async uncommitted(): Promise<Uncommitted> {
    const pathOf = (entry: string): RawPath => entry.slice(3);
    const status = async (): Promise<string[]> =>
      (await this.git.fields(STATUS)).filter((entry) => staysInside(pathOf(entry)));
    let entries = await status();
    const modified = entries.filter((entry) => entry[1] === "M").map(pathOf);
    const untouched = this.#filtersOff ? await this.#untouchedFilteredFiles(modified) : [];
    if (untouched.length > 0) {
      await this.git.read(["update-index", "--assume-unchanged", "-z", "--stdin"], nulSeparated(untouched));
      entries = await status();
    }
    const having = (letters: RegExp): RawPath[] => entries.filter((entry) => letters.test(entry)).map(pathOf);
    return {
      paths: [...new Set(entries.map(pathOf))],
      added: having(/^(\?\?|A.| A)/),
      unstaged: having(/^(.[^ D]|UD)/),
      deleted: having(/^[^U]D/),
      unmerged: having(/^(U.|.U|AA|DD)/),
    };
  }

  /** Edits to files marked assume-unchanged or skip-worktree, which `git status` hides. Entered afresh, they show. */
  async hiddenEdits(): Promise<RawPath[]> {
    const marked = (await this.git.fields(["ls-files", "--stage", "-v", "-z"])).filter((entry) =>
      /^[a-zS]/.test(entry),
    );
    if (marked.length === 0) return [];
    const afresh = this.withNewIndex();
    await afresh.read(["update-index", "-z", "--index-info"], nulSeparated(marked.map((entry) => entry.slice(2))));
    await afresh.run(["update-index", "-q", "--ignore-submodules", "--refresh"]);
    return afresh.fields(["diff-files", "--name-only", "--diff-filter=MT", "--ignore-submodules", "-z"]);
  }

  /** A git with another index, which starts out empty. */
  withNewIndex(): Git {
    return this.git.with({ GIT_INDEX_FILE: this.newIndexFile() });
  }

  get indexFile(): string {
    return join(this.#folder, INDEXES, "index");
  }

  newIndexFile(): string {
    return join(this.#folder, INDEXES, crypto.randomUUID());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true });
  }

  /**
   * git reads a file again if it was written in the same second as the index, as a fresh checkout's are. Without its
   * filter, such as git-lfs, it then seems changed. The index has its times to the nanosecond, which git ignores.
   */
  async #untouchedFilteredFiles(modified: RawPath[]): Promise<RawPath[]> {
    if (modified.length === 0) return [];
    const attributes = await this.git.fields(["check-attr", "-z", "--stdin", "filter"], nulSeparated(modified));
    const filtered = new Set(modified.filter((_, at) => attributes[at * 3 + 2] !== "unspecified"));
    if (filtered.size === 0) return [];
    const listing = await this.git.read(["ls-files", "-z", "--debug", ":(exclude,attr:!filter)"], {
      encoding: "latin1",
    });
    const untouched: RawPath[] = [];
    for (const [, path = "", seconds = "", nanoseconds = ""] of listing.matchAll(INDEX_ENTRY)) {
      const stats = filtered.has(path) ? await this.git.stat(path) : null;
      if (stats?.ctimeNs === BigInt(seconds + nanoseconds.padStart(9, "0"))) untouched.push(path);
    }
    return [...untouched, ...(await matchingTheirPointers(this.git, [...filtered.difference(new Set(untouched))]))];
  }
}

/** Overrides every filter, merge driver and hook that is configured, but for the section `spared`. `-c` could not name one whose name holds "=". */
export async function withoutPrograms(git: Git, spared?: string): Promise<{ env: Env; flags: string[] }> {
  const keys = (await git.ask(["config", "-z", "--name-only", "--get-regexp", NAMES_PROGRAM]))?.split("\0") ?? [];
  if (keys.some((key) => key.includes("\ufffd"))) {
    throw new YardError("conflict", `${git.cwd} has a filter or merge driver whose name is not UTF-8. Rename it.`);
  }
  return {
    env: Object.fromEntries(Object.entries(HARMLESS).map(([word, value]) => [`YARD_GIT_${word}`, value])),
    flags: keys
      .filter((key) => key && !(spared && key.startsWith(`${spared}.`)))
      .map((key) => key.replace(/\.command$/, ".enabled"))
      .map((key) => `--config-env=${key}=YARD_GIT_${key.split(".").at(-1)}`),
  };
}

/** With its time, by which git tells which files may have changed unnoticed. */
async function copyIndex(git: Git, from: string, to: string): Promise<void> {
  // The sandbox has an index of its own at that path.
  if (git.sandboxed) return void (await git.with({}, ["-c", "alias.copy-index=!cp -p"]).run(["copy-index", from, to]));
  const stats = await stat(from).catch(() => null);
  if (!stats) return;
  if (!stats.isFile()) throw new YardError("conflict", `${from} is not a regular file.`);
  await copyFile(from, to);
  await utimes(to, stats.mtime, stats.mtime);
}
