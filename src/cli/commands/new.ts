import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { type Client, createClient, type Input } from "../../client/index.ts";
import { MAX_COLS, MAX_JSON_BYTES, MAX_ROWS, MIN_COLS, MIN_ROWS } from "../../protocol/limits.ts";
import { MODES, type Mode, SHELLS, type ShellName } from "../../protocol/words.ts";
import { EXIT, Exit } from "../exit.ts";
import { choice, integer, keyOption, oneName, recordCommand } from "../flags.ts";
import { canAsk, readStdin } from "../input.ts";
import { type JsonFlag, note, reportValue } from "../output.ts";
import { checkoutOf, isThisMachine, looksLikePath, placeOf, realDirectory } from "../place.ts";
import { reviewAndTrust } from "../review.ts";

interface NewFlags extends JsonFlag {
  name?: string;
  shell?: ShellName;
  agent?: string;
  prompt?: string;
  model?: string;
  mode?: Mode;
  idempotencyKey?: string;
  service?: string;
  database?: string;
  action?: string;
  project?: string;
  worktree?: string;
  branch?: string;
  from?: string;
  sandbox?: boolean;
  trust?: boolean;
  cwd?: string;
  host?: string;
  cols?: number;
  rows?: number;
  keep?: boolean;
  attach?: boolean;
}

type Where = Pick<Input<"createTerminal">, "project" | "worktree" | "branch" | "from" | "cwd">;

async function launchOf(flags: NewFlags): Promise<Input<"createTerminal">> {
  const { shell, agent, prompt, model, mode, service, database, action } = flags;
  if (agent !== undefined) {
    return {
      kind: "agent",
      provider: agent,
      model,
      mode,
      prompt: prompt === "-" ? await readStdin(MAX_JSON_BYTES) : prompt,
    };
  }
  if (prompt !== undefined) throw new Exit(EXIT.usage, "--prompt is an agent's first message: add --agent.");
  if (model !== undefined) throw new Exit(EXIT.usage, "--model is for an agent: add --agent.");
  if (mode !== undefined) throw new Exit(EXIT.usage, "--mode is for an agent: add --agent.");
  if (service !== undefined) return { kind: "service", service, shell };
  if (database !== undefined) return { kind: "database", database };
  if (action !== undefined) return { kind: "action", action };
  return { kind: "shell", shell };
}

/** Whether the launch is one that a project's own files define. */
function isDeclared({ service, database, action }: NewFlags): boolean {
  return (service ?? database ?? action) !== undefined;
}

/** The project around a directory on this machine. A launch that needs one makes one of the repository. */
async function whereByPath(client: Client, flags: NewFlags): Promise<Where & { reviewed?: boolean }> {
  const named = (flags.project ?? flags.worktree ?? flags.branch) !== undefined;
  const dir = realDirectory(named ? (flags.project ?? ".") : (flags.cwd ?? "."));
  let place = await placeOf(client, dir);
  const agentInRepository = flags.agent !== undefined && (place || (canAsk() && checkoutOf(dir)));
  if (named || isDeclared(flags) || flags.trust || agentInRepository) {
    if (!place) await client.projects.add({ path: flags.project ? dir : (checkoutOf(dir)?.main ?? dir) });
    place ??= await placeOf(client, dir);
  } else if (place?.project.trust !== "trusted" && place?.project.trust !== "changed") {
    return { cwd: flags.cwd && dir };
  }
  const fromHere = !named && (flags.cwd !== undefined || !isDeclared(flags));
  const reviewed = place?.project.trust !== "pending";
  return { project: place?.project.id, worktree: place?.worktree, cwd: fromHere ? dir : flags.cwd, reviewed };
}

/** With nobody to ask and no --trust, it is left to the server to refuse. */
async function offerTrust(client: Client, ref: string, flags: NewFlags): Promise<void> {
  if (!flags.trust && !canAsk()) return;
  const project = await client.projects.get(ref);
  const usesFiles = isDeclared(flags) || (flags.branch !== undefined && Boolean(project.worktreeSteps));
  const blocks = project.trust === "pending" || (project.trust === "changed" && usesFiles);
  if (flags.trust ? project.trust !== "trusted" : blocks) await reviewAndTrust(client, project, flags.trust);
}

