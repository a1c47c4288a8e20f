import type { ChangeSummary, ListedWorktree } from "../client/index.ts";
import { pullLine } from "../common/prompts/feedback.ts";
import type { Columns } from "./table.ts";

/** More would push a row far past the edge of the window. `yard diff --stat` names them all. */
const OVERLAPS_IN_ROW = 2;

export function lineCounts({ added, removed }: { added: number; removed: number }): string {
  return `+${added} −${removed}`;
}

/** One line for each kind. */
export function selfRunningLines({ selfRunning }: ChangeSummary): string[] {
  const kinds = Map.groupBy(selfRunning, ({ what }) => what);
  return Array.from(kinds, ([what, files]) => `Runs by itself (${what}): ${files.map(({ path }) => path).join(", ")}`);
}

/** What stands between the worktree and its base, in a few words each. */
export function remarksOn({ dirty, merged, conflicts, overlaps }: ChangeSummary, maxOverlaps = Infinity): string[] {
  const files = (paths: string[]): string => (paths.length === 1 ? (paths[0] ?? "") : `${paths.length} files`);
  return [
    ...(merged ? ["merged"] : []),
    ...(dirty ? ["dirty"] : []),
    ...(conflicts.length > 0 ? [`conflicts in ${files(conflicts)}`] : []),
    ...(overlaps.length > maxOverlaps
      ? [`overlaps ${overlaps.length} worktrees in ${files([...new Set(overlaps.flatMap(({ paths }) => paths))])}`]
      : overlaps.map(({ branch, worktree, paths }) => `overlaps ${branch ?? worktree} in ${files(paths)}`)),
  ];
}

export const WORKTREE_COLUMNS: Columns<ListedWorktree> = {
  ID: (row) => row.id,
  BRANCH: (row) => row.branch ?? "(detached)",
  BASE: (row) => row.base,
  CHANGES: ({ changes }) => (changes?.changed ? lineCounts(changes) : null),
  AHEAD: ({ changes }) => (changes?.ahead ? String(changes.ahead) : null),
  BEHIND: ({ changes }) => (changes?.behind ? String(changes.behind) : null),
  PORTS: ({ ports }) =>
    Object.entries(ports)
      .map(([name, port]) => `${name}=${port}`)
      .join(" "),
  PATH: (row) => row.path,
  NOTES: ({
    setup,
    notCopied,
    changes,
    changesError,
    check,
    doing,
    unready,
    pushed,
    pullRequest,
    sandboxed,
    refused,
  }) => ({
    text: [
      ...(sandboxed ? ["sandboxed"] : []),
      ...(refused?.length ? [`refused ${refused.join(" and ")}`] : []),
      ...(setup === "running" || setup === "failed" ? [`set-up ${setup}`] : []),
      ...(doing ? [doing] : []),
      ...(pullRequest ? [pullLine(pullRequest)] : pushed ? [`pushed to ${pushed.remote}`] : []),
      ...(unready ? ["not ready"] : []),
      ...(check && check.state !== "none" ? [`check ${check.state}`] : []),
      ...notCopied.slice(0, 1).map((file) => `not copied: ${file}${notCopied.length > 1 ? " and more" : ""}`),
      ...(changes ? remarksOn(changes, OVERLAPS_IN_ROW) : []),
      ...(changesError ? [changesError] : []),
    ].join(", "),
    style: setup === "failed" || changes?.conflicts.length ? "red" : changes?.merged ? "green" : undefined,
  }),
};
