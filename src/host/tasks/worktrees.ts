/** The host's answers about worktrees: making, reviewing, checking, merging and removing them. */

import { exists, isWithin } from "../../common/home/real-paths.ts";
import { tryBubblewrap } from "../../common/programs/bubblewrap.ts";
import { quote } from "../../common/programs/find.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { HostHandlers, HostParams } from "../../protocol/host.ts";
import { DEFAULT_CHECK_MS, DEFAULT_FIX_ATTEMPTS, MAX_CHANGES_AGE_MS } from "../../protocol/limits.ts";
import type { WorktreeCheck } from "../../protocol/project.ts";
import { type ForgeHandlers, forgeHandlers } from "../forge/handlers.ts";
import { readDiff, readFileAt } from "../git/changes.ts";
import { listCheckpoints, undo } from "../git/checkpoints.ts";
import { restoreDiscarded } from "../git/discard.ts";
import { finishLanding, type Landing, mergeWorktree } from "../git/merge.ts";
import { addNotes } from "../git/notes.ts";
import { pushWorktree } from "../git/push.ts";
import { type Doomed, finishRemoval, lossesOf, removeWorktree } from "../git/removal.ts";
import { type Checkout, Repository } from "../git/repository.ts";
import { syncWorktree } from "../git/sync.ts";
import { createWorktree, fillWorktree, findWorktree, planBranch } from "../git/worktrees.ts";
import type { Account } from "../launch/account.ts";
import { readDefinition } from "../launch/definition.ts";
import { checkLaunch } from "../launch/launcher.ts";
import { projectDirectory } from "../launch/place.ts";
import { grant, sandboxesAll } from "../launch/sandbox-settings.ts";
import { furnish, trustedSettings } from "../launch/worktree-settings.ts";
import { sandboxFolder, sweepLodgings } from "../sandbox/folder.ts";
import { allowHost } from "../sandbox/policy.ts";
import { ChangeSurvey } from "./change-survey.ts";
import { Describer } from "./describe.ts";
import type { Journal, JournalEntry } from "./journal.ts";
import { checkTogether, landingSteps, type TrustedProject } from "./landing-steps.ts";
import type { TurnRecorder } from "./turn-recorder.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";

export type WorktreeHandlers = ForgeHandlers &
  Pick<
    HostHandlers,
    | "worktrees"
    | "worktreePage"
    | "createWorktree"
    | "restoreWorktree"
    | "prepareWorktree"
    | "changes"
    | "summaries"
    | "diff"
    | "file"
    | "planTask"
    | "inspectTask"
    | "beginCheck"
    | "checkTogether"
    | "checkpoints"
    | "undo"
    | "sync"
    | "allowHost"
    | "merge"
    | "push"
    | "removal"
    | "removeWorktree"
  >;

export interface LiveUse {
  id: string;
  directories: string[];
  /** It shows an agent that is in mid-turn. */
  inTurn: boolean;
  recorder?: TurnRecorder;
}

type Plan = { landing: Landing } | { removal: Checkout; doomed: Doomed | null };
type In = Pick<HostParams["changes"], "path" | "worktree">;

/** With the login environment, where the user's git, filters, hooks and credential helpers are found. */
async function open(account: Account, path: string, age: "fresh" | "recent" = "recent"): Promise<Repository> {
  const env = await account.loginEnv(age);
  return Repository.open(await projectDirectory(path, env), env);
}

/** Finishes a step that a crash cut off. Resolves to whether it has happened. */
export async function finishStep(account: Account, { path, plan }: JournalEntry): Promise<boolean> {
  const repository = await open(account, path);
  const noted = plan as Plan;
  if ("removal" in noted) {
    if (await exists(noted.removal.gitDir)) return false;
    if (!(await exists(`${noted.removal.top}/.git`))) await finishRemoval(repository, noted.removal, noted.doomed);
    return true;
  }
  const { landing } = noted;
  if (!(await repository.git.isAncestor(landing.commit, `refs/heads/${landing.base}`))) return false;
  const task = await repository.checkout(landing.worktree).catch(() => null);
  if (task) await finishLanding(repository, task, landing);
  return true;
}

