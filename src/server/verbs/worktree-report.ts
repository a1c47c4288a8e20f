import type { Worktree } from "../../protocol/project.ts";
import type { AuditDetail } from "../../protocol/server.ts";
import { record } from "../audit/trail.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { CallerContext } from "./context.ts";

/** Audits what the caller did to a worktree, and tells those who follow its project. */
export function reportWorktree(
  { store, caller, changes }: CallerContext,
  project: ProjectRow,
  what: "created" | "setup" | "checked" | "synced" | "undone" | "restored" | "allowed" | "removed",
  { id, branch }: Pick<Worktree, "id" | "branch">,
  detail: AuditDetail = {},
): void {
  record(store, caller.user, `worktree.${what}`, { project: project.id, worktree: id, branch, ...detail });
  if (what === "synced" || what === "undone")
    changes.publish({ type: "step", row: project, what: "changed", detail: { branch } });
  changes.publish({ type: "project", row: project });
}
