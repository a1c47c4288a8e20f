/** Works out which project a directory on this machine belongs to, so that commands run inside one need not name it. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { isLocalUrl } from "../client/endpoint.ts";
import type { Client, Project } from "../client/index.ts";
import { LOCAL_HOST } from "../protocol/words.ts";
import { EXIT, Exit } from "./exit.ts";
import { everything } from "./lists.ts";

export interface EnclosingProject {
  project: Project;
  /** The path of the linked worktree that the directory is in. */
  worktree?: string;
}

export type ProjectFlag = { project?: string };
export const PROJECT_HELP = "an id, a name or a path (default: the one you are in)";

/** Whether paths here mean the same on that host. */
export function isThisMachine(client: Client, host = LOCAL_HOST): boolean {
  return host === LOCAL_HOST && isLocalUrl(client.endpoint.api);
}

export function looksLikePath(ref: string): boolean {
  return isAbsolute(ref) || /^\.\.?($|[/\\])/.test(ref);
}

export function realDirectory(path: string): string {
  if (!existsSync(path)) throw new Exit(EXIT.usage, `${resolve(path)} does not exist. Check the path.`);
  return realpathSync(path);
}

/** The checkout that `dir` is in, and its repository's main checkout, or the folder that holds `.bare`. */
export function checkoutOf(dir: string): { top: string; main: string } | undefined {
  if (!Bun.which("git")) return undefined;
  const git = Bun.spawnSync(["git", "-C", dir, "rev-parse", "--show-toplevel", "--git-common-dir"]);
  const [top, common] = git.stdout.toString().split("\n");
  if (!git.success || !top || !common) return undefined;
  const store = resolve(dir, common);
  return { top, main: [".git", ".bare"].includes(basename(store)) ? dirname(store) : top };
}

function contains(outer: string, inner: string): boolean {
  return join(inner, sep).startsWith(join(outer, sep));
}

export async function placeOf(client: Client, dir: string): Promise<EnclosingProject | undefined> {
  const projects = (await everything((paging) => client.projects.list({ ...paging, check: false })))
    .filter(({ host }) => host === LOCAL_HOST)
    .sort((a, b) => b.path.length - a.path.length);
  if (projects.length === 0) return undefined;
  const around = (path: string): Project | undefined => projects.find((project) => contains(project.path, path));
  const nearest = around(dir);
  const checkout = checkoutOf(dir);
  if (checkout && checkout.top !== checkout.main && !(nearest && contains(checkout.top, nearest.path))) {
    const project = around(join(checkout.main, relative(checkout.top, dir)));
    if (project && contains(checkout.main, project.path)) {
      return { project, worktree: join(checkout.top, relative(checkout.main, project.path)) };
    }
    const beside = projects.find(({ path }) => {
      const own = contains(checkout.main, path) ? checkoutOf(path) : undefined;
      return own?.top === path && own.main === checkout.main;
    });
    if (beside) return { project: beside, worktree: checkout.top };
  }
  return nearest && { project: nearest };
}

/** A project's id or name as given, or the id of the project around a path. */
export async function projectRef(client: Client, ref = "."): Promise<string> {
  if (!looksLikePath(ref)) return ref;
  if (!isThisMachine(client)) throw new Exit(EXIT.usage, "Name the project: `yard project ls` lists them.");
  const dir = realDirectory(ref);
  const place = await placeOf(client, dir);
  if (place) return place.project.id;
  throw new Exit(EXIT.notFound, `${dir} is in no project. Name one, or add this one with \`yard project add\`.`);
}

/** As `projectRef`, for a filter that may be left out. */
export async function projectFilter(client: Client, ref: string | undefined): Promise<string | undefined> {
  return ref === undefined ? undefined : projectRef(client, ref);
}

/** A worktree as the API takes it. With no `ref`, the one that this directory is in, else the project's own checkout. */
export async function worktreeRef(client: Client, project: string, ref: string | undefined): Promise<string> {
  if (ref !== undefined) return looksLikePath(ref) ? resolve(ref) : ref;
  const dir = isThisMachine(client) ? realDirectory(".") : "";
  const worktrees = await everything((paging) => client.worktrees.list(project, paging));
  const [around] = worktrees.filter(({ path }) => contains(path, dir)).sort((a, b) => b.path.length - a.path.length);
  const found = around ?? worktrees.find(({ main }) => main);
  if (found) return found.id;
  throw new Exit(EXIT.notFound, "This project has no checkout of its own. Name a branch: see `yard worktree ls`.");
}
