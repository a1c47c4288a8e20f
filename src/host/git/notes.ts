/** What yard remembers of a worktree. It lies in the worktree's git directory, and so goes when the worktree does. */
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import AsyncLock from "async-lock";
import { z } from "zod";
import { writeHomeFile } from "../../common/home/files.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Checkout } from "./repository.ts";

const FILE = "yard.json";
const writing = new AsyncLock();

const Commit = z.string().regex(/^[0-9a-f]{40,64}$/);
const WorktreeNotes = z
  .object({
    /** The branch that it merges into. */
    base: z.string(),
    /** Its branch has had commits that the base lacked. */
    worked: z.boolean(),
    /** Where its branch started, if that was made along with it. */
    madeAt: Commit,
    /** The commit after which its own work begins. Null if all that the base lacks is its work. */
    fork: Commit.nullable(),
    /** If its base is a task's branch: that task's base, and so on down. */
    under: z.array(z.string()),
    /** Its commits up to `head` are in the base since `commit`. `version` is what yard merged. */
    landed: z.object({ head: Commit, commit: Commit, version: Commit.optional(), base: z.string().optional() }),
    pushed: z.object({ remote: z.string(), commit: Commit }),
    /** The commit of its uncommitted work that was last sent to a remote, which may have it though the branch does not. */
    pushing: Commit,
    /** It is to be sandboxed. What proves that it is, is the sandbox's folder. */
    sandbox: z.boolean(),
    /** Its files are checked out, and the copying or the set-up has yet to begin. */
    unready: z.boolean(),
    /** The last check. It has no `passed` until it has ended. */
    check: z.object({
      version: z.string(),
      terminal: z.string(),
      limitMs: z.number(),
      endsAt: z.number(),
      passed: z.boolean().optional(),
    }),
    /** Its agent has yet to be told of an undo. */
    undone: z.boolean(),
    /** Of the landing worktree: the files on which its set-up last succeeded. */
    setUpFor: z.string(),
    /** What release 893edfd noted in place of `landed`, for a squash. */
    squashed: z.object({ head: Commit, commit: Commit }),
    /** The last set-up. `error` is null once it has succeeded. */
    setup: z.object({ terminal: z.string(), error: z.string().nullable() }),
    /** The files that yard copied in, by their paths from the top, each with its hash. A folder of many ends in a slash. */
    copied: z.record(z.string(), z.string()),
    notCopied: z.array(z.string()),
  })
  .partial();
export type WorktreeNotes = z.infer<typeof WorktreeNotes>;

/** Empty for a worktree that yard did not make. */
export async function readNotes({ gitDir }: Checkout): Promise<WorktreeNotes> {
  // Reading a FIFO would block one of the few threads that all file calls share.
  if ((await stat(join(gitDir, FILE)).catch(() => null))?.isFile() === false) {
    throw new YardError("conflict", `${join(gitDir, FILE)} is not a regular file. Delete it.`);
  }
  try {
    return WorktreeNotes.parse(JSON.parse(await readFile(join(gitDir, FILE), "utf8")));
  } catch {
    return {};
  }
}

export async function addNotes(checkout: Checkout, notes: WorktreeNotes): Promise<void> {
  await writing.acquire(checkout.gitDir, async () =>
    writeHomeFile(checkout.gitDir, FILE, JSON.stringify({ ...(await readNotes(checkout)), ...notes }), 0o644),
  );
}
