/** The Changes page, which is also what stands beside a terminal. */
import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Changes } from "../../src/protocol/task.ts";
import { Icon } from "../icon.tsx";
import { Empty, ErrorSlot, IconButton, opensTerminal, Prose, posts } from "../parts.tsx";
import { lookOf, Mark } from "../status.tsx";
import { SendToAgent } from "./agent-choice.tsx";
import { type FileChange, FileList, FileSection } from "./changed-file.tsx";
import { opensFinish } from "./finish.tsx";
import { SandboxTag, SelfRunning } from "./sandbox.tsx";
import { Setup } from "./setup.tsx";
import { GivenPorts, Summary } from "./summary.tsx";
import { addressOf, branchOf, counted, type OpenWorktree } from "./task.ts";

export interface ReviewProps {
  task: OpenWorktree;
  changes: Changes;
  /** The first of `changes.files`, or all of them. */
  files: FileChange[];
}

/** It asks for its own contents again, at a pace that suits git, so the page's refreshes leave it alone. */
export function ReviewIsland({ at, children }: PropsWithChildren<{ at: string }>): JSX.Element {
  return (
    <yard-review id="review-island" task={at} hx-morph-skip>
      {children}
    </yard-review>
  );
}

function Head({ task, changes }: ReviewProps): JSX.Element {
  const { project, worktree, agents } = task;
  const at = addressOf(task);
  const name = branchOf(worktree);
  return (
    <header id="review-head" class="review-head">
      <div class="heading">
        <h1 class="row">
          <a class="clip muted" href={`projects/${project.id}`}>
            {project.label}
          </a>
          <Icon name="branch" />
          <span class="clip">{name}</span>
          {changes.base && <span class="clip base">into {changes.base}</span>}
        </h1>
        <p class="summary">
          <Summary changes={changes} />
          <SandboxTag of={worktree} />
          <GivenPorts ports={worktree.ports} />
        </p>
      </div>
      <div class="row">
        {agents.slice(0, 1).map(({ id, name, ...agent }) => (
          <a class="button on-page" {...opensTerminal({ id })} href={`terminals/${id}?changes=1`}>
            <Mark {...lookOf({ id, name, ...agent })} />
            <span class="clip">{name}</span>
          </a>
        ))}
        <IconButton
          id="review-layout"
          icon="split"
          label="Show changes side by side"
          data-review="layout"
          hx-morph-skip
        />
        <IconButton icon="refresh" label="Look for changes again" data-review="reload" />
        <a class="button quiet square beside" href={`${at}/changes`} title="Open as a page" aria-label="Open as a page">
          <Icon name="external" />
        </a>
        {!worktree.main && (
          <button type="button" class="button" aria-label={`Finish ${name}`} {...opensFinish(at)}>
            <Icon name="merge" />
            Finish…
          </button>
        )}
      </div>
      {(worktree.setup === "running" || worktree.setup === "failed") && <Setup at={at} worktree={worktree} />}
      <ErrorSlot />
    </header>
  );
}

function Comments({ task }: { task: OpenWorktree }): JSX.Element {
  return (
    <form id="review-comments" class="review-comments to-agent" data-actions {...posts(`${addressOf(task)}/comments`)}>
      <ErrorSlot />
      <p id="review-status" class="hint" role="status" hx-morph-skip />
      <IconButton icon="close" label="Close this notice" class="small" data-review="quieten" />
      <div class="row wrap">
        <button type="button" class="button quiet" data-review="copy" aria-label="Copy comments">
          Copy
        </button>
        <button type="button" class="button quiet" data-review="discard" aria-label="Discard comments">
          Discard
        </button>
        <SendToAgent task={task} verb="Send" />
      </div>
    </form>
  );
}

export function Review(props: ReviewProps): JSX.Element {
  const { task, changes, files } = props;
  const more = changes.files.length - files.length;
  return (
    <>
      <Head {...props} />
      <div
        id="review-body"
        class="review-body"
        data-version={changes.version}
        data-identity={task.worktree.createdAt ?? ""}
        data-repeats
      >
        {files.length > 0 && (
          <details id="review-list" class="file-list">
            <summary class="row">
              <Icon name="command" />
              {counted(changes.changed, "file")}
              <span id="review-progress" class="hint push" hx-morph-skip />
            </summary>
            <nav aria-label="Changed files">
              <FileList files={files} conflicts={changes.conflicts} />
            </nav>
          </details>
        )}
        <div id="review-files" class="review-files">
          <SelfRunning changes={changes} />
          <section id="review-strays" class="strays" aria-label="Comments on files that are not listed" hx-morph-skip />
          {files.map((file) => (
            <FileSection file={file} changes={changes} />
          ))}
          {more > 0 && (
            <button id="review-more" type="button" class="button" data-review="all">
              Show {counted(more, "more file")}
            </button>
          )}
          {more === 0 && changes.truncated && (
            <p class="hint">There are more files than yard lists. See them with git in the worktree.</p>
          )}
          {files.length === 0 && (
            <Empty icon="changes" title={changes.merged ? `Merged into ${changes.base}` : "No changes yet"}>
              <p>
                {changes.merged
                  ? "All its work is in the base. Finish it to clear the worktree away."
                  : `What differs from ${changes.base ?? "the last commit"} shows here as it happens, whether it is committed or not.`}
              </p>
            </Empty>
          )}
        </div>
      </div>
      <Comments task={task} />
    </>
  );
}

export function UnreadableReview({ problem }: { problem: string }): JSX.Element {
  return (
    <Empty icon="warning" title="The changes cannot be shown">
      <p>
        <Prose text={problem} />
      </p>
      <button type="button" class="button" data-review="reload">
        Try again
      </button>
    </Empty>
  );
}
