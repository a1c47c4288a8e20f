/** Comments: which lines each is on, where those are in a later version, and the message that they make. */
import type { FileEdits } from "../../common/pages/review.ts";
import { type DiffLine, numberOf, pairLines, parseLines, visible } from "./lines.ts";

/**
 * A row of a diff, counted in the new file alone, so that it stays the same when the base moves. A removed row has the
 * number of the line that follows it, and its place among the rows that were removed there.
 */
export interface RowPlace {
  line: number;
  removed?: number;
}

/** The lines that a comment is on. */
export interface Anchor {
  /** As the diff showed them, each with its sign. */
  quote: string[];
  /** Their numbers in the new file or, if all were `removed`, in the old. */
  first: number;
  last: number;
  removed: boolean;
  /** Its first and last rows. Absent where they are not known. */
  ends?: [RowPlace, RowPlace];
}

/** One file as a page showed it. */
export interface Shown {
  version: string;
  digest: string | undefined;
}

export interface Comment {
  id: string;
  path: string;
  text: string;
  /** Null for one on the whole file. */
  anchor: Anchor | null;
  /** What `path` and `anchor` refer to. The three never change, so every tab can work out its own places. */
  on?: Shown;
}

/** A comment with the path and the lines that it has in some later version. */
export interface Placed extends Comment {
  /** Its lines have been edited, or yard cannot tell where they are. */
  doubt?: "changed" | "unknown";
}

/** Indexes into a file's lines. */
export type Range = [from: number, to: number];

const QUOTED_LINES = 12;
const QUOTED_CHARS = 200;
const DOUBTS = { changed: "changed since this was written", unknown: "may have moved since this was written" };

function pointAt(lines: DiffLine[], index: number): RowPlace {
  const { sign, new: line } = lines[index] as DiffLine;
  if (sign !== "-") return { line };
  return { line, removed: index - lines.findIndex((each) => each.new === line) };
}

export function anchorAt(lines: DiffLine[], [from, to]: Range): Anchor {
  const chosen = lines.slice(from, to + 1);
  const kept = chosen.filter(({ sign }) => sign !== "-");
  const numbers = (kept.length > 0 ? kept : chosen).map(numberOf);
  return {
    quote: chosen.flatMap(({ sign, text, new: line }, at) => {
      const skips = line > (chosen[at - 1]?.new ?? line) + 1;
      return skips ? [" …", sign + text] : sign + text;
    }),
    first: numbers[0] ?? 0,
    last: numbers.at(-1) ?? 0,
    removed: kept.length === 0,
    ends: [pointAt(lines, from), pointAt(lines, to)],
  };
}

/** A removed row that is there no longer gives way to the line that followed it. */
function indexOf(lines: DiffLine[], { line, removed }: RowPlace): number {
  const next = lines.findLastIndex((each) => each.new === line);
  if (removed === undefined || next < 0) return next;
  // git lists a run's removed rows first, so lines that were added at their place since stand between.
  const start = lines.findLastIndex(({ sign }, index) => index < next && sign === " ") + 1;
  return lines[start + removed]?.sign === "-" ? start + removed : next;
}

/** The anchor's rows among `lines`, which are of the same version. Null if they are not among them. */
export function rangeOf(lines: DiffLine[], { ends }: Anchor): Range | null {
  const [from = -1, to = -1] = ends?.map((point) => indexOf(lines, point)) ?? [];
  return from < 0 || to < 0 ? null : [Math.min(from, to), to];
}

/** The number that line `number` has after `edits`. A replaced line gets that of the line that took its place. */
function follow(edits: DiffLine[], number: number): number {
  const index = edits.findLastIndex(({ sign, old }) => sign !== "+" && old <= number);
  const row = edits[index];
  if (!row) return number;
  if (row.sign === " ") return row.new + number - row.old;
  // Only the place after the file's end lies beyond a removed line and before no other.
  if (row.old < number) return (edits.findLast(({ sign }) => sign !== "-")?.new ?? 0) + 1;
  const pairs = pairLines(edits);
  const facing = pairs.findLast(([left, right]) => right !== null && left !== null && left <= index);
  const replaced = facing && edits[facing[0] as number]?.new === row.new;
  return replaced ? (edits[facing[1] as number] as DiffLine).new : row.new;
}

/** Whether `edits` touch the lines from `first` to `last`, or put back one that the anchor quotes as removed. */
function touches(edits: DiffLine[], first: number, last: number, quote: string[]): boolean {
  let runStart = 0;
  return edits.some(({ sign, old, text }, index) => {
    if (sign !== " " && (edits[index - 1]?.sign ?? " ") === " ") runStart = old;
    if (sign === "-") return first <= old && old <= last;
    if (sign !== "+") return false;
    return (first < old && old <= last) || (runStart <= last + 1 && first <= old && quote.includes(`-${text}`));
  });
}

/** Carries a comment through what happened to its file. With null, that is not known. */
export function carry(comment: Comment, file: FileEdits | null): Placed {
  const { anchor } = comment;
  if (!anchor) return { ...comment, path: file?.path ?? comment.path };
  if (!file || !anchor.ends) return { ...comment, anchor: { ...anchor, ends: undefined }, doubt: "unknown" };
  const edits = parseLines(file.hunks);
  const [from, to] = anchor.ends;
  const lastKept = to.removed === undefined ? to.line : to.line - 1;
  const move = (point: RowPlace): RowPlace => ({ ...point, line: follow(edits, point.line) });
  const numbers = !anchor.removed && { first: follow(edits, anchor.first), last: follow(edits, anchor.last) };
  return {
    ...comment,
    path: file.path,
    anchor: { ...anchor, ...numbers, ends: [move(from), move(to)] },
    doubt: touches(edits, from.line, lastKept, anchor.quote) ? "changed" : undefined,
  };
}

/** Such as "12" or "12-14". */
export function numbersOf({ first, last }: Anchor): string {
  return first === last ? `${first}` : `${first}-${last}`;
}

function describe({ path, anchor, text, doubt }: Placed): string {
  if (!anchor) return `${visible(path)}\n${text.trim()}`;
  const { quote, removed } = anchor;
  const remarks = [removed && "removed; numbered as in the old file", doubt && DOUBTS[doubt]];
  const remark = remarks.filter(Boolean).join("; ");
  const more = quote.length - QUOTED_LINES;
  return [
    `${visible(path)}:${numbersOf(anchor)}${remark && ` (${remark})`}`,
    ...quote.slice(0, QUOTED_LINES).map((line) => `> ${line.slice(0, QUOTED_CHARS).toWellFormed()}`),
    ...(more > 0 ? [`> … and ${more} more`] : []),
    text.trim(),
  ].join("\n");
}

export function messageOf(comments: Placed[]): string {
  const sorted = comments.toSorted(
    (a, b) => a.path.localeCompare(b.path) || (a.anchor?.first ?? 0) - (b.anchor?.first ?? 0),
  );
  const lead =
    "Review comments on the changes in this worktree. Paths are from the repository's top. Address each one.";
  return [lead, ...sorted.map(describe)].join("\n\n");
}

export function counted(count: number): string {
  return count === 1 ? "1 comment" : `${count} comments`;
}