export function worktreeHandlers(
  account: Account,
  scripts: WorktreeScripts,
  journal: Journal,
  live: () => Promise<LiveUse[]>,
): WorktreeHandlers {
  const { homeDir } = account;
  const survey = new ChangeSurvey(homeDir);
  const describe = new Describer(homeDir, scripts, survey);

  async function look({
    path,
    worktree,
  }: In): Promise<{ repository: Repository; checkout: Checkout; homeDir: string }> {
    const repository = await open(account, path);
    return { repository, checkout: await repository.checkout(worktree), homeDir };
  }

  async function ofProject(path: string): Promise<Repository | null> {
    const env = await account.loginEnv("recent");
    return Repository.ofProject(await projectDirectory(path, env), env);
  }

  async function usersOf({ top, main }: Checkout): Promise<LiveUse[]> {
    return main ? [] : (await live()).filter(({ directories }) => directories.some((each) => isWithin(top, each)));
  }

  /** One at a time in each worktree. Unless `force`, none while an agent works there. */
  async function change<T>(
    { path, worktree }: In,
    force: boolean | undefined,
    work: (repository: Repository, checkout: Checkout, doing: (what: string) => void) => Promise<T>,
  ): Promise<T> {
    const repository = await open(account, path, "fresh");
    const { id } = await repository.checkout(worktree);
    return repository.locked(id, async () => {
      const checkout = await repository.checkout(id);
      const users = await usersOf(checkout);
      const agent = !force && users.find(({ inTurn }) => inTurn);
      if (agent) {
        throw new YardError(
          "busy",
          `An agent is in mid-turn in ${checkout.branch ?? checkout.top}, so nothing was done. Wait for it with \`yard wait ${agent.id}\`, or add --force.`,
        );
      }
      await Promise.all(users.map(({ recorder }) => recorder?.settled));
      try {
        return await work(repository, checkout, (what) => describe.doing.set(id, what));
      } finally {
        describe.doing.delete(id);
        survey.forget();
        for (const { recorder, inTurn } of users) if (recorder?.saved.base && !inTurn) recorder.rebase();
      }
    });
  }

  /** Hooks and checks are the project's programs, which a host runs only if it runs terminals. */
  async function trusted(repository: Repository, trustedHash: string | null): Promise<TrustedProject> {
    requirePrograms();
    return {
      account,
      repository,
      trustedHash,
      settings: await trustedSettings(account, repository.project, trustedHash),
    };
  }

  function requirePrograms(): void {
    if (account.settings().enableShell) return;
    throw new YardError("terminals_disabled", "This host runs no git hooks. Restart it with --enable-shell.");
  }

  return {
    ...forgeHandlers(
      (path) => open(account, path),
      () => account.loginEnv("recent"),
    ),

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

    changes: (params) => look(params).then(({ repository, checkout }) => survey.changes(repository, checkout)),
    diff: async ({ path, worktree, file, ...query }) =>
      readDiff(await look({ path, worktree }), { ...query, path: file }),
    file: async (params) => readFileAt(await look(params), params.query),

    async summaries({ path, worktrees, maxAgeMs }) {
      const repository = await open(account, path);
      const ids = new Set(worktrees);
      const checkouts = await repository.matching(({ id }) => ids.has(id));
      const summaries = await survey.summaries(repository, checkouts, maxAgeMs);
      return Object.fromEntries(summaries.map((summary, index) => [checkouts[index]?.id, summary]));
    },

    async planTask({ place, launch, sandbox, ...wanted }) {
      const [repository] = await Promise.all([
        open(account, place.project?.path ?? ""),
        launch && checkLaunch(account, { launch, place }),
      ]);
      const { fault } = await readDefinition(repository.project, await account.env());
      if (fault) throw fault;
      const planned = await planBranch(repository, wanted);
      const sandboxed = sandbox || planned.sandboxed || (await sandboxesAll(account, repository.project));
      if (sandboxed) await tryBubblewrap(repository.git.env);
      return { ...planned, sandboxed };
    },

    async inspectTask(params) {
      const { repository, checkout } = await look(params);
      await Promise.all((await usersOf(checkout)).map(({ recorder }) => recorder?.settled));
      const { version, changed, added, removed, dirty, behind, base, merged } = await survey.read(
        repository,
        checkout,
        0,
      );
      const [described] = await describe.all(repository, [checkout], MAX_CHANGES_AGE_MS);
      const { manifest } = await readDefinition(repository.project, await account.env());
      const fixAttempts = manifest.worktree?.fix_attempts ?? DEFAULT_FIX_ATTEMPTS;
      const check = described?.check as WorktreeCheck;
      return {
        worktree: checkout.id,
        changes: { version, changed, added, removed, dirty, behind, base },
        merged,
        check,
        fixAttempts,
        refused: described?.refused,
      };
    },

    async beginCheck(params) {
      const { repository, checkout } = await look(params);
      const { settings } = await trusted(repository, params.trustedHash);
      const { check: command, check_timeout: limitMs = DEFAULT_CHECK_MS } = settings ?? {};
      const begins = command !== undefined && !scripts.runningIn(checkout.id);
      if (begins) {
        const { version } = await survey.read(repository, checkout, 0);
        await addNotes(checkout, {
          check: { version: version ?? "", terminal: params.terminal, limitMs, endsAt: Date.now() + limitMs },
        });
      }
      return {
        worktree: await describe.one(repository, checkout),
        hasCheck: command !== undefined,
        begins,
      };
    },

    async checkTogether({ path, trustedHash, worktrees }) {
      const project = await trusted(await open(account, path), trustedHash);
      if (!project.settings?.check) return { state: "none", version: null, terminal: null };
      return checkTogether(project, await Promise.all(worktrees.map((ref) => project.repository.checkout(ref))));
    },

    async checkpoints(params) {
      const { repository, checkout } = await look(params);
      await Promise.all((await usersOf(checkout)).map(({ recorder }) => recorder?.settled));
      return listCheckpoints(repository.git, checkout);
    },

    undo: (params) =>
      change(params, params.request.force, async (repository, checkout) => {
        const checkpoint = await undo(repository, checkout, params.request.to);
        await addNotes(checkout, { undone: true });
        return { checkpoint, worktree: await describe.one(repository, checkout) };
      }),

    async allowHost(params) {
      const { repository, checkout } = await look(params);
      if (!checkout.sandboxed) throw new YardError("conflict", `${checkout.branch ?? checkout.top} has no sandbox.`);
      await allowHost(sandboxFolder(checkout.gitDir), params.host);
      return describe.one(repository, checkout);
    },

    sync: (params) =>
      change(params, params.request.force, (repository, checkout) =>
        syncWorktree(repository, checkout, params.request.fetch),
      ),

    merge: ({ step, request, trustedHash, ...where }) =>
      journal.run(step, (intend) =>
        change(where, request.force, async (repository, task, doing) => {
          const steps = landingSteps(await trusted(repository, trustedHash), request.check !== false, doing);
          const aboutToLand = (landing: Landing): Promise<void> => {
            const { from: _from, head: _head, ...result } = landing;
            const { worktree, branch, base, commit } = result;
            const detail = { worktree, branch, base, commit, squash: request.squash };
            return intend({ what: "merged", detail, path: where.path, result, plan: { landing } satisfies Plan });
          };
          doing("waiting for another merge");
          return repository.locked("landing", () =>
            mergeWorktree(repository, task, request, { ...steps, aboutToLand, doing }),
          );
        }),
      ),

    push: ({ step, request, ...where }) =>
      journal.run(step, (intend) =>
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
      journal.run(step, (intend) =>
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
