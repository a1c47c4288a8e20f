/** Keeping a worktree's work when it is thrown away, and bringing it back. */
import { cp, mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { exists, realPath } from "../../common/home/real-paths.ts";
import { YardError } from "../../protocol/errors.ts";
import { DISCARDED_KEPT_MS } from "../../protocol/limits.ts";
import { shownPath } from "./git.ts";
import { capture, dropKept, type Kept, keep, listKept, moveFiles, stage, stagedCommits } from "./keep.ts";
import { editedCopies } from "./left-out.ts";
import { addNotes, readNotes, type WorktreeNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";
import type { Stray } from "./sandbox-branch.ts";
import { treeOf } from "./trial.ts";
import { createWorktree } from "./worktrees.ts";

interface Discarded {
  at: number;
  branch: string;
  notes: WorktreeNotes;
  strays?: Stray[];
  /** A commit of what was staged. */
  staged?: string;
}

/** For what must not be committed, or cannot be: copied files that were edited, and repositories inside the worktree. */
function folderOf({ commonDir }: Repository, at: number): string {
  return join(commonDir, "yard-discarded", String(at));
}

export async function keepDiscarded(repository: Repository, checkout: Checkout): Promise<void> {
  const { git } = repository;
  const old = (await listKept<Discarded>(git, "discarded")).filter(
    ({ note }) => Date.now() - note.at > DISCARDED_KEPT_MS,
  );
  await forget(repository, old);

  const { tree, head, snapshot } = await capture(repository, checkout, true);
  const { base, madeAt, fork, under, worked, landed, copied } = await readNotes(checkout);
  const note = {
    at: Date.now(),
    branch: checkout.branch ?? checkout.id,
    notes: { base, madeAt, fork, under, worked, landed, copied, sandbox: checkout.sandboxed },
  };
  for (const path of [...(await editedCopies(repository, checkout)), ...snapshot.repositories.map(shownPath)]) {
    if ((await realPath(join(checkout.top, path))) !== join(checkout.top, path)) continue;
    const copy = join(folderOf(repository, note.at), path);
    await mkdir(dirname(copy), { recursive: true, mode: 0o700 });
    await cp(join(checkout.top, path), copy, { recursive: true, verbatimSymlinks: true });
  }
  // In the middle of a rebase, the branch has commits that HEAD lacks.
  const tip = checkout.branch ? await git.commitOf(`refs/heads/${checkout.branch}`) : null;
  const sandbox = repository.sandboxOf(checkout);
  const strays: Stray[] = [];
  for (const stray of (await sandbox?.strays()) ?? []) {
    // One that git refuses as malformed must not keep the worktree for good.
    await sandbox?.bringOut(stray.commit, undefined, head).then(
      () => strays.push(stray),
      () => {},
    );
  }
  const staged = await stagedCommits(repository, checkout, head);
  await keep(git, `discarded/${note.at}`, tree, [tip ?? head, head, ...staged, ...strays.map(({ commit }) => commit)], {
    ...note,
    strays,
    staged: staged[0],
  });
}

/** The last that was discarded under a branch's name has that name, and the earlier ones their time as well. */
function byName(all: Kept<Discarded>[]): Map<string, Kept<Discarded>> {
  const latest = new Map(all.map((kept) => [kept.note.branch, kept]));
  const timed = ({ note }: Kept<Discarded>): string =>
    `${note.branch}-${new Date(note.at).toISOString().replace(/\D/g, "")}`;
  const earlier = all.filter((kept) => latest.get(kept.note.branch) !== kept);
  return new Map([...earlier.map((kept) => [timed(kept), kept] as const), ...latest]);
}

/** With its uncommitted work uncommitted again. */
export async function restoreDiscarded(
  repository: Repository,
  branch: string,
  furnish: (checkout: Checkout) => Promise<void>,
): Promise<Checkout> {
  const { git } = repository;
  const all = byName(await listKept<Discarded>(git, "discarded"));
  const kept = all.get(branch);
  if (!kept) {
    const names = [...all.keys()].join(", ");
    throw new YardError(
      "not_found",
      `No discarded worktree is called ${branch}. ${names ? `These are kept: ${names}.` : "Each is kept for 30 days."}`,
    );
  }
  const [head = ""] = kept.parents;
  const present = await git.commitOf(`refs/heads/${branch}`);
  if (present && (present !== head || (await repository.onBranch(branch)))) {
    const earlier = [...all].flatMap(([name, { note }]) => (note.branch === branch && name !== branch ? name : []));
    throw new YardError(
      "conflict",
      `There is another branch called ${branch} by now. Rename it with \`git branch -m\`, then restore this one.` +
        (earlier.length > 0 ? ` Earlier ones are kept as ${earlier.join(", ")}.` : ""),
    );
  }
  const checkout = await createWorktree(repository, branch, present ? undefined : head, kept.note.notes.sandbox);
  const folder = folderOf(repository, kept.note.at);
  if (await exists(folder)) {
    // Where the branch has a symlink in a folder's place, the copy would land elsewhere.
    const filter = async (_: string, to: string): Promise<boolean> => (await realPath(to)) === to;
    await cp(folder, checkout.top, { recursive: true, verbatimSymlinks: true, filter });
  }
  await addNotes(checkout, kept.note.notes);
  await furnish(checkout);
  await moveFiles(repository, checkout, await treeOf(git, head), kept.tree);
  if (kept.note.staged) await stage(repository.gitIn(checkout), kept.note.staged);
  await repository.sandboxOf(checkout)?.giveBack(kept.note.strays ?? []);
  return checkout;
}

async function forget(repository: Repository, kept: Kept<Discarded>[]): Promise<void> {
  await dropKept(repository.git, kept);
  for (const { note } of kept) await rm(folderOf(repository, note.at), { recursive: true, force: true });
}
