import { basename, isAbsolute, join, resolve } from "node:path";
import { isWithin, realPath, requireDirectory } from "../../common/home/real-paths.ts";
import type { Env } from "../../common/programs/run.ts";
import { YardError } from "../../protocol/errors.ts";
import type { Place } from "../../protocol/host.ts";
import { withinSandbox } from "../git/git.ts";
import { type Checkout, noSuchWorktree, Repository } from "../git/repository.ts";
import { sandboxAround } from "../sandbox/folder.ts";

/** A Place, found on disk. Every path has its symlinks resolved. */
export interface ResolvedPlace {
  /** The default workspace, the project, or the project's folder in a worktree. */
  root: string;
  cwd: string;
  project: string | null;
  trustedHash: string | null;
  worktree: Checkout | null;
}

/** A place within a sandboxed worktree is refused unless it has that worktree. */
export async function resolvePlace(place: Place, workspace: string, env: Env): Promise<ResolvedPlace> {
  const found = await findPlace(place, workspace, env);
  const top = sandboxAround(found.cwd);
  if (top && !(found.worktree?.sandboxed && found.worktree.top === top)) throw withinSandbox(top);
  return found;
}

async function findPlace(place: Place, workspace: string, env: Env): Promise<ResolvedPlace> {
  if (!place.project) {
    if (place.worktree)
      throw new YardError("invalid_request", "A worktree belongs to a project. Name the project too.");
    const root = await realPath(resolve(workspace));
    await requireDirectory(root, "The default workspace", "launch_failed");
    const cwd = await directoryWithin(root, expandHome(place.cwd ?? ".", env), "the default workspace");
    return { root, cwd, project: null, trustedHash: null, worktree: null };
  }
  const project = await projectDirectory(place.project.path, env);
  const asked = expandHome(place.cwd ?? ".", env);
  const checkout = place.worktree
    ? await namedCheckout(project, place.worktree, env)
    : await (await Repository.find(project, env))?.around(await realPath(resolve(project, asked)));
  const root = checkout?.path ?? project;
  if ((await realPath(root)) !== root) throw outside(root, "its worktree", checkout?.top ?? root);
  await requireDirectory(root, "The project's folder", "launch_failed");
  const cwd = await directoryWithin(root, resolve(place.worktree ? root : project, asked), "the project");
  return { root, cwd, project, trustedHash: place.project.trustedHash, worktree: checkout ?? null };
}

export function untrusted(project: string): YardError {
  const wayOut = "Review it on its page, or with `yard project trust`";
  return new YardError("untrusted_project", `${project} has not been trusted. ${wayOut}.`);
}

export function changedSinceTrusted(): YardError {
  return new YardError(
    "untrusted_project",
    "yard.toml or a Compose file has changed since it was trusted. Review the change on the project's page, or with `yard project trust`.",
  );
}

/** Null for the project's own checkout, which keeps the name that Compose gives it. */
export function composeProjectName({ project, worktree }: ResolvedPlace): string | null {
  if (!project || !worktree || worktree.main) return null;
  // The name does not use the branch, which can change while the containers run.
  const words = `${basename(project)} ${worktree.id}`.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return words.replace(/[^a-z0-9]+/g, "-").replace(/^-/, "");
}

export async function projectDirectory(path: string, env: Env): Promise<string> {
  const expanded = expandHome(path, env);
  if (!isAbsolute(expanded)) {
    throw new YardError("invalid_request", `Give the project's full path, such as ~/code/shop, not "${path}".`);
  }
  const real = await realPath(resolve(expanded));
  await requireDirectory(real, "The project's directory", "invalid_request");
  return real;
}

/** `path` is absolute or relative to `root`. `what` names `root` in the refusal. */
async function directoryWithin(root: string, path: string, what: string): Promise<string> {
  const real = await realPath(resolve(root, path));
  if (!isWithin(root, real)) throw outside(path, what, root);
  await requireDirectory(real, "The directory", "invalid_request");
  return real;
}

function outside(path: string, what: string, root: string): YardError {
  return new YardError(
    "outside_workspace",
    `${path} leads outside ${what} (${root}). Choose a directory inside it, or add the other one as a project.`,
  );
}

async function namedCheckout(project: string, ref: string, env: Env): Promise<Checkout> {
  const repository = await Repository.find(project, env);
  if (!repository) throw noSuchWorktree(ref);
  return repository.checkout(ref);
}

function expandHome(path: string, env: Env): string {
  return env.HOME && /^~(\/|$)/.test(path) ? join(env.HOME, path.slice(1)) : path;
}
