/** What the Changes page's script and its routes say to each other. None of it is public API. */

/** One changed file, as JSON in its section's `data-file`. */
export interface ReviewedFile {
  path: string;
  /** Names its contents before and after. It is the same in two versions exactly when its diff is. */
  digest: string;
  /** Its diff from the first `@@` on. Null if that has to be asked for. */
  hunks: string | null;
  /** Why it is loaded only on request. */
  fold: "generated" | "large" | null;
  /** For an image, its path on each side that has it. */
  image?: { old?: string; new?: string };
}

/** The answer to a request for one file. */
export interface FileHunks {
  hunks: string;
  truncated: boolean;
}

/** What happened to one file between two versions. */
export interface FileEdits {
  /** Its path in the later one. */
  path: string;
  /** Empty if its contents are the same. */
  hunks: string;
}

/** Raised once worktrees have been removed. It carries the `tasks` under which the browser keeps their reviews. */
export const REMOVED_EVENT = "yard:removed";
