/** The worktree that yard keeps for running hooks and checks on merged files. It is on no branch, and is not listed. */
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { exists } from "../../common/home/real-paths.ts";
import { CHANGE_DEADLINE_MS, type Git } from "./git.ts";
import { type Checkout, LANDING_REASON, type Repository } from "./repository.ts";
import { type Staging, stageInSandbox } from "./sandbox-files.ts";
import { checkOutSubmodules } from "./submodules.ts";
import { freeFolder, parentFolder, shareKeys } from "./worktrees.ts";

const SLOW = { deadlineMs: CHANGE_DEADLINE_MS };

/** With HEAD at `tip`, and `tree` in its index and its files, as in the middle of a merge. Call it under the landing lock. */
export async function stageLanding(
  repository: Repository,
  tasks: Checkout[],
  staging: Staging,
): Promise<Checkout & AsyncDisposable> {
  const sandboxed = tasks.filter((task) => task.sandboxed);
  if (sandboxed.length > 0) return stageInSandbox(repository, await parentFolder(repository), sandboxed, staging);
  const { tip, tree, merging } = staging;
  const landing = (await repository.landing()) ?? (await addLanding(repository, tip));
  const git = repository.git
    .in(landing.top)
    .with({}, ["-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false"]);
  // Whatever an earlier host or a hook left here is nobody's work.
  for (const name of ["index.lock", "MERGE_HEAD"]) await rm(join(landing.gitDir, name), { force: true });
  await git.read(["update-ref", "--no-deref", "HEAD", tip]);
  await git.read(["read-tree", "--reset", "-u", tree], SLOW);
  await git.read(["clean", "--quiet", "-ffd"], SLOW);
  const own = await repository.own();
  if (own) await checkOutSubmodules(git, own.top);
  if (merging) await writeFile(join(landing.gitDir, "MERGE_HEAD"), `${merging}\n`);
  return { ...landing, [Symbol.asyncDispose]: async () => {} };
}

/**
 * A git for hooks, to which the landing worktree seems to be on `branch`, as in the user's own merge. It has a git
 * directory of its own that the repository does not list, so the branch is checked out nowhere. With a reftable, HEAD is no file.
 */
export async function seemingOn(repository: Repository, landing: Checkout, branch: string): Promise<Git> {
  const git = repository.gitIn(landing);
  if (landing.sandboxed || (await exists(join(landing.gitDir, "reftable")))) return git;
  const own = join(landing.gitDir, "seeming");
  await rm(own, { recursive: true, force: true });
  await mkdir(own);
  await writeFile(join(own, "commondir"), `${repository.commonDir}\n`);
  await writeFile(join(own, "HEAD"), `ref: refs/heads/${branch}\n`);
  for (const name of ["MERGE_HEAD", "modules", "git-crypt"]) await symlink(join("..", name), join(own, name));
  return git.with({ GIT_DIR: own, GIT_WORK_TREE: landing.top, GIT_INDEX_FILE: join(landing.gitDir, "index") });
}

async function addLanding(repository: Repository, tip: string): Promise<Checkout> {
  await repository.locked("list", async () => {
    const gone = await repository.landingRecord();
    if (gone) await repository.git.run(["worktree", "remove", "--force", "--force", "--", gone], SLOW);
    const top = await freeFolder(repository, "yard-landing");
    await repository.git.read([
      "worktree",
      "add",
      "--quiet",
      "--detach",
      "--no-checkout",
      "--lock",
      "--reason",
      LANDING_REASON,
      "--",
      top,
      tip,
    ]);
  });
  repository.forgetListing();
  const landing = (await repository.landing()) as Checkout;
  await shareKeys(repository, landing);
  return landing;
}
