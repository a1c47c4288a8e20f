/** Finding the host and the project that a request names. */
import { YardError } from "../../protocol/errors.ts";
import type { Place } from "../../protocol/host.ts";
import type { LaunchQuery } from "../../protocol/project.ts";
import { LOCAL_HOST } from "../../protocol/words.ts";
import type { HostRow } from "../store/hosts.ts";
import type { ProjectReach, ProjectRow } from "../store/projects.ts";
import { type AccessContext, type Caller, mayOpenOn, ownUnlessAdmin, requireUser } from "./caller.ts";
import { notFound, single } from "./lookup.ts";

export function findHost({ store, caller }: AccessContext, ref: string): HostRow {
  requireUser(caller);
  const host = store.hosts.find(ref);
  if (!host) throw notFound("host", ref);
  return host;
}

/** A host on which the caller may open terminals and add projects. */
export function findOwnHost(context: AccessContext, ref: string): HostRow {
  const host = findHost(context, ref);
  if (mayOpenOn(context.caller, host)) return host;
  const people = new Set([host.ownerName, ...context.store.users.admins().map(({ name }) => name)]);
  throw new YardError(
    "forbidden",
    `Only administrators and its owner may open terminals on the host ${JSON.stringify(host.name)}. Ask ${[...people].join(" or ")} to share one with you.`,
  );
}

/** A project is visible only to those who may open terminals in it. */
export function projectReach(caller: Caller): ProjectReach {
  return { hostOwnerId: ownUnlessAdmin(requireUser(caller)), id: caller.projectId ?? undefined };
}

export function findProject({ store, caller }: AccessContext, ref: string, hostId?: string): ProjectRow {
  const rows = store.projects.matching(ref.normalize(), projectReach(caller));
  return single(hostId ? rows.filter((row) => row.hostId === hostId) : rows, "project", ref);
}

/** For a step that changes the repository. Such a step runs its filters or hooks, so the project must be trusted. */
export function findTrustedProject(
  context: AccessContext,
  ref: string,
  requireScope: (caller: Caller) => void,
): ProjectRow {
  const project = findProject(context, ref);
  requireScope(context.caller);
  requireTrusted(project);
  return project;
}

export function requireTrusted({ verdict, name }: ProjectRow): void {
  if (verdict === "trusted") return;
  throw new YardError(
    "untrusted_project",
    `The project ${JSON.stringify(name)} is not trusted. Review it with \`yard project trust\`.`,
  );
}

export function placeOf(project: ProjectRow): Place {
  return { project: { path: project.path, trustedHash: project.verdict === "trusted" ? project.manifestHash : null } };
}

export interface HostPlace {
  host: HostRow;
  project: ProjectRow | undefined;
  place: Place;
}

export function findHostPlace(context: AccessContext, query: LaunchQuery & { cwd?: string }): HostPlace {
  const named = query.host === undefined ? undefined : findOwnHost(context, query.host);
  const projectRef = query.project ?? context.caller.projectId;
  const project = projectRef ? findProject(context, projectRef, named?.id) : undefined;
  if (query.worktree && !project) throw new YardError("invalid_request", "worktree: name its project too");
  return {
    host: named ?? findOwnHost(context, project?.hostId ?? LOCAL_HOST),
    project,
    place: { ...(project && placeOf(project)), worktree: query.worktree, cwd: query.cwd },
  };
}
