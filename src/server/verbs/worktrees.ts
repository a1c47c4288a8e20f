/** Listing and making a project's worktrees, setting them up, and starting terminals in them. */

import AsyncLock from "async-lock";
import type { ServerEnd } from "../../common/link/server-end.ts";
import type { Page, PageQuery } from "../../protocol/common.ts";
import { messageOf, YardError } from "../../protocol/errors.ts";
import type { CreateWorktree, Worktree } from "../../protocol/project.ts";
import type { ListedWorktree } from "../../protocol/task.ts";
import { requireFullScope, requireWriting } from "../access/caller.ts";
import { findProject, findTrustedProject, requireTrusted } from "../access/places.ts";
import { position } from "../store/paging.ts";
import type { ProjectRow } from "../store/projects.ts";
import type { TerminalRow } from "../store/terminals.ts";
import type { CallerContext, VerbTable } from "./context.ts";
import { type NewTerminalRequest, openScriptTerminal, openTerminal, reread, withRoom } from "./open-terminal.ts";
import { withPull } from "./pull-view.ts";
import { close } from "./terminals.ts";
import { reportWorktree } from "./worktree-report.ts";

/** Launches on one branch go one at a time, so that the second finds the worktree that the first made. */
const branchLock = new AsyncLock();

export const worktreeVerbs = {
  async listWorktrees(call) {
    const { id, hostId, path } = findProject(call, call.id);
    const { changes, maxAgeMs } = call.input;
    const listed = await pageOfWorktrees(await call.fleet.link(hostId), path, call.input);
    const page = { ...listed, items: listed.items.map((worktree) => withPull(call, id, worktree)) };
    if (!changes || page.items.length === 0) return page;
    const summaries = await call.fleet
      .call(hostId, "summaries", { path, worktrees: page.items.map(({ id }) => id), maxAgeMs }, call.signal)
      .catch(messageOf);
    const missing = { changes: null, changesError: typeof summaries === "string" ? summaries : "It has been removed." };
    const withChanges = (worktree: Worktree): ListedWorktree => ({
      ...worktree,
      ...((typeof summaries !== "string" && summaries[worktree.id]) || missing),
    });
    return { ...page, items: page.items.map(withChanges) };
  },

  async createWorktree(call) {
    const project = findTrustedProject(call, call.id, requireWriting);
    return withBranchLock(project, call.input, async () => {
      const [found] = await call.fleet.call(project.hostId, "worktrees", {
        path: project.path,
        branch: call.input.branch,
      });
      if (found) requireSandbox(found, call.input);
      if (found?.unready) return complete(call, project, found, (worktree) => setUp(call, project, worktree));
      return withNewWorktree(call, project, call.input, (worktree) => setUp(call, project, worktree));
    });
  },

  async restoreWorktree(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { hostId, path, manifestHash: trustedHash } = project;
    return withBranchLock(project, call.input, async () => {
      const worktree = await call.fleet.call(hostId, "restoreWorktree", {
        path,
        trustedHash,
        branch: call.input.branch,
      });
      reportWorktree(call, project, "restored", worktree);
      return setUp(call, project, worktree);
    });
  },

  async allowHost(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { host } = call.input;
    const worktree = await call.fleet.call(project.hostId, "allowHost", {
      path: project.path,
      worktree: call.item,
      host,
    });
    reportWorktree(call, project, "allowed", worktree, { address: host });
    call.backlog.noteRefused(project.id, worktree);
    return worktree;
  },

  async setUpWorktree(call) {
    const project = findTrustedProject(call, call.id, requireFullScope);
    const { worktree, hasSetup } = await prepare(call, project, call.item);
    if (hasSetup) return runSetup(call, project, worktree);
    // The set-up that failed has since been taken out of yard.toml.
    for (const { id, projectId, run } of call.backlog.tasks)
      if (run.setup && projectId === project.id && run.worktree === worktree.id) await call.backlog.launchNow(id);
    return worktree;
  },
} satisfies Partial<VerbTable>;

/** Finds or makes the branch's worktree and starts the terminal there, once that is set up. */
export function launchOnBranch(
  context: CallerContext,
  project: ProjectRow,
  wanted: CreateWorktree,
  request: NewTerminalRequest,
): Promise<TerminalRow> {
  requireTrusted(project);
  const requestIn = ({ id, setup, setupTerminal }: Worktree): NewTerminalRequest => ({
    ...request,
    place: { ...request.place, worktree: id },
    after: setup === "running" && setupTerminal ? setupTerminal : undefined,
  });
  const setUpAndLaunch = async (worktree: Worktree): Promise<TerminalRow> => {
    const ready = requestIn(await setUp(context, project, worktree, requestIn(worktree)));
    return openTerminal(context, ready).catch(async (error: unknown) => {
      if (ready.after && isRefusal(error)) await close(context, reread(context, ready.after));
      throw error;
    });
  };
  return withBranchLock(project, wanted, async () => {
    const found = await findOnBranch(context, project, wanted.branch);
    if (!found) return withNewWorktree(context, project, wanted, setUpAndLaunch);
    requireSandbox(found, wanted);
    if (found.unready) return complete(context, project, found, setUpAndLaunch);
    // A shell starts without another try, so that someone can go in and mend the cause.
    if (found.setup === "failed" && request.launch.kind !== "shell") return setUpAndLaunch(found);
    return openTerminal(context, requestIn(found));
  });
}

