/**
 * Merging one version of a worktree into its base. The merge commit is made in the object store, and hooked and checked in
 * the landing worktree. The base then moves by fast-forward, which git refuses if anything is in the way. "Merged" means
 * that the base holds that very commit.
 */

import { conflictPrompt } from "../../common/prompts/conflict.ts";
import { YardError } from "../../protocol/errors.ts";
import { MAX_CHANGED_FILES } from "../../protocol/limits.ts";
import type { Merge, Merged } from "../../protocol/task.ts";
import { type Base, commitsOf, holds, readBase } from "./base.ts";
import { adoptCommit, requireUnmoved, type Work, workOf } from "./commit.ts";
import { fastForward, type Move } from "./fast-forward.ts";
import { type Git, shownPath, someOf } from "./git.ts";
import { COMMIT_HOOKS, hookRefusal, hooksOf, ownCommit, runCommitHooks } from "./hooks.ts";
import { seemingOn, stageLanding } from "./landing.ts";
import { commitsLeftBehind } from "./left-behind.ts";
import { addNotes, readNotes } from "./notes.ts";
import type { Checkout, Repository } from "./repository.ts";
import { plainCommit, treeOf, trialApply, trialMerge } from "./trial.ts";

/** How often a merge is made again because the base moved while its hooks ran. */
const MAX_ROUNDS = 5;

/** A merge whose commit exists, and is about to go into the base. */
export interface Landing extends Merged, Move {
  /** The branch's commit before and after its uncommitted work was committed. */
  from: string;
  head: string;
}

export interface MergeSteps {
  /** Copies files into the landing worktree and sets it up, where that is due. */
  furnish(landing: Checkout, tree: string): Promise<void>;
  /** Throws unless the project's check passes there. Left out if there is none to run. */
  check?(landing: Checkout, branch: string, base: string): Promise<void>;
  /** Resolves once this will be remembered after a crash. */
  aboutToLand(landing: Landing, result: Merged): Promise<void>;
  doing(what: string): void;
}

export async function mergeWorktree(
  repository: Repository,
  task: Checkout,
  request: Merge,
  steps: MergeSteps,
): Promise<Merged> {
  if (task.main) {
    throw new YardError("conflict", "This is the project's own checkout, which has no base. Name a worktree's branch.");
  }
  const git = repository.gitIn(task);
  const repeated = await mergedBefore(git, task, request.expect);
  if (repeated) return repeated;
  const work = await workOf(repository, task, request);
  const { branch, snapshot } = work;
  const { head: from, fork, contained } = snapshot.standing;
  let base = snapshot.standing.base;
  if (!base) {
    throw new YardError(
      "conflict",
      `${branch} has no base. Switch the project's own checkout to the branch to merge into.`,
    );
  }
  if (contained && work.tree === (await treeOf(git, from))) {
    throw new YardError("conflict", `There is nothing to merge: ${base.name} has all that is on ${branch}.`);
  }
  const commitsLeftOut = await commitsLeftBehind(git, task, snapshot.standing);
  if (commitsLeftOut > 0 && work.tree === (await treeOf(git, fork))) {
    throw new YardError(
      "conflict",
      `${branch} has no work of its own. It started from commits that ${base.name} lacks, which \`git merge ${branch}\` would bring in.`,
    );
  }
  // Before any hook runs. The commit is as good as the one that they will make.
  const draft = snapshot.uncommitted.length > 0 ? await plainCommit(git, work.tree, [from]) : from;
  let tree = await mergedTree(git, work, base, draft);
  steps.doing("committing its work");
  const head = await work.commit();

  for (let round = 0; round < MAX_ROUNDS && base; round++) {
    if (round > 0 || (await treeOf(git, head)) !== work.tree) tree = await mergedTree(git, work, base, head);
    const commit = await makeCommit(
      repository,
      git,
      { task, work, base, head, tree, request, rooted: await holds(git, [base.tip], fork) },
      steps,
    );
    await requireUnmoved(git, work);
    const forwardedTo = base.tip === base.commit ? null : (base.upstream?.name ?? null);
    const merged = {
      worktree: task.id,
      branch,
      base: base.name,
      commit,
      version: snapshot.version,
      already: false,
      forwardedTo,
      commitsLeftOut,
    };
    const landing = { ...merged, from, head, onto: base.commit, sandboxed: task.sandboxed === true };
    await steps.aboutToLand(landing, merged);
    steps.doing(`moving ${base.name}`);
    if (await fastForward(repository, landing)) {
      await finishLanding(repository, task, landing);
      return merged;
    }
    base = await readBase(git, base.name);
  }
  throw new YardError(
    "busy",
    `The base kept moving while ${branch} was being merged, so nothing was changed. Try again.`,
  );
}

/** What follows once the base holds the commit. It may be done twice, and never throws: the merge has happened. */
export async function finishLanding(
  repository: Repository,
  task: Checkout,
  { from, head, commit, version, base }: Landing,
): Promise<void> {
  await addNotes(task, { worked: true, landed: { head, commit, version: version ?? undefined, base } }).catch(() => {});
  await adoptCommit(repository, task, from, head).catch(() => {});
}

