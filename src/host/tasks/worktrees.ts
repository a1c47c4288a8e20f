import { tryBubblewrap } from "../../common/programs/bubblewrap.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostHandlers } from "../../protocol/host.ts";
import { type ForgeHandlers, forgeHandlers } from "../forge/handlers.ts";
import { restoreDiscarded } from "../git/discard.ts";
import { Repository } from "../git/repository.ts";
import { createWorktree, fillWorktree, findWorktree, planBranch } from "../git/worktrees.ts";
import type { Account } from "../launch/account.ts";
import { readDefinition } from "../launch/definition.ts";
import { checkLaunch } from "../launch/launcher.ts";
import { projectDirectory } from "../launch/place.ts";
import { grant, sandboxesAll } from "../launch/sandbox-settings.ts";
import { furnish, trustedSettings } from "../launch/worktree-settings.ts";
import { sandboxFolder, sweepLodgings } from "../sandbox/folder.ts";
import { allowHost } from "../sandbox/policy.ts";
import { type CheckingHandlers, checkingHandlers } from "./checking.ts";
import { type FinishingHandlers, finishingHandlers } from "./finishing.ts";
import type { Journal } from "./journal.ts";
import { type LiveUse, open, openWorkshop } from "./workshop.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";

export { finishStep } from "./finishing.ts";

export type WorktreeHandlers = ForgeHandlers &
  CheckingHandlers &
  FinishingHandlers &
  Pick<
    HostHandlers,
    "worktrees" | "worktreePage" | "createWorktree" | "restoreWorktree" | "prepareWorktree" | "planTask" | "allowHost"
  >;

export function worktreeHandlers(
  account: Account,
  scripts: WorktreeScripts,
  journal: Journal,
  live: () => Promise<LiveUse[]>,
): WorktreeHandlers {
  const { homeDir } = account;
  const workshop = openWorkshop(account, scripts, live);
  const { describe, look, trusted } = workshop;

  async function ofProject(path: string): Promise<Repository | null> {
    const env = await account.loginEnv("recent");
    return Repository.ofProject(await projectDirectory(path, env), env);
  }

  return {
    ...forgeHandlers(
      (path) => open(account, path),
      () => account.loginEnv("recent"),
    ),
    ...checkingHandlers(workshop),
    ...finishingHandlers(workshop, journal),

    async worktrees({ path, branch }) {
      const repository = await ofProject(path);
      if (!repository) return [];
      if (branch === undefined) return describe.all(repository, await repository.checkouts());
      const found = await findWorktree(repository, branch);
      return describe.all(repository, found ? [found] : []);
    },

    async worktreePage({ path, only, start, limit }) {
      const repository = await ofProject(path);
      if (!repository) return { items: [], next: null };
      const { items, next } = await repository.page(start, limit, only && new Set(only));
      return { items: await describe.all(repository, items), next };
    },

    async createWorktree({ path, branch, from, sandbox }) {
      const repository = await open(account, path, "fresh");
      const sandboxed = sandbox || (await sandboxesAll(account, repository.project));
      // Before the new one could take the place, and so the home, of one that was removed by hand.
      await sweepLodgings(homeDir);
      return describe.one(repository, await createWorktree(repository, branch, from, sandboxed));
    },

    async restoreWorktree({ path, trustedHash, branch }) {
      const { repository, settings } = await trusted(await open(account, path, "fresh"), trustedHash);
      return describe.one(
        repository,
        await restoreDiscarded(repository, branch, (checkout) => furnish(repository, checkout, settings, homeDir)),
      );
    },

    async prepareWorktree(params) {
      const { repository, checkout: found } = await look(params);
      if (found.main)
        throw new YardError("conflict", "Set-up is for worktrees, and this is the project's own checkout.");
      const settings = await trustedSettings(account, repository.project, params.trustedHash);
      const checkout = found.unfilled
        ? await repository.locked(found.id, () => fillWorktree(repository, found))
        : found;
      if (checkout.sandboxed) await grant(account, repository.project, params.trustedHash, checkout);
      await furnish(repository, checkout, settings, homeDir);
      return { worktree: await describe.one(repository, checkout), hasSetup: settings?.setup !== undefined };
    },

    async planTask({ place, launch, sandbox, ...wanted }) {
      const [repository] = await Promise.all([
        open(account, place.project?.path ?? ""),
        launch && checkLaunch(account, { launch, place }),
      ]);
      const { fault } = await readDefinition(repository.project, await account.env());
      if (fault) throw fault;
      await trustedSettings(account, repository.project, place.project?.trustedHash ?? null);
      const planned = await planBranch(repository, wanted);
      const sandboxed = sandbox || planned.sandboxed || (await sandboxesAll(account, repository.project));
      if (sandboxed) await tryBubblewrap(repository.git.env);
      return { ...planned, sandboxed };
    },

    async allowHost(params) {
      const { repository, checkout } = await look(params);
      if (!checkout.sandboxed) throw new YardError("conflict", `${checkout.branch ?? checkout.top} has no sandbox.`);
      await allowHost(sandboxFolder(checkout.gitDir), params.host);
      return describe.one(repository, checkout);
    },
  };
}
