import { Command, CommanderError } from "commander";
import { messageOf, YardError } from "../protocol/errors.ts";
import type { Roles } from "../protocol/roles.ts";
import { SANDBOX_VARIABLE } from "../protocol/sandbox.ts";
import { VERSION } from "../protocol/version.ts";
import { addAudit } from "./commands/audit.ts";
import { addConversation } from "./commands/conversation.ts";
import { addIntegrations } from "./commands/integrations.ts";
import { addNew } from "./commands/new.ts";
import { addPorts } from "./commands/ports.ts";
import { addProjects } from "./commands/projects.ts";
import { addResume } from "./commands/resume.ts";
import { addRunning } from "./commands/running.ts";
import { addSandbox } from "./commands/sandbox.ts";
import { addScripting } from "./commands/scripting.ts";
import { addServe } from "./commands/serve.ts";
import { addServer } from "./commands/server.ts";
import { addTasks } from "./commands/tasks.ts";
import { addTeam } from "./commands/team.ts";
import { addTerminals } from "./commands/terminals.ts";
import { bodyOf, EXIT, Exit, exitCodeOf } from "./exit.ts";
import { refuseRepeats } from "./flags.ts";
import { hasPrinted, note, printJson, STDERR, STDOUT, safeLines, write } from "./output.ts";

/** In the order of the help. A command that is not named here gets the whole program, as completion needs. */
const PARTS: { heading: string; add(program: Command, roles: Roles): void; names: string[] }[] = [
  { heading: "Server:", add: addServe, names: ["serve"] },
  { heading: "Server:", add: addRunning, names: ["start", "restart", "config", "service"] },
  { heading: "Server:", add: addServer, names: ["status", "stop", "open", "doctor"] },
  { heading: "Terminals:", add: addNew, names: ["new"] },
  { heading: "Terminals:", add: addTerminals, names: ["ls", "attach", "show", "rename", "keep", "close", "search"] },
  { heading: "Terminals:", add: addPorts, names: ["ports", "forward"] },
  { heading: "Terminals:", add: addResume, names: ["resume"] },
  { heading: "Scripting:", add: addScripting, names: ["send", "read", "wait", "answer", "exec", "events"] },
  { heading: "Scripting:", add: addConversation, names: ["reply", "log", "explain"] },
  { heading: "Tasks:", add: addTasks, names: ["tasks", "task"] },
  { heading: "Tasks:", add: addSandbox, names: ["sandbox"] },
  {
    heading: "Projects:",
    add: addProjects,
    names: ["project", "worktree", "diff", "check", "undo", "run", "launches"],
  },
  { heading: "Team:", add: addTeam, names: ["share", "user", "token", "device", "host"] },
  { heading: "Team:", add: addAudit, names: ["audit"] },
  { heading: "Other:", add: addIntegrations, names: ["mcp", "notify", "completion", "--version"] },
];

const FOOTER = `
Start with \`yard start --enable-shell\`. Terminals and projects go by id or by name.
State lives in YARD_HOME; YARD_URL and YARD_TOKEN point at another server.`;

/** The first page of help is a list of names. Below it there is room for arguments. */
function subcommandTerm(command: Command): string {
  const args = command.parent?.parent ? command.usage().replace("[options]", "").trim() : "";
  return `${command.name()} ${args}`.trim();
}

/** Defining every command takes longer than running most, so only the part that has the `first` word is defined. */
export function buildProgram(roles: Roles, first = ""): Command {
  const program = new Command("yard")
    .description("Real terminals that keep running, shared by people, scripts and coding agents")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "print this help")
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("Add --help to see how it is used.")
    .configureHelp({ subcommandTerm })
    .configureOutput({
      writeOut: (text) => write(STDOUT, text),
      writeErr: (text) => write(STDERR, safeLines(text)),
      outputError: (text, writeErr) => writeErr(text.replace(/^error:/, "yard:")),
    })
    .addHelpText("after", FOOTER);
  const part = PARTS.find(({ names }) => names.includes(first));
  for (const { heading, add } of part ? [part] : PARTS) add(program.commandsGroup(heading), roles);
  for (const command of program.commands) command.helpCommand(false);
  refuseRepeats(program);
  return program.helpCommand("help [command]", "Print a command's help");
}

/** Runs one command line, given without the program's name, and resolves to its exit code. */
export async function runCli(argv: string[], roles: Roles): Promise<number> {
  try {
    await buildProgram(roles, argv[0]).parseAsync(argv.length > 0 ? argv : ["--help"], { from: "user" });
    return 0;
  } catch (error) {
    const usage = error instanceof CommanderError;
    if (usage && error.exitCode === 0) return 0;
    const failure = usage ? new Exit(EXIT.usage, error.message.replace(/^error: /, "")) : error;
    const walled = process.env[SANDBOX_VARIABLE] && error instanceof YardError && error.code === "server_unreachable";
    if (walled) note("yard: This runs in a sandbox, from which only `yard notify` reaches yard.");
    else if (!usage && messageOf(error)) note(`yard: ${messageOf(error)}`);
    const flags = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
    if (flags.includes("--json") && !hasPrinted()) printJson(bodyOf(failure));
    return exitCodeOf(failure);
  }
}
