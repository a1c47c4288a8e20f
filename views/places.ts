/** How terminals are named, grouped and ordered on every page. */
import type { Project } from "../src/protocol/project.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { LOCAL_HOST } from "../src/protocol/words.ts";

/** Where a terminal starts: a host's default workspace, a project, or one of its worktrees. */
export interface PlaceIds {
  host?: string | null;
  project?: string | null;
  worktree?: string | null;
}

/** A place as pages name it, with its terminals. */
export interface PlaceGroup {
  key: string;
  ids: PlaceIds;
  name: string;
  branch: string | null;
  /** Null for the local host, which goes without saying. */
  hostName: string | null;
  terminals: Terminal[];
}

export function placeOf(terminal: Terminal): PlaceGroup {
  const { host, project, worktree, branch } = terminal;
  return {
    key: project ? `${project}-${worktree ?? ""}` : host,
    ids: project ? { project, worktree } : { host },
    name: terminal.projectLabel ?? "Workspace",
    branch,
    hostName: host === LOCAL_HOST ? null : terminal.hostName,
    terminals: [],
  };
}

export function describePlace({ name, branch, hostName }: PlaceGroup): string {
  return `${name}${branch ? ` / ${branch}` : ""}${hostName ? ` on ${hostName}` : ""}`;
}

const alphabet = new Intl.Collator("en", { numeric: true });

function sortKey({ name, hostName, branch }: PlaceGroup): string {
  return [name, hostName, branch === "main" || branch === "master" ? "" : branch].join("\t");
}

/** Workspaces come first, then projects by name. Each of `projects` gets a place even if it has no terminal. */
export function groupByPlace(terminals: Terminal[], projects: Project[] = []): PlaceGroup[] {
  const places = new Map<string, PlaceGroup>();
  for (const terminal of terminals) {
    const place = placeOf(terminal);
    if (!places.has(place.key)) places.set(place.key, place);
    places.get(place.key)?.terminals.push(terminal);
  }
  const inUse = new Set(terminals.map((terminal) => terminal.project));
  for (const { id, label: name, host, hostName } of projects.filter((project) => !inUse.has(project.id))) {
    const remote = host === LOCAL_HOST ? null : hostName;
    places.set(id, { key: id, ids: { project: id }, name, branch: null, hostName: remote, terminals: [] });
  }
  return [...places.values()].sort(
    (a, b) =>
      Number(Boolean(a.ids.project)) - Number(Boolean(b.ids.project)) || alphabet.compare(sortKey(a), sortKey(b)),
  );
}

export function canRead(terminal: Terminal): boolean {
  return terminal.access !== "none";
}

export function canDrive(terminal: Terminal): boolean {
  return terminal.access === "owner" || terminal.access === "drive";
}

/** The title that many shells set, `user@machine: directory`, says nothing that a label does not. */
const STOCK_TITLE = /^[\w.-]+@[\w.-]+: ?[~/]/;

/** A shell that nobody named goes by its directory, any other terminal by its name. */
export function labelOf({ name, named, kind, cwd, title }: Terminal): { main: string; detail: string } {
  const directory = cwd.split(/[\\/]/).findLast(Boolean) ?? cwd;
  const [main, other] = named || kind !== "shell" || !directory ? [name, directory] : [directory, name];
  const details = new Set([other, STOCK_TITLE.test(title) ? "" : title]);
  return { main, detail: [...details].filter((part) => part && part !== main).join(" · ") };
}

/** For questions and messages, where four shells in one directory must not all be called by it. */
export function fullNameOf(terminal: Terminal): string {
  const { main } = labelOf(terminal);
  return main === terminal.name ? main : `${main} (${terminal.name})`;
}

const NAMES_LISTED = 8;

/** "a, b and c", or "a, b, … and 4 more". */
export function listed(names: string[]): string {
  const more = names.length - NAMES_LISTED;
  return new Intl.ListFormat("en-GB").format(more > 1 ? [...names.slice(0, NAMES_LISTED), `${more} more`] : names);
}

/** The fields that have a value. */
export function given(fields: object): Record<string, string> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

export function withQuery(path: string, fields: object): string {
  const query = String(new URLSearchParams(given(fields)));
  return query ? `${path}?${query}` : path;
}
