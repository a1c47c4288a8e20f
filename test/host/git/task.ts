import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../launch/files.ts";
import { machine } from "../launch/machine.ts";

export const GITCONFIG = "[user]\nname = test\nemail = test@example.invalid\n";

export function commit(cwd, files, message = "work") {
  writeFiles(cwd, files);
  git(cwd, "add", "--all");
  git(cwd, "commit", "--no-verify", "-m", message);
}

/** A trusted repository on a machine with the usual programs, and its host's calls with the project filled in. */
export async function shop(files = {}, { profile = "" } = {}) {
  const { PATH } = process.env;
  const host = machine({ env: { PATH }, settings: { enableShell: true }, profile: `PATH=$PATH:${PATH}\n${profile}` });
  writeFiles(host.home, { ".gitconfig": GITCONFIG });
  const project = await host.repository(files);
  const call = (name, params) =>
    host.handlers[name]({ ...project, step: { id: crypto.randomUUID(), project: "p", user: null }, ...params });
  return {
    ...host,
    ...project,
    project,
    call,
    /** Makes the branch's worktree, and returns its folder. */
    branch: async (branch, from) => (await call("createWorktree", { branch, from })).path,
    changes: (worktree) => call("changes", { worktree }),
    merge: (worktree, request = {}) => call("merge", { worktree, request }),
  };
}

/** The contents of every file below the folders, by path. */
export function contentsOf(...folders) {
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }));
  const paths = files.filter((file) => file.isFile()).map((file) => join(file.parentPath, file.name));
  return Object.fromEntries(paths.map((path) => [path, Bun.hash(readFileSync(path))]));
}

/** All that a person could notice of a checkout. */
export function stateOf(cwd) {
  const files = Object.entries(contentsOf(cwd)).filter(([path]) => !path.includes("/.git/"));
  const asked = [["status", "--long"], ["diff", "--cached"], ["for-each-ref"]];
  return [Object.fromEntries(files), ...asked.map((args) => git(cwd, ...args))];
}
