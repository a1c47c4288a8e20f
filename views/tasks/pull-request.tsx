/** A pull request: its state, the form that opens it, and what has come back. */
import type { JSX } from "hono/jsx/jsx-runtime";
import { pullWords } from "../../src/common/prompts/feedback.ts";
import type { FeedbackItem, PullRequest } from "../../src/protocol/forge.ts";
import { Cancel, Choice, ErrorSlot, Field, opensDialog, postsPatiently, Sheet, Time } from "../parts.tsx";

export function PullState({ pull }: { pull: PullRequest | undefined }): JSX.Element | null {
  if (!pull) return null;
  return (
    <span class="pull-state">
      <a href={pull.url} target="_blank" rel="noreferrer">
        {pullWords(pull)}
      </a>
      {pull.error && (
        <span class="hint" title={pull.error}>
          {" "}
          as of <Time at={pull.checkedAt} />: it could not be refreshed
        </span>
      )}
    </span>
  );
}

export function FeedbackButton({ at, pull }: { at: string; pull: PullRequest | undefined }): JSX.Element | null {
  if (!pull?.pending) return null;
  return (
    <button type="button" class="button small primary" {...opensDialog(`${at}/feedback`)}>
      Feedback…
    </button>
  );
}

export interface Proposal {
  pullRequest: PullRequest | null;
  title: string;
  body: string;
}

/** Inside the Finish form. An open pull request's text is left to the forge, where others may have edited it. */
export function PullFields({
  at,
  identity,
  proposal: { pullRequest, title, body },
  form,
}: {
  at: string;
  identity: string;
  proposal: Proposal;
  form: Record<string, string | undefined>;
}): JSX.Element {
  const push = (label: string): JSX.Element => (
    <button type="button" class="button push" {...postsPatiently(`${at}/push?pr=on`)}>
      {label}
    </button>
  );
  if (pullRequest?.state === "open")
    return (
      <p class="row wrap">
        <PullState pull={pullRequest} />
        {push("Update pull request")}
      </p>
    );
  return (
    <details class="proposal">
      <summary>Open a pull request instead</summary>
      <div class="stack">
        <Field label="Title">
          {/* In an input, Enter would submit the form, which merges. */}
          <textarea name="title" rows={1} maxlength={256} data-keep={`pull title ${identity}`}>
            {form.title ?? title}
          </textarea>
        </Field>
        <Field label="Description">
          <textarea name="body" rows={5} data-keep={`pull body ${identity}`}>
            {form.body ?? body}
          </textarea>
        </Field>
        <div class="row wrap">
          <Choice name="draft" checked={"draft" in form} label="As a draft" hint="Nobody is asked to review it yet." />
          {push("Open pull request")}
        </div>
      </div>
    </details>
  );
}

export function FeedbackSheet({ at, items }: { at: string; items: FeedbackItem[] }): JSX.Element {
  return (
    <Sheet title="Feedback on the pull request">
      <form class="stack" {...postsPatiently(`${at}/feedback`)}>
        <p>
          {items.length > 0 ? "Others wrote this. The agent gets it only if you say so." : "There is no new feedback."}
        </p>
        {items.map(({ kind, subject, text }) => (
          <div class="stack">
            <h3 class="plain-text">
              {kind === "job" ? "Failed job" : "Comment on"} {subject}
            </h3>
            <p class={`plain-text feedback feedback-${kind}`}>{text}</p>
          </div>
        ))}
        <input type="hidden" name="items" value={items.map(({ id }) => id).join(" ")} />
        <ErrorSlot />
        <footer class="row wrap">
          <Cancel label="Close" />
          {items.length > 0 && (
            <button type="submit" class="button primary">
              Give it to the agent
            </button>
          )}
        </footer>
      </form>
    </Sheet>
  );
}
