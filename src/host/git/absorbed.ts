/** Finding a squash or a rebase that was made without yard. git keeps no trace of either. */
import { type Git, shownPath } from "./git.ts";
import { treeOf, trialApply } from "./trial.ts";

/** Enough of the work's files to tell the likely commits from the rest. */
const SAMPLE_PATHS = 50;
/** Each costs a trial merge. */
const MAX_CANDIDATES = 20;

/**
 * A commit of `tips` that had all the work between `fork` and `head`: applying the work to it changes nothing. Later
 * commits may have edited the same lines again.
 */
export async function absorbingCommit(git: Git, tips: string[], fork: string, head: string): Promise<string | null> {
  const changed = await git.fields(["diff-tree", "-r", "--name-only", "-z", fork, head]);
  const sample = changed
    .map(shownPath)
    .filter((path) => !path.includes("\ufffd"))
    .slice(0, SAMPLE_PATHS);
  const candidates = sample.length > 0 ? await candidatesAmong(git, tips, head, sample) : [];
  if (sample.length > 0 && candidates.length === 0) return null;
  for (const commit of new Set([...candidates.slice(0, MAX_CANDIDATES), ...tips])) {
    const [{ tree, conflicts }, before] = await Promise.all([trialApply(git, commit, fork, head), treeOf(git, commit)]);
    if (conflicts.length === 0 && tree === before) return commit;
  }
  return null;
}

/** The commits by which each of `paths` had been changed. Those that changed them all at once, as a squash does, come first. */
async function candidatesAmong(git: Git, tips: string[], head: string, paths: string[]): Promise<string[]> {
  const literal = git.with({ GIT_LITERAL_PATHSPECS: "1" });
  const commits = await literal.read(["rev-list", "--topo-order", "--reverse", ...tips, `^${head}`, "--", ...paths]);
  if (!commits) return [];
  const input = Buffer.from(`${commits}\n`);
  const fields = (await literal.fields(["diff-tree", "--stdin", "-r", "-m", "-z", "--", ...paths], { input })).values();
  const touched = new Map<string, Set<string>>();
  let current = new Set<string>();
  for (const field of fields) {
    if (field.startsWith(":")) current.add(shownPath(fields.next().value ?? ""));
    else current = touched.getOrInsertComputed(field, () => new Set());
  }
  const waiting = new Set(paths);
  const whole: string[] = [];
  const gradual: string[] = [];
  for (const [commit, own] of touched) {
    for (const path of own) waiting.delete(path);
    if (waiting.size === 0) (paths.every((path) => own.has(path)) ? whole : gradual).push(commit);
  }
  return [...whole, ...gradual];
}
