import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { OFFLINE } from "./git.ts";
import type { Checkout, Repository } from "./repository.ts";
import { roughFork } from "./standing.ts";

/** Past this, hashing the files costs more than asking git about the whole worktree. */
const MAX_HASHED_BYTES = 8 * 1024 * 1024;
/** Names that cannot be given to git one to a line, or that were not UTF-8. */
const AWKWARD = /^"|[\r\n\ufffd]/;

/**
 * False only if each of these files has the contents that it had at the merge base. It reads just those files, so it
 * is far cheaper than the worktree's changes, and it needs no index and no filter.
 */
export async function mayHaveChanged(repository: Repository, checkout: Checkout, paths: string[]): Promise<boolean> {
  if (checkout.sandboxed || paths.some((path) => AWKWARD.test(path))) return true;
  const git = repository.git.in(checkout.top).with(OFFLINE);
  const [fork, stats] = await Promise.all([
    roughFork(git, repository, checkout),
    Promise.all(paths.map((path) => lstat(join(checkout.top, path)).catch(() => null))),
  ]);
  const bytes = stats.reduce((sum, found) => sum + (found?.size ?? 0), 0);
  if (!fork || bytes > MAX_HASHED_BYTES || stats.some((found) => found && !found.isFile())) return true;

  const answers = async (args: string[], lines: string[]): Promise<string[]> =>
    (await git.read(args, { input: Buffer.from(lines.map((line) => `${line}\n`).join("")) })).split("\n");
  const [then, now] = await Promise.all([
    answers(
      ["cat-file", "--batch-check=%(objectname)"],
      paths.map((path) => `${fork}:${path}`),
    ),
    answers(
      ["hash-object", "--no-filters", "--stdin-paths"],
      paths.filter((_, at) => stats[at]),
    ),
  ]);
  const hashes = now.values();
  return paths.some((_, at) => (stats[at] ? then[at] !== hashes.next().value : !then[at]?.endsWith(" missing")));
}
