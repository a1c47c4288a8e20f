/** The steps of the Finish dialog: merge or push, hand a problem over, remove. */

import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { conflictPrompt } from "../../src/common/prompts/conflict.ts";
import { MAX_COMMIT_MESSAGE_CHARS } from "../../src/protocol/limits.ts";
import type { Worktree } from "../../src/protocol/project.ts";
import type { ChangeSummary, Problem, Pushed } from "../../src/protocol/task.ts";
import type { Terminal } from "../../src/protocol/terminal.ts";
import { Icon } from "../icon.tsx";
import {
  Cancel,
  Choice,
  ErrorSlot,
  Field,
  Notice,
  opensDialog,
  opensTerminal,
  Prose,
  posts,
  postsPatiently,
  Sheet,
} from "../parts.tsx";
import { listed } from "../places.ts";
import { SendToAgent } from "./agent-choice.tsx";
import { type Proposal, PullFields, PullState } from "./pull-request.tsx";
import { SelfRunning } from "./sandbox.tsx";
import { Summary } from "./summary.tsx";
import { addressOf, branchOf, identityOf, type OpenWorktree } from "./task.ts";

/** The page's script adds the version that this browser last showed. */
export function opensFinish(at: string): Record<string, string> {
  return { ...opensDialog(`${at}/finish`), "data-finishes": at };
}

/** Warns of comments that this browser has not sent. Its form asks the question in `data-unsent` first. */
export function Unsent({ at, worktree }: { at: string; worktree: Worktree }): JSX.Element {
  return <yard-unsent class="notice" task={at} identity={worktree.createdAt ?? ""} hidden />;
}

/** Says that a step has been done. */
export function Outcome({ children }: PropsWithChildren): JSX.Element {
  return (
    <div class="notice good" role="status">
      <Icon name="check" />
      <p>{children}</p>
    </div>
  );
}

interface FinishProps {
  task: OpenWorktree;
  changes: ChangeSummary;
  proposal?: Proposal;
  /** From the step that was just refused. */
  problem?: Problem;
  /** What that step's form held. */
  form?: Record<string, string | undefined>;
}

function foreseen({ worktree }: OpenWorktree, { base, conflicts }: ChangeSummary): Problem | undefined {
  if (!base || conflicts.length === 0) return undefined;
  const prompt = conflictPrompt(branchOf(worktree), base, listed(conflicts));
  return { kind: "conflict", files: conflicts, output: "", prompt };
}

function HandOver({ task, changes, problem, tried }: FinishProps & { problem: Problem; tried: boolean }): JSX.Element {
  const { kind, files, output, prompt } = problem;
  return (
    <form id="hand-over" class="to-agent stack" {...posts(`${addressOf(task)}/hand-over`)}>
      <Notice>
        <p role="alert">
          <strong>
            {kind === "hook"
              ? "A git hook refused."
              : kind === "check"
                ? "The check fails on the merged files."
                : `It conflicts with ${changes.base}.`}
          </strong>{" "}
          {tried ? "Nothing was changed." : "It cannot be merged until that is resolved."}
        </p>
        {(output || files.length > 0) && (
          <section class="excerpt" tabindex={0} aria-label={output ? "What it printed" : "Conflicting files"}>
            <pre>
              <span>{output || files.join("\n")}</span>
            </pre>
          </section>
        )}
        <details>
          <summary>Message for the agent</summary>
          <textarea name="text" rows={4} aria-label="Message for the agent">
            {prompt}
          </textarea>
        </details>
        <div class="row wrap">
          <SendToAgent task={task} verb="Hand over" />
        </div>
      </Notice>
      <ErrorSlot />
    </form>
  );
}

