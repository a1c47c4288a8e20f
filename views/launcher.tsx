import type { JSX } from "hono/jsx/jsx-runtime";
import type { LaunchOption, Project, ProjectDetail, Worktree } from "../src/protocol/project.ts";
import type { Host } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { HostNotice, isUsable } from "./availability.tsx";
import { Icon } from "./icon.tsx";
import { ModeField } from "./mode-field.tsx";
import {
  Cancel,
  ErrorSlot,
  Field,
  Notice,
  type Option,
  opensTerminal,
  Prose,
  postsPatiently,
  Select,
  Sheet,
  Submit,
  TextInput,
} from "./parts.tsx";
import { withQuery } from "./places.ts";
import { SandboxChoice } from "./tasks/sandbox.tsx";

/** The choice of worktree that stands for "make one". No id looks like it. */
export const NEW_WORKTREE = "+";

/** The launcher, set for an agent on a new branch. */
export function newTaskAddress(project: string): string {
  return withQuery("launch", { project, worktree: NEW_WORKTREE, kind: "agent" });
}

/** A worktree that the branch of a new task has already, with its live terminals. */
export interface InUse {
  worktree: Worktree;
  terminals: Terminal[];
}

export interface LauncherProps {
  hosts: Host[];
  host: Host;
  projects: Project[];
  project: ProjectDetail | undefined;
  launches: LaunchOption[];
  /** Why the place could not be read. */
  problem: string | undefined;
  /** What has been filled in so far: choosing another place draws the form again. */
  form: Record<string, string | undefined>;
  inUse?: InUse;
}

function launchValue({ kind, name }: LaunchOption): string {
  return `${kind}:${name}`;
}

const REDRAW = {
  "hx-post": "launch",
  "hx-target": "#dialog",
  "hx-swap": "innerMorph",
  "hx-sync": "#dialog:replace",
  "hx-indicator": "closest form",
};

