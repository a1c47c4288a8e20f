/** A worktree's work as a list of files, a diff or one file's bytes. Each is read from a snapshot. */
import { YardError } from "../../protocol/errors.ts";
import { LARGE_FILE_BYTES, MAX_CHANGED_FILES, MAX_DIFF_BYTES } from "../../protocol/limits.ts";
import type { ChangedFile, Changes, Diff, DiffQuery, FileBytes, FileQuery } from "../../protocol/task.ts";
import { endsOfCheckpoint } from "./checkpoints.ts";
import { type Git, type RawPath, shownPath, staysInside } from "./git.ts";
import { explainMissingObjects } from "./partial-clone.ts";
import type { Checkout, Repository } from "./repository.ts";
import { selfRunning } from "./self-running.ts";
import { type Snapshot, STAND_IN, VERSION_SUBJECT, Viewpoint } from "./snapshot.ts";
import { snapshotStore } from "./snapshot-store.ts";
import { trialApply } from "./trial.ts";

/** Each flag overrules a setting that would run a program, or change the form of the answer. */
const DIFF = [
  ...["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames", "-O/dev/null"],
  ...["--submodule=short", "--ignore-submodules=none", "--src-prefix=a/", "--dst-prefix=b/"],
];
const DIFF_FLAGS = ["-c", "diff.suppressBlankEmpty=false", "-c", "core.quotePath=false"];
const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed" };
const MAX_LEFT_OUT = 100;

export type OwnChanges = Omit<Changes, "overlaps">;

/** Where a look happens, and the YARD_HOME in which its snapshot is kept. */
export interface Looking {
  repository: Repository;
  checkout: Checkout;
  homeDir: string;
}

export function readChanges(look: Looking): Promise<OwnChanges> {
  return looking(look, async (viewpoint, git) => {
    const snapshot = await viewpoint.snapshot();
    const { version, standing } = snapshot;
    const { base, fork } = standing;
    const files = await changedFiles(git, snapshot);
    const mayConflict = base && base.tip !== fork && files.length > 0;
    const conflicts = mayConflict ? (await trialApply(git, base.tip, fork, version)).conflicts : [];
    const dirty = snapshot.uncommitted.length > 0;
    return {
      version,
      base: base?.name ?? null,
      ahead: standing.ahead,
      behind: standing.behind,
      dirty,
      merged: standing.merged && !dirty,
      conflicts: conflicts.slice(0, MAX_CHANGED_FILES),
      changed: files.length,
      added: files.reduce((sum, { added }) => sum + added, 0),
      removed: files.reduce((sum, { removed }) => sum + removed, 0),
      files: files.slice(0, MAX_CHANGED_FILES),
      selfRunning: (await selfRunning(git, look.repository, files)).slice(0, MAX_CHANGED_FILES),
      leftOut: snapshot.leftOut.slice(0, MAX_LEFT_OUT).map(shownPath),
      truncated: files.length > MAX_CHANGED_FILES,
    };
  });
}

/** `path` is a file or a folder. A renamed file is shown against its old self. */
export function readDiff(look: Looking, { path, context = 3, since, side, turn, ...query }: DiffQuery): Promise<Diff> {
  return looking(look, async (viewpoint, git) => {
    const version = await versionOf(viewpoint, query.version);
    const ends = turn
      ? await endsOfCheckpoint(git, look.checkout, turn)
      : since
        ? [await versionOf(viewpoint, since), version].map((each) => sideOf(each, side))
        : [sideOf(version, "old"), version];
    const pathspecs = path === undefined ? [] : await pathspecsOf(git, ends, path);
    const args = [...DIFF, `--unified=${context}`, ...ends, "--", ...pathspecs];
    const result = await git.run(args, { maxChars: MAX_DIFF_BYTES, encoding: "latin1" });
    if (!result.ok && !result.cut)
      throw since || query.version ? noLongerKept(since ?? version) : git.failure(args, result);
    const text = result.cut
      ? result.stdout.slice(0, result.stdout.lastIndexOf("\n", MAX_DIFF_BYTES - 1) + 1)
      : result.stdout;
    return { diff: Buffer.from(text, "latin1").toString(), truncated: result.cut, version };
  });
}

export function readFileAt(look: Looking, { path, side, ...query }: FileQuery): Promise<FileBytes> {
  requireInside(path);
  return looking(look, async (viewpoint, git) => {
    const version = await versionOf(viewpoint, query.version);
    const listing = ["ls-tree", "--long", "-z", sideOf(version, side), "--", path];
    const [entry = ""] = await git.with({ GIT_LITERAL_PATHSPECS: "1" }).fields(listing);
    const [, id, size, name = ""] = /^\d+ blob (\w+) +(\d+)\t(.*)$/s.exec(entry) ?? [];
    if (!id || shownPath(name) !== path) throw new YardError("not_found", `That version has no file "${path}".`);
    const tooLarge = new YardError("too_large", `${path} is too large to be shown. Open it in the worktree.`);
    if (Number(size) > LARGE_FILE_BYTES) throw tooLarge;
    const args = ["cat-file", "blob", id];
    const result = await git.run(args, { encoding: "latin1" });
    if (!result.ok) throw git.failure(args, result);
    if (result.stdout.startsWith(STAND_IN)) throw tooLarge;
    return { version, size: Number(size), base64: Buffer.from(result.stdout, "latin1").toString("base64") };
  });
}

