import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import pLimit from "p-limit";
import { YardError } from "../../protocol/errors.ts";
import { MAX_PAGE_ITEMS } from "../../protocol/limits.ts";
import type { Inspection, Project, ProjectDetail, ProjectFile } from "../../protocol/project.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import { requireAccount } from "../access/caller.ts";
import { findOwnHost, findProject, placeOf, projectReach } from "../access/places.ts";
import { newId } from "../access/secrets.ts";
import { record } from "../audit/trail.ts";
import type { ProjectRow } from "../store/projects.ts";
import { iso } from "../store/time.ts";
import type { CallerContext, VerbCall, VerbTable } from "./context.ts";
import { projectNameWarning } from "./name-warnings.ts";
import { withPull } from "./pull-view.ts";

/** A list does not wait long to learn whether files have changed. */
const LIST_INSPECT_MS = 2000;
const INSPECTIONS_AT_ONCE = 16;
/** Past this a diff is shown as the whole file replaced. */
const DIFF_MS = 250;

export const projectVerbs = {
  async addProject(call) {
    const { store, input } = call;
    const user = requireAccount(call.caller);
    const host = findOwnHost(call, input.host ?? LOCAL_HOST);
    const inspection = await call.fleet.call(host.id, "inspect", { path: input.path });
    const { path, manifestHash } = inspection;
    const twin = store.projects.matching(path).find((row) => row.hostId === host.id && row.path === path);
    if (twin)
      throw new YardError("conflict", `${path} is already the project ${JSON.stringify(twin.name)} (${twin.id}).`);
    const id = newId("p");
    const name = (input.name ?? inspection.name).normalize();
    store.projects.add({
      id,
      name,
      path,
      hostId: host.id,
      verdict: "pending",
      manifestHash,
      files: [],
      createdAt: Date.now(),
    });
    record(store, user, "project.added", { project: id, host: host.id });
    return { ...(await detail(call, changed(call, id), inspection)), warning: projectNameWarning(call, { id, name }) };
  },

  updateProject(call) {
    const { id, name: was } = findProject(call, call.id);
    const { name } = call.input;
    const user = requireAccount(call.caller);
    call.store.projects.rename(id, name);
    record(call.store, user, "project.renamed", { project: id, was, name });
    return { ...projectView(call, changed(call, id)), warning: projectNameWarning(call, { id, name }) };
  },

  async listProjects(call) {
    const { items, next } = call.store.projects.list(call.input, projectReach(call.caller));
    const found = call.input.check ? await inspectMany(call, items) : undefined;
    return { items: items.map((row) => projectView(call, row, found?.get(row))), next };
  },

  async getProject(call) {
    const row = findProject(call, call.id);
    const project = await detail(call, row, await inspect(call, row));
    return { ...project, worktrees: project.worktrees.map((worktree) => withPull(call, row.id, worktree)) };
  },

  async trustProject(call) {
    const row = findProject(call, call.id);
    requireAccount(call.caller);
    const inspection = await inspect(call, row);
    // Broken files may be trusted: the host refuses what they define, and shells and built-in agents need none of it.
    if (inspection.manifestHash === "")
      throw new YardError("invalid_request", inspection.error ?? "The project cannot be read.");
    if (inspection.manifestHash !== call.input.manifestHash) {
      throw new YardError("conflict", "The project's files are not the ones that were reviewed. Review them again.");
    }
    return judge(call, row, "trusted", inspection);
  },

  async rejectProject(call) {
    const row = findProject(call, call.id);
    requireAccount(call.caller);
    return judge(call, row, "rejected", await inspect(call, row));
  },

  removeProject(call) {
    const row = findProject(call, call.id);
    const user = requireAccount(call.caller);
    const names = call.store.terminals.live({ projectId: row.id }).map(({ name }) => name);
    if (names.length > 0)
      throw new YardError("conflict", `Terminals are open in this project: ${names.join(", ")}. Close them first.`);
    const { length } = call.backlog.tasks.filter(({ projectId }) => projectId === row.id);
    if (length > 0)
      throw new YardError("conflict", `This project has open tasks (${length}). Merge or discard them first.`);
    call.store.projects.remove(row.id);
    call.accessWatch.recheck();
    record(call.store, user, "project.removed", { project: row.id, name: row.name });
    call.changes.publish({ type: "project", row });
    call.seenHashes.delete(row.id);
    return projectView(call, row);
  },
} satisfies Partial<VerbTable>;

