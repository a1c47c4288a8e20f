import type { Command } from "commander";
import { type Client, createClient, type Problem, type Removal, type Worktree, YardError } from "../../client/index.ts";
import { MAX_WAIT_MS } from "../../protocol/limits.ts";
import { EXIT, Exit } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { everything, type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, note, print, printJson, report, reportValue, safe } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, projectRef, worktreeRef } from "../place.ts";
import { printFields } from "../table.ts";
import { WORKTREE_COLUMNS } from "../worktree-table.ts";
import { addDiff } from "./diff.ts";

type TaskFlags = JsonFlag & ProjectFlag;
type FinishFlags = TaskFlags & { message?: string; handOver?: boolean };
type RemoveFlags = TaskFlags & { close?: boolean; deleteBranch?: boolean; dryRun?: boolean };

interface NamedWorktree {
  client: Client;
  project: string;
  worktree: string;
}

async function locate(ref: string, flags: ProjectFlag): Promise<NamedWorktree> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  return { client, project, worktree: await worktreeRef(client, project, ref) };
}

function noteNotCopied({ notCopied }: Worktree): void {
  if (notCopied.length > 0) note(`Not copied: ${notCopied.join(", ")}`);
}

async function create(branch: string, flags: TaskFlags & { from?: string }): Promise<void> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  const made = await client.worktrees.create(project, { branch, from: flags.from });
  noteNotCopied(made);
  if (made.setup === "running") note(`It is being set up. To watch: yard attach ${made.setupTerminal}`);
  reportValue(flags, made, made.path, `To open a terminal in it: yard new -p ${project} --worktree ${made.id}`);
}

async function setUp(ref: string, flags: TaskFlags & { wait: boolean }): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  let found: Worktree = await client.worktrees.setUp(project, worktree);
  const { id, setup, setupTerminal } = found;
  noteNotCopied(found);
  if (setup === "running") note(`Setting up. To watch: yard attach ${setupTerminal}`);
  while (flags.wait && found.setup === "running" && setupTerminal) {
    await client.terminals.wait(setupTerminal, { exit: true, timeoutMs: MAX_WAIT_MS });
    const [now] = (await client.worktrees.list(project, { only: id })).items;
    if (!now) throw new Exit(EXIT.notFound, `${found.path} was removed while it was being set up.`);
    found = now;
  }
  const failed = setup === "running" && found.setup === "failed";
  if (flags.json) printJson(found);
  else if (!failed) print(safe(found.setup === "running" ? `${setupTerminal}` : `${found.path} is set up.`));
  if (failed) throw new Exit(EXIT.failed, found.setupError ?? "");
}

/** Passes a conflict or a hook's refusal on to the worktree's agent if asked to, and otherwise says that it can. */
async function withHandOver<T>(named: NamedWorktree, flags: FinishFlags, step: Promise<T>): Promise<T> {
  try {
    return await step;
  } catch (error) {
    if (!(error instanceof YardError) || !error.problem) throw error;
    if (flags.json) printJson(error.body);
    note(`yard: ${error.message}`);
    if (flags.handOver) await handOver(named, error.problem);
    else note("To hand this to the worktree's agent, run the same command with --hand-over.");
    throw new Exit(EXIT.failed);
  }
}

async function handOver({ client, project, worktree }: NamedWorktree, { prompt }: Problem): Promise<void> {
  const all = await everything((paging) => client.worktrees.list(project, paging));
  const id = all.find(({ id, branch, path }) => [id, branch, path].includes(worktree))?.id;
  const live = await everything((paging) =>
    client.terminals.list({ ...paging, project, kind: "agent", state: "live" }),
  );
  const agents = live.filter((agent) => agent.worktree === id && agent.access !== "none");
  const [agent] = agents;
  if (!agent || agents.length > 1) {
    const cause = agent ? `several agents (${agents.map(({ name }) => name).join(", ")})` : "no agent";
    throw new Exit(EXIT.failed, `That worktree has ${cause}, so this was sent to nobody:\n${prompt}`);
  }
  await client.terminals.send(agent.id, prompt);
  note(`Handed to ${agent.name}. Try again once it has finished: yard wait ${agent.id}`);
}

async function merge(ref: string, flags: FinishFlags & { squash?: boolean }): Promise<void> {
  const named = await locate(ref, flags);
  const { message, squash } = flags;
  const merging = named.client.worktrees.merge(named.project, named.worktree, { message, squash });
  const merged = await withHandOver(named, flags, merging);
  const done = `${squash ? "Squashed" : "Merged"} ${merged.branch} into ${merged.base} (${merged.commit.slice(0, 9)}).`;
  report(flags, merged, done);
  if (!flags.json) note(`To clear it away: yard worktree remove ${merged.branch} --close --delete-branch`);
}

