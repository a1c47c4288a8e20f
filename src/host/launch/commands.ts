/** The commands that yard.toml spells out, for actions and agents. */
import { basename, delimiter, isAbsolute, resolve } from "node:path";
import { isWithin, realPath, requireDirectory } from "../../common/home/real-paths.ts";
import { findProgram, isProgram, quote } from "../../common/programs/find.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { MANIFEST_FILE, type ManifestAction, type ManifestAgent } from "./manifest.ts";
import type { ResolvedPlace } from "./place.ts";
import { type Plan, requireProgram } from "./plan.ts";

const ESCALATORS = /^(sudo|sudoedit|sudo-rs|doas|su|su-rs|pkexec|run0)(\.exe|\.ws)?$/i;

type Command = ManifestAction | ManifestAgent;

/** The command as a shell line, with everything that shapes it. */
export function describeCommand({ command, cwd, env }: Command): string {
  const assignments = Object.entries(env).map(([name, value]) => `${quote(name)}=${quote(value)} `);
  return `${cwd ? `cd ${quote(cwd)} && ` : ""}${assignments.join("")}${quote(...command)}`;
}

/** `key` is where the command stands in `file`, such as `actions.console`. */
export async function planCommand(
  key: string,
  entry: Command,
  place: ResolvedPlace,
  login: Env,
  file = MANIFEST_FILE,
): Promise<Plan> {
  const cwd = await realPath(resolve(place.root, entry.cwd ?? "."));
  const [program = "", ...args] = entry.command;
  const isPath = basename(program) !== program;
  if (!isWithin(place.root, cwd)) throw outside(`${file}: ${key}.cwd (${entry.cwd})`);
  // Symlinks are not resolved: a virtualenv's python is a link out of the project.
  if (isPath && !isAbsolute(program) && !isWithin(place.root, resolve(cwd, program))) {
    throw outside(`${file}: ${key}.command (${program})`);
  }
  const env = { ...login, ...entry.env };
  // Unlike an inherited PATH, a reviewed one may name folders of the project.
  if (entry.env.PATH) {
    env.PATH = entry.env.PATH.split(delimiter)
      .map((folder) => resolve(cwd, folder))
      .join(delimiter);
  }
  await refuseEscalation(`${key} in ${file}`, [...entry.command, ...Object.values(entry.env)], cwd, env);
  await requireDirectory(cwd, `${file}: ${key}.cwd`, "launch_failed");
  const path = isPath ? resolve(cwd, program) : requireProgram(program, env);
  if (!(await isProgram(path))) {
    throw new YardError("launch_failed", `${path} does not exist or is not executable. Check ${key} in ${file}.`);
  }
  return { argv: [path, ...args], cwd, env: entry.env };
}

export function requireInteractive(key: string, { risk }: ManifestAction): void {
  if (risk === "interactive") return;
  const has = risk === undefined ? "no risk" : `risk = "${risk}"`;
  throw new YardError("launch_denied", `${key} in yard.toml has ${has}. Only risk = "interactive" gets a terminal.`);
}

/**
 * Any word may be what `env`, `nice`, `xargs` or `sh -c` goes on to run, so every word counts, inside strings too.
 * This catches mistakes in a reviewed file. It cannot see into scripts.
 */
async function refuseEscalation(where: string, texts: string[], cwd: string, env: Env): Promise<void> {
  const pieces = (text: string): string[] => text.split(/[\s;&|()<>`$={},[\]'"]+|^-S/);
  const words = texts.flatMap((text) => [text, ...pieces(text), ...pieces(text.replace(/['"\\]/g, ""))]);
  for (const word of new Set(words.filter(Boolean))) {
    const path = (basename(word) === word && findProgram(word, env)) || resolve(cwd, word);
    const target = (await isProgram(path)) ? await realPath(path) : word;
    const name = [word, target].map((text) => basename(text)).find((text) => ESCALATORS.test(text));
    if (!name) continue;
    const through = name === basename(word) ? "" : ` (through ${word})`;
    throw new YardError(
      "launch_denied",
      `${where} calls ${name}${through}, and yard never raises privileges. Run it yourself in a shell.`,
    );
  }
}

function outside(what: string): YardError {
  return new YardError("outside_workspace", `${what} leads outside the project. Keep it inside.`);
}