export function Launcher(props: LauncherProps): JSX.Element {
  const { hosts, host, projects, project, launches, problem, form, inUse } = props;
  const available = launches.filter((launch) => launch.available);
  const unavailable = launches.filter((launch) => !launch.available);
  const chosen =
    available.find((launch) => launchValue(launch) === form.launch) ??
    available.find(({ kind }) => kind === form.kind) ??
    available[0];
  const startsAtBranch = form.worktree === NEW_WORKTREE && !form.launch;
  const projectOptions = projects.filter((each) => each.host === host.id).map(({ id, label }): Option => [id, label]);
  return (
    <Sheet title={form.worktree === NEW_WORKTREE && chosen?.kind === "agent" ? "New task" : "Launch"}>
      <form id="launcher" class="launcher" {...postsPatiently("terminals")}>
        <div class="stack">
          <div class="fields">
            {hosts.length > 1 ? (
              <Field label="Host">
                <Select
                  id="launch-host"
                  name="host"
                  value={host.id}
                  options={hosts.map(({ id, name }) => [id, name])}
                  {...REDRAW}
                />
              </Field>
            ) : (
              <input type="hidden" name="host" value={host.id} />
            )}
            <Field label="Project">
              <Select
                id={`launch-project-${host.id}`}
                name="project"
                value={form.project}
                options={[["", "Default workspace"], ...projectOptions]}
                {...REDRAW}
              />
            </Field>
            {project?.git && <WorktreeField project={project} value={form.worktree} />}
          </div>
          {project?.git && (
            <div class="for-new-branch fields">
              <Field label="Branch">
                <TextInput
                  id="launch-branch"
                  data-keep="launch branch"
                  name="branch"
                  value={form.branch}
                  placeholder="fix-login"
                  autofocus={startsAtBranch || inUse !== undefined}
                />
              </Field>
              <Field label="Starting from (optional)">
                <TextInput
                  id="launch-from"
                  data-keep={`launch from ${project.id}`}
                  name="from"
                  value={form.from}
                  placeholder={project.worktrees.find(({ main }) => main)?.branch ?? "HEAD"}
                />
              </Field>
              <p class="hint">
                It gets a worktree of its own. With an agent and a prompt it is a task, whose branch may be left blank.
              </p>
              <SandboxChoice project={project} id="launch-sandbox" checked={"sandbox" in form} />
            </div>
          )}
          {inUse && <BranchInUse {...inUse} from={form.from} />}
          {!isUsable(host) && <HostNotice host={host} />}
          {problem && (
            <Notice>
              <p>
                <Prose text={problem} />
              </p>
            </Notice>
          )}
          {project?.error && (
            <Notice>
              <strong>
                {project.problem ? "Its folder cannot be read" : "What this project defines cannot be started"}
              </strong>
              <code>{project.error}</code>
            </Notice>
          )}
          {project && !project.problem && project.trust !== "trusted" && (
            <Notice>
              <p>
                {project.trust === "changed" ? "Its files have changed since it was trusted." : "It is not trusted."}{" "}
                <a href={`projects/${project.id}`}>Review {project.name}</a>
              </p>
            </Notice>
          )}
          {chosen && (
            <fieldset id="launch-choices">
              <legend>Start</legend>
              <div class="launches">
                {available.map((launch) => (
                  <label class="row" title={launch.command}>
                    <input
                      id={`launch-${encodeURIComponent(launchValue(launch))}`}
                      type="radio"
                      name="launch"
                      value={launchValue(launch)}
                      checked={launch === chosen}
                      autofocus={launch === chosen && !form.launch && !startsAtBranch}
                      required
                    />
                    <Icon name={launch.kind} />
                    <span class="clip">{launch.label}</span>
                  </label>
                ))}
              </div>
            </fieldset>
          )}
          {unavailable.length > 0 && <Unavailable launches={unavailable} />}
          <div class="for-agents stack">
            <Field label="First prompt (optional)">
              <textarea
                data-keep="launch prompt"
                id="launch-prompt"
                name="prompt"
                rows={3}
                placeholder="What should the agent do?"
              >
                {form.prompt}
              </textarea>
            </Field>
            <Field label="Model (optional)">
              <TextInput
                id="launch-model"
                data-keep="launch model"
                name="model"
                value={form.model}
                placeholder="The agent's own default"
              />
            </Field>
            <ModeField id="launch-mode" />
          </div>
          {chosen && (
            <Field label="Name (optional)">
              <TextInput id="launch-name" data-keep="launch name" name="name" value={form.name} />
            </Field>
          )}
          <ErrorSlot />
          <footer class="row wrap">
            <Cancel />
            {chosen && <Submit>Start</Submit>}
            {/* After Start, since Enter presses a form's first button. */}
            {chosen && inUse && (
              <button type="submit" class="button join" name="join" value={inUse.worktree.id} data-settles>
                <span class="clip">Join {inUse.worktree.branch}</span>
              </button>
            )}
          </footer>
        </div>
      </form>
    </Sheet>
  );
}

function BranchInUse({ worktree, terminals, from }: InUse & { from: string | undefined }): JSX.Element {
  return (
    <Notice>
      <p role="alert">
        <strong>{worktree.branch} has a worktree already.</strong> Name another branch for a new task, or join the work
        that is there{from && `, which does not start from ${from}`}.
      </p>
      {terminals.length > 0 && (
        <p class="row wrap">
          Running there:
          {terminals.map((terminal) => (
            <a {...opensTerminal(terminal)}>{terminal.name}</a>
          ))}
        </p>
      )}
    </Notice>
  );
}

function WorktreeField({ project, value }: { project: ProjectDetail; value: string | undefined }): JSX.Element {
  const options = project.worktrees.map(({ id, branch, path, main }): Option => [main ? "" : id, branch ?? path]);
  return (
    <Field label="Worktree">
      <Select
        id={`launch-worktree-${project.id}`}
        name="worktree"
        value={value}
        options={[...options, [NEW_WORKTREE, "New branch…"]]}
        {...REDRAW}
      />
    </Field>
  );
}

function Unavailable({ launches }: { launches: LaunchOption[] }): JSX.Element {
  return (
    <details id="launch-unavailable" class="unavailable">
      <summary class="hint">{launches.length} unavailable here</summary>
      <dl class="facts">
        {launches.map(({ label, reason }) => (
          <>
            <dt>{label}</dt>
            <dd>
              <Prose text={reason ?? ""} />
            </dd>
          </>
        ))}
      </dl>
    </details>
  );
}
