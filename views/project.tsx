import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { LaunchOption, Project, ProjectDetail } from "../src/protocol/project.ts";
import { opensShell } from "./availability.tsx";
import { Icon } from "./icon.tsx";
import { Empty, ErrorSlot, Item, Notice, opensDialog, PageHead, Prose, posts, Remove } from "./parts.tsx";
import { withQuery } from "./places.ts";
import { trustLookOf } from "./projects.tsx";
import { Badge } from "./status.tsx";
import { Worktrees } from "./tasks/worktrees.tsx";

const REVIEWS = {
  pending: ["Do you trust this project?", "Read what it could run, below. Nothing starts here until you trust it."],
  changed: [
    "Its files have changed since you trusted it",
    "Shells and built-in agents still start. Whatever these files define is refused until you trust them again.",
  ],
  rejected: ["This project was rejected", "Nothing starts here. Read what it could run, below, before you trust it."],
} as const;

function Head({ project, children }: PropsWithChildren<{ project: Project }>): JSX.Element {
  const lead = (
    <span data-volatile>
      {project.path} on {project.hostName}
    </span>
  );
  return (
    <PageHead title={project.label} lead={lead}>
      {children}
    </PageHead>
  );
}

export function ProjectPage({ project }: { project: ProjectDetail }): JSX.Element {
  const { id, trust } = project;
  const startable = trust === "trusted" || trust === "changed";
  return (
    <div class="page">
      <Head project={project}>
        <Badge {...trustLookOf(project)} />
        {startable && (
          <div class="row push">
            <button type="button" class="button" data-shortcut="newTerminal" {...opensShell({ project: id })}>
              <Icon name="add" />
              New shell
            </button>
            <button type="button" class="button primary" {...opensDialog(withQuery("launch", { project: id }))}>
              <Icon name="launch" />
              Launch…
            </button>
          </div>
        )}
      </Head>
      {project.label !== project.name && (
        <Notice>
          <p>
            Another project is also called {project.name}, so commands need an id or a path to tell them apart. You can
            rename either.
          </p>
        </Notice>
      )}
      {project.error && (
        <Notice>
          <strong>The manifest cannot be used</strong>
          <code>{project.error}</code>
          <p>Mend the file, then reload this page.</p>
        </Notice>
      )}
      {trust !== "trusted" && (
        <section id="review" class="panel stack">
          <div>
            <h2>{REVIEWS[trust][0]}</h2>
            <p class="muted">{REVIEWS[trust][1]}</p>
          </div>
          {project.diff && <Diff diff={project.diff} />}
          <div class="row">
            <button
              type="button"
              class="button primary"
              {...posts(withQuery(`projects/${id}/trust`, { manifestHash: project.manifestHash }))}
            >
              Trust project
            </button>
            {trust !== "rejected" && (
              <button type="button" class="button" {...posts(`projects/${id}/reject`)}>
                Reject
              </button>
            )}
          </div>
          <ErrorSlot />
        </section>
      )}
      {startable && project.git && <Worktrees project={project} />}
      <Launches project={project} />
      {project.files.length > 0 && (
        <section id={`files-${trust}`} class="stack">
          <h2>Files that trust covers</h2>
          {project.files.map(({ path, text }) => (
            <details class="file" open={!startable}>
              <summary>{path}</summary>
              <pre>
                <span>{text}</span>
              </pre>
            </details>
          ))}
        </section>
      )}
      <Removal project={project} />
    </div>
  );
}

/** A project whose directory or host cannot be read can still be removed. */
export function UnreadableProject({ project, problem }: { project: Project; problem: string }): JSX.Element {
  return (
    <div class="page">
      <Head project={project}>{project.problem && <Badge {...trustLookOf(project)} />}</Head>
      <Notice>
        <p>
          <Prose text={problem} />
        </p>
      </Notice>
      <Removal project={project} />
    </div>
  );
}

export function RemovedProject(): JSX.Element {
  return (
    <Empty icon="project" title="This project was removed">
      <p>
        <a href="projects">See the other projects</a>
      </p>
    </Empty>
  );
}

function Removal({ project: { id, label: name, trust } }: { project: Project }): JSX.Element {
  return (
    <div id="removal" class="stack">
      <div class="row wrap">
        <button type="button" class="button small" {...opensDialog(`projects/${id}/rename`)}>
          Rename project
        </button>
        {trust === "trusted" && (
          <button type="button" class="button small" {...posts(`projects/${id}/reject`)}>
            Withdraw trust
          </button>
        )}
        <Remove
          url={`projects/${id}/remove`}
          verb="Remove project"
          name={name}
          question={`Remove ${name} from yard? yard forgets that it was trusted, and tokens that are limited to it stop working. Its files and worktrees stay where they are.`}
        />
      </div>
      <ErrorSlot />
    </div>
  );
}

function Diff({ diff }: { diff: string }): JSX.Element {
  return (
    <details class="file" open>
      <summary>What changed</summary>
      <pre>
        {diff
          .trimEnd()
          .split(/\r?\n/)
          .map((line) => {
            if (line.startsWith("+")) return <ins>{line}</ins>;
            if (line.startsWith("-")) return <del>{line}</del>;
            return <span class={line.startsWith(" ") ? undefined : "muted"}>{line}</span>;
          })}
      </pre>
    </details>
  );
}

function isBuiltIn({ kind, name, label }: LaunchOption): boolean {
  return kind === "agent" && label !== name;
}

function Launches({ project }: { project: ProjectDetail }): JSX.Element {
  const shells = project.launches.filter(({ kind, available }) => kind === "shell" && available);
  return (
    <section id="launches" class="stack">
      <h2>What it could run</h2>
      <ul class="records">
        {project.launches
          .filter(({ kind }) => kind !== "shell")
          // What the project itself defines comes before the agents that any project has.
          .sort((a, b) => Number(isBuiltIn(a)) - Number(isBuiltIn(b)) || Number(b.available) - Number(a.available))
          .map(({ kind, label, command, reason, code }) => (
            <Item
              icon={kind}
              title={label}
              tags={[kind]}
              detail={
                <>
                  <code>{command}</code>
                  {/* The review above has said that trust is missing. */}
                  {reason && code !== "untrusted_project" && (
                    <div>
                      <Prose text={reason} />
                    </div>
                  )}
                </>
              }
            />
          ))}
        <Item
          icon="shell"
          title="Shells"
          detail={shells.map(({ label }) => label).join(", ") || "Your own, once the project is trusted."}
        />
      </ul>
    </section>
  );
}
