/** The worktrees on a project's page. */

import type { JSX } from "hono/jsx/jsx-runtime";
import type { ProjectDetail, Worktree } from "../../src/protocol/project.ts";
import { opensShell } from "../availability.tsx";
import { Icon } from "../icon.tsx";
import { newTaskAddress } from "../launcher.tsx";
import { ErrorSlot, Field, IconButton, Item, opensDialog, postsPatiently, Submit, TextInput } from "../parts.tsx";
import { withQuery } from "../places.ts";
import { opensFinish } from "./finish.tsx";
import { FeedbackButton, PullState } from "./pull-request.tsx";
import { RefusedHosts, SandboxChoice } from "./sandbox.tsx";
import { Setup } from "./setup.tsx";
import { GivenPorts, SummarySlot } from "./summary.tsx";
import { branchOf, worktreeAddress } from "./task.ts";

function Row({ project, worktree }: { project: ProjectDetail; worktree: Worktree }): JSX.Element {
  const { id, path, main, setup, ports, notCopied } = worktree;
  const name = branchOf(worktree);
  const at = worktreeAddress(project.id, id);
  const ids = { project: project.id, worktree: main ? null : id };
  const hasSetup = !main && (project.worktreeSteps?.setup || setup !== "none" || notCopied.length > 0);
  return (
    <Item
      id={id}
      icon="branch"
      title={
        <>
          {name} <GivenPorts ports={ports} />
        </>
      }
      tags={[
        main && "main checkout",
        worktree.sandboxed && "sandboxed",
        worktree.pushed && !worktree.pullRequest && `pushed to ${worktree.pushed.remote}`,
      ]}
      detail={
        <>
          <code data-volatile>{path}</code>
          <SummarySlot at={at} />
          <PullState pull={worktree.pullRequest} />
          <RefusedHosts at={at} hosts={worktree.refused} />
          {hasSetup && <Setup at={at} worktree={worktree} />}
        </>
      }
    >
      <FeedbackButton at={at} pull={worktree.pullRequest} />
      <a class="button small" href={`${at}/changes`} aria-label={`Changes in ${name}`}>
        Changes
      </a>
      {!main && (
        <button type="button" class="button small" aria-label={`Finish ${name}`} {...opensFinish(at)}>
          Finish…
        </button>
      )}
      <button
        type="button"
        class="button small"
        aria-label={`Launch in ${name}`}
        {...opensDialog(withQuery("launch", ids))}
      >
        Launch…
      </button>
      <IconButton icon="add" label={`New shell in ${name}`} class="small" {...opensShell(ids)} />
      {!main && <IconButton icon="remove" label={`Remove ${name}`} class="small" {...opensDialog(`${at}/remove`)} />}
    </Item>
  );
}

export function Worktrees({ project }: { project: ProjectDetail }): JSX.Element {
  return (
    <section id="worktrees" class="worktrees stack">
      <div class="row">
        <h2>Worktrees</h2>
        <button type="button" class="button small push" {...opensDialog(newTaskAddress(project.id))}>
          <Icon name="agent" />
          New task…
        </button>
      </div>
      <ul id="worktree-list" class="records">
        {project.worktrees.map((worktree) => (
          <Row project={project} worktree={worktree} />
        ))}
      </ul>
      <form id="add-worktree" class="fields" data-reset {...postsPatiently(`projects/${project.id}/worktrees`)}>
        <Field label="Branch">
          <TextInput name="branch" required placeholder="New or existing" />
        </Field>
        <Field label="Starting from (optional)">
          <TextInput name="from" placeholder="HEAD" />
        </Field>
        <SandboxChoice project={project} id="worktree-sandbox" />
        <Submit plain>Create worktree</Submit>
        <ErrorSlot />
      </form>
    </section>
  );
}
