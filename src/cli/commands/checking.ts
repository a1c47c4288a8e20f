/** Running things in a worktree, and taking a turn back. */

import { type Command, Option } from "commander";
import type { Checked, Checkpoint } from "../../client/index.ts";
import { quote } from "../../common/programs/find.ts";
import { formatDuration } from "../../protocol/duration.ts";
import { DEFAULT_CHECK_MS, MAX_WAIT_MS } from "../../protocol/limits.ts";
import { EXIT, Exit } from "../exit.ts";
import { duration, integer, recordCommand } from "../flags.ts";
import { findWorktree, locate, type NamedWorktree } from "../named-worktree.ts";
import { type JsonFlag, note, print, printJson, report, safeLines } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, worktreeRef } from "../place.ts";
import { type Columns, printTable } from "../table.ts";
import { lineCounts } from "../worktree-table.ts";
import { exec } from "./scripting.ts";

type Flags = JsonFlag & ProjectFlag;
const OUTPUT_LINES = 40;

const CHECKPOINT_COLUMNS: Columns<Checkpoint> = {
  NUMBER: ({ number }) => String(number),
  AT: ({ at }) => at,
  AFTER: ({ kind }) => kind,
  FILES: ({ changed }) => String(changed),
  LINES: lineCounts,
};

async function awaitCheck(named: NamedWorktree, { terminal }: Checked): Promise<Checked> {
  const { terminals } = named.client;
  if (!terminal) throw new Exit(EXIT.failed, "The check did not start.");
  note(`Checking. To watch: yard attach ${terminal}`);
  for (;;) {
    await terminals.wait(terminal, { exit: true, timeoutMs: MAX_WAIT_MS });
    const { check } = await findWorktree(named);
    if (check && check.state !== "running")
      return { ...check, output: (await terminals.read(terminal, { lines: OUTPUT_LINES })).text };
  }
}

async function check([first, ...others]: string[], flags: Flags): Promise<void> {
  const named = await locate(first, flags);
  const { client, project, worktree } = named;
  const together =
    others.length > 0 ? await Promise.all(others.map((ref) => worktreeRef(client, project, ref))) : undefined;
  let checked = await client.worktrees.check(project, worktree, { with: together });
  if (checked.state === "running") checked = await awaitCheck(named, checked);
  if (flags.json) printJson(checked);
  else if (checked.state === "passed") print(together ? "The check passes on their merge." : "The check passes.");
  else if (checked.output) print(safeLines(checked.output.trimEnd()));
  const faults = {
    none: 'This project has no check. Add one to yard.toml: check = ["npm", "test"] under [worktree].',
    failed: together ? "They fail together." : "The check failed.",
    stale: "The check was stopped, or the files changed while it ran, so it proves nothing.",
  };
  if (checked.state in faults) throw new Exit(EXIT.failed, faults[checked.state as keyof typeof faults]);
}

async function undo(
  ref: string | undefined,
  flags: Flags & { to?: number; list?: boolean; force?: boolean },
): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  if (flags.list) {
    const listed = await client.worktrees.checkpoints(project, worktree);
    if (flags.json) printJson(listed);
    else if (listed.items.length > 0) printTable(listed.items, CHECKPOINT_COLUMNS);
    else note("No agent's turn has changed its files.");
    return;
  }
  const made = await client.worktrees.undo(project, worktree, { to: flags.to, force: flags.force });
  report(
    flags,
    made,
    `Put back ${made.changed === 1 ? "1 file" : `${made.changed} files`}. The same command takes this back.`,
  );
}

async function run(ref: string, words: string[], flags: Flags & { timeout: number }): Promise<void> {
  const { client, project, worktree } = await locate(ref, flags);
  const shell = await client.terminals.create({ kind: "shell", project, worktree });
  let interrupted = false;
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => {
      interrupted = true;
      void client.terminals.close(shell.id).finally(() => process.kill(process.pid, signal));
    });
  }
  try {
    await exec(shell.id, words.length > 1 ? [quote(...words)] : words, flags);
  } finally {
    await (interrupted ? new Promise(() => {}) : client.terminals.close(shell.id));
  }
}

export function addChecking(program: Command): void {
  const command = (nameAndArgs: string, description: string): Command =>
    recordCommand(program, nameAndArgs, description).option("-p, --project <project>", PROJECT_HELP);
  command("check [worktrees...]", "Run the project's check in a worktree or, of several, on their merge").action(check);
  command("undo [worktree]", "Take back what an agent's last turn changed; this can itself be undone")
    .addOption(
      new Option("--to <number>", "go back to this checkpoint; 0 is before the first").argParser(integer(0, 1e9)),
    )
    .addOption(new Option("--list", "only list the checkpoints").conflicts("to"))
    .option("--force", "although an agent is in mid-turn there")
    .action(undo);
  command("run <worktree> <command...>", "Run a command in a new shell of a worktree; exit with its code")
    .usage("[options] <worktree> -- <command...>")
    .addOption(
      new Option("-t, --timeout <duration>", "end it after this long")
        .argParser(duration(MAX_WAIT_MS))
        .default(DEFAULT_CHECK_MS, formatDuration(DEFAULT_CHECK_MS)),
    )
    .action(run);
}
