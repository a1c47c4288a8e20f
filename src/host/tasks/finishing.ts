/** The host's answers that move a branch or remove a worktree, and finishing those that a crash cut off. */
import { isRunning, processesWith } from "../../common/home/processes.ts";
import { exists } from "../../common/home/real-paths.ts";
import { quote } from "../../common/programs/find.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { HostHandlers } from "../../protocol/host.ts";
import type { Merged } from "../../protocol/task.ts";
import { resumeMove } from "../git/fast-forward.ts";
import { finishLanding, type Landing, mergeWorktree } from "../git/merge.ts";
import { pushWorktree } from "../git/push.ts";
import { type Doomed, finishRemoval, lossesOf, removeWorktree } from "../git/removal.ts";
import type { Checkout } from "../git/repository.ts";
import { syncWorktree } from "../git/sync.ts";
import type { Account } from "../launch/account.ts";
import { readDefinition } from "../launch/definition.ts";
import { noteEarlierCopies, trustedSettings } from "../launch/worktree-settings.ts";
import { sweepLodgings } from "../sandbox/folder.ts";
import type { Journal, JournalEntry } from "./journal.ts";
import { landingSteps } from "./landing-steps.ts";
import { open, requireRest, type Workshop } from "./workshop.ts";

type Plan = { landing: Landing } | { removal: Checkout; doomed: Doomed | null };

export type FinishingHandlers = Pick<HostHandlers, "sync" | "merge" | "push" | "removal" | "removeWorktree">;

/** How long a new host waits for the git of the one before it. */
const MOVER_MS = 60_000;

/** Finishes a step that a crash cut off. Resolves to whether it has happened. */
export async function finishStep(account: Account, { path, plan, at }: JournalEntry): Promise<boolean> {
  const repository = await open(account, path);
  const noted = plan as Plan;
  if ("removal" in noted) {
    if (await exists(noted.removal.gitDir)) return false;
    if (!(await exists(`${noted.removal.top}/.git`))) await finishRemoval(repository, noted.removal, noted.doomed);
    return true;
  }
  const { landing } = noted;
  const landed = (): Promise<boolean> => repository.git.isAncestor(landing.commit, `refs/heads/${landing.base}`);
  // The git that was moving the base outlives its host.
  const movers = processesWith((argv) => argv.includes(landing.commit)) ?? [];
  const deadline = Date.now() + MOVER_MS;
  while (movers.some(isRunning) && Date.now() < deadline && !(await landed())) await Bun.sleep(100);
  if (!movers.some(isRunning)) await resumeMove(repository, landing, at);
  if (!(await landed())) return false;
  const task = await repository.checkout(landing.worktree).catch(() => null);
  if (task) await finishLanding(repository, task, landing);
  return true;
}

export function finishingHandlers(workshop: Workshop, journal: Journal): FinishingHandlers {
  const { account, describe, look, usersOf, change, trusted, requirePrograms } = workshop;
  const { homeDir } = account;
  return {
    sync: (params) =>
      change(params, params.request.force, (repository, checkout) =>
        syncWorktree(repository, checkout, params.request.fetch),
      ),

    merge: ({ step, request, trustedHash, ...where }) =>
      journal.run(step, { asked: "merge", worktree: where.worktree }, (intend) =>
        change(where, request.force, async (repository, task, doing) => {
          const steps = landingSteps(await trusted(repository, trustedHash), request.check !== false, doing);
          const aboutToLand = async (landing: Landing, result: Merged): Promise<void> => {
            const target = !request.force && (await repository.onBranch(landing.base));
            if (target) requireRest(target, await usersOf(target));
            const { worktree, branch, base, commit } = result;
            const detail = { worktree, branch, base, commit, squash: request.squash };
            return intend({ what: "merged", detail, path: where.path, result, plan: { landing } satisfies Plan });
          };
          doing("waiting for another merge");
          return repository.locked("landing", () => {
            doing("reading its work");
            return mergeWorktree(repository, task, request, { ...steps, aboutToLand, doing });
          });
        }),
      ),

    push: ({ step, request, ...where }) =>
      journal.run(step, { asked: "push", worktree: where.worktree }, (intend) =>
        change(where, request.force, async (repository, task, doing) => {
          requirePrograms();
          doing("pushing");
          const result = await pushWorktree(repository, task, request);
          const { worktree, branch, remote, commit } = result;
          await intend({
            what: "pushed",
            detail: { worktree, branch, remote, commit },
            path: where.path,
            result,
          }).catch(() => {});
          return result;
        }),
      ),

    async removal({ trustedHash, intent, ...where }) {
      const { repository, checkout } = await look(where);
      const { manifest, fault } = await readDefinition(repository.project, await account.env());
      if (!fault) await noteEarlierCopies(repository, checkout, manifest.worktree);
      const losses = await lossesOf(repository, checkout, intent !== "look");
      const settings = await trustedSettings(account, repository.project, trustedHash).catch((error: unknown) => {
        if (intent === "remove") throw error;
        if (intent === "look") losses.obstacle ??= messageOf(error);
      });
      return {
        ...losses,
        worktree: await describe.one(repository, checkout),
        teardown: settings?.teardown && !checkout.unfilled ? quote(...settings.teardown) : null,
        terminals: (await usersOf(checkout)).map(({ id }) => id),
      };
    },

    removeWorktree: ({
      step = { id: crypto.randomUUID(), project: "", user: null },
      branch: fate = "keep",
      ...where
    }) =>
      journal.run(step, { asked: "removal", worktree: where.worktree }, (intend) =>
        change(where, true, async (repository, checkout, doing) => {
          const { length } = await usersOf(checkout);
          const [count, them] = length === 1 ? ["A terminal is", "it"] : [`${length} terminals are`, "them"];
          if (length) throw new YardError("conflict", `${count} still live in ${checkout.top}. Close ${them} first.`);
          const result = await describe.one(repository, checkout);
          doing("removing it");
          await removeWorktree(repository, checkout, fate, async (doomed) => {
            const detail = {
              worktree: checkout.id,
              branch: checkout.branch,
              branchDeleted: doomed !== null,
              ...(fate === "discard" && { discarded: true }),
            };
            if (step.project)
              await intend({
                what: "removed",
                detail,
                path: where.path,
                result,
                plan: { removal: checkout, doomed } satisfies Plan,
              });
          });
          if (checkout.sandboxed) await sweepLodgings(homeDir).catch(() => {});
          return result;
        }),
      ),
  };
}
