/** The host's answers about the projects on its machine. */

import { basename, sep } from "node:path";
import { branchesOf } from "../git/head.ts";
import { Repository } from "../git/repository.ts";
import { createWorktree, removeWorktree } from "../git/worktrees.ts";
import type { Account } from "../launch/account.ts";
import { listLaunches } from "../launch/launcher.ts";
import { projectDirectory } from "../launch/place.ts";
import { YardError } from "../protocol/errors.ts";
import type { HostHandlers } from "../protocol/host.ts";
import type { Worktree } from "../protocol/project.ts";

type ProjectHandlers = Pick<
  HostHandlers,
  "branches" | "inspect" | "launches" | "worktrees" | "createWorktree" | "removeWorktree"
>;

/** `liveDirectories` gives, for each live terminal, the directories that it uses. */
export function projectHandlers(account: Account, liveDirectories: () => Promise<string[][]>): ProjectHandlers {
  async function open(path: string): Promise<Repository> {
    const env = await account.env();
    return Repository.open(await projectDirectory(path, env), env);
  }

  async function worktrees(path: string): Promise<Worktree[]> {
    const env = await account.env();
    const repository = await Repository.find(await projectDirectory(path, env), env);
    return (await repository?.checkouts())?.map(({ worktree }) => worktree) ?? [];
  }

  return {
    async inspect(params) {
      const env = await account.env();
      const path = await projectDirectory(params.path, env);
      const { readDefinition } = await import("../launch/definition.ts");
      const { hash, files, manifest, fault, compose } = await readDefinition(path);
      const git = (await Repository.find(path, env)) !== null;
      const error = (fault ?? compose.fault)?.message ?? null;
      return { path, name: manifest.name ?? (basename(path) || path), manifestHash: hash, files, error, git };
    },

    branches: ({ checkouts }) => branchesOf(checkouts),
    launches: ({ place }) => listLaunches(account, place),
    worktrees: ({ path }) => worktrees(path),
    createWorktree: async ({ path, branch, from }) => createWorktree(await open(path), branch, from),

    async removeWorktree({ path, worktree }) {
      const doomed = (await worktrees(path)).find(({ id, branch, path }) => [id, branch, path].includes(worktree));
      if (doomed && !doomed.main) {
        const isInside = (directory: string): boolean => (directory + sep).startsWith(doomed.path + sep);
        const { length } = (await liveDirectories()).filter((directories) => directories.some(isInside));
        const [count, them] = length === 1 ? ["A terminal is", "it"] : [`${length} terminals are`, "them"];
        if (length) throw new YardError("conflict", `${count} still live in ${doomed.path}. Close ${them} first.`);
      }
      return removeWorktree(await open(path), worktree);
    },
  };
}
