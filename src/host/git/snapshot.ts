/**
 * A snapshot is a commit of a worktree's whole state, committed or not, made with a copy of its index. Its parent is the
 * fork point and its message names the base, so its diff is the work, and its id is the `version` of that work.
 *
 * Taking one runs no filter and reads no large file. A stand-in takes the place of each large file, and of each
 * repository inside the worktree. `storedTree` turns a snapshot into what `git add --all` would have stored.
 */
import type { BigIntStats } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { makeTempFolder } from "../../common/home/files.ts";
import { YardError } from "../../protocol/errors.ts";
import { LARGE_FILE_BYTES, MAX_SNAPSHOT_BYTES } from "../../protocol/limits.ts";
import { CHANGE_DEADLINE_MS, type Git, nulSeparated, type RawPath } from "./git.ts";
import { copiedAmong, linksToIgnoredFolders } from "./left-out.ts";
import { Observer, type Uncommitted } from "./observer.ts";
import type { Checkout, Repository } from "./repository.ts";
import { type Standing, standingOf } from "./standing.ts";
import { plainCommit } from "./trial.ts";

/** The NUL makes git treat a stand-in as binary. */
export const STAND_IN = "\0yard: a stand-in for ";
export const VERSION_SUBJECT = "yard: a version";
const STATS_AT_ONCE = 256;
const SLOW = { deadlineMs: CHANGE_DEADLINE_MS };
const UPDATE = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
const REMOVE = ["update-index", "--force-remove", "-z", "--stdin"];
/** A partial clone lacks objects that its index names. */
const WRITE_TREE = ["write-tree", "--missing-ok"];

export interface Snapshot {
  version: string;
  tree: string;
  standing: Standing;
  /** What differs from the branch's last commit. */
  uncommitted: RawPath[];
  /** Those whose contents came from the disk, not from the index. */
  read: RawPath[];
  /** Files with conflicts that nobody has marked as resolved. */
  unmerged: RawPath[];
  leftOut: RawPath[];
  /** The size of each file that has a stand-in. */
  large: Map<RawPath, number>;
  repositories: RawPath[];
}

/** A view of the checkout that writes its objects to `store`, or with none, to the repository. */
export class Viewpoint implements AsyncDisposable {
  readonly git: Git;
  readonly #observer: Observer;
  readonly #repository: Repository;
  readonly #checkout: Checkout;

  private constructor(observer: Observer, repository: Repository, checkout: Checkout, store?: string) {
    // A snapshot in the store is cheap to make again, so it is written fast and not well.
    const flags = store
      ? ["-c", "core.looseCompression=1"]
      : ["-c", "core.fsync=loose-object", "-c", "core.fsyncMethod=batch"];
    this.git = observer.git.with({ GIT_OBJECT_DIRECTORY: store ?? join(repository.commonDir, "objects") }, flags);
    this.#observer = observer;
    this.#repository = repository;
    this.#checkout = checkout;
  }

  static async open(repository: Repository, checkout: Checkout, store?: string): Promise<Viewpoint> {
    if (checkout.unfilled)
      throw new YardError(
        "busy",
        `The files of ${checkout.top} have not all been checked out. \`yard worktree setup\` completes it.`,
      );
    await repository.sandboxOf(checkout)?.carry();
    const observer = await Observer.open(repository.gitIn(checkout), checkout.gitDir, repository.commonDir);
    return new Viewpoint(observer, repository, checkout, store);
  }

