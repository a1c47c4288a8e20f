import { expect, test } from "bun:test";
import type { Command } from "commander";
import { buildProgram } from "../../src/cli/cli.ts";
import type { Roles } from "../../src/protocol/roles.ts";

const program = buildProgram({} as Roles);
const pageOf = (name: string) => Bun.file(new URL(`../../docs/reference/${name}.md`, import.meta.url)).text();
const reference = (await pageOf("cli")) + (await pageOf("settings"));

function below(command: Command): Command[] {
  return command
    .createHelp()
    .visibleCommands(command)
    .filter((each) => each.name() !== "help")
    .flatMap((each) => [each, ...below(each)]);
}

test("the CLI reference names every command and every variable", () => {
  const commands = below(program).filter((command) => command.name() !== "link");
  const words = commands.flatMap((command) => [
    command.name(),
    ...command.options.flatMap(({ envVar }) => envVar ?? []),
  ]);
  expect(words).toContain("YARD_PORT");
  expect(words.filter((word) => !new RegExp(`[\`| ]${word}[\`\\\\ ]`).test(reference))).toEqual([]);
});