export function Finish({ task, changes, problem, proposal, form = {} }: FinishProps): JSX.Element {
  const at = addressOf(task);
  const { base, dirty } = changes;
  const changed = problem?.kind === "changed" || (form.expect ?? changes.version) !== changes.version;
  const shown = (problem?.kind === "changed" ? undefined : problem) ?? foreseen(task, changes);
  const working = task.agents.filter(({ status }) => status === "working" || status === "needs_input");
  return (
    <Sheet title={`Finish ${branchOf(task.worktree)}`}>
      <p class="summary">
        <Summary changes={changes} />
      </p>
      {changed && (
        <Notice>
          <p role="alert">
            <strong>It has changed since you looked{problem && ", so nothing was done"}.</strong>{" "}
            <a href={`${at}/changes`}>Review it again</a>
          </p>
        </Notice>
      )}
      <SelfRunning changes={changes} />
      {shown && <HandOver task={task} changes={changes} problem={shown} tried={shown === problem} />}
      {working.length > 0 && (
        <Notice>
          <p>{listed(working.map(({ name }) => name))} has not finished its turn, so the work may be half done.</p>
          <label class="row">
            <input type="checkbox" name="force" form="finish" /> Go ahead all the same
          </label>
        </Notice>
      )}
      <form
        id="finish"
        class="finish stack"
        data-unsent="Merge all the same?"
        data-verb="Merge"
        {...postsPatiently(`${at}/finish`)}
      >
        <Unsent at={at} worktree={task.worktree} />
        {/* After a refusal it stays the one that was seen: only a new look gives another. */}
        <input type="hidden" name="expect" value={form.expect ?? changes.version ?? ""} />
        {base ? (
          <fieldset class="stack" aria-label="How to merge">
            <Choice
              type="radio"
              name="method"
              value="merge"
              checked={form.method !== "squash"}
              label="Merge"
              hint={`Keeps the branch's commits, and joins them to ${base}.`}
            />
            <Choice
              type="radio"
              name="method"
              value="squash"
              checked={form.method === "squash"}
              label="Squash"
              hint={`Puts all its work on ${base} as one commit.`}
            />
          </fieldset>
        ) : (
          <p>It has no base to merge into. Switch the project's own checkout to that branch, or push this one.</p>
        )}
        <Field
          label={dirty ? "Commit message" : "Commit message (optional)"}
          hint={dirty ? "The uncommitted work is committed with it first. Your git hooks run." : "Your git hooks run."}
        >
          <textarea
            name="message"
            data-keep={`commit ${identityOf(task)}`}
            rows={3}
            maxlength={MAX_COMMIT_MESSAGE_CHARS}
            required={dirty}
            autofocus={!shown}
          >
            {form.message}
          </textarea>
        </Field>
        {proposal && base && <PullFields at={at} identity={identityOf(task)} proposal={proposal} form={form} />}
        <ErrorSlot />
        <footer class="row wrap">
          <button type="button" class="button quiet aside" {...opensDialog(`${at}/remove`)}>
            Remove…
          </button>
          {/* Not a submit button, or Enter on a choice would push. */}
          <button type="button" class="button" {...postsPatiently(`${at}/push`)}>
            <Icon name="push" />
            Push branch
          </button>
          {base && (
            <button type="submit" class={shown ? "button" : "button primary"}>
              <Icon name="merge" />
              <span class="clip">Merge into {base}</span>
            </button>
          )}
        </footer>
      </form>
    </Sheet>
  );
}

export function PushedSheet(props: Pushed): JSX.Element {
  const { branch, remote, pullRequest, pullRequestError } = props;
  const url = pullRequest?.url ?? props.url;
  return (
    <Sheet title={`Finish ${branch}`}>
      <Outcome>
        Pushed {branch} to {remote}. The worktree stays until you remove it.
      </Outcome>
      <PullState pull={pullRequest} />
      {pullRequestError && (
        <Notice>
          <p role="alert">
            The pull request is not confirmed. <Prose text={pullRequestError} />
          </p>
        </Notice>
      )}
      <footer class="row wrap">
        <Cancel label="Done" />
        {url && (
          <a class="button primary" href={url} target="_blank" rel="noreferrer" title={url}>
            <Icon name="external" />
            <span class="clip">Continue at {new URL(url).host}</span>
          </a>
        )}
      </footer>
    </Sheet>
  );
}

export function HandedOver({ agent }: { agent: Terminal }): JSX.Element {
  return (
    <Sheet title={`Finish ${branchOf(agent)}`}>
      <Outcome>Handed over to {agent.name}. Finish the branch once it is done.</Outcome>
      <footer class="row wrap">
        <Cancel label="Done" />
        <a class="button primary" {...opensTerminal(agent)}>
          <span class="clip">Watch {agent.name}</span>
        </a>
      </footer>
    </Sheet>
  );
}