async function looking<T>(look: Looking, read: (viewpoint: Viewpoint, git: Git) => Promise<T>): Promise<T> {
  const { repository, checkout, homeDir } = look;
  await using viewpoint = await Viewpoint.open(repository, checkout, await snapshotStore(homeDir, repository));
  try {
    return await read(viewpoint, viewpoint.git.with({}, DIFF_FLAGS));
  } catch (error) {
    throw await explainMissingObjects(viewpoint.git, repository, checkout, error);
  }
}

/** The present one unless `asked`. Only a snapshot is a version: no other commit of the repository is shown. */
async function versionOf(viewpoint: Viewpoint, asked: string | undefined): Promise<string> {
  if (asked === undefined) return (await viewpoint.snapshot()).version;
  const isId = /^[0-9a-f]{40,64}$/.test(asked);
  if (isId && (await viewpoint.git.ask(["cat-file", "commit", asked]))?.includes(`\n\n${VERSION_SUBJECT}`))
    return asked;
  throw noLongerKept(asked);
}

function noLongerKept(version: string): YardError {
  return new YardError(
    "not_found",
    `The version "${version}" is not known, or no longer kept. Look at the changes again.`,
  );
}

function sideOf(version: string, side: "old" | "new" | undefined): string {
  return side === "old" ? `${version}^` : version;
}

/** git prints `:modes ids STATUS`, [old path,] path for every file, and then `added TAB removed TAB path` for each. */
async function changedFiles(git: Git, { version, standing, large, repositories }: Snapshot): Promise<ChangedFile[]> {
  const args = [...DIFF, "--raw", "--no-abbrev", "--numstat", "-z", standing.fork, version, "--"];
  const fields = (await git.fields(args)).values();
  const next = (): RawPath => fields.next().value ?? "";
  const details = new Map<RawPath, string[]>();
  const files: ChangedFile[] = [];
  const blobOf = (id = ""): string | null => (/[^0]/.test(id) ? id : null);
  for (const field of fields) {
    if (field.startsWith(":")) {
      const words = field.split(" ");
      if (words[4]?.startsWith("R")) next();
      details.set(next(), words);
      continue;
    }
    const [, added = "", removed = "", name] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
    const [from, path] = name ? [null, name] : [next(), next()];
    const [, , oldBlob, newBlob, letters = ""] = details.get(path) ?? [];
    files.push({
      path: shownPath(path),
      from: from && shownPath(from),
      status: STATUSES[letters.charAt(0)] ?? "modified",
      added: Number(added) || 0,
      removed: Number(removed) || 0,
      binary: added === "-",
      oldBlob: blobOf(oldBlob),
      newBlob: blobOf(newBlob),
      size: large.get(path) ?? null,
      large: large.has(path),
      repository: repositories.includes(path),
    });
  }
  await addSizes(
    git,
    files.slice(0, MAX_CHANGED_FILES).filter((file) => file.binary && !file.large && !file.repository),
  );
  return files;
}

async function addSizes(git: Git, files: ChangedFile[]): Promise<void> {
  if (files.length === 0) return;
  const input = Buffer.from(files.map(({ oldBlob, newBlob }) => `${newBlob ?? oldBlob}\n`).join(""));
  const sizes = (await git.read(["cat-file", "--batch-check=%(objectsize)"], { input })).split("\n");
  for (const [at, file] of files.entries()) {
    file.size = Number(sizes[at]) || 0;
    file.large = file.size > LARGE_FILE_BYTES;
  }
}

function requireInside(path: string): void {
  if (!staysInside(path)) {
    throw new YardError("invalid_request", `Give a path from the repository's top, such as src/app.ts, not "${path}".`);
  }
}

async function pathspecsOf(git: Git, ends: string[], path: string): Promise<string[]> {
  requireInside(path);
  const renames = await git.fields([...DIFF, "--name-status", "--diff-filter=R", "-z", ...ends, "--"]);
  const at = renames.findIndex((field, index) => index % 3 === 2 && shownPath(field) === path);
  const paths = at < 0 ? [path] : [path, shownPath(renames[at - 1] ?? "")];
  // An argument cannot carry the bytes that are not UTF-8, so a wildcard stands for them.
  return paths.map((each) =>
    each.includes("\ufffd")
      ? `:(glob)${each.replace(/[*?[\\]/g, "\\$&").replace(/\ufffd+/g, "*")}`
      : `:(literal)${each}`,
  );
}
