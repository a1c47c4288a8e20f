/** Putting files into a sandbox that has run nothing yet: a new worktree's, or a landing. */
import { mkdir, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { deleteTree, lodgingOf, sandboxFolder } from "../sandbox/folder.ts";
import { notePolicy, readPolicy } from "../sandbox/policy.ts";
import { CHANGE_DEADLINE_MS } from "./git.ts";
import type { Checkout, Repository } from "./repository.ts";
import { Sandbox } from "./sandbox-branch.ts";
import { checkOutSubmodules, submoduleSources } from "./submodules.ts";

export async function fillSandbox(
  repository: Repository,
  checkout: Checkout,
  start: Parameters<Sandbox["make"]>[0],
  tree: string,
  merging?: string,
): Promise<Sandbox> {
  const { git, commonDir } = repository;
  const sandbox = new Sandbox(git, commonDir, checkout);
  await sandbox.make(start);
  if (merging) await writeFile(join(sandbox.innerDir, "MERGE_HEAD"), `${merging}\n`);
  await sandbox.inner.read(["read-tree", "--reset", "-u", "--no-recurse-submodules", tree], {
    deadlineMs: CHANGE_DEADLINE_MS,
  });
  const own = await repository.own();
  if (own && (await sandbox.inner.stat(".gitmodules"))) {
    const sources = await submoduleSources(repository.gitIn(own), commonDir);
    await checkOutSubmodules(new Sandbox(git, commonDir, checkout, sources).inner, own.top);
  }
  return sandbox;
}

export interface Staging {
  /** The base, on which the landing seems to be. */
  branch: string;
  tip: string;
  tree: string;
  merging?: string;
}

/**
 * A landing for sandboxed work, in `parent`. It is made afresh each time, its home too, so that nothing which one task left
 * there can sway the check of another. It may reach what those tasks may.
 */
export async function stageInSandbox(
  repository: Repository,
  parent: string,
  tasks: Checkout[],
  { branch, tip, tree, merging }: Staging,
): Promise<Checkout & AsyncDisposable> {
  // No branch's name begins with a dot.
  const top = join(parent, ".yard-landing");
  const gitDir = join(repository.commonDir, "yard-landing");
  const serves = tasks.map((task) => sandboxFolder(task.gitDir));
  const policy = await readPolicy(serves[0] ?? "");
  const clear = async (): Promise<void> => {
    for (const path of [top, lodgingOf(policy.homeDir, sandboxFolder(gitDir)), gitDir]) await deleteTree(path);
    await rmdir(dirname(top)).catch(() => {});
  };
  await clear();
  await using undo = new AsyncDisposableStack();
  undo.defer(clear);
  await notePolicy(sandboxFolder(gitDir), { ...policy, serves });
  await writeFile(join(gitDir, "HEAD"), `${tip}\n`);
  await writeFile(join(gitDir, "commondir"), "..\n");
  await mkdir(top, { recursive: true });
  await writeFile(join(top, ".git"), `gitdir: ${gitDir}\n`);
  const landing = { ...repository.describe(top, null), main: false, locked: false, gitDir, sandboxed: true };
  await fillSandbox(repository, landing, { branch, commit: tip, bases: [], fixed: true }, tree, merging);
  undo.move();
  return { ...landing, [Symbol.asyncDispose]: clear };
}
