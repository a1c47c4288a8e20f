import type { Command } from "commander";
import { createClient, type Removal, type Worktree } from "../../client/index.ts";
import { MAX_WAIT_MS } from "../../protocol/limits.ts";
import { EXIT, Exit } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { type ListFlags, listCommand, printList } from "../lists.ts";
import { eachWorktree, findWorktree, locate } from "../named-worktree.ts";
import { type JsonFlag, note, print, printJson, report, reportValue, safe } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, projectRef } from "../place.ts";
import { printFields } from "../table.ts";
import { WORKTREE_COLUMNS } from "../worktree-table.ts";
import { addChecking } from "./checking.ts";
import { addDiff } from "./diff.ts";
import { addFinishing } from "./finishing.ts";

type TaskFlags = JsonFlag & ProjectFlag;
type RemoveFlags = TaskFlags & { close?: boolean; deleteBranch?: boolean; dryRun?: boolean; force?: boolean };

function noteNotCopied({ notCopied }: Worktree): void {
  if (notCopied.length > 0) note(`Not copied: ${notCopied.join(", ")}`);
}

async function create(branch: string, flags: TaskFlags & { from?: string; sandbox?: boolean }): Promise<void> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  const made = await client.worktrees.create(project, { branch, from: flags.from, sandbox: flags.sandbox });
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

async function remove(refs: string[], flags: RemoveFlags & { teardown: boolean; discard?: boolean }): Promise<void> {
  const { close, deleteBranch, teardown, discard, force } = flags;
  await eachWorktree(refs, flags, async ({ client, project, worktree }) => {
    if (flags.dryRun) {
      const removal = await client.worktrees.removal(project, worktree);
      const kept = discard && { obstacle: removal.discardable ? null : removal.obstacle, unmerged: null };
      return void (flags.json ? printJson(removal) : printRemoval({ ...removal, ...kept }));
    }
    const removed = await client.worktrees.remove(project, worktree, { close, deleteBranch, teardown, discard, force });
    const branch = (deleteBranch || discard) && removed.branch ? ` and the branch ${removed.branch}` : "";
    report(flags, removed, `Removed ${removed.path}${branch}.`);
    if (discard && !flags.json)
      note(`For 30 days this brings it back: yard worktree restore ${removed.branch ?? removed.id}`);
  });
}

async function restore(branch: string, flags: TaskFlags): Promise<void> {
  const client = createClient();
  const made = await client.worktrees.restore(await projectRef(client, flags.project), { branch });
  reportValue(flags, made, made.path, `${branch} is back, with its uncommitted work.`);
}

async function printPath(ref: string, flags: TaskFlags): Promise<void> {
  const found = await findWorktree(await locate(ref, flags));
  if (flags.json) printJson(found);
  else print(safe(found.path));
}

async function prune(flags: RemoveFlags): Promise<void> {
  const client = createClient();
  const { close, deleteBranch, dryRun, force } = flags;
  const pruned = await client.worktrees.prune(await projectRef(client, flags.project), {
    close,
    deleteBranch,
    dryRun,
    force,
  });
  if (flags.json) return void printJson(pruned);
  for (const { path } of pruned.removed) print(safe(`${dryRun ? "Would remove" : "Removed"} ${path}.`));
  for (const { worktree, reason } of pruned.kept) note(`Kept ${worktree.branch ?? worktree.path}: ${reason}`);
  if (pruned.removed.length + pruned.kept.length === 0) note("No worktree is merged.");
}

export function addWorktrees(program: Command): void {
  const parent = program.command("worktree").description("Give a branch its own directory, merge it, clear it away");
  const command = (nameAndArgs: string, description: string): Command =>
    recordCommand(parent, nameAndArgs, description).option("-p, --project <project>", PROJECT_HELP);
  const removing = (nameAndArgs: string, description: string): Command =>
    command(nameAndArgs, description)
      .option("--close", "close its terminals first")
      .option("--delete-branch", "delete its branch too, which must be merged")
      .option("--force", "with --close: end an agent's turn too")
      .option("-n, --dry-run", "only say what would go");

  command("new <branch>", "Make a worktree for a new or existing branch, and print its path")
    .option("--from <ref>", "where a new branch starts")
    .option("--sandbox", "run all that yard starts there in a sandbox")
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
  command("path <worktree>", "Print its folder").action(printPath);
  addFinishing(command);
  command("restore <branch>", "Bring back a worktree that was discarded").action(restore);
  removing("remove <worktrees...>", "Tear down and remove worktrees that hold no unsaved work")
    .alias("rm")
    .option("--discard", "also unmerged or uncommitted work, and the branch; that work is kept for 30 days")
    .option("--no-teardown", "without running the project's teardown")
    .action(remove);
  removing("prune", "Remove every worktree that is merged")
    .requiredOption("--merged", "those whose work is all in their base")
    .action(prune);
  addDiff(program);
  addChecking(program);
}
