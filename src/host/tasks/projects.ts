/** The host's answers about the projects on its machine. */
import { basename } from "node:path";
import { quote } from "../../common/programs/find.ts";
import type { HostHandlers } from "../../protocol/host.ts";
import { branchesOf } from "../git/head.ts";
import { Repository } from "../git/repository.ts";
import type { Account } from "../launch/account.ts";
import { listLaunches } from "../launch/launcher.ts";
import { projectDirectory } from "../launch/place.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";
import type { LiveDirectories, WorktreeHandlers } from "./worktrees.ts";

type ProjectHandlers = Pick<HostHandlers, "branches" | "inspect" | "launches"> & WorktreeHandlers;

export function projectHandlers(account: Account, scripts: WorktreeScripts, live: LiveDirectories): ProjectHandlers {
  // A host that runs only shells never pays for this code, or for the schemas that it needs.
  let loaded: Promise<WorktreeHandlers> | undefined;
  const lazily =
    (call: keyof WorktreeHandlers) =>
    async (params: unknown, signal: AbortSignal): Promise<never> => {
      loaded ??= import("./worktrees.ts").then(({ worktreeHandlers }) => worktreeHandlers(account, scripts, live));
      return (await loaded)[call](params as never, signal) as never;
    };

  return {
    worktrees: lazily("worktrees"),
    worktreePage: lazily("worktreePage"),
    createWorktree: lazily("createWorktree"),
    prepareWorktree: lazily("prepareWorktree"),
    changes: lazily("changes"),
    summaries: lazily("summaries"),
    diff: lazily("diff"),
    merge: lazily("merge"),
    push: lazily("push"),
    removal: lazily("removal"),
    removeWorktree: lazily("removeWorktree"),

    async inspect(params) {
      const env = await account.env();
      const path = await projectDirectory(params.path, env);
      const { readDefinition } = await import("../launch/definition.ts");
      const { hash, files, manifest, fault, compose } = await readDefinition(path, env);
      const { name = basename(path) || path, worktree } = manifest;
      const git = !params.brief && (await Repository.find(path, env)) !== null;
      const error = (fault ?? compose.fault)?.message ?? null;
      const line = (command?: string[]): string | null => (command ? quote(...command) : null);
      const worktreeSteps = worktree
        ? { ...worktree, setup: line(worktree.setup), teardown: line(worktree.teardown) }
        : null;
      return { path, name, manifestHash: hash, files: params.brief ? [] : files, error, git, worktreeSteps };
    },

    branches: ({ checkouts }) => branchesOf(checkouts),
    launches: ({ place }) => listLaunches(account, place),
  };
}
