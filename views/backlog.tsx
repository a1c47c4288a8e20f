/** The list for coming back: each task with its state, and its next step as one press. */

import type { JSX } from "hono/jsx/jsx-runtime";
import type { Task } from "../src/protocol/backlog.ts";
import { Cancel, ErrorSlot, opensDialog, Prose, posts, postsPatiently, Sheet, Time } from "./parts.tsx";
import { withQuery } from "./places.ts";
import { digest } from "./preview.ts";
import { Badge, type Look } from "./status.tsx";
import { FeedbackButton, PullState } from "./tasks/pull-request.tsx";
import { RefusedHosts, SandboxTag } from "./tasks/sandbox.tsx";
import { worktreeAddress } from "./tasks/task.ts";

const LOOKS: Record<Task["state"], Look> = {
  needs_you: { mark: "asking", words: "Needs you" },
  ready: { mark: "good", words: "Ready" },
  checking: { mark: "working", words: "Checking" },
  working: { mark: "working", words: "Working" },
  queued: { mark: "idle", words: "Queued" },
  merged: { mark: "good", words: "Merged" },
  discarded: { mark: "ended", words: "Discarded" },
};
export const CHECK_WORDS = {
  none: "Unchecked",
  running: "Check running",
  passed: "Check passed",
  failed: "Check failed",
  stale: "Check out of date",
};

const SETUP_LINES = 4;
const spaced = (text: string): string => `${text} `;
const WORDS_ONLY = { heading: spaced, paragraph: spaced, listItem: spaced, th: spaced, td: spaced };

function NextStep({ task }: { task: Task }): JSX.Element | null {
  const { id, state, need, project, worktree, terminal, pullRequest, changes } = task;
  if (need === "forge" && worktree)
    return <FeedbackButton at={worktreeAddress(project, worktree)} pull={pullRequest} />;
  if (state === "ready" && worktree && pullRequest?.state === "open") {
    if (!changes?.version || pullRequest.version === changes.version) return null;
    const fix = { pr: "on", expect: changes.version, message: "Address the feedback" };
    return (
      <button
        type="button"
        class="button small primary"
        {...postsPatiently(withQuery(`${worktreeAddress(project, worktree)}/push`, fix))}
      >
        Push the fix
      </button>
    );
  }
  if (state === "ready" && worktree) {
    return (
      <a class="button small primary" href={`${worktreeAddress(project, worktree)}/changes`}>
        Review
      </a>
    );
  }
  if ((need === "question" || need === "unchanged") && terminal) {
    return (
      <a class="button small primary" href={`terminals/${terminal}/conversation`}>
        {need === "question" ? "Answer" : "Reply"}
      </a>
    );
  }
  if (state !== "needs_you") return null;
  return (
    <button type="button" class="button small primary" {...posts(`tasks/${id}/retry`)}>
      {need === "host" ? "Go on" : "Retry"}
    </button>
  );
}

export interface TaskRowProps {
  task: Task;
  rival?: Task;
  /** The last lines of terminals, by id. */
  previews: Record<string, string>;
}

export function TaskRow({ task, rival, previews }: TaskRowProps): JSX.Element {
  const output = digest(previews[task.setupTerminal ?? ""] ?? "", SETUP_LINES);
  const { id, title, state, reason, need, check, changes, reply, terminal, breaksWith, project, worktree } = task;
  return (
    <li id={`task-${id}`} class={`task-row stack ${state}`} data-urgent={state === "needs_you" ? "" : undefined}>
      <div class="row">
        <h3 class="clip">{terminal ? <a href={`terminals/${terminal}/conversation`}>{title}</a> : title}</h3>
        <SandboxTag of={task} />
        <span class="push" />
        <Badge {...LOOKS[state]} />
      </div>
      {state !== "ready" && reason && (
        <p>
          <Prose text={reason} />
        </p>
      )}
      {output && <pre class="plain-text setup-output">{output}</pre>}
      {need !== "together" && breaksWith.length > 0 && (
        <p class="clash">It breaks together with {breaksWith.join(", ")}.</p>
      )}
      {worktree && <RefusedHosts at={worktreeAddress(project, worktree)} hosts={task.refused} />}
      {reply && state !== "working" && <p class="hint last-reply">{Bun.markdown.render(reply.text, WORDS_ONLY)}</p>}
      <div class="row wrap">
        <span class="hint task-facts">
          <span>
            {task.projectName} / {task.branch}
          </span>
          <span>
            {task.provider}
            {task.parked && ", parked"}
            {task.startedBy && `, for ${task.startedBy}`}
          </span>
          <Time at={task.since} />
          {check.terminal && state !== "working" ? (
            <a href={`terminals/${check.terminal}`}>{CHECK_WORDS[check.state]}</a>
          ) : (
            state === "ready" && <span>{CHECK_WORDS.none}</span>
          )}
          {task.setupTerminal && <a href={`terminals/${task.setupTerminal}`}>Set-up output</a>}
          {changes && changes.changed > 0 && worktree && (
            <a href={`${worktreeAddress(project, worktree)}/changes`}>
              +{changes.added} −{changes.removed}
            </a>
          )}
          <PullState pull={task.pullRequest} />
          {rival && worktree && (
            <a href={withQuery(`${worktreeAddress(project, worktree)}/against`, { other: rival.branch })}>
              Compare with {rival.branch}
            </a>
          )}
        </span>
        <span class="push" />
        <button
          type="button"
          class="button small quiet"
          aria-label={`Discard ${title}`}
          {...opensDialog(`tasks/${id}/discard`)}
        >
          Discard…
        </button>
        <NextStep task={task} />
      </div>
      <ErrorSlot />
    </li>
  );
}

export function BacklogList({
  tasks,
  more,
  previews,
}: { tasks: Task[]; more: boolean } & Pick<TaskRowProps, "previews">): JSX.Element | null {
  if (tasks.length === 0) return null;
  return (
    <section id="backlog" class="stack" aria-labelledby="backlog-heading">
      <h2 id="backlog-heading" class="section-head row">
        Tasks
      </h2>
      <ul id="tasks" class="tasks" data-keeps-order>
        {tasks.map((task) => (
          <TaskRow
            task={task}
            previews={previews}
            rival={tasks.find(
              (other) =>
                other !== task &&
                other.title === task.title &&
                other.project === task.project &&
                other.changes?.changed,
            )}
          />
        ))}
      </ul>
      {more && <a href="?all=tasks">Show all tasks</a>}
    </section>
  );
}

export function ConfirmDiscard({ task: { id, title, branch, terminal } }: { task: Task }): JSX.Element {
  return (
    <Sheet title="Discard this task?">
      <p class="plain-text">{title}</p>
      <p>
        Its brief is deleted.{" "}
        {terminal && (
          <>
            Its agent is closed, and its worktree removed. For 30 days, <code>yard worktree restore {branch}</code>{" "}
            brings its work back.
          </>
        )}
      </p>
      <footer class="row">
        <Cancel label="Keep it" />
        <button type="button" class="button danger" {...postsPatiently(`tasks/${id}/discard`)}>
          Discard
        </button>
      </footer>
    </Sheet>
  );
}
