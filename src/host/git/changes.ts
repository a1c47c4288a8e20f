/** All that differs in a worktree from its merge base: committed, uncommitted or new. */
import { YardError } from "../../protocol/errors.ts";
import { MAX_CHANGED_FILES, MAX_DIFF_BYTES } from "../../protocol/limits.ts";
import type { ChangedFile, Changes, Diff } from "../../protocol/task.ts";
import { foldersOf, type Git, nulSeparated, type RawPath, shownPath } from "./git.ts";
import { Observer, type Uncommitted } from "./observer.ts";
import type { Checkout, Repository } from "./repository.ts";
import { forkOf, type Standing, standingOf, trialCommit, trialMerge } from "./standing.ts";

/** Each flag overrules a setting that would run a program, or change the form of the answer. */
const DIFF = [
  ...["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "-O/dev/null"],
  ...["--submodule=short", "--ignore-submodules=dirty", "--src-prefix=a/", "--dst-prefix=b/"],
];
const DIFF_SETTINGS = ["diff.autoRefreshIndex=true", "diff.suppressBlankEmpty=false", "core.quotePath=false"];
const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

export type OwnChanges = Omit<Changes, "overlaps">;

export async function readChanges(repository: Repository, checkout: Checkout): Promise<OwnChanges> {
  await using observer = await observe(repository, checkout);
  const [uncommitted, standing] = await Promise.all([
    observer.uncommitted(),
    standingOf(observer.git, repository, checkout),
  ]);
  const files = await changedFiles(await differ(observer, uncommitted, standing.fork), standing.fork);
  const dirty = uncommitted.paths.length > 0;
  const conflicts = dirty ? await conflictsWithBase(observer, uncommitted, standing, files) : standing.conflicts;
  return {
    base: standing.base?.name ?? null,
    ahead: standing.ahead,
    behind: standing.behind,
    dirty,
    merged: standing.merged && !dirty,
    conflicts: conflicts.slice(0, MAX_CHANGED_FILES),
    changed: files.length,
    added: files.reduce((sum, { added }) => sum + added, 0),
    removed: files.reduce((sum, { removed }) => sum + removed, 0),
    files: files.slice(0, MAX_CHANGED_FILES),
    truncated: Math.max(files.length, uncommitted.untracked.length) > MAX_CHANGED_FILES,
  };
}

/** `path` is a file or a folder. A renamed file is shown against its old self. */
export async function readDiff(repository: Repository, checkout: Checkout, path?: string, context = 3): Promise<Diff> {
  await using observer = await observe(repository, checkout);
  const [uncommitted, { fork }] = await Promise.all([
    observer.uncommitted(),
    forkOf(observer.git, repository, checkout),
  ]);
  const git = await differ(observer, uncommitted, fork);
  const args = [
    ...DIFF,
    `--unified=${context}`,
    fork,
    "--",
    ...(path === undefined ? [] : await pathspecsOf(git, fork, path)),
  ];
  const result = await git.run(args, { maxChars: MAX_DIFF_BYTES, encoding: "latin1" });
  if (!result.ok && !result.cut) throw git.failure(args, result);
  const text = result.cut
    ? result.stdout.slice(0, result.stdout.lastIndexOf("\n", MAX_DIFF_BYTES - 1) + 1)
    : result.stdout;
  const incomplete = path === undefined && uncommitted.untracked.length > MAX_CHANGED_FILES;
  return { diff: Buffer.from(text, "latin1").toString(), truncated: result.cut || incomplete };
}

function observe(repository: Repository, { top, gitDir }: Checkout): Promise<Observer> {
  return Observer.open(repository.git.in(top), gitDir, repository.commonDir);
}

/**
 * A git whose `diff` takes in the untracked files. They enter the copied index with no size, time or real contents,
 * which makes git read each from the disk. `git add --intent-to-add` would match every name against every other.
 */
async function differ({ git }: Observer, { untracked }: Uncommitted, anyId: string): Promise<Git> {
  const files = listed(untracked);
  if (files.length > 0) {
    await git.read(
      ["update-index", "-z", "--index-info"],
      nulSeparated(files.map((path) => `100644 ${anyId}\t${path}`)),
    );
  }
  return git.with(
    {},
    DIFF_SETTINGS.flatMap((setting) => ["-c", setting]),
  );
}

/** git names an untracked repository as a folder, and does not look inside. */
function listed(untracked: RawPath[]): RawPath[] {
  return untracked.filter((path) => !path.endsWith("/")).slice(0, MAX_CHANGED_FILES);
}

/** git prints `:modes ids STATUS`, [old path,] path for every file, and then `added TAB removed TAB path` for each. */
async function changedFiles(git: Git, fork: string): Promise<ChangedFile[]> {
  const fields = (await git.fields([...DIFF, "--raw", "--numstat", "-z", fork, "--"])).values();
  const next = (): RawPath => fields.next().value ?? "";
  const letters = new Map<RawPath, string>();
  const files: ChangedFile[] = [];
  for (const field of fields) {
    if (field.startsWith(":")) {
      const letter = field.split(" ")[4]?.[0] ?? "M";
      if (letter === "R") next();
      letters.set(next(), letter);
      continue;
    }
    const [, added = "", removed = "", name] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
    const [from, path] = name ? [null, name] : [next(), next()];
    files.push({
      path: shownPath(path),
      from: from && shownPath(from),
      status: STATUSES[letters.get(path) ?? ""] ?? "modified",
      added: Number(added) || 0,
      removed: Number(removed) || 0,
      binary: added === "-",
    });
  }
  return files;
}

async function pathspecsOf(git: Git, fork: string, path: string): Promise<string[]> {
  if (/^\/|(^|\/)\.\.(\/|$)/.test(path)) {
    throw new YardError("invalid_request", `Give a path from the repository's top, such as src/app.ts, not "${path}".`);
  }
  const renames = await git.fields([...DIFF, "--name-status", "--diff-filter=R", "-z", fork, "--"]);
  const at = renames.findIndex((field, index) => index % 3 === 2 && shownPath(field) === path);
  const paths = at < 0 ? [path] : [path, shownPath(renames[at - 1] ?? "")];
  // An argument cannot carry the bytes that are not UTF-8, so a wildcard stands for them.
  return paths.map((each) =>
    each.includes("\ufffd")
      ? `:(glob)${each.replace(/[*?[\\]/g, "\\$&").replace(/\ufffd+/g, "*")}`
      : `:(literal)${each}`,
  );
}

/** Uncommitted work has to be hashed to be merged, so that is done only if the base has changed something nearby. */
async function conflictsWithBase(
  observer: Observer,
  { paths, deleted, untracked }: Uncommitted,
  { head, base, fork, behind }: Standing,
  files: ChangedFile[],
): Promise<string[]> {
  if (!base || behind === 0 || !(await meetsChanges(observer.git, files, fork, base.commit))) return [];
  const git = observer.withNewIndex();
  await git.read(["read-tree", head]);
  await git.read(["update-index", "--force-remove", "-z", "--stdin"], nulSeparated(deleted));
  const tracked = [...new Set(paths).difference(new Set([...deleted, ...untracked]))];
  const present = [...tracked, ...listed(untracked)];
  await git.read(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], nulSeparated(present));
  return (await trialMerge(git, base.commit, await trialCommit(git, head))).conflicts;
}

/** Whether both sides changed a path, or one may have renamed or replaced a folder in which the other changed a file. */
async function meetsChanges(git: Git, ours: ChangedFile[], from: string, to: string): Promise<boolean> {
  const changed = async (...flags: string[]): Promise<string[]> =>
    (await git.fields(["diff-tree", "-r", "--name-only", "-z", ...flags, from, to])).map(shownPath);
  const [files, gone] = await Promise.all([changed(), changed("-t", "--diff-filter=D")]);
  const theirs = new Set([...files, ...gone]);
  const theirFolders = new Set(files.flatMap(foldersOf));
  const paths = ours.flatMap(({ path, from }) => (from ? [path, from] : path));
  const vacated = ours.flatMap(({ path, from, status }) => from ?? (status === "deleted" ? path : []));
  return (
    [...paths, ...paths.flatMap(foldersOf)].some((path) => theirs.has(path)) ||
    [...paths, ...vacated.flatMap(foldersOf)].some((path) => theirFolders.has(path))
  );
}
