/** Reads what a binary's command line offers from its own help. */
import type { Machine } from "./yard.ts";

/** Commander indents each entry by two spaces, and the rest of a wrapped description by more. */
function entries(help: string): { heading: string; term: string; description: string }[] {
  return help.split("\n\n").flatMap((section) => {
    const [heading, ...lines] = section.replace(/\n {3,}/g, " ").split("\n");
    return lines.flatMap((line) => {
      const [, term, description = ""] = /^ {2}(\S.*?)(?: {2,}(.*))?$/.exec(line) ?? [];
      return term ? [{ heading, term, description }] : [];
    });
  });
}

/** The values and the variable that a description names, as in `(choices: "a", "b", env: NAME)`. */
function details(description: string): string[] {
  const choices = /choices: ((?:"[^"]*"(?:, )?)+)/.exec(description)?.[1].match(/"[^"]*"/g) ?? [];
  return [...choices, ...(description.match(/env: \w+/g) ?? [])];
}

/**
 * One line for each command, alias, flag, choice and variable below `command`, such as `yard project list`,
 * `yard new --shell VALUE "zsh"` or `yard serve --port VALUE env: YARD_PORT`.
 */
export async function cliOffers(machine: Machine, binary: string, command: string[] = []): Promise<string[]> {
  const { stdout, stderr, exitCode } = await machine.cli([...command, "--help"], { binary });
  const name = ["yard", ...command].join(" ");
  // For a word that is no command, Commander prints the help of the command above it.
  const usage = new RegExp(`^Usage: ${name}((?:\\|\\S+)?) (.*)`).exec(stdout);
  if (exitCode !== 0 || !usage) throw new Error(`\`${name} --help\` printed:\n${stdout}${stderr}`);
  const aliases = usage[1].split("|").slice(1);
  const offers = [name, ...aliases.map((alias) => name.replace(/\S+$/, alias))];
  for (const { heading, term, description } of entries(stdout)) {
    const [word] = term.split(/[ |]/);
    if (term.startsWith("-")) {
      for (const flag of term.match(/(?<=^| )--?[\w-]+/g)) {
        const spelling = `${name} ${flag}${/[<[]/.test(term) ? " VALUE" : ""}`;
        offers.push(spelling, ...details(description).map((detail) => `${spelling} ${detail}`));
      }
    } else if (heading === "Arguments:") {
      offers.push(...details(description).map((detail) => `${name} ${detail}`));
    } else if (word === "help") {
      offers.push(`${name} help`);
    } else if (usage[2].includes("[command]") && word !== "yard") {
      offers.push(...(await cliOffers(machine, binary, [...command, word])));
    }
  }
  return offers;
}
