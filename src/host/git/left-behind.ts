/**
 * Commits that a branch started from, and that its base lacks: it was made from a tag, or the base has been reset since.
 * They are not its work, so a merge leaves them out, and the branch may be all that still holds them.
 */
import { absorbingCommit } from "./absorbed.ts";
import { commitsOf } from "./base.ts";
import type { Git } from "./git.ts";
import { readNotes } from "./notes.ts";
import type { Checkout } from "./repository.ts";
import type { Standing } from "./standing.ts";

/** Those of a task that it was stacked on do not count: they are that task's to merge. With `onlyHere`, nor do those that another ref holds. */
export async function commitsLeftBehind(
  git: Git,
  checkout: Checkout,
  { base, head, rooted }: Standing,
  onlyHere = false,
): Promise<number> {
  const { fork: start, under } = await readNotes(checkout);
  if (!base || rooted || !start || under || !(await git.isAncestor(start, head))) return 0;
  const tips = commitsOf(base);
  const refs = [`--exclude=${checkout.branch}`, "--branches", "--tags", "--remotes", "--glob=refs/yard/discarded"];
  const count = Number(
    await git.read(["rev-list", "--count", start, "--not", ...tips, ...(onlyHere ? refs : []), "--"]),
  );
  const shared = count > 0 && (await git.ask(["merge-base", start, ...tips]));
  return shared && (await absorbingCommit(git, tips, shared, start)) ? 0 : count;
}
