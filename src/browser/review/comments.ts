/** Comments: which lines each is on, how it follows them while the agent edits, and the message that they make. */
import { type DiffLine, numberOf, visible } from "./lines.ts";

/** The lines that a comment is on. */
export interface Anchor {
  /** As the diff shows them, each with its sign. */
  quote: string[];
  /** The line above, which tells apart lines that read alike. */
  above: string | null;
  /** Their numbers in the new file or, if all were `removed`, in the old. */
  first: number;
  last: number;
  removed: boolean;
}

export interface Comment {
  id: string;
  path: string;
  text: string;
  /** Null for one on the whole file. */
  anchor: Anchor | null;
  /** Its lines are no longer there. */
  outdated?: boolean;
}

export type Range = [from: number, to: number];

const QUOTED_LINES = 12;
const QUOTED_CHARS = 200;

function aboveOf(lines: DiffLine[], index: number): string | null {
  return lines[index]?.afterGap ? null : (lines[index - 1]?.text ?? null);
}

export function anchorAt(lines: DiffLine[], [from, to]: Range): Anchor {
  const chosen = lines.slice(from, to + 1);
  const kept = chosen.filter(({ sign }) => sign !== "-");
  const numbers = (kept.length > 0 ? kept : chosen).map(numberOf);
  return {
    quote: chosen.map(({ sign, text }) => sign + text),
    above: aboveOf(lines, from),
    first: numbers[0] ?? 0,
    last: numbers.at(-1) ?? 0,
    removed: kept.length === 0,
  };
}

/** Where the anchor's lines are now. Null if they are gone, or if it would be a guess among several. */
export function locate(lines: DiffLine[], { quote, above, first }: Anchor): Range | null {
  const readsAs = (line: DiffLine | undefined, quoted: string): boolean =>
    line?.text === quoted.slice(1) && (line.sign === "-") === quoted.startsWith("-");
  const found = [...lines.keys()]
    .filter((from) => quote.every((quoted, offset) => readsAs(lines[from + offset], quoted)))
    .map((from): Range => [from, from + quote.length - 1]);
  const alike = found.filter(([from]) => aboveOf(lines, from) === above);
  const candidates = alike.length > 0 ? alike : found;
  const unmoved = candidates.find((range) => anchorAt(lines, range).first === first);
  return unmoved ?? (candidates.length === 1 ? candidates[0] : null) ?? null;
}

/** Such as "12" or "12-14". */
export function numbersOf({ first, last }: Anchor): string {
  return first === last ? `${first}` : `${first}-${last}`;
}

function describe({ path, anchor, text, outdated }: Comment): string {
  if (!anchor) return `${visible(path)}\n${text.trim()}`;
  const { quote, removed } = anchor;
  const remarks = [removed && "removed; numbered as in the old file", outdated && "changed since this was written"];
  const remark = remarks.filter(Boolean).join("; ");
  const more = quote.length - QUOTED_LINES;
  return [
    `${visible(path)}:${numbersOf(anchor)}${remark && ` (${remark})`}`,
    ...quote.slice(0, QUOTED_LINES).map((line) => `> ${line.slice(0, QUOTED_CHARS).toWellFormed()}`),
    ...(more > 0 ? [`> … and ${more} more`] : []),
    text.trim(),
  ].join("\n");
}

export function messageOf(comments: Comment[]): string {
  const sorted = comments.toSorted(
    (a, b) => a.path.localeCompare(b.path) || (a.anchor?.first ?? 0) - (b.anchor?.first ?? 0),
  );
  const lead =
    "Review comments on the changes in this worktree. Paths are from the repository's top. Address each one.";
  return [lead, ...sorted.map(describe)].join("\n\n");
}
