/** What the pages say of a sandbox, and of the files that would run outside it. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ProjectDetail } from "../../src/protocol/project.ts";
import type { ChangeSummary } from "../../src/protocol/task.ts";
import { Choice, Notice, posts } from "../parts.tsx";
import { listed, withQuery } from "../places.ts";

export function SandboxTag({ of }: { of: { sandboxed?: boolean } }): JSX.Element | null {
  return of.sandboxed ? <span class="tag">Sandboxed</span> : null;
}

export function SandboxChoice({
  project,
  id,
  checked,
}: {
  project: ProjectDetail;
  id: string;
  checked?: boolean;
}): JSX.Element {
  const always = project.worktreeSteps?.sandbox;
  return (
    <Choice
      id={id}
      name="sandbox"
      label="Sandbox"
      hint={
        always
          ? "This project sandboxes every new worktree"
          : "It can change only its own files, so its agent asks no permission"
      }
      checked={always || checked}
      disabled={always}
    />
  );
}

/** `at` is the worktree's address. */
export function RefusedHosts({ at, hosts = [] }: { at: string; hosts: string[] | undefined }): JSX.Element | null {
  if (hosts.length === 0) return null;
  return (
    <div class="refused row wrap">
      <span class="tone-warn">Its sandbox could not reach:</span>
      {hosts.map((host) => (
        <button type="button" class="button small" {...posts(withQuery(`${at}/allow`, { host }))}>
          Allow {host}
        </button>
      ))}
    </div>
  );
}

export function SelfRunning({ changes }: { changes: ChangeSummary }): JSX.Element | null {
  if (changes.selfRunning.length === 0) return null;
  return (
    <Notice>
      <strong>Once merged, these run by themselves. Read them first.</strong>
      {Array.from(
        Map.groupBy(changes.selfRunning, ({ what }) => what),
        ([what, files]) => (
          <p>
            {listed(files.map(({ path }) => path))} <span class="muted">({what})</span>
          </p>
        ),
      )}
    </Notice>
  );
}
