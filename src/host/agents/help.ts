import { stat } from "node:fs/promises";
import { runChild } from "../../common/programs/run.ts";
import type { AgentCommand } from "./provider.ts";

/** OpenCode 1 takes a second of processor time to print its help. */
const HELP_DEADLINE_MS = 20_000;

/** By program and modification time. */
const helps = new Map<string, string>();

/** Whether the installed version has this flag. The others would refuse to start with it. */
export async function offersFlag(
  { argv: [program = ""], env, enclosure }: AgentCommand,
  flag: string,
): Promise<boolean> {
  const version = `${program}\0${(await stat(program)).ctimeMs}`;
  if (!helps.has(version)) {
    const [argv, options] = [[program, "--help"], { cwd: "/", env, deadlineMs: HELP_DEADLINE_MS }];
    const { stdout } = await (enclosure ? enclosure.run(argv, options) : runChild(argv, options));
    helps.set(version, stdout);
  }
  return helps.get(version)?.includes(flag) === true;
}
