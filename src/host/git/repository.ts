import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import AsyncLock from "async-lock";
import pLimit from "p-limit";
import { exists, isWithin, realPath } from "../../common/home/real-paths.ts";
import { causeOf, type Env } from "../../common/programs/run.ts";
import { slices } from "../../common/slices/slices.ts";
import { NotFound, YardError } from "../../protocol/errors.ts";
import type { WorktreeIdentity } from "../../protocol/project.ts";
import { sandboxFolder } from "../sandbox/folder.ts";
import { Git } from "./git.ts";
import { gitDirAbove, textOf, worktreeId } from "./head.ts";
import { Sandbox } from "./sandbox-branch.ts";

/** By the repository's common directory. */
const lock = new AsyncLock();

/** Why git holds a worktree locked: it is yard's landing worktree, or its files have yet to be checked out. */
export const LANDING_REASON = "yard runs hooks and checks on merged files here";
export const UNFILLED_REASON = "yard is making it: ";

/** How many worktrees' files are read at a time. Thousands of reads at once would hold up every terminal. */
export const FOLDERS_AT_ONCE = 32;
/** Where each worktree was when it was last listed, by id. It is only a hint, and is checked whenever it is used. */
const lastSeen = new Map<string, string>();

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
  /** Its files have not all been checked out. */
  unfilled?: boolean;
}

/** A checkout as git lists it, before its folder has been looked at. */
type Listed = Omit<Checkout, "gitDir">;