/** The caller's projects as they were last read, without asking any host. */
export function knownProjects(context: CallerContext): Project[] {
  const { items } = context.store.projects.list({ limit: MAX_PAGE_ITEMS }, projectReach(context.caller));
  return items.map((row) => projectView(context, row));
}

/** A few at a time on each host, so that its terminals are not held up. A host that is late once is asked no more. */
async function inspectMany({ fleet, signal }: VerbCall, rows: ProjectRow[]): Promise<Map<ProjectRow, Inspection>> {
  const found = new Map<ProjectRow, Inspection>();
  const asking = [...Map.groupBy(rows, (row) => row.hostId)].map(async ([hostId, own]) => {
    let link = fleet.online(hostId);
    await pLimit(INSPECTIONS_AT_ONCE).map(own, async (row) => {
      if (!link || signal?.aborted) return;
      const now = await link
        .call("inspect", { path: row.path, brief: true }, AbortSignal.timeout(LIST_INSPECT_MS))
        .catch((error: unknown) => unreadable(row, error));
      if (now) found.set(row, now);
      else link = undefined;
    });
  });
  await Promise.all(asking);
  return found;
}

/** A directory that has gone is a fact about the project, so that it can still be looked at and removed. */
async function inspect({ fleet }: CallerContext, row: ProjectRow): Promise<Inspection> {
  try {
    return await fleet.call(row.hostId, "inspect", { path: row.path });
  } catch (error) {
    const found = unreadable(row, error);
    if (!found) throw error;
    return found;
  }
}

/** Undefined unless the host answered. */
function unreadable({ path, name }: ProjectRow, error: unknown): Inspection | undefined {
  if (!(error instanceof YardError) || error.code === "host_unreachable") return undefined;
  return { path, name, manifestHash: "", files: [], error: error.message, git: false, worktreeSteps: null };
}

function judge(
  call: VerbCall,
  row: ProjectRow,
  verdict: "trusted" | "rejected",
  now: Inspection,
): Promise<ProjectDetail> {
  const { manifestHash } = now;
  call.store.projects.judge(row.id, { verdict, manifestHash, files: verdict === "trusted" ? now.files : [] });
  record(call.store, call.caller.user, `project.${verdict}`, { project: row.id, manifestHash });
  return detail(call, changed(call, row.id), now);
}

function changed(context: CallerContext, id: string): ProjectRow {
  const row = findProject(context, id);
  context.changes.publish({ type: "project", row });
  return row;
}

function projectView({ seenHashes }: CallerContext, row: ProjectRow, now?: Inspection): Project {
  const { id, name, path, hostName, verdict } = row;
  if (now) seenHashes.set(id, now.manifestHash);
  const manifestHash = seenHashes.get(id) ?? row.manifestHash;
  const trust = verdict === "trusted" && manifestHash !== row.manifestHash ? "changed" : verdict;
  const problem = now?.manifestHash === "" ? now.error : null;
  return {
    id,
    name,
    label: row.label ?? name,
    path,
    host: row.hostId,
    hostName,
    trust,
    manifestHash,
    problem,
    createdAt: iso(row.createdAt),
  };
}

async function detail(context: CallerContext, row: ProjectRow, now: Inspection): Promise<ProjectDetail> {
  const { fleet } = context;
  const project = projectView(context, row, now);
  const readable = now.manifestHash !== "";
  const [worktrees, launches] = await Promise.all([
    now.git ? fleet.call(row.hostId, "worktrees", { path: row.path }) : [],
    readable ? fleet.call(row.hostId, "launches", { place: placeOf(row) }) : [],
  ]);
  const diff = project.trust === "changed" ? diffFiles(row.files, now.files) : null;
  const { git, files, error, worktreeSteps } = now;
  return { ...project, git, files, diff, error, worktrees, launches, worktreeSteps };
}

function diffFiles(trusted: ProjectFile[], now: ProjectFile[]): string {
  const paths = new Set([...trusted, ...now].map(({ path }) => path));
  const patches = [...paths].map((path) => {
    const [before, after] = [trusted, now].map((files) => files.find((file) => file.path === path)?.text);
    if (before === after) return "";
    const names = [
      before === undefined ? "/dev/null" : `a/${path}`,
      after === undefined ? "/dev/null" : `b/${path}`,
    ] as const;
    const options = { timeout: DIFF_MS, headerOptions: FILE_HEADERS_ONLY };
    const patch = (from = "", to = ""): string | undefined =>
      createTwoFilesPatch(...names, from, to, undefined, undefined, options);
    return patch(before, after) ?? `${path} changed too much to compare: read it whole.\n`;
  });
  return patches.join("");
}
