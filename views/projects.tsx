import type { JSX } from "hono/jsx/jsx-runtime";
import type { Project } from "../src/protocol/project.ts";
import type { Host } from "../src/protocol/team.ts";
import { LOCAL_HOST } from "../src/protocol/words.ts";
import { HostNotice } from "./availability.tsx";
import {
  Empty,
  ErrorSlot,
  Field,
  Item,
  opensDialog,
  PageHead,
  Prose,
  posts,
  Select,
  Submit,
  TextInput,
} from "./parts.tsx";
import { withQuery } from "./places.ts";
import { Badge, type Look } from "./status.tsx";

const TRUST_LOOKS: Record<Project["trust"], Look> = {
  trusted: { mark: "good", words: "Trusted" },
  pending: { mark: "asking", words: "Needs review" },
  changed: { mark: "asking", words: "Changed" },
  rejected: { mark: "failed", words: "Rejected" },
};

export function trustLookOf({ trust, problem }: Project): Look {
  return problem ? { mark: "failed", words: "Folder unreadable" } : TRUST_LOOKS[trust];
}

export function Projects({ projects, hosts }: { projects: Project[]; hosts: Host[] }): JSX.Element {
  const own = hosts.filter((host) => host.canOpen);
  return (
    <div class="page">
      <PageHead title="Projects" lead="Directories in which you start shells, agents, services and databases." />
      {own.length > 0 ? (
        <form id="add-project" class="panel fields" {...posts("projects")}>
          <Field label="Directory" long>
            <TextInput name="path" required placeholder="/path/to/repository" />
          </Field>
          {own.length > 1 ? (
            <Field label="Host">
              <Select name="host" value={LOCAL_HOST} options={own.map(({ id, name }) => [id, name])} />
            </Field>
          ) : (
            <input type="hidden" name="host" value={own[0]?.id} />
          )}
          <Submit>Add project</Submit>
          <ErrorSlot />
        </form>
      ) : (
        hosts[0] && <HostNotice host={hosts[0]} />
      )}
      {projects.length === 0 ? (
        <Empty icon="project" title="No projects yet">
          <p>When you add a directory, yard shows what it could run. Nothing runs until you trust it.</p>
        </Empty>
      ) : (
        <ul class="records">
          {projects.map((project) => (
            <Item
              id={project.id}
              icon="project"
              title={<a href={`projects/${project.id}`}>{project.label}</a>}
              tags={[project.host !== LOCAL_HOST && project.hostName]}
              detail={project.problem ? <Prose text={project.problem} /> : <code data-volatile>{project.path}</code>}
            >
              <Badge {...trustLookOf(project)} />
              {project.problem ? null : project.trust === "trusted" ? (
                <button
                  type="button"
                  class="button small"
                  aria-label={`Launch in ${project.label}`}
                  {...opensDialog(withQuery("launch", { project: project.id }))}
                >
                  Launch…
                </button>
              ) : (
                <a class="button small" href={`projects/${project.id}`}>
                  Review
                </a>
              )}
            </Item>
          ))}
        </ul>
      )}
    </div>
  );
}