/** Starts the terminal where it asks. In a worktree whose set-up failed, it does as a launch on that branch would. */
export async function launchInPlace(context: CallerContext, request: NewTerminalRequest): Promise<TerminalRow> {
  const { project, place, launch, script } = request;
  if (project?.verdict === "trusted" && place.worktree && launch.kind !== "shell" && !script) {
    const link = await context.fleet.link(project.hostId);
    const [byId] = (await pageOfWorktrees(link, project.path, { only: place.worktree, limit: 1 })).items;
    // The launch itself says what is wrong with a name.
    const found = byId ?? (await findOnBranch(context, project, place.worktree).catch(() => undefined));
    if (found?.setup === "failed" && found.branch)
      return launchOnBranch(context, project, { branch: found.branch }, request);
  }
  return openTerminal(context, request);
}

function requireSandbox({ branch, sandboxed }: Worktree, { sandbox }: CreateWorktree): void {
  if (!sandbox || sandboxed) return;
  throw new YardError(
    "conflict",
    `${branch} has a worktree without a sandbox, and only a new one can get one. Remove it, or name another branch.`,
  );
}

async function pageOfWorktrees(
  link: ServerEnd,
  path: string,
  query: PageQuery & { only?: string },
): Promise<Page<Worktree>> {
  const only = query.only?.split(",");
  const start = query.cursor ? position(query.cursor) : 0;
  const { items, next } = await link.call("worktreePage", { path, only, start, limit: query.limit });
  return { items, next: next === null ? null : String(next) };
}

function withBranchLock<T>(project: ProjectRow, { branch }: CreateWorktree, work: () => Promise<T>): Promise<T> {
  return branchLock.acquire(`${project.id} ${branch}`, work);
}

async function findOnBranch(
  { fleet }: CallerContext,
  project: ProjectRow,
  branch: string,
): Promise<Worktree | undefined> {
  // Only the host knows that origin/feat means feat.
  const [found] = await fleet.call(project.hostId, "worktrees", { path: project.path, branch });
  if (!found?.main) return found;
  throw new YardError(
    "conflict",
    `${found.branch} is checked out in the project's own folder, ${found.path}. Name another branch, or none to work in that folder.`,
  );
}

/** If `use` is refused, the worktree goes again, and so does a branch that was made for it. */
async function withNewWorktree<T>(
  context: CallerContext,
  project: ProjectRow,
  wanted: CreateWorktree,
  use: (worktree: Worktree) => Promise<T>,
): Promise<T> {
  const link = await context.fleet.link(project.hostId);
  const { path } = project;
  const worktree = await link.call("createWorktree", { path, ...wanted, sandbox: wanted.sandbox || undefined });
  reportWorktree(context, project, "created", worktree, worktree.sandboxed ? { sandboxed: true } : {});
  try {
    return await use(worktree);
  } catch (error) {
    const undone =
      isRefusal(error) &&
      (await link.call("removeWorktree", { path, worktree: worktree.id, branch: "if-untouched" }).catch(() => null));
    if (undone) reportWorktree(context, project, "removed", worktree);
    throw error;
  }
}

/** For a worktree whose making was cut short, perhaps before it was audited. */
function complete<T>(
  context: CallerContext,
  project: ProjectRow,
  worktree: Worktree,
  use: (worktree: Worktree) => Promise<T>,
): Promise<T> {
  reportWorktree(context, project, "created", worktree);
  return use(worktree);
}

/** When the link drops, the host may well have done what was asked. */
function isRefusal(error: unknown): boolean {
  return !(error instanceof YardError && error.code === "host_unreachable");
}

/** Copies files, assigns ports and starts set-up, unless `request` would be refused anyway. */
async function setUp(
  context: CallerContext,
  project: ProjectRow,
  made: Worktree,
  request?: NewTerminalRequest,
): Promise<Worktree> {
  const link = await context.fleet.link(project.hostId);
  const { worktree, hasSetup } = await prepare(context, project, made.id);
  if (!hasSetup) return worktree;
  if (request)
    await withRoom(context, project.hostId, () =>
      link.call("checkLaunch", { launch: request.launch, place: request.place }),
    );
  return runSetup(context, project, worktree);
}

function prepare({ fleet }: CallerContext, { hostId, path, manifestHash }: ProjectRow, worktree: string) {
  return fleet.call(hostId, "prepareWorktree", { path, trustedHash: manifestHash, worktree });
}

async function runSetup(context: CallerContext, project: ProjectRow, worktree: Worktree): Promise<Worktree> {
  const terminal = await openScriptTerminal(context, project, worktree, "setup");
  reportWorktree(context, project, "setup", worktree, { terminal: terminal.id });
  return { ...worktree, unready: undefined, setup: "running", setupTerminal: terminal.id, setupError: null };
}