/** The repository keeps its files in another folder than the project. */
class Elsewhere extends YardError {}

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
  #landing: Listed | undefined;

  private constructor(git: Git, project: string, commonDir: string, gitDir: string, bare: boolean) {
    this.git = git;
    this.project = project;
    this.top = git.cwd;
    this.commonDir = commonDir;
    this.#gitDir = gitDir;
    this.bare = bare;
  }

  /** Throws `invalid_request` with git's reason when there is none. It lists its checkouts once, and again under the lock. */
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
      throw new (found.ok ? Elsewhere : YardError)(
        "invalid_request",
        `Worktrees need a git repository, and git says of ${project}: ${cause}.`,
      );
    }
    return new Repository(git.in(top), project, commonDir, gitDir, bare);
  }

  static find(project: string, env: Env): Promise<Repository | null> {
    return Repository.open(project, env).catch(() => null);
  }

  /** As `find`, but null only where there is no repository. One that cannot be read is an error. */
  static async ofProject(project: string, env: Env): Promise<Repository | null> {
    return Repository.open(project, env).catch(async (error: unknown) => {
      if ((await gitDirAbove(project)) && !(error instanceof Elsewhere)) throw error;
      return null;
    });
  }

  gitIn(checkout: Checkout): Git {
    return this.sandboxOf(checkout)?.git ?? this.git.in(checkout.top);
  }

  sandboxOf(checkout: Checkout): Sandbox | undefined {
    return checkout.sandboxed ? new Sandbox(this.git, this.commonDir, checkout) : undefined;
  }

  /**
   * Changes to one part go one at a time, since git's own locks fail instead of waiting. A part is a worktree's id,
   * `landing`, or `list` for adding and removing worktrees. They are taken in that order.
   */
  locked<T>(part: string, change: () => Promise<T>): Promise<T> {
    return lock.acquire(`${this.commonDir} ${part}`, () => {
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
    this.#ownBranch ??= branchOf(this.git, this.#gitDir);
    return this.#ownBranch;
  }

  /** The project's own checkout. In a bare repository, the one that is on its HEAD's branch. */
  async own(): Promise<Checkout | undefined> {
    if (this.bare) return (await this.matching(({ main }) => main))[0];
    return { ...this.describe(this.top, await this.ownBranch()), main: true, locked: false, gitDir: this.#gitDir };
  }

  /** The project's own checkout comes first. */
  async checkouts(): Promise<Checkout[]> {
    return this.#verify(await this.#list());
  }

  /** Looks only at the folders of one page of git's list. */
  async page(start: number, limit: number, ids?: Set<string>): Promise<{ items: Checkout[]; next: number | null }> {
    const listed = await this.#list();
    const wanted = ids ? await this.#withIds(listed, ids) : listed;
    const items: Checkout[] = [];
    let at = start;
    while (items.length < limit && at < wanted.length) {
      const part = wanted.slice(at, at + limit - items.length);
      at += part.length;
      items.push(...(await this.#verify(part)));
    }
    return { items, next: at < wanted.length ? at : null };
  }

  /** The innermost checkout whose project folder holds `path`, which has its symlinks resolved. Needs no list. */
  async around(path: string): Promise<Checkout | undefined> {
    for (let top = path; ; top = dirname(top)) {
      const found = await this.#checkoutAt(top);
      if (found && isWithin(found.path, path)) return found;
      if (top === dirname(top)) return undefined;
    }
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
    const hint = isAbsolute(ref) ? wanted : lastSeen.get(ref);
    const hinted = hint === undefined ? undefined : await this.around(hint);
    if (hinted && [hinted.id, hinted.path].includes(wanted)) return hinted;
    const named = await this.matching(({ id, branch, path, top }) =>
      [id, branch, path, top].some((name) => name?.normalize() === wanted),
    );
    const found = named.find(({ id }) => id === wanted) ?? named[0];
    if (found) return found;
    throw noSuchWorktree(ref);
  }

  /** Undefined also if its folder has been deleted. */
  async landing(): Promise<Checkout | undefined> {
    await this.#list();
    return (await this.#verify(this.#landing ? [this.#landing] : []))[0];
  }

  async landingRecord(): Promise<string | undefined> {
    await this.#list();
    return this.#landing?.top;
  }

  /** The folder that git still holds this branch for, though it has been deleted. */
  async deletedFolderOf(branch: string): Promise<string | undefined> {
    const top = (await this.#list()).find((listed) => listed.branch === branch)?.top;
    return top && !(await exists(top)) ? top : undefined;
  }

  #list(): Promise<Listed[]> {
    this.#listing ??= this.#readList();
    return this.#listing;
  }

  async #readList(): Promise<Listed[]> {
    const [records, ownBranch] = await Promise.all([
      this.git.read(["worktree", "list", "--porcelain"]),
      this.ownBranch(),
    ]);
    const listed: Listed[] = this.bare ? [] : [{ ...this.describe(this.top, ownBranch), main: true, locked: false }];
    await slices.each("worktrees", records.split("\n\n"), (record) => {
      const top = record.match(/^worktree (.+)/)?.[1];
      // A bare repository's first record, and a submodule's, names its git directory.
      if (!top || /^bare$/m.test(record) || [this.top, this.commonDir].includes(resolve(top))) return;
      const branch = record.match(/^branch refs\/heads\/(.+)$/m)?.[1] ?? null;
      const main = this.bare && branch !== null && branch === ownBranch;
      const each = { ...this.describe(resolve(top), branch), main, ...lockOf(/^locked\b ?"?(.*)/m.exec(record)?.[1]) };
      if (record.includes(`\nlocked ${LANDING_REASON}`)) {
        this.#landing = each;
        return;
      }
      lastSeen.set(each.id, each.path);
      listed.push(each);
    });
    return listed.sort((a, b) => Number(b.main) - Number(a.main));
  }

  /** A record that leads through a symlink has another id until it is verified. */
  async #withIds(listed: Listed[], ids: Set<string>): Promise<Listed[]> {
    const likely = listed.filter(({ id }) => ids.has(id));
    return likely.length === ids.size ? likely : (await this.#verify(listed)).filter(({ id }) => ids.has(id));
  }

  async #verify(listed: Listed[]): Promise<Checkout[]> {
    const verified = await pLimit(FOLDERS_AT_ONCE).map(listed, async (each): Promise<Checkout[]> => {
      if (each.top === this.top) return [{ ...each, gitDir: this.#gitDir }];
      const top = await realPath(each.top);
      const gitDir = top === this.top ? null : await this.#gitDirOf(top);
      if (!gitDir) return [];
      const branch = each.branch ?? (await rebasedBranch(gitDir));
      return [{ ...each, ...this.describe(top, branch), gitDir, ...(await sandboxMark(gitDir)) }];
    });
    return verified.flat();
  }

  /** Any folder can point at the repository. It is a checkout only if the repository's own record names it too. */
  async #checkoutAt(top: string): Promise<Checkout | undefined> {
    if (top === this.top) return this.bare ? undefined : this.own();
    const gitDir = await this.#gitDirOf(top);
    if (!gitDir) return undefined;
    if (gitDir === this.commonDir) return (await this.matching((listed) => listed.top === top))[0];
    const named = await textOf(join(gitDir, "gitdir"));
    if (!named || (await realPath(dirname(resolve(gitDir, named)))) !== top) return undefined;
    const branch = await branchOf(this.git.with({ GIT_DIR: gitDir }), gitDir);
    const main = this.bare && branch !== null && branch === (await this.ownBranch());
    const reason = (await exists(join(gitDir, "locked"))) ? await textOf(join(gitDir, "locked")) : undefined;
    return reason?.startsWith(LANDING_REASON)
      ? undefined
      : { ...this.describe(top, branch), main, ...lockOf(reason), gitDir, ...(await sandboxMark(gitDir)) };
  }

  describe(top: string, branch: string | null): Omit<Listed, "main" | "locked"> {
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

async function sandboxMark(gitDir: string): Promise<Pick<Checkout, "sandboxed">> {
  return (await exists(sandboxFolder(gitDir))) ? { sandboxed: true } : {};
}

function lockOf(reason: string | undefined): Pick<Checkout, "locked" | "unfilled"> {
  return reason?.startsWith(UNFILLED_REASON) ? { locked: false, unfilled: true } : { locked: reason !== undefined };
}

export function noSuchWorktree(ref: string): YardError {
  const message = `"${ref}" is not one of this project's worktrees. See them with \`yard worktree ls\`.`;
  return isAbsolute(ref)
    ? new YardError("outside_workspace", message)
    : new NotFound({ noun: "worktree", ref }, message);
}

/** A sentence about the merge, rebase or the like that is under way there. Null if none is. */
export async function unfinishedOperation(
  git: Git,
  { gitDir, top }: Pick<Checkout, "gitDir" | "top">,
  sandbox?: Sandbox,
): Promise<string | null> {
  const reftable = await exists(join(gitDir, "reftable"));
  for (const [file, operation] of Object.entries(OPERATIONS)) {
    const inTable = reftable && file.endsWith("_HEAD") && (await git.commitOf(file));
    const inside = sandbox && (await exists(join(sandbox.innerDir, file)));
    if (inTable || inside || (await exists(join(gitDir, file))))
      return `A ${operation} is under way in ${top}. Finish or abort it first.`;
  }
  return sandbox?.disagreement() ?? null;
}

async function branchOf(git: Git, gitDir: string): Promise<string | null> {
  const ref = await git.ask(["symbolic-ref", "--quiet", "HEAD"]);
  return ref ? branchName(ref) : rebasedBranch(gitDir);
}

/** git calls a checkout detached while its branch is being rebased. */
async function rebasedBranch(gitDir: string): Promise<string | null> {
  for (const folder of ["rebase-merge", "rebase-apply"]) {
    const ref = await textOf(join(gitDir, folder, "head-name"));
    if (ref) return branchName(ref);
  }
  return null;
}

function branchName(ref: string): string | null {
  return ref.match(/^refs\/heads\/(.+)/)?.[1] ?? null;
}
