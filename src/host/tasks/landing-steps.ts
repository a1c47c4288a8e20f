/** The project's own part in a merge: making the landing worktree ready, and checking the merged files there. */
import { ChildError, runChild } from "../../common/programs/run.ts";
import { checkPrompt } from "../../common/prompts/check.ts";
import { YardError } from "../../protocol/errors.ts";
import { DEFAULT_CHECK_MS } from "../../protocol/limits.ts";
import type { Checked } from "../../protocol/task.ts";
import { CHANGE_DEADLINE_MS, someOf } from "../git/git.ts";
import { tailOf } from "../git/hooks.ts";
import { capture } from "../git/keep.ts";
import { stageLanding } from "../git/landing.ts";
import type { MergeSteps } from "../git/merge.ts";
import { addNotes, readNotes } from "../git/notes.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import { plainCommit, trialApply } from "../git/trial.ts";
import type { Account } from "../launch/account.ts";
import { planCommand } from "../launch/commands.ts";
import { withEnvrc } from "../launch/direnv.ts";
import type { ManifestWorktree } from "../launch/manifest.ts";
import { furnish, worktreeVariables } from "../launch/worktree-settings.ts";
import { Enclosure } from "../sandbox/enclosure.ts";

/** The files that say what a set-up installs. When one changes, the landing worktree is set up again. */
const DEPENDENCIES =
  /(^|\/)(package\.json|[^/]*[.-]lock[^/]*|requirements[^/]*\.txt|pyproject\.toml|Pipfile|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle[^/]*|mix\.exs)$/;

export interface TrustedProject {
  account: Account;
  repository: Repository;
  trustedHash: string | null;
  settings: ManifestWorktree | undefined;
}

/** Resolves to null if it passed, and otherwise to the end of what it printed. */
async function runScript(
  { account, repository, trustedHash, settings }: TrustedProject,
  landing: Checkout,
  script: "setup" | "check",
): Promise<string | null> {
  const cwd = landing.path;
  const place = { root: cwd, cwd, project: repository.project, trustedHash, worktree: landing };
  const [login, variables] = await Promise.all([account.loginEnv("recent"), worktreeVariables(account, place)]);
  const sandbox = repository.sandboxOf(landing);
  const enclosure = sandbox && (await Enclosure.open(await sandbox.site(), login));
  const env = enclosure ? { ...enclosure.env, ...variables } : await withEnvrc({ ...login, ...variables }, cwd);
  const { argv } = await planCommand(`worktree.${script}`, { command: settings?.[script] ?? [], env: {} }, place, env);
  const deadlineMs = script === "setup" ? CHANGE_DEADLINE_MS : (settings?.check_timeout ?? DEFAULT_CHECK_MS);
  try {
    // After a crash, the next merge would otherwise run beside it.
    const options = { cwd, env, deadlineMs, lingerMs: 1000, tied: true };
    const result = await (enclosure ? enclosure.run(argv, options) : runChild(argv, options));
    return result.ok ? null : tailOf(result);
  } catch (error) {
    if (error instanceof ChildError) return error.fault;
    throw error;
  }
}

async function furnishLanding(project: TrustedProject, landing: Checkout, tree: string): Promise<void> {
  const { account, repository, settings } = project;
  await furnish(repository, landing, settings, account.homeDir, true);
  if (!settings?.setup) return;
  const files = (await repository.git.fields(["ls-tree", "-r", "-z", tree])).filter((entry) =>
    DEPENDENCIES.test(entry.replace("\t", "/")),
  );
  const setUpFor = Bun.SHA256.hash(JSON.stringify([settings.setup, files]), "hex");
  if ((await readNotes(landing)).setUpFor === setUpFor) return;
  await addNotes(landing, { setUpFor: undefined });
  const output = await runScript(project, landing, "setup");
  if (output !== null) {
    throw new YardError(
      "conflict",
      `The set-up failed on the merged files in ${landing.top}, so nothing was changed. It printed:\n\n${output}`,
    );
  }
  await addNotes(landing, { setUpFor });
}

export function landingSteps(
  project: TrustedProject,
  checks: boolean,
  doing: MergeSteps["doing"],
): Pick<MergeSteps, "furnish" | "check"> {
  async function check(landing: Checkout, branch: string, base: string): Promise<void> {
    doing("checking the merged files");
    const output = await runScript(project, landing, "check");
    if (output === null) return;
    const message = `The check fails on ${branch} merged into ${base}, so nothing was changed. It printed:\n\n${output}`;
    throw new YardError("conflict", message, { kind: "check", files: [], output, prompt: checkPrompt(output, base) });
  }
  return {
    furnish: (landing, tree) => furnishLanding(project, landing, tree),
    check: checks && project.settings?.check ? check : undefined,
  };
}

/** Checks these worktrees' work, all merged into their base. `version` joins theirs with commas. Nothing is kept. */
export async function checkTogether(project: TrustedProject, checkouts: Checkout[]): Promise<Checked> {
  const { repository } = project;
  const works = await Promise.all(
    checkouts.map(async (checkout) => ({ checkout, ...(await capture(repository, checkout, true)) })),
  );
  const { base } = works[0]?.snapshot.standing ?? {};
  if (!base || works.some(({ snapshot }) => snapshot.standing.base?.name !== base.name)) {
    throw new YardError("invalid_request", "Only worktrees with the same base can be checked together.");
  }
  const version = works.map(({ snapshot }) => snapshot.version).join();
  let commit = base.tip;
  let tree = "";
  for (const { checkout, snapshot, tree: own } of works) {
    const git = repository.gitIn(checkout);
    const { fork } = snapshot.standing;
    const trial = await trialApply(git, commit, fork, await plainCommit(git, own, [fork]));
    if (trial.conflicts.length > 0)
      return {
        state: "failed",
        version,
        terminal: null,
        output: `${checkout.branch} conflicts in ${someOf(trial.conflicts)}.`,
      };
    ({ tree } = trial);
    commit = await plainCommit(git, tree, [commit]);
  }
  return repository.locked("landing", async () => {
    await using landing = await stageLanding(repository, checkouts, { branch: base.name, tip: commit, tree });
    await furnishLanding(project, landing, tree);
    const output = await runScript(project, landing, "check");
    return { state: output === null ? "passed" : "failed", version, terminal: null, output: output ?? undefined };
  });
}