  /** Call it once: it leaves the copied index holding the snapshot. */
  async snapshot(): Promise<Snapshot> {
    const [files, standing] = await Promise.all([
      this.#observer.uncommitted().then((uncommitted) => this.#stage(uncommitted)),
      standingOf(this.git, this.#repository, this.#checkout),
    ]);
    const message = `${VERSION_SUBJECT} for ${standing.base?.name ?? "no base"}`;
    return { ...files, standing, version: await plainCommit(this.git, files.tree, [standing.fork], message) };
  }

  /**
   * The snapshot's tree with its large files read and the repository's filters run, as git-lfs and git-crypt need.
   * Null if a file has changed since. Without `withLarge`, large files are as last committed. The viewpoint must have no store.
   */
  async storedTree(
    { tree, read, large, repositories, version, standing }: Snapshot,
    withLarge = true,
  ): Promise<string | null> {
    const attributes =
      read.length > 0 ? await this.git.fields(["check-attr", "-z", "--stdin", "filter"], nulSeparated(read)) : [];
    const paths = [
      ...(withLarge ? large.keys() : []),
      ...read.filter((_, at) => attributes[at * 3 + 2] !== "unspecified"),
    ];
    if (paths.length + large.size + repositories.length === 0) return tree;
    const git = this.#repository
      .gitIn(this.#checkout)
      .with({ GIT_INDEX_FILE: this.#observer.newIndexFile() }, [
        "-c",
        "core.splitIndex=false",
        "-c",
        "core.sparseCheckout=false",
      ]);
    await git.read(["read-tree", tree]);
    await git.read(REMOVE, nulSeparated(repositories));
    await git.read(UPDATE, { ...nulSeparated(paths), ...SLOW });
    if (!withLarge && large.size > 0) {
      const reset = [
        "reset",
        "--quiet",
        "--no-refresh",
        standing.head,
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
      ];
      await git.with({ GIT_LITERAL_PATHSPECS: "1" }).read(reset, nulSeparated([...large.keys()]));
    }
    const stored = await git.read(WRITE_TREE);
    if (paths.length === 0) return stored;
    await using again = await Viewpoint.open(this.#repository, this.#checkout);
    return (await again.snapshot()).version === version ? stored : null;
  }

  /** Makes the copied index hold this tree, and returns its file. Unchanged files need not be read again. */
  async indexOf(tree: string): Promise<string> {
    const { indexFile } = this.#observer;
    const git = this.#repository
      .gitIn(this.#checkout)
      .with({ GIT_INDEX_FILE: indexFile }, ["-c", "core.splitIndex=false"]);
    await git.read(["read-tree", "--reset", tree]);
    await git.run(["update-index", "-q", "--ignore-submodules", "--refresh"], SLOW);
    return indexFile;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#observer[Symbol.asyncDispose]();
  }

  async #stage({
    paths,
    added,
    unstaged,
    deleted,
    unmerged,
  }: Uncommitted): Promise<Omit<Snapshot, "version" | "standing">> {
    const { git } = this;
    const looked = [...new Set([...unstaged, ...added])];
    const stats = new Map(
      await pLimit(STATS_AT_ONCE).map(looked, async (path) => [path, await git.stat(path)] as const),
    );
    const links = added.filter((path) => stats.get(path)?.isSymbolicLink());
    const leftOut = new Set([
      ...(await copiedAmong(this.#repository, this.#checkout, added)),
      ...(await linksToIgnoredFolders(git, this.#checkout.gitDir, links)),
    ]);
    // git names a repository inside the worktree as a folder, and does not look into it.
    const repositories = unstaged.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
    const present = unstaged.filter((path) => !path.endsWith("/") && !leftOut.has(path));
    const large = tooLarge(present, stats);
    const read = present.filter((path) => !large.has(path));

    const removed = [...deleted, ...leftOut];
    if (removed.length > 0) await git.read(REMOVE, nulSeparated(removed));
    if (read.length > 0) await git.read(UPDATE, nulSeparated(read));
    await this.#addStandIns([
      ...repositories.map((path): [RawPath, string] => [path, "a repository"]),
      ...Array.from(large.keys(), (path): [RawPath, string] => [path, identityOf(stats.get(path))]),
    ]);
    const uncommitted = paths.filter((path) => !leftOut.has(path));
    return {
      tree: await git.read(WRITE_TREE),
      uncommitted,
      read,
      unmerged,
      leftOut: [...leftOut],
      large,
      repositories,
    };
  }

  async #addStandIns(standIns: [path: RawPath, what: string][]): Promise<void> {
    if (standIns.length === 0) return;
    const folder = await makeTempFolder("yard-git-");
    await using _ = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }) };
    for (const [at, [, what]] of standIns.entries()) await writeFile(join(folder, `${at}`), STAND_IN + what);
    const input = Buffer.from(standIns.map((_, at) => `${join(folder, `${at}`)}\n`).join(""));
    const ids = (await this.git.read(["hash-object", "-w", "--no-filters", "--stdin-paths"], { input })).split("\n");
    const entries = standIns.map(([path], at) => `100644 ${ids[at]}\t${path}`);
    await this.git.read(["update-index", "--add", "--replace", "-z", "--index-info"], nulSeparated(entries));
  }
}

/** Each file over the limit for one, and then the largest until the rest are within the limit for all. */
function tooLarge(paths: RawPath[], stats: Map<RawPath, BigIntStats | null>): Map<RawPath, number> {
  const sizes = paths.map((path): [RawPath, number] => [
    path,
    stats.get(path)?.isFile() ? Number(stats.get(path)?.size) : 0,
  ]);
  let total = 0;
  return new Map(
    sizes
      .sort((a, b) => a[1] - b[1])
      .filter(([, size]) => {
        total += size;
        return size > LARGE_FILE_BYTES || total > MAX_SNAPSHOT_BYTES;
      }),
  );
}

/** No program can set a file's ctime, so this changes with every write. */
function identityOf(stats: BigIntStats | null | undefined): string {
  return `a file of ${stats?.size} bytes, inode ${stats?.ino}, changed at ${stats?.ctimeNs} ${stats?.mtimeNs}`;
}
