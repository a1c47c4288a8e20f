/** What a worktree gets from its project: copied files, ports and variables. */

import { rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import type { Env } from "../../common/programs/run.ts";
import { copyable, copyIgnoredFiles, ignoredAmong } from "../git/ignored-files.ts";
import { hashOf } from "../git/left-out.ts";
import { addNotes, readNotes } from "../git/notes.ts";
import type { Checkout, Repository } from "../git/repository.ts";
import type { Account } from "./account.ts";
import { readDefinition, readIncludes } from "./definition.ts";
import { MANIFEST_FILE, type ManifestWorktree, WORKTREE_KEYS } from "./manifest.ts";
import { changedSinceTrusted, composeProjectName, type ResolvedPlace } from "./place.ts";
import { assignPorts, readPorts } from "./ports.ts";

const MAX_NOT_COPIED = 100;
const MAX_NOTED_COPIES = 200;
/** Under whatever heading its keys stand, which may be misspelt or missing. */
const MEANS_WORKTREE = new RegExp(`^[^#\\n]*worktree|^\\s*(${WORKTREE_KEYS.join("|")})\\s*=`, "im");

/** yard.toml's [worktree], if it has one. Throws if that cannot be obeyed, since leaving it out would go unnoticed. */
export async function trustedSettings(
  account: Account,
  project: string,
  trustedHash: string | null,
): Promise<ManifestWorktree | undefined> {
  const { hash, files, manifest, fault } = await readDefinition(project, await account.env());
  const text = files.find(({ path }) => path === MANIFEST_FILE)?.text ?? "";
  if (fault && MEANS_WORKTREE.test(text)) throw fault;
  if (manifest.worktree && hash !== trustedHash) throw changedSinceTrusted();
  return manifest.worktree;
}

/** Copies the listed ignored files that the worktree lacks, and assigns its ports. With `afresh`, single files are copied again. */
export async function furnish(
  repository: Repository,
  checkout: Checkout,
  settings: ManifestWorktree | undefined,
  homeDir: string,
  afresh = false,
): Promise<void> {
  await noteEarlierCopies(repository, checkout, settings);
  const { copied = {}, unready, notCopied: earlier } = await readNotes(checkout);
  // A program in the sandbox could put a symlink in a folder's place while files are copied.
  const copies = !checkout.sandboxed || unready || afresh;
  const notCopied = copies ? [] : (earlier ?? []);
  for (const path of afresh ? Object.keys(copied) : [])
    if (!path.endsWith("/")) await rm(join(checkout.top, path), { force: true });
  for (const { folder, patterns, target } of copies ? await copyRules(repository, checkout, settings) : []) {
    const result = await copyIgnoredFiles(repository.git.in(folder), patterns, repository.gitIn(checkout).in(target));
    notCopied.push(...result.left);
    for (const path of summarised(result.copied)) {
      copied[join(relative(checkout.top, target), path)] = await hashOf(join(target, path));
    }
  }
  // A set-up that yard.toml no longer has must not stay on record as failed.
  await addNotes(checkout, {
    notCopied: notCopied.slice(0, MAX_NOT_COPIED),
    copied,
    ...(!settings?.setup && { setup: undefined, unready: undefined }),
  });
  await assignPorts(homeDir, checkout.path, settings?.ports ?? []);
}

/** What is copied from the top of the project's own checkout, and from the project's folder in it. */
async function copyRules(
  repository: Repository,
  checkout: Checkout,
  settings: ManifestWorktree | undefined,
): Promise<{ folder: string; patterns: string[]; target: string }[]> {
  const own = await repository.own();
  const rules = [...new Set(own ? [own.top, own.path] : [])].map(async (folder) => {
    const isProject = folder === own?.path;
    const patterns = [...(await readIncludes(folder)), ...(isProject ? (settings?.copy ?? []) : [])];
    return { folder, patterns, target: isProject ? checkout.path : checkout.top };
  });
  return (await Promise.all(rules)).filter(({ patterns }) => patterns.some((pattern) => pattern.trim()));
}

/** Release 893edfd did not note what it copied. Each copy is taken to have been as its original is now. */
export async function noteEarlierCopies(
  repository: Repository,
  checkout: Checkout,
  settings: ManifestWorktree | undefined,
): Promise<void> {
  const notes = await readNotes(checkout);
  if (notes.copied || !notes.notCopied) return;
  const copied: Record<string, string> = {};
  for (const { folder, patterns, target } of await copyRules(repository, checkout, settings)) {
    const there = repository.gitIn(checkout).in(target);
    for (const path of summarised(await ignoredAmong(there, await copyable(repository.git.in(folder), patterns))))
      copied[join(relative(checkout.top, target), path)] = await hashOf(join(folder, path));
  }
  await addNotes(checkout, { copied });
}

/** Where there are very many, as in node_modules, the deepest are named by their folders. */
function summarised(paths: string[]): string[] {
  const depthOf = (path: string): number => path.replace(/\/$/, "").split("/").length;
  const deepest = paths.reduce((most, path) => Math.max(most, depthOf(path)), 1);
  if (paths.length <= MAX_NOTED_COPIES || deepest === 1) return paths;
  return summarised([...new Set(paths.map((path) => (depthOf(path) === deepest ? `${dirname(path)}/` : path)))]);
}

/** For every terminal in a linked worktree. While yard.toml awaits review, the ports stay those that it had. */
export async function worktreeVariables(account: Account, place: ResolvedPlace): Promise<Env> {
  const { homeDir } = account;
  const { project, trustedHash, worktree } = place;
  const composeName = composeProjectName(place);
  if (!project || !worktree || !composeName) return {};
  const ports = await trustedSettings(account, project, trustedHash).then(
    (settings) => assignPorts(homeDir, worktree.path, settings?.ports ?? []),
    async () => (await readPorts(homeDir))[worktree.path] ?? {},
  );
  return {
    ...Object.fromEntries(Object.entries(ports).map(([name, port]) => [name, String(port)])),
    // So that a `docker compose up` typed in a worktree starts that worktree's containers.
    COMPOSE_PROJECT_NAME: composeName,
    // The shells' hooks read these, to unset Compose's project name outside the worktree and set it again inside.
    YARD_COMPOSE_NAME: composeName,
    YARD_WORKTREE_DIR: worktree.top,
    YARD_PROJECT_DIR: project,
  };
}
