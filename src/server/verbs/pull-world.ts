/** Ties the watch on pull requests to the store, the hosts, the backlog and notifications. */
import { YardError } from "../../protocol/errors.ts";
import type { PullWorld } from "../forge/watch.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { PullRow } from "../store/pulls.ts";
import type { TaskRow } from "../store/tasks.ts";
import type { Context } from "./context.ts";
import { realTime } from "./real-time.ts";

export function taskOf({ backlog }: Context, projectId: string, branch: string | null): TaskRow | undefined {
  return backlog.tasks.find((task) => task.projectId === projectId && task.branch === branch);
}

export function keepPull(context: Context, row: PullRow): void {
  context.pulls.follow(row);
  save(context, row);
}

function save(context: Context, row: PullRow): void {
  const { store, changes, pulls } = context;
  const project = store.projects.byId(row.projectId);
  if (!project || pulls.find(row.projectId, row.worktree) !== row) return;
  store.eventually(() => store.pulls.save(row));
  changes.publish({ type: "project", row: project });
  const task = taskOf(context, row.projectId, row.branch);
  if (task) changes.publish({ type: "task", row: task });
}

export function pullWorld(contextOf: () => Context): PullWorld {
  const projectOf = (row: PullRow): ProjectRow => {
    const project = contextOf().store.projects.byId(row.projectId);
    if (project) return project;
    contextOf().pulls.forget(row);
    throw new YardError("not_found", "Its project has been removed.");
  };
  return {
    ...realTime,
    async read(rows) {
      const [first] = rows as [PullRow];
      const { hostId, path } = projectOf(first);
      const numbers = rows.map(({ run }) => run.facts.number);
      return contextOf().fleet.call(hostId, "pulls", { path, repository: first.run.repository, numbers });
    },
    async merged(row, { head, mergedAs }) {
      const context = contextOf();
      const { id, hostId, path } = projectOf(row);
      await context.fleet.call(hostId, "pullMerged", { path, worktree: row.worktree, head, commit: mergedAs ?? head });
      const task = taskOf(context, id, row.branch);
      if (task) await context.backlog.poke(task.id, true);
    },
    save: (row) => save(contextOf(), row),
    tell(row) {
      const { notifier, store } = contextOf();
      const { id: projectId, name: projectName, hostId } = projectOf(row);
      const ownerName = store.users.get(row.userId)?.name ?? "";
      const about = {
        id: row.worktree,
        branch: row.branch,
        projectId,
        projectName,
        hostId,
        ownerId: row.userId,
        ownerName,
      };
      notifier.tellOfTask({ ...about, state: "needs_you", stateAt: Date.now(), terminalId: null, run: {} });
    },
  };
}

/** A pull request is followed for as long as its worktree is there. */
export function followPulls({ store, changes, pulls }: Context): void {
  for (const row of store.pulls.all()) pulls.follow(row);
  changes.listen(
    (change) => {
      const row =
        change.type === "step" &&
        change.what === "removed" &&
        pulls.find(change.row.id, String(change.detail.worktree));
      if (!row) return;
      pulls.forget(row);
      store.eventually(() => store.pulls.remove(row));
    },
    { output: false },
  );
}
