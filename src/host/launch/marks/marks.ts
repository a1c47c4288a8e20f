import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeHomeFile } from "../../../common/home/files.ts";
import { quote } from "../../../common/programs/find.ts";
import type { Env } from "../../../common/programs/run.ts";
import type { ResolvedLaunch } from "../launcher.ts";
import bash from "./marks.bash" with { type: "text" };
import fish from "./marks.fish" with { type: "text" };
import zsh from "./marks.zsh" with { type: "text" };

const SCRIPTS = {
  bash: { name: "marks.bash", text: bash },
  zsh: { name: ".zshenv", text: zsh },
  fish: { name: "marks.fish", text: fish },
};

type Shell = keyof typeof SCRIPTS;

/** The pager variables that `exec` sets while its command runs. Each overrides its program's own configuration. */
const PAGER_VARIABLES = "PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER AWS_PAGER BAT_PAGER DELTA_PAGER PSQL_PAGER";
/**
 * Spelled differently from plain `cat`, so that the shell can tell whether the command set the variable to `cat`
 * itself.
 */
const NO_PAGER = "cat -u";

export interface Marked {
  argv: string[];
  env: Env;
  /** The secret is in every mark that a shell prints. Null for a terminal that is not a shell's. */
  marks: { shell: Shell | null; secret: string; loaders: Record<Shell, string> } | null;
}

/** Makes bash, zsh and fish mark their prompts and commands, without touching the user's files. */
export async function addMarks({ argv, env, shell }: ResolvedLaunch, homeDir: string): Promise<Marked> {
  const dir = join(homeDir, "shell");
  if (shell === null || !(await install(dir))) return { argv, env, marks: null };
  const secret = Buffer.from(crypto.getRandomValues(new Uint8Array(6))).toString("hex");
  const path = (shell: Shell): string => join(dir, SCRIPTS[shell].name);
  const fishSource = `source '${path("fish").replace(/[\\']/g, "\\$&")}'`;
  const loaders = {
    bash: ` . ${quote(path("bash"))} ${secret}`,
    zsh: ` . ${quote(path("zsh"))} ${secret}`,
    fish: ` ${fishSource} ${secret}`,
  };
  const pointing = (name: string, value: string): Env => {
    const own = env[name];
    return { ...env, ...(own === undefined ? {} : { [`YARD_USER_${name}`]: own }), [name]: value, YARD_MARK: secret };
  };

  const [program = "", ...args] = argv;
  if (shell === "zsh") return { argv, env: pointing("ZDOTDIR", dir), marks: { shell, secret, loaders } };
  if (shell === "fish") {
    const marks = { shell, secret, loaders } as const;
    return { argv: [...argv, "--init-command", fishSource], env: { ...env, YARD_MARK: secret }, marks };
  }
  // Apple's bash 3.2 has no PS0 and does not read $ENV.
  const tooOld = process.platform === "darwin" && program === "/bin/bash";
  if (shell !== "bash" || tooOld) return { argv, env, marks: { shell: null, secret, loaders } };
  // bash expands $ENV as if it stood in double quotes.
  const script = path(shell).replace(/[\\$`"]/g, "\\$&");
  return { argv: [program, "--posix", ...args], env: pointing("ENV", script), marks: { shell, secret, loaders } };
}

/** A running shell loads its script again to get its marks back. */
export async function mendMarks(homeDir: string): Promise<void> {
  const dir = join(homeDir, "shell");
  if (!Object.values(SCRIPTS).every(({ name }) => existsSync(join(dir, name)))) await install(dir);
}

/**
 * Writes every shell's script, since one shell may start another. If the disk is full, the shell starts without marks.
 */
async function install(dir: string): Promise<boolean> {
  const writing = Object.values(SCRIPTS).map(async ({ name, text: template }) => {
    const text = template.replaceAll("@PAGER_VARIABLES@", PAGER_VARIABLES).replaceAll("@NO_PAGER@", NO_PAGER);
    if ((await readFile(join(dir, name), "utf8").catch(() => null)) !== text) await writeHomeFile(dir, name, text);
  });
  return (await Promise.allSettled(writing)).every(({ status }) => status === "fulfilled");
}
