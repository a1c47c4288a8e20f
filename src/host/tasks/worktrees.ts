/** The host's answers about worktrees: making, reviewing, merging and removing them. */
import pLimit from "p-limit";
import { isWithin } from "../../common/home/real-paths.ts";
import { quote } from "../../common/programs/find.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { HostHandlers } from "../../protocol/host.ts";
import type { Worktree } from "../../protocol/project.ts";
import { readDiff, readFileAt } from "../git/changes.ts";
import { mergeWorktree } from "../git/merge.ts";
import { readNotes } from "../git/notes.ts";
import { pushWorktree } from "../git/push.ts";
import { lossesOf, removeWorktree } from "../git/removal.ts";
import { type Checkout, FOLDERS_AT_ONCE, Repository } from "../git/repository.ts";
import { baseName } from "../git/standing.ts";
import { createWorktree, findWorktree } from "../git/worktrees.ts";
import type { Account } from "../launch/account.ts";
import { projectDirectory } from "../launch/place.ts";
import { readPorts } from "../launch/ports.ts";
import { furnish, trustedSettings } from "../launch/worktree-settings.ts";
import { ChangeSurvey } from "./change-survey.ts";
import type { WorktreeScripts } from "./worktree-scripts.ts";

export type WorktreeHandlers = Pick<
  HostHandlers,
  | "worktrees"
  | "worktreePage"
  | "createWorktree"
  | "prepareWorktree"
  | "changes"
  | "summaries"
  | "diff"
  | "file"
  | "merge"
  | "push"
  | "removal"
  | "removeWorktree"
>;

/** The directories that each live terminal uses, by its id. */
export type LiveDirectories = () => Promise<Map<string, string[]>>;

