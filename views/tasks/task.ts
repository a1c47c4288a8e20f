import type { Project, Worktree } from "../../src/protocol/project.ts";
import type { Terminal } from "../../src/protocol/terminal.ts";

export interface OpenWorktree {
  project: Project;
  worktree: Worktree;
  /** The live ones that the reader may type to, oldest first. */
  agents: Terminal[];
}

export function worktreeAddress(project: string, worktree: string): string {
  return `projects/${project}/worktrees/${worktree}`;
}

export function addressOf({ project, worktree }: OpenWorktree): string {
  return worktreeAddress(project.id, worktree.id);
}

/** That of the worktree in which a terminal started, if the reader may manage its project. */
export function taskAddressOf({ project, worktree }: Terminal, projects: Project[]): string | undefined {
  return project && worktree && projects.some(({ id }) => id === project)
    ? worktreeAddress(project, worktree)
    : undefined;
}

/** Names a worktree's drafts. Its address alone passes to the next worktree of that name. */
export function identityOf(task: OpenWorktree): string {
  return `${addressOf(task)} ${task.worktree.createdAt}`;
}

export function branchOf({ branch }: Pick<Worktree, "branch">): string {
  return branch ?? "detached HEAD";
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
