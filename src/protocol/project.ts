import { z } from "zod";
import { Flag, Name, NameWarning, PageQuery, Path, Ref, Timestamp } from "./common.ts";
import { PullRequest } from "./forge.ts";
import { MAX_REFUSED_HOSTS } from "./limits.ts";
import { HOST_HINT, HOST_PATTERN } from "./sandbox.ts";
import { KINDS } from "./words.ts";

export const ProjectFile = z.object({ path: z.string().describe("Relative to the project"), text: z.string() });
export type ProjectFile = z.infer<typeof ProjectFile>;

export const LaunchOption = z.object({
  kind: z.enum(KINDS),
  name: z.string().describe("The value for the launch's shell, service, database, provider or action"),
  label: z.string(),
  command: z.string().describe("What would run, for review"),
  available: z.boolean(),
  reason: z.string().nullable().describe("Why it is unavailable"),
  code: z.string().nullable().describe("The error code that starting it would give"),
});
export type LaunchOption = z.infer<typeof LaunchOption>;

/** yard.toml's [worktree], for review. The commands are shell lines. */
export const WorktreeSteps = z.object({
  copy: z.array(z.string()),
  setup: z.string().nullable(),
  teardown: z.string().nullable(),
  check: z.string().nullable().optional(),
  ports: z.array(z.string()),
  sandbox: z.boolean().optional(),
});

/** A project's directory as its host reads it now. Reading runs nothing that the project defines. */
export const Inspection = z.object({
  path: z.string().describe("With symlinks resolved"),
  name: z.string(),
  manifestHash: z.string(),
  files: z.array(ProjectFile).describe("yard.toml and the Compose files: what the hash covers"),
  error: z.string().nullable().describe("What is wrong with yard.toml"),
  git: z.boolean(),
  worktreeSteps: WorktreeSteps.nullable(),
});
export type Inspection = z.infer<typeof Inspection>;

export const WorktreeIdentity = z.object({
  id: z.string(),
  branch: z.string().nullable(),
  path: z.string(),
  main: z.boolean().describe("Whether this is the project's own checkout"),
  sandboxed: z.boolean().optional().describe("Whether all that yard runs in it runs in a sandbox"),
});
export type WorktreeIdentity = z.infer<typeof WorktreeIdentity>;

export const WorktreeCheck = z.object({
  state: z.enum(["none", "running", "passed", "failed", "stale"]).describe("`stale`: the files have changed since"),
  version: z.string().nullable().describe("The one that was checked"),
  terminal: z.string().nullable().describe("Where it ran"),
});
export type WorktreeCheck = z.infer<typeof WorktreeCheck>;

export const RefusedHosts = z
  .array(z.string().max(2000))
  .max(MAX_REFUSED_HOSTS)
  .optional()
  .describe("The hosts that its sandbox has asked for, and may not reach");
export const WantsSandbox = z
  .boolean()
  .optional()
  .describe("Sandbox the worktree, which must be new or sandboxed already");
export const AllowHost = z.strictObject({ host: z.string().regex(HOST_PATTERN, `must be ${HOST_HINT}`) });

export const Worktree = WorktreeIdentity.extend({
  base: z.string().nullable().describe("The branch that it merges into"),
  ports: z.record(z.string(), z.number()).describe("Its own value for each of yard.toml's `ports`"),
  setup: z.enum(["none", "running", "ok", "failed"]),
  setupTerminal: z.string().nullable().describe("Where its last set-up ran"),
  setupError: z.string().nullable(),
  notCopied: z.array(z.string()).describe("Files that should have been copied in, and why they were not"),
  unready: z
    .boolean()
    .optional()
    .describe("Making it is under way or was cut short. The next launch or set-up completes it"),
  doing: z.string().optional().describe("What a merge, push or removal of it is busy with"),
  check: WorktreeCheck.optional(),
  pushed: z.object({ remote: z.string(), commit: z.string() }).optional().describe("What yard last pushed"),
  pullRequest: PullRequest.optional(),
  refused: RefusedHosts,
  createdAt: z.string().optional().describe("Tells it from an earlier worktree of the same name"),
});
export type Worktree = z.infer<typeof Worktree>;

export const Project = z.object({
  id: z.string(),
  name: z.string(),
  label: z.string().describe("The name, followed by its folder if another project on its host has that name too"),
  path: z.string(),
  host: z.string(),
  hostName: z.string(),
  trust: z.enum(["pending", "trusted", "changed", "rejected"]),
  manifestHash: z.string().describe("Of the files as they are now"),
  problem: z.string().nullable().describe("Why its folder could not be read just now"),
  createdAt: Timestamp,
  warning: NameWarning,
});
export type Project = z.infer<typeof Project>;

export const ProjectDetail = Project.extend({
  git: z.boolean(),
  files: z.array(ProjectFile),
  diff: z.string().nullable().describe("A unified diff from what was trusted, when `trust` is `changed`"),
  error: z.string().nullable(),
  worktrees: z.array(Worktree),
  launches: z.array(LaunchOption),
  worktreeSteps: WorktreeSteps.nullable().describe("What is done for each worktree"),
});
export type ProjectDetail = z.infer<typeof ProjectDetail>;

export const ProjectQuery = PageQuery.extend({
  check: Flag.default(true).describe(
    "Read each project's files. If false, `trust` is what it was when they were last read",
  ),
});

export const AddProject = z.strictObject({ path: Path, host: Ref.optional(), name: Name.optional() });
export type AddProject = z.infer<typeof AddProject>;

export const UpdateProject = z.strictObject({ name: Name });
export const TrustProject = z.strictObject({ manifestHash: z.string().min(1).max(200) });
export const RestoreWorktree = z.strictObject({ branch: Name });
export const CreateWorktree = z.strictObject({
  branch: Name,
  from: Name.optional().describe("Where a new branch starts"),
  sandbox: WantsSandbox,
});
export type CreateWorktree = z.infer<typeof CreateWorktree>;

export const LaunchQuery = z.object({ host: Ref.optional(), project: Ref.optional(), worktree: Ref.optional() });
export type LaunchQuery = z.infer<typeof LaunchQuery>;
