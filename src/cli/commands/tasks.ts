/** Handing over briefs, and coming back to them. */

import { type Command, Option } from "commander";
import { createClient, type Task } from "../../client/index.ts";
import { pullLine } from "../../common/prompts/feedback.ts";
import { MAX_SEND_BYTES, MAX_WAIT_MS } from "../../protocol/limits.ts";
import { MODES, type Mode } from "../../protocol/words.ts";
import { EXIT, Exit } from "../exit.ts";
import { choice, duration, integer, keyOption, recordCommand } from "../flags.ts";
import { readText } from "../input.ts";
import { everything, type ListFlags, listCommand, printList } from "../lists.ts";
import { type JsonFlag, note, print, printJson, report, safe, safeLines } from "../output.ts";
import { PROJECT_HELP, type ProjectFlag, projectFilter, projectRef } from "../place.ts";
import { type Columns, printFields } from "../table.ts";
import { lineCounts } from "../worktree-table.ts";

interface AddFlags extends JsonFlag, ProjectFlag {
  file?: string[];
  issue?: number;
  agent?: string[];
  branch?: string;
  from?: string;
  after?: string;
  model?: string;
  mode?: Mode;
  sandbox?: boolean;
  idempotencyKey?: string;
}

const REPLY_CHARS = 60;
const STYLES = { needs_you: "yellow", ready: "green" } as const;

function since({ since }: Task): string {
  const minutes = Math.floor((Date.now() - Date.parse(since)) / 60_000);
  return minutes < 1
    ? "<1m"
    : minutes < 60
      ? `${minutes}m`
      : minutes < 2880
        ? `${Math.floor(minutes / 60)}h`
        : `${Math.floor(minutes / 1440)}d`;
}

