import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import AsyncLock from "async-lock";
import { exists, isWithin, realPath } from "../home/real-paths.ts";
import { causeOf, type Env } from "../programs/run.ts";
import { YardError } from "../protocol/errors.ts";
import type { WorktreeIdentity } from "../protocol/project.ts";
import { Git } from "./git.ts";
import { worktreeId } from "./head.ts";

/** By the repository's common directory. */
const turns = new AsyncLock();

/** What git keeps in a checkout's git directory until each is finished or aborted. */
const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick",
  BISECT_LOG: "bisect",
};

/** A worktree's `path` is the project's folder in it: below `top` when the project is a subfolder of its repository. */
export interface Checkout extends WorktreeIdentity {
  top: string;
  gitDir: string;
  locked: boolean;
}

/** A checkout as git lists it, before its folder has been looked at. */
type Listed = Omit<Checkout, "gitDir">;

/** The git repository around a project. */
export class Repository {
  /** Runs in `top`. */
  readonly git: Git;
  /** The project's directory, with symlinks resolved. */
  readonly project: string;
  readonly top: string;
  readonly commonDir: string;
  /** `top` has no files of its own, as when it holds `.bare` and the worktrees. */
  readonly bare: boolean;
  readonly #gitDir: string;
  #ownBranch: Promise<string | null> | undefined;
  #listing: Promise<Listed[]> | undefined;

  private constructor(git: Git, project: string, commonDir: string, gitDir: string, bare: boolean) {
    this.git = git;
    this.project = project;
    this.top = git.cwd;
    this.commonDir = commonDir;
    this.#gitDir = gitDir;
    this.bare = bare;
  }

  /** Throws `invalid_request` with git's reason when there is none. It lists its checkouts once, and again in a turn. */
  static async open(project: string, env: Env): Promise<Repository> {
    const git = new Git(project, env);
    // In a bare repository git fails at the last question, having answered the others.
    const questions = ["--is-bare-repository", "--git-common-dir", "--absolute-git-dir", "--show-toplevel"];
    const found = await git.run(["rev-parse", ...questions]);
    const [isBare, common = "", gitDir = "", toplevel = ""] = found.stdout.split("\n");
    const commonDir = await realPath(resolve(project, common));
    const bare = isBare === "true" && isWithin(project, commonDir);
    const top = bare ? project : resolve(toplevel);
    if (!bare && !(found.ok && isWithin(top, project))) {
      const cause = found.ok ? `its files are kept in ${top}` : causeOf(found);
      throw new YardError("invalid_request", `Worktrees need a git repository, and git says of ${project}: ${cause}.`);
    }
    return new Repository(git.in(top), project, commonDir, gitDir, bare);
  }

  static find(project: string, env: Env): Promise<Repository | null> {
    return Repository.open(project, env).catch(() => null);
  }

  /** Changes to one repository take turns: git's own locks fail instead of waiting. */
  inTurn<T>(change: () => Promise<T>): Promise<T> {
    return turns.acquire(this.commonDir, () => {
      this.forgetListing();
      return change();
    });
  }

  forgetListing(): void {
    this.#listing = undefined;
    this.#ownBranch = undefined;
  }

