/** Commands that other programs run: agents and shells. */
import { Argument, type Command, Option } from "commander";
import { findHome } from "../../common/home/paths.ts";
import type { Choice } from "../../protocol/agent.ts";
import { MAX_JSON_BYTES } from "../../protocol/limits.ts";
import type { McpOptions, Roles } from "../../protocol/roles.ts";
import { STATUSES } from "../../protocol/words.ts";
import bash from "../completions/yard.bash" with { type: "text" };
import fish from "../completions/yard.fish" with { type: "text" };
import zsh from "../completions/yard.zsh" with { type: "text" };
import { EXIT, Exit } from "../exit.ts";
import { readText } from "../input.ts";
import type { NotifyFlags } from "../notify.ts";
import { print, printText, safe } from "../output.ts";

const SCRIPTS = { bash, zsh, fish };

const COMPLETION_SETUP = `
To turn it on:
  bash   add to ~/.bashrc:                  eval "$(yard completion bash)"
  zsh    add to ~/.zshrc, after compinit:   eval "$(yard completion zsh)"
  fish   run once:                          yard completion fish > ~/.config/fish/completions/yard.fish`;

interface McpFlags {
  allowShells?: boolean;
  home?: string;
  url?: string;
  token?: string;
  tokenFile?: string;
}

async function serverOf({ home, url, token: given, tokenFile }: McpFlags): Promise<Omit<McpOptions, "allowShells">> {
  const token = tokenFile === undefined ? given : await readText(tokenFile, MAX_JSON_BYTES);
  // On the Unix socket, no token means the owner with every right.
  if (token?.trim() === "") throw new Exit(EXIT.usage, "The token is empty. Make one with `yard token create`.");
  const socket = home === undefined || url !== undefined ? undefined : findHome({ YARD_HOME: home }).socket;
  return { url, socket, token: token ?? process.env.YARD_TOKEN };
}

export function addIntegrations(program: Command, roles: Roles): void {
  /** In the order in which they were given, whatever their flags. */
  const choices: Choice[] = [];
  const choiceWith =
    (effect: Choice["effect"]) =>
    (value: string): string => {
      const [id = "", label = id] = value.split(/=(.*)/s);
      choices.push({ id, label, effect });
      return value;
    };
  program
    .command("mcp")
    .description("Let a coding agent use terminals: an MCP server on stdio")
    .option(
      "--allow-shells",
      "reach every kind of terminal, not only agents, and add tools to open one and run commands",
    )
    .optionsGroup("For clients that do not pass the environment on, as Codex does not:")
    .option("--home <dir>", "in place of YARD_HOME")
    .option("--url <url>", "in place of YARD_URL")
    .addOption(
      new Option("--token-file <file>", "a file that holds the token, in place of YARD_TOKEN").conflicts("token"),
    )
    .option("--token <token>", "the token itself, which other accounts can then see in `ps`")
    .action(async (flags: McpFlags) =>
      roles.mcp({ allowShells: flags.allowShells ?? false, ...(await serverOf(flags)) }),
    );
  program
    .command("notify")
    .description("From inside a terminal, say that it needs you, or report a reply or a question")
    .argument("[status...]", `${STATUSES.join(", ")} (default: needs_input); other words are ignored`)
    .usage("[status]")
    .option("--status <status>", "the same as the argument")
    .option("--reply <file>", "the turn's final message; - reads stdin")
    .option("--failed", "the turn failed")
    .option("--session <id>", "the agent's own id for its conversation")
    .option("--question <text>", "what is being asked")
    .optionsGroup("The question's choices. Picking one types its KEYS and Enter:")
    .option("--allow <KEYS=LABEL>", "allows the request this once", choiceWith("allow"))
    .option("--always <KEYS=LABEL>", "also allows later ones", choiceWith("allow_always"))
    .option("--deny <KEYS=LABEL>", "refuses it", choiceWith("deny"))
    .option("--choice <KEYS=LABEL>", "any other; all four may be repeated", choiceWith("other"))
    .option("--no-enter", "the keys act by themselves")
    .allowUnknownOption()
    .action(async (words: string[], flags: NotifyFlags & { status?: string }) =>
      (await import("../notify.ts")).notify(flags.status ?? words[0], flags, choices),
    );
  program
    .command("completion")
    .description("Print a shell's tab completion script")
    .addArgument(new Argument("<shell>", "the shell").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", COMPLETION_SETUP)
    .action((shell: keyof typeof SCRIPTS) => printText(SCRIPTS[shell]));
  program.command("__complete [words...]", { hidden: true }).action(async (words: string[]) => {
    const found = await (await import("../completion.ts")).candidates(program, words);
    if (found.length === 0) throw new Exit(EXIT.failed);
    print(found.map((candidate) => candidate.map(safe).join("\t")).join("\n"));
  });
}
