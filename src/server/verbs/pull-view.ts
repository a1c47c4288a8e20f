import type { PullRequest } from "../../protocol/forge.ts";
import type { Worktree } from "../../protocol/project.ts";
import { viewOf } from "../forge/watch.ts";
import type { Context } from "./context.ts";

export function pullOf({ pulls }: Context, projectId: string, worktree: string | undefined): PullRequest | undefined {
  const row = pulls.find(projectId, worktree);
  return row && viewOf(row);
}

export function withPull<T extends Worktree>(context: Context, projectId: string, worktree: T): T {
  return { ...worktree, pullRequest: pullOf(context, projectId, worktree.id) };
}
