/** Audits the merges, pushes and removals that hosts have carried out, whether or not their callers are still there. */
import AsyncLock from "async-lock";
import type { StepOrder } from "../../protocol/host.ts";
import { TICKET_AGAIN } from "../../protocol/words.ts";
import { record } from "../audit/trail.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { CallerContext, Context } from "./context.ts";

const auditing = new AsyncLock();

/** A caller that comes back with its ticket gets the same step. */
export async function asStep<T>(
  call: CallerContext & { ticket?: string },
  project: ProjectRow,
  work: (step: StepOrder) => Promise<T>,
): Promise<T> {
  const { user } = call.caller;
  const id = `${user?.id} ${project.id} ${call.ticket?.replace(TICKET_AGAIN, "") ?? crypto.randomUUID()}`;
  const result = await work({ id, project: project.id, user: user && { id: user.id, name: user.name } });
  await auditSteps(call, project.hostId).catch(() => {});
  return result;
}

export function auditSteps({ store, fleet, changes }: Context, hostId: string): Promise<void> {
  return auditing.acquire(hostId, async () => {
    const told: string[] = [];
    for (const { id, user, what, detail, project: projectId } of await fleet.call(hostId, "steps", {})) {
      const project = store.projects.byId(projectId);
      if (project && project.hostId !== hostId) continue;
      told.push(id);
      if (!project) continue;
      // A server that died here has audited it, and has not told the host.
      const step = Bun.SHA256.hash(id, "hex").slice(0, 12);
      if (!store.audit.hasStep(step)) record(store, user, `worktree.${what}`, { ...detail, project: project.id, step });
      changes.publish({ type: "step", row: project, what, detail });
      changes.publish({ type: "project", row: project });
    }
    if (told.length > 0) await fleet.call(hostId, "steps", { told });
  });
}

/** For those that were under way when the last server or host went. */
export function auditLeftSteps(context: Context): void {
  context.changes.listen(
    (change) => {
      const link = change.type === "host" && context.fleet.online(change.row.id);
      if (!link) return;
      link
        .call("steps", { wait: true })
        .then((steps) => (steps.length > 0 ? auditSteps(context, change.row.id) : undefined))
        .catch(() => {});
    },
    { output: false },
  );
}
