/** `base` is given when the check failed only once the branch was merged into it. */
export function checkPrompt(output: string, base?: string): string {
  const what = base
    ? `This branch conflicts with ${base}, or fails the project's check once merged into it. Merge ${base} into this branch, then mend the cause`
    : "The project's check fails in this worktree. Mend the cause";
  return `${what}, without weakening or skipping the check.${output && ` The end of its output:\n\n${output}`}`;
}

export const RETRY_PROMPT = "Your last turn was cut off. Go on with the task from where you were.";

export const UNDONE_NOTE =
  "[From yard: the user has put this worktree's files and branch back to an earlier state. Read files again before you rely on them.]";
