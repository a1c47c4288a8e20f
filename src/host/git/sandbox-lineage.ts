/** Which branches hold work that was done in a sandbox, and so get one too, however they were made. */
import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "./git.ts";

/** In the repository's git directory. Each line is a commit, and the branch that it is meant for. */
const RECORD = "yard-sandboxed";

export function sandboxKey(branch: string): string {
  return `branch.${branch}.yardSandbox`;
}

async function isMarked(git: Git, branch: string): Promise<boolean> {
  return (await git.ask(["config", "--bool", sandboxKey(branch)])) === "true";
}

/** The patterns for a branch and its copies on the remotes. */
export function refsOf(branch: string): string[] {
  return [`refs/heads/${branch}`, `refs/remotes/*/${branch}`];
}

/** Notes the commits up to `tip` that none of `known` holds. */
export async function noteSandboxed(
  git: Git,
  commonDir: string,
  tip: string,
  known: string[],
  base = "",
): Promise<void> {
  const commits = await git.read(["rev-list", tip, "--not", ...known]);
  if (commits) await appendFile(join(commonDir, RECORD), `${commits.replace(/$/gm, ` ${base}`)}\n`);
}

/** `names` are branches. A commit stops counting once it has been merged into a base that has no sandbox. */
export async function descendsFromSandbox(
  git: Git,
  commonDir: string,
  names: string[],
  start?: string,
): Promise<boolean> {
  for (const name of names) if (await isMarked(git, name)) return true;
  const record = start && (await readFile(join(commonDir, RECORD), "utf8").catch(() => ""));
  if (!record) return false;
  const bases = new Map(record.split("\n").map((line) => line.split(" ") as [string, string]));
  const beyond = await git.read(["rev-list", start, "--not", (await git.commitOf("HEAD")) ?? start]);
  for (const commit of beyond.split("\n").filter((each) => each && bases.has(each))) {
    const base = bases.get(commit);
    if (!base || (await isMarked(git, base))) return true;
    if (!(await git.read(["for-each-ref", "--count=1", "--contains", commit, ...refsOf(base)]))) return true;
  }
  return false;
}