async function push(ref: string, flags: FinishFlags & { remote?: string }): Promise<void> {
  const named = await locate(ref, flags);
  const { message, remote } = flags;
  const pushing = named.client.worktrees.push(named.project, named.worktree, { message, remote });
  const pushed = await withHandOver(named, flags, pushing);
  report(flags, pushed, `Pushed ${pushed.branch} to ${pushed.remote}.${pushed.url ? ` ${pushed.url}` : ""}`);
}

function printRemoval({ worktree, ignored, ignoredCount, terminals, otherTerminals, ...facts }: Removal): void {
  const more = (count: number): string[] => (count > 0 ? [`${count} more`] : []);
  printFields({
    Folder: worktree.path,
    "Ignored files": [...ignored, ...more(ignoredCount - ignored.length)].join(", "),
    Terminals: [...terminals.map(({ name }) => name), ...more(otherTerminals)].join(", "),
    Teardown: facts.teardown,
    Branch: facts.unmerged,
    Refused: facts.obstacle,
  });
}

async function remove(ref: string, flags: RemoveFlags & { teardown: boolean }): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  if (flags.dryRun) {
    const removal = await client.worktrees.removal(project, worktree);
    return void (flags.json ? printJson(removal) : printRemoval(removal));
  }
  const { close, deleteBranch, teardown } = flags;
  const removed = await client.worktrees.remove(project, worktree, { close, deleteBranch, teardown });
  const branch = deleteBranch && removed.branch ? ` and the branch ${removed.branch}` : "";
  report(flags, removed, `Removed ${removed.path}${branch}.`);
}

async function prune(flags: RemoveFlags): Promise<void> {
  const client = createClient();
  const { close, deleteBranch, dryRun } = flags;
  const pruned = await client.worktrees.prune(await projectRef(client, flags.project), { close, deleteBranch, dryRun });
  if (flags.json) return void printJson(pruned);
  for (const { path } of pruned.removed) print(safe(`${dryRun ? "Would remove" : "Removed"} ${path}.`));
  for (const { worktree, reason } of pruned.kept) note(`Kept ${worktree.branch ?? worktree.path}: ${reason}`);
  if (pruned.removed.length + pruned.kept.length === 0) note("No worktree is merged.");
}

export function addWorktrees(program: Command): void {
  const parent = program.command("worktree").description("Give a branch its own directory, merge it, clear it away");
  const command = (nameAndArgs: string, description: string): Command =>
    recordCommand(parent, nameAndArgs, description).option("-p, --project <project>", PROJECT_HELP);
  const finishing = (nameAndArgs: string, description: string): Command =>
    command(nameAndArgs, description)
      .option("-m, --message <text>", "commit uncommitted work with this message")
      .option("--hand-over", "ask the worktree's agent to mend a conflict or what a hook refused");
  const removing = (nameAndArgs: string, description: string): Command =>
    command(nameAndArgs, description)
      .option("--close", "close its terminals first")
      .option("--delete-branch", "delete its branch too, which must be merged")
      .option("-n, --dry-run", "only say what would go");

  command("new <branch>", "Make a worktree for a new or existing branch, and print its path")
    .option("--from <ref>", "where a new branch starts")
    .action(create);
  listCommand(parent, "ls [project]", "List a project's worktrees, with what each has changed")
    .option("-p, --project <project>", PROJECT_HELP)
    .option("--no-changes", "leave out the changes, which take time in a large repository")
    .action(async (ref: string | undefined, flags: ListFlags & ProjectFlag & { changes: boolean }) => {
      const client = createClient();
      const project = await projectRef(client, ref ?? flags.project);
      const { changes } = flags;
      const list = (paging: object) => client.worktrees.list(project, { ...paging, changes });
      await printList(flags, list, WORKTREE_COLUMNS, "No worktrees.");
    });
  command("setup <worktree>", "Copy the ignored files that it lacks, and run its set-up again")
    .option("--no-wait", "print the set-up's terminal and return")
    .action(setUp);
  finishing("merge <worktree>", "Merge its branch into its base, whole or not at all")
    .option("--squash", "as one commit")
    .action(merge);
  finishing("push <worktree>", "Push its branch, as for a pull request")
    .option("--remote <remote>", "instead of the branch's own, or origin")
    .action(push);
  removing("remove <worktree>", "Tear down and remove a worktree that holds no unsaved work")
    .alias("rm")
    .option("--no-teardown", "without running the project's teardown")
    .action(remove);
  removing("prune", "Remove every worktree that is merged")
    .requiredOption("--merged", "those whose work is all in their base")
    .action(prune);
  addDiff(program);
}
