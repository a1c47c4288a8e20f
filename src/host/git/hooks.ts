/** Making a commit with the user's hooks. It is made in the object store, so no branch moves until its maker moves one. */
import { rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { makeTempFolder } from "../../common/home/files.ts";
import { exists } from "../../common/home/real-paths.ts";
import { isProgram } from "../../common/programs/find.ts";
import type { ChildResult } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import { readPlainFile } from "../sandbox/folder.ts";
import { CHANGE_DEADLINE_MS, type Git } from "./git.ts";
import type { Repository } from "./repository.ts";

const MAX_OUTPUT_CHARS = 4000;
/** A hook may leave a job behind that keeps git's output open. */
export const HOOKED = { deadlineMs: CHANGE_DEADLINE_MS, lingerMs: 1000 };

/** The hooks that can refuse each kind of commit, in their order. */
export const COMMIT_HOOKS = {
  commit: ["pre-commit", "prepare-commit-msg", "commit-msg"],
  merge: ["pre-merge-commit", "prepare-commit-msg", "commit-msg"],
};

export interface Hooks {
  /** Runs them. */
  git: Git;
  folder: string;
  has(names: string[]): Promise<boolean>;
}

/** husky keeps its hooks in an ignored folder that a new worktree lacks. The project's own are used then. */
export async function hooksOf(repository: Repository, git: Git, plain = git): Promise<Hooks> {
  const folderOf = async (where: Git): Promise<string> =>
    resolve(where.cwd, await where.withHooks().read(["rev-parse", "--git-path", "hooks"]));
  const own = await folderOf(plain);
  const used = (await exists(own))
    ? own
    : await folderOf(repository.git.in((await repository.own())?.top ?? repository.top));
  return {
    folder: used,
    // A sandbox's own settings could name another folder.
    git: git.withHooks().with({}, own === used && !git.sandboxed ? [] : ["-c", `core.hooksPath=${used}`]),
    async has(names) {
      const configured = (await git.ask(["config", "--get-regexp", "^hook\\..*\\.event$"]))?.split("\n") ?? [];
      const files = await Promise.all(names.map((name) => isProgram(join(used, name))));
      return files.includes(true) || configured.some((line) => names.includes(line.split(" ").at(-1) ?? ""));
    },
  };
}

export function tailOf({ stdout, stderr }: Pick<ChildResult, "stdout" | "stderr">): string {
  return Bun.stripANSI(stdout + stderr)
    .trim()
    .slice(-MAX_OUTPUT_CHARS)
    .toWellFormed();
}

/** `what` is such as "the commit of fix/login". */
export function hookRefusal(
  what: string,
  output: string,
  advice = { person: "", agent: "Mend what it objects to, in this worktree" },
): YardError {
  const said = output ? `It printed:\n\n${output}` : "It printed nothing.";
  const prompt = `A git hook refused ${what}. ${advice.agent}, without bypassing or changing the hook. ${said}`;
  const message = `A git hook refused ${what}, so nothing was changed. ${advice.person}${said}`;
  return new YardError("conflict", message, { kind: "hook", files: [], output, prompt });
}

/** Runs the hooks on what the index of `hooks.git` holds. Returns the message as they leave it. */
export async function runCommitHooks(
  hooks: Hooks,
  kind: keyof typeof COMMIT_HOOKS,
  message: string,
  refuse: (output: string) => YardError,
): Promise<string> {
  const folder = await makeTempFolder("yard-git-");
  await using _ = { [Symbol.asyncDispose]: () => rm(folder, { recursive: true, force: true }) };
  const file = join(folder, kind === "merge" ? "MERGE_MSG" : "COMMIT_EDITMSG");
  await writeFile(file, `${message.trimEnd()}\n`);
  const argumentsOf = [[], [file, kind === "merge" ? "merge" : "message"], [file]];
  for (const [at, name] of COMMIT_HOOKS[kind].entries()) {
    const args = ["hook", "run", "--ignore-missing", name, "--", ...(argumentsOf[at] ?? [])];
    const result = await hooks.git.with({ GIT_EDITOR: ":" }).run(args, HOOKED);
    if (!result.ok) throw refuse(tailOf(result));
  }
  const edited = readPlainFile(file);
  if (edited === null) throw refuse("It has replaced the message's file.");
  return edited;
}

/** In the user's name, and signed if their commits are. */
export async function ownCommit(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const [known, signs] = await Promise.all([
    git.ask(["var", "GIT_COMMITTER_IDENT"]),
    git.ask(["config", "--bool", "commit.gpgSign"]),
  ]);
  if (!known)
    throw new YardError("conflict", "git does not know who you are. Set user.name and user.email with `git config`.");
  const args = [
    "commit-tree",
    ...(signs === "true" ? ["-S"] : []),
    ...parents.flatMap((parent) => ["-p", parent]),
    tree,
  ];
  return git.read(args, { input: Buffer.from(`${message.trim()}\n`), deadlineMs: CHANGE_DEADLINE_MS });
}
