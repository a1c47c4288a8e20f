import type { HostHandlers } from "../../protocol/host.ts";
import { DEFAULT_CHECK_MS, DEFAULT_FIX_ATTEMPTS, MAX_CHANGES_AGE_MS } from "../../protocol/limits.ts";
import type { WorktreeCheck } from "../../protocol/project.ts";
import { readDiff, readFileAt } from "../git/changes.ts";
import { listCheckpoints, undo } from "../git/checkpoints.ts";
import { addNotes } from "../git/notes.ts";
import { readDefinition } from "../launch/definition.ts";
import { checkTogether } from "./landing-steps.ts";
import { open, type Workshop } from "./workshop.ts";
export type CheckingHandlers = Pick<
  HostHandlers,
  "changes" | "summaries" | "diff" | "file" | "inspectTask" | "beginCheck" | "checkTogether" | "checkpoints" | "undo"
>;

export function checkingHandlers(workshop: Workshop): CheckingHandlers {
  const { account, scripts, survey, describe, look, usersOf, change, trusted } = workshop;
  return {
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
  };
}
