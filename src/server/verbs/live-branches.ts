import type { TerminalRow } from "../store/terminals.ts";
import type { Context } from "./context.ts";

/** The terminals of a slow host keep the branch that was last seen. */
const PATIENCE_MS = 500;

/** The rows with the branch that each one's checkout is on now, which `git switch` changes unannounced. */
export async function withLiveBranches({ fleet, store }: Context, rows: TerminalRow[]): Promise<TerminalRow[]> {
  const switched = new Map<TerminalRow, string | null>();
  const inGit = rows.filter((row) => row.worktreeId && fleet.states.of(row).state === "running");
  const asking = [...Map.groupBy(inGit, (row) => row.hostId)].map(async ([hostId, own]) => {
    const checkouts = [...new Map(own.map(({ worktreeId, cwd }) => [worktreeId ?? "", cwd]))].map(([id, inside]) => ({
      id,
      inside,
    }));
    const branches = await fleet.online(hostId)?.call("branches", { checkouts }, AbortSignal.timeout(PATIENCE_MS));
    for (const row of own) {
      const branch = branches?.[row.worktreeId ?? ""];
      if (branch === undefined || branch === row.branch) continue;
      switched.set(row, branch);
      store.eventually(() => store.terminals.update(row.id, { branch }));
    }
  });
  await Promise.allSettled(asking);
  return rows.map((row) => (switched.has(row) ? { ...row, branch: switched.get(row) ?? null } : row));
}
