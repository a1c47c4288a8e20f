/** Commands that other programs run: agents and shells. */
import { Argument, type Command } from "commander";
import type { Roles } from "../../protocol/roles.ts";
import { STATUSES } from "../../protocol/words.ts";
import bash from "../completions/yard.bash" with { type: "text" };
import fish from "../completions/yard.fish" with { type: "text" };
import zsh from "../completions/yard.zsh" with { type: "text" };
import { EXIT, Exit } from "../exit.ts";
import { print, printText, safe } from "../output.ts";

const SCRIPTS = { bash, zsh, fish };

const COMPLETION_SETUP = `
To turn it on:
  bash   add to ~/.bashrc:                  eval "$(yard completion bash)"
  zsh    add to ~/.zshrc, after compinit:   eval "$(yard completion zsh)"
  fish   run once:                          yard completion fish > ~/.config/fish/completions/yard.fish`;

export function addIntegrations(program: Command, roles: Roles): void {
  program
    .command("mcp")
    .description("Let a coding agent use terminals: an MCP server on stdio")
    .option(
      "--allow-shells",
      "reach every kind of terminal, not only agents, and add tools to open one and run commands",
    )
    .action((flags: { allowShells?: boolean }) => roles.mcp({ allowShells: flags.allowShells ?? false }));
  program
    .command("notify")
    .description("From inside a terminal, say that it needs you")
    .argument("[status...]", `${STATUSES.join(", ")} (default: needs_input); other words are ignored`)
    .usage("[status]")
    .option("--status <status>", "the same as the argument")
    .allowUnknownOption()
    .action(async (words: string[], { status }: { status?: string }) =>
      (await import("../notify.ts")).notify(status ?? words[0]),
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
