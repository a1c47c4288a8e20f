/** Shares a worktree's diff out among its files, and decides which of them come with the page. */
import { parsePatch } from "diff";
import type { FileChange } from "../../../../views/tasks/changed-file.tsx";
import type { FileEdits } from "../../../common/pages/review.ts";
import type { ChangedFile, Diff } from "../../../protocol/task.ts";

/** A file beyond either of these is folded. */
const LARGE_LINES = 500;
const LARGE_CHARS = 50_000;
/** The files that come after this much are loaded as they are scrolled to. */
const PAGE_CHARS = 250_000;

const GENERATED_PATH =
  /(^|\/)(dist|vendor|node_modules|__generated__)\/|(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|snap|pb\.go|min\.(js|css)|(js|css)\.map)$/;
/** Go's convention and Meta's, in a comment among a file's first lines. */
const GENERATED_HEAD = /^@@ -\S+ \+1\b.*\n(?:.*\n){0,4}[+ ]\W+(Code generated .* DO NOT EDIT|@generated\b)/;

/** Not SVG, which is text and may hold a script. */
export const IMAGE_PATH = /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i;

interface Patch {
  /** Its path on the old side. */
  from: string;
  hunks: string;
  /** Such as "100644 → 100755". */
  mode: string | null;
}

/** By each file's new path. git gives a file that became a symlink two patches, which are joined. */
export function patchesByPath(diff: string): Map<string, Patch> {
  const patches = new Map<string, Patch>();
  for (const text of diff ? diff.split(/(?<=\n)(?=diff --git )/) : []) {
    const start = text.indexOf("\n@@ ") + 1 || text.length;
    // Without the `---` and `+++` lines, from which jsdiff would take a name with its last spaces trimmed.
    const [header] = parsePatch(text.split(/^--- /m, 1).join());
    if (!header) continue;
    const { isCreate, isDelete, oldFileName, newFileName, oldMode, newMode } = header;
    const path = (isDelete ? oldFileName : newFileName)?.slice("b/".length) ?? "";
    const first = patches.get(path);
    patches.set(path, {
      from: first?.from ?? (isCreate ? path : (oldFileName?.slice("a/".length) ?? path)),
      hunks: (first?.hunks ?? "") + text.slice(start),
      mode: oldMode && newMode ? `${oldMode} → ${newMode}` : null,
    });
  }
  return patches;
}

function foldOf({ path, added, removed }: ChangedFile, hunks = ""): FileChange["fold"] {
  if (added + removed === 0) return null;
  if (GENERATED_PATH.test(path) || GENERATED_HEAD.test(hunks.slice(0, 2000))) return "generated";
  return added + removed > LARGE_LINES || hunks.length > LARGE_CHARS ? "large" : null;
}

export function withPatches(files: ChangedFile[], { diff, truncated }: Diff): FileChange[] {
  const patches = patchesByPath(diff);
  if (truncated) patches.delete([...patches.keys()].at(-1) ?? "");
  let room = PAGE_CHARS;
  return files.map((file) => {
    const patch = patches.get(file.path);
    const fold = foldOf(file, patch?.hunks);
    const shown = { ...file, fold, digest: `${file.oldBlob}-${file.newBlob}`, image: imageOf(file) };
    if (!patch) return { ...shown, hunks: file.added + file.removed === 0 ? "" : null, mode: null };
    if (!fold) room -= patch.hunks.length;
    return { ...shown, hunks: patch.hunks && (fold || room < 0) ? null : patch.hunks, mode: patch.mode };
  });
}

function imageOf({ path, from, status, binary, large, oldBlob, newBlob }: ChangedFile): FileChange["image"] {
  if (!binary || large || !IMAGE_PATH.test(path)) return undefined;
  return {
    old: status === "added" || oldBlob === newBlob ? undefined : (from ?? path),
    new: status === "deleted" ? undefined : path,
  };
}

/** What a diff between two versions did to the file that had this path in the earlier one. */
export function editsOf(diff: string, path: string): FileEdits {
  const [now = path, patch] = [...patchesByPath(diff)].find(([, { from }]) => from === path) ?? [];
  return { path: now, hunks: patch?.hunks ?? "" };
}