/** For a caller whose answer was lost. */
async function mergedBefore(git: Git, task: Checkout, version: string | undefined): Promise<Merged | null> {
  const { landed } = version ? await readNotes(task) : {};
  const base = landed?.base && landed.version === version && (await readBase(git, landed.base));
  if (!base || !version || !(await holds(git, commitsOf(base), landed.commit))) return null;
  return {
    worktree: task.id,
    branch: task.branch ?? "",
    base: base.name,
    commit: landed.commit,
    version,
    already: true,
    forwardedTo: null,
    commitsLeftOut: 0,
  };
}

export function conflictError(branch: string, base: string, conflicts: string[]): YardError {
  const what = `${branch} conflicts with ${base} in ${someOf(conflicts)}`;
  return new YardError(
    "conflict",
    `${what}, so nothing was changed. Run \`git merge ${base}\` in its worktree, and resolve that.`,
    {
      kind: "conflict",
      files: conflicts.slice(0, MAX_CHANGED_FILES),
      output: "",
      prompt: conflictPrompt(branch, base, someOf(conflicts)),
    },
  );
}

/** The name under which git has the base's tip. */
export function tipName({ name, commit, tip, upstream }: Base): string {
  return tip === commit ? name : (upstream?.name ?? name);
}

async function mergedTree(git: Git, { branch, snapshot }: Work, base: Base, head: string): Promise<string> {
  const { fork, rooted } = snapshot.standing;
  const { tree, conflicts } = rooted
    ? await trialMerge(git, base.tip, head)
    : await trialApply(git, base.tip, fork, head);
  if (conflicts.length > 0) throw conflictError(branch, tipName(base), conflicts);
  return tree;
}

interface Plan {
  task: Checkout;
  work: Work;
  base: Base;
  head: string;
  tree: string;
  request: Merge;
  /** The base holds all that the work builds on. */
  rooted: boolean;
}

/** Always a merge commit, so that the task can be reverted as one, unless merge.ff says otherwise. */
async function makeCommit(repository: Repository, git: Git, plan: Plan, steps: MergeSteps): Promise<string> {
  const { work, base, head, tree, request } = plan;
  const { branch } = work;
  // A merge commit would mark commits as merged whose changes it leaves out.
  const squash = request.squash || !plan.rooted;
  const setting = squash ? null : await git.ask(["config", "merge.ff"]);
  const forwards = setting !== null && !/^(false|no|off|0)$/i.test(setting) && (await git.isAncestor(base.tip, head));
  if (setting === "only" && !forwards) {
    throw new YardError(
      "conflict",
      `merge.ff is "only", and ${branch} lacks commits of ${base.name}. Rebase it first, or squash it.`,
    );
  }
  const kind = squash ? "commit" : "merge";
  let message = request.message ?? (squash ? await squashMessage(git, work, head) : `Merge branch '${branch}'`);
  const places = [git, repository.git];
  const hooked =
    !forwards &&
    (
      await Promise.all(places.map(async (place) => (await hooksOf(repository, place)).has(COMMIT_HOOKS[kind])))
    ).includes(true);
  if (hooked || steps.check) {
    steps.doing("making the landing worktree ready");
    const staging = { branch: base.name, tip: base.tip, tree, merging: squash || forwards ? undefined : head };
    // A base that is sandboxed holds such work too.
    const target = await repository.onBranch(base.name);
    await using landing = await stageLanding(repository, [plan.task, ...(target ? [target] : [])], staging);
    await steps.furnish(landing, tree);
    steps.doing("running the git hooks");
    if (hooked) message = await hookMerge(repository, landing, plan, kind, message);
    await steps.check?.(landing, branch, tipName(base));
  }
  return forwards ? head : ownCommit(git, tree, squash ? [base.tip] : [base.tip, head], message);
}

async function hookMerge(
  repository: Repository,
  landing: Checkout,
  { work, base, tree }: Plan,
  kind: "commit" | "merge",
  message: string,
): Promise<string> {
  const git = await seemingOn(repository, landing, base.name);
  const advice = {
    person:
      `It ran on the merged files in ${landing.top}. If it passes for your own merge, give that worktree what it lacks with ` +
      "copy or setup in yard.toml. ",
    agent: `It ran on the merged files, so first merge ${tipName(base)} into this branch. Then mend what it objects to`,
  };
  const refuse = (output: string): YardError => hookRefusal(`the merge of ${work.branch}`, output, advice);
  const text = await runCommitHooks(await hooksOf(repository, git, repository.gitIn(landing)), kind, message, refuse);
  const changed = await git.fields(["diff-index", "--cached", "--name-only", "-z", tree]);
  if (changed.length > 0)
    throw refuse(
      `It changed ${someOf(changed.map(shownPath))}, which nobody has reviewed. Run it on the branch first.`,
    );
  return text;
}

async function squashMessage(git: Git, { branch, snapshot }: Work, head: string): Promise<string> {
  const own = [head, "--not", ...snapshot.standing.foreign, "--"];
  const log = await git.read(["rev-list", "--reverse", "--no-merges", "--no-commit-header", "--format=%B%x00", ...own]);
  const messages = log.split("\0").flatMap((each) => each.trim() || []);
  const subjects = messages.map((each) => `- ${each.split("\n")[0]}`).join("\n");
  return messages.length === 1 ? (messages[0] as string) : `Squash branch '${branch}'\n\n${subjects}`;
}
