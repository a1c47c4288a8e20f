/** Reviewing a worktree's changes, and checking, undoing, merging or pushing them. */
import AsyncLock from "async-lock";
import { YardError } from "../../protocol/errors.ts";
import type { HostResult } from "../../protocol/host.ts";
import { requireFullScope, requireWriting } from "../access/caller.ts";
import { findProject, findTrustedProject } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { CallerContext, VerbTable } from "./context.ts";
import { openScriptTerminal } from "./open-terminal.ts";
import { asStep } from "./steps.ts";
import { reportWorktree } from "./worktree-report.ts";

const starting = new AsyncLock();

export const changeVerbs = {
  changes(call) {
    const { hostId, path } = findProject(call, call.id);
    return call.fleet.call(hostId, "changes", { path, worktree: call.item }, call.signal);
  },

  async diff(call) {
    const project = findProject(call, call.id);
    const { hostId, path } = project;
    const { path: file, ...query } = call.input;
    if (query.since === "review")
      query.since = call.store.tasks.reviewed(
        call.caller.user?.id ?? "",
        project.id,
        await idOf(call, project, call.item),
      );
    return call.fleet.call(hostId, "diff", { ...query, path, worktree: call.item, file }, call.signal);
  },

  file(call) {
    const { hostId, path } = findProject(call, call.id);
    return call.fleet.call(hostId, "file", { path, worktree: call.item, query: call.input }, call.signal);
  },

  async markReviewed(call) {
    const project = findProject(call, call.id);
    requireFullScope(call.caller);
    const worktree = await idOf(call, project, call.item);
    call.store.tasks.noteReview({
      userId: call.caller.user?.id ?? "",
      projectId: project.id,
      worktree,
      version: call.input.version,
    });
    return call.input;
  },

  async checkpoints(call) {
    const { hostId, path } = findProject(call, call.id);
    return { items: await call.fleet.call(hostId, "checkpoints", { path, worktree: call.item }, call.signal) };
  },

  async undo(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const params = { path: project.path, worktree: call.item, request: call.input };
    const { checkpoint, worktree } = await call.fleet.call(project.hostId, "undo", params);
    reportWorktree(call, project, "undone", worktree, { checkpoint: checkpoint.number });
    return checkpoint;
  },

  async sync(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const synced = await call.fleet.call(project.hostId, "sync", {
      path: project.path,
      worktree: call.item,
      request: call.input,
    });
    const { worktree: id, branch, base, commit, moved } = synced;
    if (moved) reportWorktree(call, project, "synced", { id, branch }, { base, commit });
    return synced;
  },

  async check(call) {
    const project = findTrustedProject(call, call.id, requireWriting);
    const { hostId, path, manifestHash: trustedHash } = project;
    if (call.input.with)
      return call.fleet.call(hostId, "checkTogether", {
        path,
        trustedHash,
        worktrees: [call.item, ...call.input.with],
      });
    const { worktree, hasCheck } = await startCheck(call, project, call.item);
    return (hasCheck && worktree.check) || { state: "none", version: null, terminal: null };
  },

  merge(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const params = { path: project.path, trustedHash: project.manifestHash, worktree: call.item, request: call.input };
    return asStep(call, project, (step) => call.fleet.call(project.hostId, "merge", { ...params, step }));
  },
} satisfies Partial<VerbTable>;

async function idOf({ fleet }: CallerContext, { hostId, path }: ProjectRow, ref: string): Promise<string> {
  return /^w[\da-f]{9}$/.test(ref) ? ref : (await fleet.call(hostId, "inspectTask", { path, worktree: ref })).worktree;
}

/** Starts the project's check in a terminal, unless it has none or that is running already. */
export function startCheck(
  context: CallerContext,
  project: ProjectRow,
  ref: string,
): Promise<HostResult<"beginCheck">> {
  return starting.acquire(project.id, async () => {
    const { hostId, path, manifestHash: trustedHash } = project;
    const terminal = newId("t");
    const begun = await context.fleet.call(hostId, "beginCheck", { path, trustedHash, worktree: ref, terminal });
    const { worktree, begins, hasCheck } = begun;
    if (!hasCheck || worktree.check?.state === "running") return begun;
    if (!begins) throw new YardError("busy", `${worktree.branch} is being set up or torn down. Check it afterwards.`);
    await openScriptTerminal(context, project, worktree, "check", terminal);
    reportWorktree(context, project, "checked", worktree, { terminal });
    return {
      ...begun,
      worktree: {
        ...worktree,
        check: { state: "running" as const, version: worktree.check?.version ?? null, terminal },
      },
    };
  });
}
