/** Reviewing a worktree's changes, and merging or pushing them. */
import { requireFullScope } from "../access/caller.ts";
import { findProject, findTrustedProject } from "../access/places.ts";
import type { VerbTable } from "./context.ts";
import { reportWorktree } from "./worktree-report.ts";

export const taskVerbs = {
  changes(call) {
    const { hostId, path } = findProject(call, call.id);
    return call.fleet.call(hostId, "changes", { path, worktree: call.item }, call.signal);
  },

  diff(call) {
    const { hostId, path } = findProject(call, call.id);
    const { path: file, ...query } = call.input;
    return call.fleet.call(hostId, "diff", { ...query, path, worktree: call.item, file }, call.signal);
  },

  file(call) {
    const { hostId, path } = findProject(call, call.id);
    return call.fleet.call(hostId, "file", { path, worktree: call.item, query: call.input }, call.signal);
  },

  async merge(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { hostId, path } = project;
    const merged = await call.fleet.call(hostId, "merge", { path, worktree: call.item, request: call.input });
    const { branch, base, commit } = merged;
    reportWorktree(
      call,
      project,
      "merged",
      { id: merged.worktree, branch },
      { base, commit, squash: call.input.squash },
    );
    return merged;
  },

  async push(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { hostId, path } = project;
    const pushed = await call.fleet.call(hostId, "push", { path, worktree: call.item, request: call.input });
    const { branch, remote, commit } = pushed;
    reportWorktree(call, project, "pushed", { id: pushed.worktree, branch }, { remote, commit });
    return pushed;
  },
} satisfies Partial<VerbTable>;