function why({ reason, breaksWith, need, refused }: Task): string {
  return [
    reason,
    refused?.length && `Its sandbox could not reach ${refused.join(", ")}.`,
    need !== "together" && breaksWith.length > 0 && `It breaks together with ${breaksWith.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function nextStep({
  state,
  need,
  branch,
  changes,
  check,
  breaksWith,
  setupTerminal,
  pullRequest,
}: Task): string | null {
  if (need === "forge") return `yard worktree feedback ${branch}`;
  if (state === "ready" && pullRequest?.state === "open")
    return pullRequest.version === changes?.version
      ? null
      : `yard worktree push ${branch} --pr${changes?.dirty ? " -m TEXT" : ""}`;
  if (state === "ready" && pullRequest?.state === "closed")
    return `yard task discard ${branch}, or yard worktree push ${branch} --pr`;
  if (state === "ready")
    return `yard diff ${branch}, then yard worktree merge ${branch}${changes?.dirty ? " -m TEXT" : ""}`;
  if (need === "question") return `yard answer ${branch}`;
  if (need === "unchanged") return `yard send ${branch} TEXT`;
  if (need === "together" && breaksWith[0])
    return `yard worktree merge ${breaksWith[0]}, then yard task retry ${branch}`;
  if (need === "check" && check.terminal) return `yard check ${branch}, then yard task retry ${branch}`;
  if (need === "start" && setupTerminal) return `yard read ${setupTerminal}, then yard task retry ${branch}`;
  return state === "needs_you" ? `yard task retry ${branch}` : null;
}

const COLUMNS: Columns<Task> = {
  BRANCH: ({ branch }) => branch,
  STATE: ({ state }) => ({ text: state, style: STYLES[state as keyof typeof STYLES] }),
  FOR: since,
  SANDBOX: ({ sandboxed }) => (sandboxed ? "yes" : null),
  CHECK: ({ check, state }) => (check.state !== "none" ? check.state : state === "ready" ? "unchecked" : null),
  CHANGES: ({ changes }) => (changes?.changed ? lineCounts(changes) : null),
  PR: ({ pullRequest }) => (pullRequest ? pullLine(pullRequest) : null),
  TITLE: ({ title }) => title,
  WHY: (task) => (task.state === "ready" && task.breaksWith.length === 0 && !task.refused?.length ? null : why(task)),
  REPLY: ({ reply }) => reply?.text.trim().replace(/\s+/g, " ").slice(0, REPLY_CHARS).toWellFormed() ?? null,
  NEXT: nextStep,
};

function show(task: Task, flags: JsonFlag): void {
  if (flags.json) return void printJson(task);
  const { title, id, state, provider, parked, check, changes, reply, prompt } = task;
  printFields({
    Task: `${title} (${id})`,
    Branch: `${task.branch} of ${task.projectName}`,
    State: `${state} for ${since(task)}. ${why(task)}`,
    Agent: [provider, task.terminal, task.sandboxed && "sandboxed", parked && "parked"].filter(Boolean).join(", "),
    "Started by": task.startedBy,
    Check: check.state === "none" ? null : `${check.state}, in ${check.terminal}`,
    Changes: changes && `${changes.changed} ${changes.changed === 1 ? "file" : "files"}, ${lineCounts(changes)}`,
    "Pull request": task.pullRequest && `${pullLine(task.pullRequest)} ${task.pullRequest.url}`,
    "To allow": task.refused?.[0] && `yard sandbox allow ${task.refused.at(-1)} --branch ${task.branch}`,
    Next: nextStep(task),
  });
  if (prompt) print(`\nBrief:\n${safeLines(prompt.trimEnd())}`);
  if (reply) print(`\nLast reply:\n${safeLines(reply.text.trimEnd())}`);
}

async function add(words: string[], flags: AddFlags): Promise<void> {
  const { file: files = [], branch, from, after, model, mode, idempotencyKey } = flags;
  const briefs: (string | undefined)[] = words.length > 0 ? [words.join(" ")] : [];
  // All are read before any is added, so that a bad file adds none.
  for (const file of files) {
    briefs.push(await readText(file, MAX_SEND_BYTES));
    if (!briefs.at(-1)?.trim()) throw new Exit(EXIT.usage, `${file} is empty, so no task was added.`);
  }
  if (flags.issue && briefs.length > 1)
    throw new Exit(EXIT.usage, "--issue makes one task. Give it one brief at most.");
  if (flags.issue && briefs.length === 0) briefs.push(undefined);
  if (briefs.length === 0) throw new Exit(EXIT.usage, "Give the brief as text, with --file or with --issue.");
  const client = createClient();
  const project = await projectRef(client, flags.project);
  const agents =
    flags.agent ??
    (await client.launches.list({ project })).items
      .filter(({ kind, available }) => kind === "agent" && available)
      .map(({ name }) => name);
  if (!flags.agent && agents.length !== 1) {
    throw new Exit(
      EXIT.usage,
      agents.length > 0
        ? `Choose with --agent: ${agents.join(", ")}.`
        : "No agent is installed on this project's host. See `yard launches`.",
    );
  }
  if (branch && briefs.length * agents.length > 1)
    throw new Exit(EXIT.usage, "--branch names the branch of one task. Leave it out for several.");
  const added: Task[] = [];
  try {
    for (const prompt of briefs) {
      for (const provider of agents) {
        const input = {
          project,
          prompt,
          issue: flags.issue,
          provider,
          branch,
          from,
          after,
          model,
          mode,
          sandbox: flags.sandbox,
          startedBy: await client.tasks.ownTerminal(),
        };
        const task = await client.tasks.add(input, {
          idempotencyKey: idempotencyKey && `${idempotencyKey} ${added.length}`,
        });
        added.push(task);
        if (!flags.json) print(safe(task.branch));
      }
    }
  } finally {
    if (flags.json && added.length > 0) printJson(briefs.length * agents.length === 1 ? added[0] : { items: added });
  }
  if (!flags.json) note("To follow: yard tasks");
}

/** With none named, until no task is queued or at work, or none of the queued can begin. */
async function wait(refs: string[], flags: JsonFlag & ProjectFlag & { timeout?: number }): Promise<void> {
  const client = createClient();
  const project = await projectFilter(client, flags.project);
  const endsAt = Date.now() + (flags.timeout ?? Number.POSITIVE_INFINITY);
  const named =
    refs.length > 0
      ? refs
      : (await everything((paging) => client.tasks.list({ ...paging, project })))
          .filter(({ after, state }) => !after || state !== "queued")
          .map(({ id }) => id);
  const tasks: Task[] = [];
  for (const ref of named) {
    let task: Task;
    do task = await client.tasks.wait(ref, { timeoutMs: Math.max(0, Math.min(MAX_WAIT_MS, endsAt - Date.now())) });
    while (isUnderWay(task) && Date.now() < endsAt);
    tasks.push(task);
    if (!flags.json) print(safe(`${task.branch}: ${task.state}. ${why(task)}`.trim()));
  }
  if (flags.json) printJson(refs.length === 1 ? tasks[0] : { items: tasks });
  if (tasks.some(isUnderWay)) throw new Exit(EXIT.timeout, "Gave up waiting. Raise --timeout.");
  if (tasks.some(({ state }) => state === "needs_you" || state === "discarded")) throw new Exit(EXIT.failed);
}

function isUnderWay({ state }: Task): boolean {
  return state === "queued" || state === "working" || state === "checking";
}

export function addTasks(program: Command): void {
  listCommand(program, "tasks", "List the tasks: those that need you first, then the ready ones")
    .option("-p, --project <project>", "only this project's")
    .option("-a, --all", "the merged and discarded ones too")
    .action(async (flags: ListFlags & ProjectFlag & { all?: boolean }) => {
      const client = createClient();
      const query = {
        project: await projectFilter(client, flags.project),
        state: flags.all ? ("all" as const) : undefined,
      };
      await printList(
        flags,
        (paging) => client.tasks.list({ ...paging, ...query }),
        COLUMNS,
        "No open tasks. Add one with `yard task add TEXT`.",
      );
    });
  const parent = program.command("task").description("Hand a brief to an agent, and come back to checked work");
  const several = (value: string, earlier: string[] = []): string[] => [...earlier, value];
  recordCommand(parent, "add [brief...]", "Queue a task for each brief, and print its branch")
    .option("-p, --project <project>", PROJECT_HELP)
    .option("-f, --file <files...>", "each holds one brief; - reads stdin")
    .addOption(
      new Option("--issue <number>", "take its title and text as the brief, through gh").argParser(
        integer(1, 2 ** 31 - 1),
      ),
    )
    .option("--agent <agent>", "may be repeated, for several attempts (default: the only one installed)", several)
    .option("-b, --branch <branch>", "instead of one named after its first line")
    .option("--from <ref>", "where its branch starts")
    .option("--after <task>", "once that is merged or, with --from its branch, ready and committed")
    .option("--model <model>", "the agent's model")
    .addOption(choice("--mode <mode>", "the agent's own mode", MODES))
    .option("--sandbox", "in a sandbox, where its agent asks no permission")
    .addOption(keyOption())
    .action(add);
  recordCommand(parent, "show <task>", "Show a task, with its brief and its last reply").action(
    async (ref: string, flags: JsonFlag) => show(await createClient().tasks.get(ref), flags),
  );
  recordCommand(parent, "wait [tasks...]", "Wait until each is ready or needs you; exit with 1 if one needs you")
    .option("-p, --project <project>", "with no task named: only this project's")
    .addOption(new Option("-t, --timeout <duration>", "give up after this long").argParser(duration()))
    .action(wait);
  recordCommand(parent, "retry <task>", "Go on with a task that needs you").action(
    async (ref: string, flags: JsonFlag) => {
      const task = await createClient().tasks.retry(ref);
      report(flags, task, `${task.branch} goes on.`);
    },
  );
  recordCommand(
    parent,
    "discard <tasks...>",
    "Cancel tasks, and remove their worktrees; the work is kept for 30 days",
  ).action(async (refs: string[], flags: JsonFlag) => {
    for (const ref of refs) {
      const task = await createClient().tasks.discard(ref);
      report(flags, task, `Discarded ${task.branch}. ${task.reason ?? ""}`.trim());
    }
  });
}