export function worktreeHandlers(account: Account, scripts: WorktreeScripts, live: LiveDirectories): WorktreeHandlers {
  const survey = new ChangeSurvey(account.homeDir);

  async function look(path: string): Promise<Repository> {
    const env = await account.env();
    return Repository.open(await projectDirectory(path, env), env);
  }

  /** With the login environment, where filters, hooks and credential helpers are found. */
  async function change<T>(path: string, work: (repository: Repository) => Promise<T>): Promise<T> {
    const env = await account.loginEnv("fresh");
    const repository = await Repository.open(await projectDirectory(path, env), env);
    return repository.locked(() => work(repository)).finally(() => survey.forget());
  }

  /** Hooks are the project's programs, which a host runs only if it runs terminals. */
  function changeWithHooks<T>(
    { path, worktree }: { path: string; worktree: string },
    work: (repository: Repository, checkout: Checkout) => Promise<T>,
  ): Promise<T> {
    if (!account.settings().enableShell) {
      throw new YardError("terminals_disabled", "This host runs no git hooks. Restart it with --enable-shell.");
    }
    return change(path, async (repository) => work(repository, await repository.checkout(worktree)));
  }

  async function describe(repository: Repository, checkouts: Checkout[]): Promise<Worktree[]> {
    const ports = await readPorts(account.homeDir);
    const branches = new Map<string, Promise<boolean>>();
    const branchExists = (name: string): Promise<boolean> =>
      branches.getOrInsertComputed(name, () => repository.git.commitOf(`refs/heads/${name}`).then(Boolean));
    return pLimit(FOLDERS_AT_ONCE).map(checkouts, async (checkout) => {
      const { id, branch, path, main } = checkout;
      // Before the notes are read: they are final by the time that it stops counting as running.
      const running = scripts.setupOf(id);
      const notes = await readNotes(checkout);
      const last = running ? undefined : notes.setup;
      return {
        id,
        branch,
        path,
        main,
        base: await baseName(repository, checkout, notes, branchExists),
        ports: ports[path] ?? {},
        setup: running ? "running" : !last ? "none" : last.error ? "failed" : "ok",
        setupTerminal: (running ?? last)?.terminal ?? null,
        setupError: last?.error ?? null,
        notCopied: notes.notCopied ?? [],
      };
    });
  }

  async function describeOne(repository: Repository, checkout: Checkout): Promise<Worktree> {
    return (await describe(repository, [checkout]))[0] as Worktree;
  }

  async function terminalsIn({ top, main }: Checkout): Promise<string[]> {
    const all = main ? [] : [...(await live())];
    return all.filter(([, directories]) => directories.some((each) => isWithin(top, each))).map(([id]) => id);
  }

  return {
    async worktrees({ path, branch }) {
      const env = await account.env();
      const repository = await Repository.find(await projectDirectory(path, env), env);
      if (!repository) return [];
      if (branch === undefined) return describe(repository, await repository.checkouts());
      const found = await findWorktree(repository, branch);
      return describe(repository, found ? [found] : []);
    },

    async worktreePage({ path, only, start, limit }) {
      const env = await account.env();
      const repository = await Repository.find(await projectDirectory(path, env), env);
      if (!repository) return { items: [], next: null };
      const { items, next } = await repository.page(start, limit, only && new Set(only));
      return { items: await describe(repository, items), next };
    },

    createWorktree: ({ path, branch, from }) =>
      change(path, async (repository) => describeOne(repository, await createWorktree(repository, branch, from))),

    async prepareWorktree({ path, trustedHash, worktree }) {
      const repository = await look(path);
      const checkout = await repository.checkout(worktree);
      if (checkout.main) {
        throw new YardError("conflict", "Set-up is for worktrees, and this is the project's own checkout.");
      }
      const settings = await trustedSettings(account, repository.project, trustedHash);
      await furnish(repository, checkout, settings, account.homeDir);
      return { worktree: await describeOne(repository, checkout), hasSetup: settings?.setup !== undefined };
    },

    async changes({ path, worktree }) {
      const repository = await look(path);
      return survey.changes(repository, await repository.checkout(worktree));
    },

    async summaries({ path, worktrees, maxAgeMs }) {
      const repository = await look(path);
      const ids = new Set(worktrees);
      const checkouts = await repository.matching(({ id }) => ids.has(id));
      const summaries = await survey.summaries(repository, checkouts, maxAgeMs);
      return Object.fromEntries(summaries.map((summary, index) => [checkouts[index]?.id, summary]));
    },

    async diff({ path, worktree, file, ...query }) {
      const repository = await look(path);
      const checkout = await repository.checkout(worktree);
      return readDiff({ repository, checkout, homeDir: account.homeDir }, { ...query, path: file });
    },

    async file({ path, worktree, query }) {
      const repository = await look(path);
      return readFileAt({ repository, checkout: await repository.checkout(worktree), homeDir: account.homeDir }, query);
    },

    merge: (params) => changeWithHooks(params, (repository, task) => mergeWorktree(repository, task, params.request)),
    push: (params) => changeWithHooks(params, (repository, task) => pushWorktree(repository, task, params.request)),

    removal({ path, trustedHash, worktree, intent }) {
      const find = async (repository: Repository) => {
        const checkout = await repository.checkout(worktree);
        const losses = await lossesOf(repository, checkout, intent !== "look");
        const settings = await trustedSettings(account, repository.project, trustedHash).catch((error: unknown) => {
          if (intent === "remove") throw error;
          if (intent === "look") losses.obstacle ??= messageOf(error);
        });
        return {
          ...losses,
          worktree: await describeOne(repository, checkout),
          teardown: settings?.teardown ? quote(...settings.teardown) : null,
          terminals: await terminalsIn(checkout),
        };
      };
      return intent === "look" ? look(path).then(find) : change(path, find);
    },

    removeWorktree: ({ path, worktree, branch = "keep" }) =>
      change(path, async (repository) => {
        const checkout = await repository.checkout(worktree);
        const { length } = await terminalsIn(checkout);
        const [count, them] = length === 1 ? ["A terminal is", "it"] : [`${length} terminals are`, "them"];
        if (length) throw new YardError("conflict", `${count} still live in ${checkout.top}. Close ${them} first.`);
        const described = await describeOne(repository, checkout);
        await removeWorktree(repository, checkout, branch);
        return described;
      }),
  };
}
