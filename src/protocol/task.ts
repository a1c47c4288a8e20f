/** What a worktree has changed, and the steps that finish its task. Paths are relative to the repository's top. */

import { z } from "zod";
import { Flag, Name, PageQuery, Path, Timestamp } from "./common.ts";
import { PULL_TEXT, PullRequest } from "./forge.ts";
import { MAX_CHANGES_AGE_MS, MAX_CHECKED_TOGETHER, MAX_COMMIT_MESSAGE_CHARS, MAX_DIFF_CONTEXT } from "./limits.ts";
import { Worktree, WorktreeCheck } from "./project.ts";

export const ChangedFile = z.object({
  path: z.string(),
  from: z.string().nullable().describe("Its path before it was renamed"),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  added: z.number(),
  removed: z.number(),
  binary: z.boolean(),
  oldBlob: z.string().nullable().default(null).describe("Names its contents at the fork point"),
  newBlob: z.string().nullable().default(null).describe("Names its contents in this version"),
  size: z.number().nullable().default(null).describe("In bytes, for a binary or large file"),
  large: z.boolean().default(false).describe("Too large to be read. It counts as binary"),
  repository: z.boolean().default(false).describe("A git repository inside the worktree, which cannot be merged"),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

export const Overlap = z.object({ worktree: z.string(), branch: z.string().nullable(), paths: z.array(z.string()) });
export type Overlap = z.infer<typeof Overlap>;

const Version = z.string().min(1).max(200);
/** Null from a host that is too old to name one. */
const OwnVersion = Version.nullable().default(null).describe("Names these files, and the base that they would go to");

export const ChangeSummary = z.object({
  version: OwnVersion,
  base: z.string().nullable().describe("Null where there is none: the changes are then the uncommitted ones"),
  ahead: z.number().describe("Its own commits that the base lacks"),
  behind: z.number().describe("Commits of the base that it lacks"),
  dirty: z.boolean().describe("Whether it has uncommitted work"),
  merged: z.boolean().describe("Whether it has done work, and all of that is in the base"),
  conflicts: z.array(z.string()).describe("Files that would conflict with the base, uncommitted work included"),
  overlaps: z.array(Overlap).describe("Other worktrees that have changed some of the same files"),
  changed: z.number().describe("How many files differ from the fork point"),
  added: z.number().describe("Lines, in all of them"),
  removed: z.number(),
  selfRunning: z
    .array(z.object({ path: z.string(), what: z.string() }))
    .default([])
    .describe("Changed files that some tool runs or obeys by itself, such as hooks, CI and agents' settings"),
  truncated: z.boolean().describe("Whether there are more files than are listed"),
});
export type ChangeSummary = z.infer<typeof ChangeSummary>;

export const Changes = ChangeSummary.extend({
  files: z.array(ChangedFile),
  leftOut: z
    .array(z.string())
    .default([])
    .describe("Copied files, and links to ignored folders, which are never committed"),
});
export type Changes = z.infer<typeof Changes>;

export const SummaryOrError = z.object({
  changes: ChangeSummary.nullable(),
  changesError: z.string().nullable().describe("Why `changes` is null"),
});
export type SummaryOrError = z.infer<typeof SummaryOrError>;

export const ListedWorktree = Worktree.extend(SummaryOrError.partial().shape);
export type ListedWorktree = z.infer<typeof ListedWorktree>;

export const WorktreeQuery = PageQuery.extend({
  changes: Flag.default(false).describe("Add `changes` and `changesError` to each"),
  only: z.string().max(16_384).optional().describe("Ids, with commas between them"),
  maxAgeMs: z.coerce
    .number<number>()
    .min(0)
    .max(MAX_CHANGES_AGE_MS)
    .default(0)
    .describe("Accept `changes` that were worked out this long ago"),
});

export const DiffQuery = z.object({
  path: Path.optional().describe("One file of `changes`, instead of all"),
  context: z.coerce
    .number<number>()
    .int()
    .min(0)
    .max(MAX_DIFF_CONTEXT)
    .optional()
    .describe("Unchanged lines around each change; 3 unless given"),
  version: Version.optional().describe("An earlier version, instead of the present one"),
  since: Version.optional().describe(
    "Compare with this version's files, instead of the fork point's. `review` is the one that you last marked as reviewed",
  ),
  side: z.enum(["old", "new"]).optional().describe("With `since`: `old` compares the two versions' fork points"),
  turn: z.coerce.number<number>().int().min(1).optional().describe("Only what this checkpoint's turn changed"),
});
export type DiffQuery = z.infer<typeof DiffQuery>;

export const Diff = z.object({ diff: z.string(), truncated: z.boolean(), version: OwnVersion });
export type Diff = z.infer<typeof Diff>;

export const FileQuery = z.object({
  path: Path.describe("From the repository's top"),
  version: Version.optional().describe("An earlier version, instead of the present one"),
  side: z.enum(["old", "new"]).optional().describe("`old` is the file at the fork point"),
});
export type FileQuery = z.infer<typeof FileQuery>;

export const FileBytes = z.object({ version: Version, size: z.number(), base64: z.string() });
export type FileBytes = z.infer<typeof FileBytes>;

const expect = Version.optional().describe("Refuse unless this is still the worktree's `version`");
const force = z.boolean().optional().describe("Go ahead although an agent is working there");

const message = z
  .string()
  .trim()
  .min(1, "must not be empty")
  .max(MAX_COMMIT_MESSAGE_CHARS)
  .regex(/^[^\0]*$/, "must not hold a NUL")
  .optional();

export const Merge = z.strictObject({
  message: message.describe("For the commit of uncommitted work, and for the merge or squash"),
  squash: z.boolean().default(false),
  check: z.boolean().optional().describe("False skips the project's check of the merged files"),
  expect,
  force,
});
export type Merge = z.infer<typeof Merge>;

export const Merged = z.object({
  worktree: z.string(),
  branch: z.string(),
  base: z.string(),
  commit: z.string().describe("The commit of the base that holds the work"),
  version: Version.nullable().default(null).describe("The version that was merged"),
  already: z.boolean().default(false).describe("It had been merged before, so nothing was done"),
  forwardedTo: z.string().nullable().default(null).describe("The upstream that the base was first brought up to"),
  commitsLeftOut: z.number().default(0).describe("Commits that the branch started from, which the base still lacks"),
});
export type Merged = z.infer<typeof Merged>;

export const Push = z.strictObject({
  message: message.describe("For the commit of uncommitted work"),
  remote: Name.optional(),
  expect,
  force,
  lease: z
    .boolean()
    .optional()
    .describe("After a rebase or an amend: replace the remote's commits, if they all came from this branch"),
  pr: z.boolean().optional().describe("Open or update its pull request, through `gh`. This implies `lease`"),
  ...PULL_TEXT,
});
export type Push = z.infer<typeof Push>;

export const Pushed = z.object({
  worktree: z.string(),
  branch: z.string(),
  remote: z.string(),
  commit: z.string(),
  version: Version.nullable().default(null).describe("The version that was pushed"),
  url: z
    .url({ protocol: /^https?$/ })
    .nullable()
    .describe("The link that the remote offered, as for a pull request"),
  pullRequest: PullRequest.optional(),
  pullRequestError: z.string().optional().describe("Why it has none, although it was pushed"),
});
export type Pushed = z.infer<typeof Pushed>;

export const Reviewed = z.strictObject({ version: Version });

export const Sync = z.strictObject({
  fetch: z.boolean().default(true).describe("Fetch the base's remote first"),
  force,
});
export type Sync = z.infer<typeof Sync>;

export const Synced = z.object({
  worktree: z.string(),
  branch: z.string(),
  base: z.string().describe("The base, or its upstream if the base is merely behind that"),
  commit: z.string(),
  moved: z.boolean().describe("False if the branch had it all already"),
  brought: z.array(z.string()).describe("The base, and the remote's branch if others have pushed to that"),
});
export type Synced = z.infer<typeof Synced>;

export const Checkpoint = z.object({
  number: z.number(),
  at: Timestamp,
  kind: z.enum(["turn", "undo"]),
  turn: z.string().nullable().describe("The turn's id in its terminal's conversation"),
  terminal: z.string().nullable(),
  changed: z.number().describe("How many files"),
  added: z.number().describe("Lines"),
  removed: z.number(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

export const Undo = z.strictObject({
  to: z
    .number()
    .int()
    .min(0)
    .optional()
    .describe("Go back to this checkpoint, of which 0 is before the first. Otherwise the last is taken back"),
  force,
});
export type Undo = z.infer<typeof Undo>;

export const RunCheck = z.strictObject({
  with: z
    .array(Name)
    .min(1)
    .max(MAX_CHECKED_TOGETHER)
    .optional()
    .describe("Other worktrees: check them all, merged into the base"),
});

export const Checked = WorktreeCheck.extend({
  output: z.string().optional().describe("Of a check of several: the end of what it printed, or the conflict"),
});
export type Checked = z.infer<typeof Checked>;

/** Comes with a `conflict` that the worktree's agent could mend, or that a new look would. */
export const Problem = z.object({
  kind: z
    .enum(["conflict", "hook", "check", "changed"])
    .describe("`changed`: it is no longer the version that was asked for"),
  files: z.array(z.string()).describe("Those that conflict"),
  output: z.string().describe("The end of what the hook or the check printed"),
  prompt: z.string().describe("A message that asks the agent to mend it. Empty for `changed`"),
});
export type Problem = z.infer<typeof Problem>;

/** What a worktree's host knows of what removing it would lose. */
export const RemovalFacts = z.object({
  worktree: Worktree,
  obstacle: z.string().nullable().describe("Why it cannot be removed, apart from its terminals"),
  discardable: z.boolean().default(false).describe("Whether `discard` would remove it all the same"),
  unmerged: z.string().nullable().describe("Why its branch cannot be deleted"),
  ignored: z.array(z.string()).describe("The first of the ignored files and folders, which are deleted with it"),
  ignoredCount: z.number(),
  teardown: z.string().nullable().describe("The command that runs first"),
  terminals: z.array(z.string()),
});
export type RemovalFacts = z.infer<typeof RemovalFacts>;

export const Removal = RemovalFacts.extend({
  terminals: z.array(z.object({ id: z.string(), name: z.string() })).describe("Live ones that `close` would close"),
  otherTerminals: z.number().describe("Live ones that the caller may not close"),
});
export type Removal = z.infer<typeof Removal>;

export const RemoveWorktree = z.object({
  close: Flag.default(false).describe("Close its terminals first"),
  deleteBranch: Flag.default(false).describe("Delete its branch too; nothing at all is done if that is unmerged"),
  teardown: Flag.default(true).describe("Run the project's teardown"),
  discard: Flag.optional().describe(
    "Also with unmerged or uncommitted work, and with its branch. That work is kept for 30 days",
  ),
  force: Flag.optional().describe("Close an agent that is in mid-turn too"),
});
export type RemoveWorktree = z.infer<typeof RemoveWorktree>;

export const PruneWorktrees = z.strictObject({
  close: z.boolean().default(false).describe("Close their terminals first"),
  deleteBranch: z.boolean().default(false),
  force,
  dryRun: z.boolean().default(false).describe("Only say what would be done"),
});

export const PrunedWorktrees = z.object({
  removed: z.array(Worktree),
  kept: z.array(z.object({ worktree: Worktree, reason: z.string() })).describe("Merged, but not removable"),
});
export type PrunedWorktrees = z.infer<typeof PrunedWorktrees>;