  /** The branch that the project's own checkout, or a bare repository's HEAD, is on. */
  ownBranch(): Promise<string | null> {
    this.#ownBranch ??= this.git
      .ask(["symbolic-ref", "--quiet", "HEAD"])
      .then((ref) => (ref ? branchName(ref) : rebasedBranch(this.#gitDir)));
    return this.#ownBranch;
  }

  /** The project's own checkout. In a bare repository, the one that is on its HEAD's branch. */
  async own(): Promise<Checkout | undefined> {
    if (this.bare) return (await this.matching(({ main }) => main))[0];
    return { ...this.#describe(this.top, await this.ownBranch()), main: true, locked: false, gitDir: this.#gitDir };
  }

  /** The project's own checkout comes first. */
  async checkouts(): Promise<Checkout[]> {
    return this.#verify(await this.#list());
  }

  /** Looks at every folder only if git's list has no match: a record may lead through a symlink, or hide a rebase. */
  async matching(wanted: (checkout: Listed) => boolean): Promise<Checkout[]> {
    const listed = await this.#list();
    const likely = (await this.#verify(listed.filter(wanted))).filter(wanted);
    return likely.length > 0 ? likely : (await this.#verify(listed)).filter(wanted);
  }

  async onBranch(branch: string): Promise<Checkout | undefined> {
    return (await this.matching((checkout) => checkout.branch?.normalize() === branch.normalize()))[0];
  }

  /** `ref` is an id, a branch or a path. */
  async checkout(ref: string): Promise<Checkout> {
    const wanted = (isAbsolute(ref) ? await realPath(ref) : ref).normalize();
    const named = await this.matching(({ id, branch, path, top }) =>
      [id, branch, path, top].some((name) => name?.normalize() === wanted),
    );
    const found = named.find(({ id }) => id === wanted) ?? named[0];
    if (found) return found;
    throw noSuchWorktree(ref);
  }

  /** The folder that git still holds this branch for, though it has been deleted. */
  async deletedFolderOf(branch: string): Promise<string | undefined> {
    const top = (await this.#list()).find((listed) => listed.branch === branch)?.top;
    return top && !(await exists(top)) ? top : undefined;
  }

  #list(): Promise<Listed[]> {
    this.#listing ??= Promise.all([this.git.read(["worktree", "list", "--porcelain"]), this.ownBranch()]).then(
      ([records, ownBranch]) => {
        const linked = records.split("\n\n").flatMap((record) => {
          const top = record.match(/^worktree (.+)/)?.[1];
          // A bare repository's first record, and a submodule's, names its git directory.
          if (!top || /^bare$/m.test(record) || [this.top, this.commonDir].includes(resolve(top))) return [];
          const branch = record.match(/^branch refs\/heads\/(.+)$/m)?.[1] ?? null;
          const main = this.bare && branch !== null && branch === ownBranch;
          return { ...this.#describe(resolve(top), branch), main, locked: /^locked\b/m.test(record) };
        });
        const own = this.bare ? [] : [{ ...this.#describe(this.top, ownBranch), main: true, locked: false }];
        return [...own, ...linked].sort((a, b) => Number(b.main) - Number(a.main));
      },
    );
    return this.#listing;
  }

  async #verify(listed: Listed[]): Promise<Checkout[]> {
    const verified = listed.map(async (each): Promise<Checkout[]> => {
      if (each.top === this.top) return [{ ...each, gitDir: this.#gitDir }];
      const top = await realPath(each.top);
      const gitDir = top === this.top ? null : await this.#gitDirOf(top);
      return gitDir ? [{ ...each, ...this.#describe(top, each.branch ?? (await rebasedBranch(gitDir))), gitDir }] : [];
    });
    return (await Promise.all(verified)).flat();
  }

  #describe(top: string, branch: string | null): Omit<Listed, "main" | "locked"> {
    const path = join(top, relative(this.top, this.project));
    return { id: worktreeId(path), branch, path, top };
  }

  /** git lists whatever directory its records name. A real worktree points back. */
  async #gitDirOf(top: string): Promise<string | null> {
    const link = join(top, ".git");
    try {
      if (!(await stat(link)).isFile()) return (await realpath(link)) === this.commonDir ? this.commonDir : null;
      const gitDir = await realpath(resolve(top, (await readFile(link, "utf8")).replace(/^gitdir: /, "").trimEnd()));
      return dirname(gitDir) === join(this.commonDir, "worktrees") ? gitDir : null;
    } catch {
      return null;
    }
  }
}

export function noSuchWorktree(ref: string): YardError {
  return new YardError(
    isAbsolute(ref) ? "outside_workspace" : "not_found",
    `"${ref}" is not one of this project's worktrees. See them with \`yard worktree ls\`.`,
  );
}

/** A sentence about the merge, rebase or the like that is under way there. Null if none is. */
export async function unfinishedOperation({ gitDir, top }: Pick<Checkout, "gitDir" | "top">): Promise<string | null> {
  for (const [file, operation] of Object.entries(OPERATIONS)) {
    if (await exists(join(gitDir, file))) return `A ${operation} is under way in ${top}. Finish or abort it first.`;
  }
  return null;
}

/** git calls a checkout detached while its branch is being rebased. */
async function rebasedBranch(gitDir: string): Promise<string | null> {
  for (const folder of ["rebase-merge", "rebase-apply"]) {
    const ref = await readFile(join(gitDir, folder, "head-name"), "utf8").catch(() => null);
    if (ref) return branchName(ref.trimEnd());
  }
  return null;
}

function branchName(ref: string): string | null {
  return ref.match(/^refs\/heads\/(.+)/)?.[1] ?? null;
}
