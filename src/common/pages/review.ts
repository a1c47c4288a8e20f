/** What the Changes page's script and its routes say to each other. None of it is public API. */

/** One changed file, as JSON in its section's `data-file`. */
export interface ReviewedFile {
  path: string;
  /** Changes when the file's diff does, which takes its "viewed" mark away. */
  version: string;
  /** Its diff from the first `@@` on. Null if that has to be asked for. */
  hunks: string | null;
  /** Why it is loaded only on request. */
  fold: "generated" | "large" | null;
  /** Set if `version` is only a guess, so that each new reading loads the file again. */
  readAt?: number;
}

/** The answer to a request for one file. */
export interface FileHunks {
  hunks: string;
  truncated: boolean;
}

/** Raised once a worktree has been removed. It carries the `task` under which the browser keeps its review. */
export const REMOVED_EVENT = "yard:removed";
