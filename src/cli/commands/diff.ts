import { isatty } from "node:tty";
import type { Command } from "commander";
import { type ChangedFile, type Changes, createClient } from "../../client/index.ts";
import { EXIT, Exit } from "../exit.ts";
import { integer, recordCommand } from "../flags.ts";
import { diffLine, type JsonFlag, note, print, printJson, STDOUT, safe, safeLines, write } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, projectRef, worktreeRef } from "../place.ts";
import { type Columns, printTable } from "../table.ts";
import { lineCounts, remarksOn, selfRunningLines } from "../worktree-table.ts";

type DiffFlags = JsonFlag & ProjectFlag & { stat?: boolean; path?: string; turn?: number; sinceReview?: boolean };

const FILE_COLUMNS: Columns<ChangedFile> = {
  STATUS: (file) => file.status,
  LINES: (file) =>
    file.repository ? "a repository" : file.large ? "large" : file.binary ? "binary" : lineCounts(file),
  FILE: ({ from, path }) => (from ? `${from} → ${path}` : path),
};

function printStat(changes: Changes): void {
  const { base, ahead, behind, changed, files } = changes;
  if (files.length > 0) printTable(files, FILE_COLUMNS);
  const totals = `${changed === 1 ? "1 file" : `${changed} files`}, ${lineCounts(changes)}`;
  const standing = base ? [`${ahead} ahead of ${base}`, `${behind} behind`] : [];
  print(safe([totals, ...standing, ...remarksOn(changes)].join(", ")));
  for (const line of selfRunningLines(changes)) note(line);
  if (changes.version) note(`Version ${changes.version}`);
  if (changes.leftOut.length > 0) note(`Never committed: ${changes.leftOut.join(", ")}`);
  if (changes.truncated) note("There are more files than yard lists. See them with git in the worktree.");
}

/** A pipe gets the text as it is. A window gets no control characters. */
function printDiff(diff: string): void {
  if (!isatty(STDOUT)) return void write(STDOUT, diff);
  const lines = safeLines(diff.replaceAll("\r\n", "\n")).split("\n");
  write(STDOUT, lines.map((line) => diffLine(line, STDOUT)).join("\n"));
}

async function diff(ref: string | undefined, other: string | undefined, flags: DiffFlags): Promise<void> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  const worktree = await worktreeRef(client, project, ref);
  if (other && (flags.stat || flags.turn || flags.sinceReview))
    throw new Exit(EXIT.usage, "Two worktrees are compared whole, or with --path.");
  if (flags.stat) {
    const changes = await client.worktrees.changes(project, worktree);
    return void (flags.json ? printJson(changes) : printStat(changes));
  }
  const { path, turn, sinceReview } = flags;
  const since = other
    ? ((await client.worktrees.changes(project, worktree)).version ?? undefined)
    : sinceReview
      ? "review"
      : undefined;
  const answer = await client.worktrees.diff(project, other ? await worktreeRef(client, project, other) : worktree, {
    path,
    turn,
    since,
  });
  const whole = !(other || path || turn || answer.truncated);
  // A token that only reads keeps no mark.
  if (whole && answer.version)
    await client.worktrees.markReviewed(project, worktree, { version: answer.version }).catch(() => {});
  if (flags.json) return void printJson(answer);
  printDiff(answer.diff);
  if (whole && answer.diff)
    for (const line of selfRunningLines(await client.worktrees.changes(project, worktree))) note(line);
  if (answer.truncated) throw new Exit(EXIT.failed, "The diff is cut short here. Ask for one file with --path.");
  if (!answer.diff) note("No changes.");
}

export function addDiff(program: Command): void {
  recordCommand(program, "diff", "Show all that a worktree has changed: committed, uncommitted or new")
    .argument("[worktree]", "a branch, an id or a path (default: the one you are in)")
    .argument("[other]", "compare the two, as with two attempts")
    .option("-p, --project <project>", PROJECT_HELP)
    .option("--stat", "list the files and how it stands against its base")
    .addOption(program.createOption("--path <file>", "only this file, from the repository's top").conflicts("stat"))
    .addOption(
      program
        .createOption("--turn <number>", "only what that checkpoint's turn changed")
        .argParser(integer(1, 1e9))
        .conflicts("stat"),
    )
    .addOption(
      program
        .createOption("--since-review", "only what has changed since you last saw its whole diff")
        .conflicts(["stat", "turn"]),
    )
    .action(diff);
}
