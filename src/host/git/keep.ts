/** Commits of a worktree's whole state that are kept under refs/yard/, and putting such a state back into the files. */
import { YardError } from "../../protocol/errors.ts";
import { CHANGE_DEADLINE_MS, type Git } from "./git.ts";
import type { Checkout, Repository } from "./repository.ts";
import { type Snapshot, Viewpoint } from "./snapshot.ts";
import { plainCommit } from "./trial.ts";

export interface Captured {
  tree: string;
  head: string;
  snapshot: Snapshot;
}

export interface Kept<Note> {
  ref: string;
  commit: string;
  tree: string;
  parents: string[];
  note: Note;
}

/** Copied files and repositories inside it are left out. So are large files, unless `large`. */
export async function capture(repository: Repository, checkout: Checkout, large: boolean): Promise<Captured> {
  await using viewpoint = await Viewpoint.open(repository, checkout);
  const snapshot = await viewpoint.snapshot();
  const tree = await viewpoint.storedTree(snapshot, large);
  if (!tree) throw new YardError("busy", `Files in ${checkout.top} changed while they were being read. Try again.`);
  return { tree, head: snapshot.standing.head, snapshot };
}

/** A commit that holds what is staged, which may be in no file. None while there are conflicts. */
export async function stagedCommits(repository: Repository, checkout: Checkout, head: string): Promise<string[]> {
  await using viewpoint = await Viewpoint.open(repository, checkout);
  const tree = await viewpoint.git.ask(["write-tree", "--missing-ok"]);
  return tree ? [await plainCommit(viewpoint.git, tree, [head], "staged")] : [];
}

/** `note` is the commit's message, as JSON. */
export async function keep(git: Git, ref: string, tree: string, parents: string[], note: object): Promise<string> {
  const commit = await plainCommit(git, tree, [...new Set(parents)], JSON.stringify(note));
  await git.read(["update-ref", `refs/yard/${ref}`, commit]);
  return commit;
}

/** In the order of their names, which end in numbers. */
export async function listKept<Note>(git: Git, folder: string): Promise<Kept<Note>[]> {
  const format = "--format=%(refname)%00%(objectname)%00%(tree)%00%(parent)%00%(subject)";
  const lines = (await git.read(["for-each-ref", "--sort=version:refname", format, `refs/yard/${folder}/`])).split(
    "\n",
  );
  return lines.filter(Boolean).map((line) => {
    const [ref = "", commit = "", tree = "", parents = "", subject = ""] = line.split("\0");
    return { ref, commit, tree, parents: parents.split(" "), note: JSON.parse(subject) };
  });
}

export async function dropKept(git: Git, kept: { ref: string }[]): Promise<void> {
  if (kept.length > 0)
    await git.read(["update-ref", "--stdin"], {
      input: Buffer.from(kept.map(({ ref }) => `delete ${ref}\n`).join("")),
    });
}

/** Changes the files that differ between two trees. git refuses, changing nothing, if one of them is not as in `from`. */
export async function moveFiles(repository: Repository, checkout: Checkout, from: string, to: string): Promise<void> {
  await using viewpoint = await Viewpoint.open(repository, checkout);
  const git = repository
    .gitIn(checkout)
    .with({ GIT_INDEX_FILE: await viewpoint.indexOf(from) }, ["-c", "submodule.recurse=false"]);
  await git.read(["read-tree", "-m", "-u", from, to], { deadlineMs: CHANGE_DEADLINE_MS });
}

/** Moves the branch, unless it has moved by itself, and stages nothing. */
export async function moveHead(git: Git, from: string, to: string, why: string): Promise<void> {
  await git.read(["update-ref", "-m", why, "HEAD", to, from]);
  await git.read(["reset", "--quiet", "--mixed", to]);
}

/** Makes the index hold this commit's or tree's files. No file changes. */
export async function stage(git: Git, what: string): Promise<void> {
  await git.read(["reset", "--quiet", what, "--", ":/"]);
}
