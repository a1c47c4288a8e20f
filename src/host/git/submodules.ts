import { join } from "node:path";
import { exists, realPath } from "../../common/home/real-paths.ts";
import { CHANGE_DEADLINE_MS, type Git, type RawPath, shownPath, staysInside } from "./git.ts";
import { changesBetween } from "./tree-diff.ts";

export const GITLINK_MODE = "160000";

/** Checks out the submodules that the checkout at `source` has. They are cloned from there, not over the network. */
export async function checkOutSubmodules(git: Git, source: string): Promise<void> {
  const declared = await git.ask(["config", "-z", "--file", ".gitmodules", "--get-regexp", "^submodule\\..*\\.path$"]);
  if (!declared) return;
  const paths = new Set(await gitlinks(git));
  for (const entry of declared.split("\0")) {
    const [, key, path = ""] = /^(.*)\.path\n(.*)$/s.exec(entry) ?? [];
    const original = join(source, path);
    if (!paths.has(path) || !(await isPopulated(original))) continue;
    const update = ["submodule", "update", "--quiet", "--checkout", "--", `:(literal)${path}`];
    const slow = { deadlineMs: CHANGE_DEADLINE_MS };
    const local = ["-c", "protocol.file.allow=always", "-c", `${key}.url=${original}`, "-c", `${key}.active=true`];
    const cloned = await git.with({}, local).run(update, slow);
    const copy = git.in(join(git.cwd, path));
    if (!(await isPopulated(copy.cwd))) throw git.failure(update, cloned);
    // The address may hold a token.
    const url = !git.sandboxed && (await git.in(original).ask(["remote", "get-url", "origin"]));
    if (url) await copy.read(["config", "remote.origin.url", url]);
    // The branch wants a commit that the original lacks, which only the submodule's own remote can give.
    if (!cloned.ok) await git.read(update, slow);
    await checkOutSubmodules(copy, original);
  }
}

/** The repositories inside this one that its index names, whether or not .gitmodules does. */
export async function populatedSubmodules(git: Git): Promise<string[]> {
  const paths = await gitlinks(git);
  const populated = await Promise.all(paths.map((path) => isPopulated(join(git.cwd, path))));
  return paths.filter((_, index) => populated[index]);
}

/** The folders that a sandbox's git must read to clone the submodules of the checkout that `git` runs in. */
export async function submoduleSources(git: Git, commonDir: string): Promise<string[]> {
  return [join(commonDir, "modules"), ...(await populatedSubmodules(git)).map((path) => join(git.cwd, path))];
}

/** The links to repositories that `tree` adds, and that its .gitmodules does not name. Nobody could check those out. */
export async function undeclaredLinks(git: Git, from: string, tree: string): Promise<RawPath[]> {
  const links = (await changesBetween(git, from, tree)).flatMap(({ path, oldMode, mode }) =>
    mode === GITLINK_MODE && oldMode !== GITLINK_MODE ? path : [],
  );
  if (links.length === 0) return [];
  const declared = await git.ask(["config", "-z", "--blob", `${tree}:.gitmodules`, "--get-regexp", "\\.path$"]);
  return links.filter((path) => !declared?.includes(`\n${shownPath(path)}\0`));
}

async function gitlinks(git: Git): Promise<string[]> {
  const entries = await git.fields(["ls-files", "--stage", "-z"]);
  return entries
    .filter((entry) => entry.startsWith(GITLINK_MODE))
    .map((entry) => shownPath(entry.slice(entry.indexOf("\t") + 1)))
    .filter(staysInside);
}

export async function isPopulated(folder: string): Promise<boolean> {
  return (await realPath(folder)) === folder && exists(join(folder, ".git"));
}
