/** Listing, making and removing a project's worktrees. */
import AsyncLock from "async-lock";
import { YardError } from "../../protocol/errors.ts";
import type { CreateWorktree, Worktree } from "../../protocol/project.ts";
import { slicePage } from "../../store/paging.ts";
import type { ProjectRow } from "../../store/projects.ts";
import type { TerminalRow } from "../../store/terminals.ts";
import { requireFullScope, requireWriting } from "../access/caller.ts";
import { findProject } from "../access/places.ts";
import { record } from "../audit-trail.ts";
import type { CallerContext, Verbs } from "./context.ts";
import { type NewTerminalRequest, openTerminal } from "./open-terminal.ts";

/** Launches on one branch take turns, so that the second finds the worktree that the first made. */
const branchTurns = new AsyncLock();

export const worktreeVerbs = {
  async listWorktrees(call) {
    const { hostId, path } = findProject(call, call.id);
    return slicePage(await call.fleet.call(hostId, "worktrees", { path }), call.input);
  },

  createWorktree(call) {
    const project = findProject(call, call.id);
    requireWriting(call.caller);
    requireTrusted(project);
    return make(call, project, call.input);
  },

  removeWorktree(call) {
    const project = findProject(call, call.id);
    requireFullScope(call.caller);
    requireTrusted(project);
    return remove(call, project, call.item);
  },
} satisfies Partial<Verbs>;

/** Finds or makes the branch's worktree and starts the terminal there. A refusal takes away what was made for it. */
export function launchOnBranch(
  context: CallerContext,
  project: ProjectRow,
  wanted: CreateWorktree,
  request: NewTerminalRequest,
): Promise<TerminalRow> {
  requireTrusted(project);
  return branchTurns.acquire(`${project.id} ${wanted.branch}`, async () => {
    const worktrees = await context.fleet.call(project.hostId, "worktrees", { path: project.path });
    const found = worktrees.find(({ branch }) => branch === wanted.branch);
    if (found?.main) {
      throw new YardError(
        "conflict",
        `${found.branch} is checked out in the project's own folder, ${found.path}. Name another branch, or none to work in that folder.`,
      );
    }
    const worktree = found ?? (await make(context, project, wanted));
    try {
      return await openTerminal(context, { ...request, place: { ...request.place, worktree: worktree.id } });
    } catch (error) {
      if (!found) await remove(context, project, worktree.id).catch(() => {});
      throw error;
    }
  });
}

async function make(context: CallerContext, project: ProjectRow, wanted: CreateWorktree): Promise<Worktree> {
  const worktree = await context.fleet.call(project.hostId, "createWorktree", { path: project.path, ...wanted });
  record(context.store, context.caller.user, "worktree.created", {
    project: project.id,
    worktree: worktree.id,
    branch: worktree.branch,
  });
  context.changes.publish({ type: "project", row: project });
  return worktree;
}

async function remove(context: CallerContext, project: ProjectRow, ref: string): Promise<Worktree> {
  const worktree = await context.fleet.call(project.hostId, "removeWorktree", { path: project.path, worktree: ref });
  record(context.store, context.caller.user, "worktree.removed", {
    project: project.id,
    worktree: worktree.id,
    branch: worktree.branch,
  });
  context.changes.publish({ type: "project", row: project });
  return worktree;
}

/** Checking files out runs the repository's filters, so it takes trust. */
function requireTrusted({ verdict, name }: ProjectRow): void {
  if (verdict === "trusted") return;
  throw new YardError(
    "untrusted_project",
    `The project ${JSON.stringify(name)} is not trusted. Review it with \`yard project trust\`.`,
  );
}
