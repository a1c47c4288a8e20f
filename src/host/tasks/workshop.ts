/** What every answer about worktrees needs: the repository, who works there, and the rules for changing it. */
import { isWithin } from "../../common/home/real-paths.ts";
import { YardError } from "../../protocol/errors.ts";
import type { HostParams } from "../../protocol/host.ts";
import type { Looking } from "../git/changes.ts";
import { type Checkout, Repository } from "../git/repository.ts";
import type { Account } from "../launch/account.ts";
import { projectDirectory } from "../launch/place.ts";
import { trustedSettings } from "../launch/worktree-settings.ts";
import { ChangeSurvey } from "./change-survey.ts";
import { Describer } from "./describe.ts";
import type { TrustedProject } from "./landing-steps.ts";
import type { TurnRecorder } from "./turn-recorder.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";

export interface LiveUse {
  id: string;
  directories: string[];
  /** It shows an agent that is in mid-turn. */
  inTurn: boolean;
  recorder?: TurnRecorder;
}

type In = Pick<HostParams["changes"], "path" | "worktree">;

/** With the login environment, where the user's git, filters, hooks and credential helpers are found. */
export async function open(account: Account, path: string, age: "fresh" | "recent" = "recent"): Promise<Repository> {
  const env = await account.loginEnv(age);
  return Repository.open(await projectDirectory(path, env), env);
}

export function requireRest({ branch, top }: Checkout, users: LiveUse[]): void {
  const agent = users.find(({ inTurn }) => inTurn);
  if (!agent) return;
  throw new YardError(
    "busy",
    `An agent is in mid-turn in ${branch ?? top}, so nothing was done. Wait for it with \`yard wait ${agent.id}\`, or add --force.`,
  );
}

export interface Workshop {
  account: Account;
  scripts: WorktreeScripts;
  survey: ChangeSurvey;
  describe: Describer;
  look(where: In): Promise<Looking>;
  usersOf(checkout: Checkout): Promise<LiveUse[]>;
  /** One at a time in each worktree. Unless `force`, none while an agent works there. */
  change<T>(where: In, force: boolean | undefined, work: Work<T>): Promise<T>;
  /** Hooks and checks are the project's programs, which a host runs only if it runs terminals. */
  trusted(repository: Repository, trustedHash: string | null): Promise<TrustedProject>;
  requirePrograms(): void;
}

type Work<T> = (repository: Repository, checkout: Checkout, doing: (what: string) => void) => Promise<T>;

export function openWorkshop(account: Account, scripts: WorktreeScripts, live: () => Promise<LiveUse[]>): Workshop {
  const { homeDir } = account;
  const survey = new ChangeSurvey(homeDir);
  const describe = new Describer(homeDir, scripts, survey);

  async function look({ path, worktree }: In): Promise<Looking> {
    const repository = await open(account, path);
    return { repository, checkout: await repository.checkout(worktree), homeDir };
  }

  async function usersOf({ top, main }: Checkout): Promise<LiveUse[]> {
    return main ? [] : (await live()).filter(({ directories }) => directories.some((each) => isWithin(top, each)));
  }

  async function change<T>({ path, worktree }: In, force: boolean | undefined, work: Work<T>): Promise<T> {
    const repository = await open(account, path, "fresh");
    const { id } = await repository.checkout(worktree);
    return repository.locked(id, async () => {
      const checkout = await repository.checkout(id);
      const users = await usersOf(checkout);
      if (!force) requireRest(checkout, users);
      await Promise.all(users.map(({ recorder }) => recorder?.settled));
      try {
        return await work(repository, checkout, (what) => describe.doing.set(id, what));
      } finally {
        describe.doing.delete(id);
        survey.forget();
        for (const { recorder, inTurn } of users) if (recorder?.saved.base && !inTurn) void recorder.rebase();
      }
    });
  }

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

  return { account, scripts, survey, describe, look, usersOf, change, trusted, requirePrograms };
}