async function whereOf(client: Client, flags: NewFlags): Promise<Where> {
  const { project, worktree, branch, from, cwd } = flags;
  const here = isThisMachine(client, flags.host);
  const byPath = here && (project === undefined || looksLikePath(project));
  const { reviewed, ...where }: Where & { reviewed?: boolean } = byPath
    ? await whereByPath(client, flags)
    : { project, cwd };
  if (worktree) where.worktree = here && looksLikePath(worktree) ? resolve(worktree) : worktree;
  // Describing a project reads all its worktrees, which a plain shell in one that was reviewed need not wait for.
  const mayBlock = !reviewed || flags.trust || isDeclared(flags) || branch !== undefined;
  if (where.project && mayBlock) await offerTrust(client, where.project, flags);
  if (branch === undefined) return where;
  if (!where.project) throw new Exit(EXIT.usage, "--branch needs a project: add --project.");
  return { ...where, worktree: undefined, branch, from };
}

async function create(argument: string | undefined, flags: NewFlags): Promise<void> {
  const name = oneName(argument, flags.name);
  if (flags.from && !flags.branch) throw new Exit(EXIT.usage, "--from says where a new branch starts: add --branch.");
  if (flags.sandbox && !flags.branch) throw new Exit(EXIT.usage, "A sandbox belongs to a worktree: add --branch.");
  const client = createClient({ passLogin: true });
  const attaching = flags.attach ? await import("../attach/attach.ts") : undefined;
  const window = await attaching?.describeWindow();
  const request = {
    ...(await launchOf(flags)),
    ...(await whereOf(client, flags)),
    name,
    host: flags.host,
    cols: flags.cols ?? window?.cols,
    rows: flags.rows ?? window?.rows,
    keep: flags.keep,
    sandbox: flags.sandbox,
    colors: window?.colors,
  };
  const terminal = await client.terminals.create(request, flags);
  if (terminal.warning) note(terminal.warning);
  if (terminal.waitsFor) note(`It starts once its worktree is set up. To watch that: yard attach ${terminal.waitsFor}`);
  if (attaching) return attaching.attach(client, terminal, {});
  const remark = `${terminal.name} runs in ${terminal.cwd}. To use it here: yard attach ${terminal.id}`;
  reportValue(flags, terminal, terminal.id, remark);
}

const EXAMPLES = `
Examples:
  yard new build                                  a shell called build
  yard new --agent claude --branch fix-login -a   from this repository to an agent on its own branch
  yard new --project shop --database main         a database client from the project's yard.toml

Inside a trusted project the terminal starts where you are; elsewhere, in the server's workspace.`;

export function addNew(program: Command): void {
  recordCommand(program, "new [name]", "Open a terminal and print its id")
    .option("-n, --name <name>", "the same as the argument")
    .option("--keep", "never close it for being idle")
    .option("--cols <count>", "its width", integer(MIN_COLS, MAX_COLS))
    .option("--rows <count>", "its height", integer(MIN_ROWS, MAX_ROWS))
    .addOption(keyOption())
    .addOption(new Option("-a, --attach", "use it in this window at once").conflicts("json"))
    .optionsGroup("What to start (default: your shell):")
    .addOption(choice("--shell <shell>", "this shell", SHELLS).conflicts(["agent", "database", "action"]))
    .addOption(
      new Option("--agent <agent>", "claude, codex, gemini, opencode or one from yard.toml or config.toml").conflicts([
        "service",
        "database",
        "action",
      ]),
    )
    .option("--prompt <text>", "the agent's first message; - reads stdin")
    .option("--model <model>", "the agent's model, as the agent names it")
    .addOption(choice("--mode <mode>", "the agent only plans, or edits files without asking", MODES))
    .addOption(new Option("--service <service>", "a shell in a Compose service").conflicts(["database", "action"]))
    .addOption(new Option("--database <database>", "a database client from yard.toml").conflicts("action"))
    .option("--action <action>", "an action from yard.toml")
    .optionsGroup("Where:")
    .option("-p, --project <project>", "an id, a name or a path, which is added if it is new")
    .addOption(new Option("-w, --worktree <worktree>", "an existing worktree's id, branch or path").conflicts("branch"))
    .option("-b, --branch <branch>", "this branch's worktree; both are made if they are new")
    .option("--from <ref>", "where a new branch starts")
    .option("--sandbox", "sandbox the new worktree")
    .option("--trust", "trust the project without a review")
    .option("--cwd <dir>", "relative to the project or worktree if you name one, else to where you are")
    .option("--host <host>", "on another machine")
    .addHelpText("after", EXAMPLES)
    .action(create);
}
