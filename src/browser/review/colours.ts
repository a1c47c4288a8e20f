/** A worker that finds syntax colours and changed words, so that no file can hold up typing in the terminal beside it. */
import { diffWordsWithSpace } from "diff";
import { common, createLowlight } from "lowlight";
import { type DiffLine, pairLines } from "./lines.ts";

/** A piece of a line, with its classes. */
export type Piece = [text: string, classes: string];

export interface ColourRequest {
  path: string;
  lines: DiffLine[];
}

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Beyond this a line is data or minified code, in which neither colours nor words help. */
const MAX_LINE_CHARS = 2000;
/** Lines that share less than this are two lines, not one that was edited. */
const MIN_SHARED = 0.4;

const lowlight = createLowlight(common);
// highlight.js knows most languages by their extensions already.
lowlight.registerAlias({
  xml: ["vue", "svelte", "astro", "htm"],
  json: ["json5", "webmanifest"],
  bash: ["dockerfile", "env", "bashrc", "zshrc", "profile"],
  ruby: ["gemfile", "rakefile"],
  markdown: ["mdx"],
  python: ["pyi"],
});

function flatten(nodes: Node[], classes: string, rows: Piece[][]): Piece[][] {
  for (const node of nodes) {
    if (node.type === "element") flatten(node.children, (node.properties.className as string[]).join(" "), rows);
    if (node.type !== "text") continue;
    for (const [index, text] of node.value.split("\n").entries()) {
      if (index > 0) rows.push([]);
      if (text) rows.at(-1)?.push([text, classes]);
    }
  }
  return rows;
}

/** Each side of each hunk is read as one text, so that a string or comment may span lines. */
function syntaxOf({ path, lines }: ColourRequest): Piece[][] {
  const spans = lines.map(({ text }): Piece[] => [[text, ""]]);
  const language = path.split(/[./]/).at(-1)?.toLowerCase() ?? "";
  if (!lowlight.registered(language)) return spans;
  const hunks: { index: number; line: DiffLine }[][] = [[]];
  for (const [index, line] of lines.entries()) {
    if (line.afterGap) hunks.push([]);
    if (line.text.length <= MAX_LINE_CHARS) hunks.at(-1)?.push({ index, line });
  }
  for (const hunk of hunks) {
    for (const other of ["+", "-"]) {
      const side = hunk.filter(({ line }) => line.sign !== other);
      const tree = lowlight.highlight(language, side.map(({ line }) => line.text).join("\n"));
      const rows = flatten(tree.children, "", [[]]);
      for (const [row, { index }] of side.entries()) spans[index] = rows[row] ?? [];
    }
  }
  return spans;
}

/** Cuts `spans` at the edges of `words`, which spell the same text, and marks the changed ones. */
function marked(spans: Piece[], words: { value: string; added: boolean; removed: boolean }[]): Piece[] {
  const left = spans.toReversed();
  return words.flatMap(({ value, added, removed }) => {
    const pieces: Piece[] = [];
    for (let wanted = value.length; wanted > 0 && left.length > 0; ) {
      const [text, classes] = left.pop() as Piece;
      if (text.length > wanted) left.push([text.slice(wanted), classes]);
      pieces.push([text.slice(0, wanted), added || removed ? `${classes} word` : classes]);
      wanted -= text.length;
    }
    return pieces;
  });
}

function colour(request: ColourRequest): Piece[][] {
  const spans = syntaxOf(request);
  for (const [left, right] of pairLines(request.lines)) {
    if (left === null || right === null || left === right) continue;
    const [before, after] = [left, right].map((index) => request.lines[index]?.text) as [string, string];
    if (Math.max(before.length, after.length) > MAX_LINE_CHARS) continue;
    const words = diffWordsWithSpace(before, after, { maxEditLength: 100 }) ?? [];
    const shared = words.reduce((sum, { added, removed, value }) => sum + (added || removed ? 0 : value.length), 0);
    if (words.length === 0 || shared < MIN_SHARED * Math.min(before.length, after.length)) continue;
    spans[left] = marked(
      spans[left] ?? [],
      words.filter(({ added }) => !added),
    );
    spans[right] = marked(
      spans[right] ?? [],
      words.filter(({ removed }) => !removed),
    );
  }
  return spans;
}

addEventListener("message", ({ data }: MessageEvent<ColourRequest>) => postMessage(colour(data)));
