import { isatty } from "node:tty";
import type { Command } from "commander";
import { type ChangedFile, type Changes, createClient } from "../../client/index.ts";
import { EXIT, Exit } from "../exit.ts";
import { recordCommand } from "../flags.ts";
import { diffLine, type JsonFlag, note, print, printJson, STDOUT, safe, safeLines, write } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, projectRef, worktreeRef } from "../place.ts";
import { type Columns, printTable } from "../table.ts";
import { lineCounts, remarksOn } from "../worktree-table.ts";

type DiffFlags = JsonFlag & ProjectFlag & { stat?: boolean; path?: string };

const FILE_COLUMNS: Columns<ChangedFile> = {
  STATUS: (file) => file.status,
  LINES: (file) => (file.binary ? "binary" : lineCounts(file)),
  FILE: ({ from, path }) => (from ? `${from} → ${path}` : path),
};

function printStat(changes: Changes): void {
  const { base, ahead, behind, changed, files } = changes;
  if (files.length > 0) printTable(files, FILE_COLUMNS);
  const totals = `${changed === 1 ? "1 file" : `${changed} files`}, ${lineCounts(changes)}`;
  const standing = base ? [`${ahead} ahead of ${base}`, `${behind} behind`] : [];
  print(safe([totals, ...standing, ...remarksOn(changes)].join(", ")));
  if (changes.truncated) note("There are more files than yard lists. See them with git in the worktree.");
}

/** A pipe gets the text as it is. A window gets no control characters. */
function printDiff(diff: string): void {
  if (!isatty(STDOUT)) return void write(STDOUT, diff);
  const lines = safeLines(diff.replaceAll("\r\n", "\n")).split("\n");
  write(STDOUT, lines.map((line) => diffLine(line, STDOUT)).join("\n"));
}

async function diff(ref: string | undefined, flags: DiffFlags): Promise<void> {
  const client = createClient();
  const project = await projectRef(client, flags.project);
  const worktree = await worktreeRef(client, project, ref);
  if (flags.stat) {
    const changes = await client.worktrees.changes(project, worktree);
    return void (flags.json ? printJson(changes) : printStat(changes));
  }
  const answer = await client.worktrees.diff(project, worktree, { path: flags.path });
  if (flags.json) return void printJson(answer);
  printDiff(answer.diff);
  if (answer.truncated) throw new Exit(EXIT.failed, "The diff is cut short here. Ask for one file with --path.");
  if (!answer.diff) note("No changes.");
}

export function addDiff(program: Command): void {
  recordCommand(program, "diff", "Show all that a worktree has changed: committed, uncommitted or new")
    .argument("[worktree]", "a branch, an id or a path (default: the one you are in)")
    .option("-p, --project <project>", PROJECT_HELP)
    .option("--stat", "list the files and how it stands against its base")
    .addOption(program.createOption("--path <file>", "only this file, from the repository's top").conflicts("stat"))
    .action(diff);
}
