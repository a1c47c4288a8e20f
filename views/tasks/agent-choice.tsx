import type { JSX } from "hono/jsx/jsx-runtime";
import { Icon } from "../icon.tsx";
import { type Option, opensDialog, Select } from "../parts.tsx";
import { withQuery } from "../places.ts";
import type { OpenWorktree } from "./task.ts";

/** The end of a form that sends to the worktree's agent. Of several, the reader chooses: yard does not guess. */
export function SendToAgent({ task, verb }: { task: OpenWorktree; verb: string }): JSX.Element {
  const { project, worktree, agents } = task;
  const [first] = agents;
  if (!first) {
    const launch = withQuery("launch", { project: project.id, worktree: worktree.id, kind: "agent" });
    return (
      <button id="launch-agent" type="button" class="button" {...opensDialog(launch)}>
        <Icon name="launch" />
        Launch an agent…
      </button>
    );
  }
  const options = agents.map(({ id, name }): Option => [id, name]);
  return (
    <>
      {agents.length > 1 ? (
        <Select name="agent" aria-label="Agent" required options={[["", "Choose an agent…"], ...options]} />
      ) : (
        <input type="hidden" name="agent" value={first.id} />
      )}
      <button type="submit" class="button primary send">
        <Icon name="send" />
        <span class="clip">{agents.length > 1 ? verb : `${verb} to ${first.name}`}</span>
      </button>
      {agents.some(({ access }) => access === "owner") && (
        <button type="submit" class="button force" name="force" value="on">
          {verb} anyway
        </button>
      )}
    </>
  );
}
