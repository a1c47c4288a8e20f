/** Asks an agent to mend a conflict, whether a merge found it or it was foreseen. `files` is a list in words. */
export function conflictPrompt(branch: string, base: string, files: string): string {
  return `${branch} conflicts with ${base} in ${files}. In this worktree, commit your work, run \`git merge ${base}\`, resolve the conflicts so that both sides' changes work, and commit the result.`;
}
