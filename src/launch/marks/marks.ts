import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { writeHomeFile } from "../../home/files.ts";
import type { Env } from "../../programs/run.ts";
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

export interface Marked {
  argv: string[];
  env: Env;
  /** The secret is in every mark that the shell prints. Null for a program that gets no marks. */
  marks: { shell: Shell; secret: string; loaders: Record<Shell, string> } | null;
}

/** Makes bash, zsh and fish mark their prompts and commands, without touching the user's files. */
export async function addMarks({ argv, env, shell }: ResolvedLaunch, homeDir: string): Promise<Marked> {
  const [program = "", ...args] = argv;
  // Apple's bash 3.2 has no PS0 and does not read $ENV.
  const tooOld = process.platform === "darwin" && program === "/bin/bash";
  if ((shell !== "bash" && shell !== "zsh" && shell !== "fish") || tooOld) return { argv, env, marks: null };

  const dir = join(homeDir, "shell");
  const script = await install(dir, shell);
  if (!script) return { argv, env, marks: null };
  const secret = Buffer.from(crypto.getRandomValues(new Uint8Array(6))).toString("hex");
  const marks = { shell, secret, loaders: { bash: "", zsh: "", fish: "" } } as const;
  const pointing = (name: string, value: string): Env => {
    const own = env[name];
    return { ...env, ...(own === undefined ? {} : { [`YARD_USER_${name}`]: own }), [name]: value, YARD_MARK: secret };
  };

  if (shell === "zsh") return { argv, env: pointing("ZDOTDIR", dir), marks };
  // bash expands $ENV as if it stood in double quotes.
  if (shell === "bash")
    return { argv: [program, "--posix", ...args], env: pointing("ENV", script.replace(/[\\$`"]/g, "\\$&")), marks };
  const source = `source '${script.replace(/[\\']/g, "\\$&")}'`;
  return { argv: [...argv, "--init-command", source], env: { ...env, YARD_MARK: secret }, marks };
}

/** The script's path, or null if it cannot be written: a full disk costs the marks, not the shell. */
async function install(dir: string, shell: Shell): Promise<string | null> {
  const { name, text } = SCRIPTS[shell];
  const path = join(dir, name);
  if ((await readFile(path, "utf8").catch(() => null)) === text) return path;
  return writeHomeFile(dir, name, text).catch(() => null);
}
