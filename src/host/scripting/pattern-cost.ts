/**
 * What a pattern would cost to compile, told from its text. Compiling cannot be interrupted, and RE2 takes seconds to
 * spell out `a{1000}` 500 times, to build a thousand `\pL`, or to look up the other case of each character in `(?i)[B-￿]`
 * 1,000 times. Each limit stands for some 10 ms.
 */

const MAX_EXPANDED_ATOMS = 10_000;
const MAX_UNICODE_CLASSES = 24;
const MAX_FOLDED_CHARS = 140_000;

/** The last character that has another case. */
const LAST_FOLDED = 0x1e943;
const ESCAPE = String.raw`\\(?:[xupP]\{[^}]*\}|x\p{AHex}{2}|u\p{AHex}{4}|[0-7]{1,3}|[pP]?.)`;
const CLASS_MEMBER = new RegExp(String.raw`(${ESCAPE}|.)(?:-(${ESCAPE}|[^\]]))?`, "gsu");
const TOKEN = new RegExp(
  String.raw`\\Q.*?(?:\\E|$)|${ESCAPE}|\[\^?\]?(?:\[:\^?\w+:\]|${ESCAPE}|[^\]\\])*\]?|\{(\d+)(?:,(\d*))?\}|.`,
  "gsu",
);

export interface PatternCost {
  /** The pattern's cost as a share of the nearest limit. Above 1 it is refused. */
  share: number;
  advice: string;
}

/** `source` is in RE2's syntax. */
export function costOf(source: string): PatternCost {
  const ignoresCase = /\(\?[a-zA-Z]*i/.test(source);
  /** For each open group: its atoms so far, and those of its last item, which a repeat multiplies. */
  const outer: { atoms: number; last: number }[] = [];
  let group = { atoms: 0, last: 0 };
  let folded = 0;
  const add = (atoms: number): void => {
    group = { atoms: group.atoms + atoms, last: atoms };
  };

  for (const [token, least, most] of source.matchAll(TOKEN)) {
    if (token === "(") {
      outer.push(group);
      group = { atoms: 0, last: 0 };
    } else if (token === ")") {
      const { atoms } = group;
      group = outer.pop() ?? group;
      add(atoms + 1);
    } else if (least !== undefined) {
      const repeated = group.last * Math.max(1, Number(most || least));
      group = { atoms: group.atoms - group.last + repeated, last: repeated };
    } else if (/^[*+?]$/.test(token)) {
      group = { atoms: group.atoms + 1, last: group.last + 1 };
    } else {
      add(token.startsWith("\\Q") ? token.length : 1);
      if (ignoresCase && token.startsWith("[")) folded += widthOfRanges(token.slice(1));
    }
    if (group.atoms > MAX_EXPANDED_ATOMS) break;
  }
  const costs = [
    { share: group.atoms / MAX_EXPANDED_ATOMS, advice: "Use smaller repeat counts." },
    { share: (source.match(/\\[pP]/g)?.length ?? 0) / MAX_UNICODE_CLASSES, advice: String.raw`Use fewer \p classes.` },
    { share: folded / MAX_FOLDED_CHARS, advice: "Use narrower ranges of characters, or do not ignore case." },
  ];
  return costs.reduce((worst, cost) => (cost.share > worst.share ? cost : worst));
}

function widthOfRanges(members: string): number {
  let width = 0;
  for (const [, from = "", to] of members.replace(/^\^/, "").matchAll(CLASS_MEMBER)) {
    if (to === undefined) continue;
    const [first, last] = [codePoint(from), codePoint(to)];
    // A range that holds every cased character needs no look-ups.
    if (first > 0x41 || last < LAST_FOLDED) width += Math.max(0, Math.min(last, LAST_FOLDED) - first);
  }
  return width;
}

function codePoint(member: string): number {
  const hex = /^\\[xu]\{?(\p{AHex}+)/u.exec(member)?.[1];
  if (hex) return Number.parseInt(hex, 16);
  if (/^\\[0-7]/.test(member)) return Number.parseInt(member.slice(1), 8);
  return [...member].at(-1)?.codePointAt(0) ?? 0;
}
