import type { JSX } from "hono/jsx/jsx-runtime";
import type { Worktree } from "../../src/protocol/project.ts";
import { opensTerminal, Prose, posts } from "../parts.tsx";
import { listed } from "../places.ts";
import { Badge, type Look } from "../status.tsx";
import { branchOf } from "./task.ts";

const LOOKS: Record<Worktree["setup"], Look> = {
  none: { mark: "idle", words: "Not set up" },
  running: { mark: "working", words: "Setting up" },
  ok: { mark: "good", words: "Set up" },
  failed: { mark: "failed", words: "Set-up failed" },
};

/** The host's reason ends in advice for a command line, which the buttons beside it stand for. */
function reasonOf(setupError: string): string {
  return setupError.replace(/^The set-up of \S+ (.*?)[.:] .*`yard .*$/s, "It $1.");
}

export function Setup({ at, worktree }: { at: string; worktree: Worktree }): JSX.Element {
  const { setup, setupTerminal, setupError, notCopied } = worktree;
  const verb = { none: "Run set-up", ok: "Run again", failed: "Retry", running: null }[setup];
  return (
    <div class="setup row wrap">
      <Badge {...LOOKS[setup]} />
      {setup === "failed" && setupError && (
        <span>
          <Prose text={reasonOf(setupError)} />
        </span>
      )}
      {setupTerminal && (
        <a class="link" {...opensTerminal({ id: setupTerminal })}>
          {setup === "running" ? "Watch" : "Output"}
          <span class="sr-only"> of the set-up of {branchOf(worktree)}</span>
        </a>
      )}
      {verb && (
        <button
          type="button"
          class="link"
          aria-label={`${verb}: set up ${branchOf(worktree)}`}
          {...posts(`${at}/setup`)}
        >
          {verb}
        </button>
      )}
      {notCopied.length > 0 && <span class="tone-warn">Not copied: {listed(notCopied)}</span>}
    </div>
  );
}
