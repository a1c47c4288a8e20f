import type { JSX } from "hono/jsx/jsx-runtime";
import type { Project } from "../src/protocol/project.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { opensShell } from "./availability.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { newTaskAddress } from "./launcher.tsx";
import { ErrorSlot, opensDialog, opensTerminal, posts, TerminalLabel } from "./parts.tsx";
import { describePlace, type PlaceIds, placeOf, withQuery } from "./places.ts";
import { resumeVerb } from "./resume.tsx";
import { SECTIONS } from "./settings/section.tsx";
import { lookOf, Mark } from "./status.tsx";
import { opensFinish } from "./tasks/finish.tsx";
import { taskAddressOf } from "./tasks/task.ts";

const PAGES: [href: string, icon: IconName, label: string][] = [
  ["./", "overview", "Overview"],
  ["projects", "project", "Projects"],
  ["settings", "settings", "Settings"],
  ...Object.entries(SECTIONS)
    .slice(1)
    .map(([name, href]): [string, IconName, string] => [href, "settings", `Settings: ${name}`]),
];

const OPTION = { class: "nav-item", role: "option", tabindex: -1 } as const;

/** It is in the page from the start, so that what is typed right after its shortcut can never reach a terminal. */
export function Switcher(): JSX.Element {
  return (
    <dialog id="switcher" class="dialog switcher" aria-label="Switcher">
      <input
        role="combobox"
        aria-controls="options"
        aria-expanded="true"
        aria-autocomplete="list"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <div id="options" role="listbox" aria-label="Matches" tabindex={-1} />
      <span id="action-icon" hidden>
        <Icon name="command" />
      </span>
      <p id="no-options" class="hint" role="status" hidden>
        Nothing matches.
      </p>
      <ErrorSlot />
      <p class="hint legend wide-only">
        <span>
          <kbd>↑</kbd> <kbd>↓</kbd> choose
        </span>{" "}
        <span>
          <kbd>Enter</kbd> open
        </span>{" "}
        <span>
          <kbd>Esc</kbd> close
        </span>
      </p>
    </dialog>
  );
}

/** What the terminal's page offers only inside a dialog or a tab. The page's script adds its visible buttons. */
function TerminalActions({ terminal }: { terminal: Terminal }): JSX.Element | null {
  const { id, access, state, kind, keep } = terminal;
  if (access !== "owner") return null;
  return (
    <>
      {isLive(state) && kind !== "agent" && (
        <button
          id="option-keep"
          type="button"
          {...OPTION}
          {...posts(withQuery(`terminals/${id}/keep`, { keep: !keep }))}
        >
          <Icon name="keep" />
          {keep ? "Let this terminal expire when idle" : "Keep this terminal"}
        </button>
      )}
      <a id="option-audit" href={withQuery(SECTIONS.Audit, { terminal: id })} {...OPTION}>
        <Icon name="audit" />
        Audit trail of this terminal
      </a>
      {isLive(state) && (
        <button id="option-close" type="button" {...OPTION} {...posts(`terminals/${id}/close`)}>
          <Icon name="close" />
          Close this terminal
        </button>
      )}
    </>
  );
}

/** Review and Finish for each worktree that has a terminal, and a new task in each project. */
function TaskActions({ terminals, projects }: Pick<OptionsProps, "terminals" | "projects">): JSX.Element {
  const tasks = new Map(terminals.map((terminal) => [taskAddressOf(terminal, projects), placeOf(terminal)]));
  return (
    <>
      {[...tasks].map(
        ([at, place]) =>
          at && (
            <>
              <a id={`option-changes-${place.key}`} href={`${at}/changes`} data-words="review diff" {...OPTION}>
                <Icon name="changes" />
                <span class="clip">Changes in {describePlace(place)}</span>
              </a>
              <button
                id={`option-finish-${place.key}`}
                type="button"
                data-words="merge squash push remove"
                {...OPTION}
                {...opensFinish(at)}
              >
                <Icon name="merge" />
                <span class="clip">Finish {describePlace(place)}…</span>
              </button>
            </>
          ),
      )}
      {projects
        .filter(({ trust }) => trust === "trusted")
        .map(({ id, label }) => (
          <button
            id={`option-task-${id}`}
            type="button"
            data-words="branch worktree"
            {...OPTION}
            {...opensDialog(newTaskAddress(id))}
          >
            <Icon name="agent" />
            <span class="clip">New task in {label}…</span>
          </button>
        ))}
    </>
  );
}

interface OptionsProps {
  terminals: Terminal[];
  projects: Project[];
  /** They are for the other half of a split, and offer a new shell in this place. */
  beside?: PlaceIds;
  /** The terminal whose page this is. */
  active?: Terminal;
  /** Ended ones that can be started again. */
  ended?: Terminal[];
}

export function SwitcherOptions({ terminals, projects, beside, active, ended = [] }: OptionsProps): JSX.Element {
  return (
    <>
      {terminals.map((terminal) => (
        <a id={`option-${terminal.id}`} data-words={terminal.cwd} {...OPTION} {...opensTerminal(terminal)}>
          <Mark {...lookOf(terminal)} />
          <TerminalLabel terminal={terminal} /> <span class="hint clip push">{describePlace(placeOf(terminal))}</span>
        </a>
      ))}
      {beside ? (
        <button id="option-new" type="button" {...OPTION} {...opensShell(beside)}>
          <Icon name="add" />
          New shell
        </button>
      ) : (
        <>
          <hr id="page-actions" hidden />
          {active && <TerminalActions terminal={active} />}
          <button id="option-launch" type="button" {...OPTION} {...opensDialog("launch")}>
            <Icon name="launch" />
            Launch…
          </button>
          <button id="option-shortcuts" type="button" {...OPTION} {...opensDialog("shortcuts")}>
            <Icon name="command" />
            Keyboard shortcuts
          </button>
          {ended.map((terminal) => (
            <button
              id={`option-resume-${terminal.id}`}
              type="button"
              {...OPTION}
              {...posts(`terminals/${terminal.id}/resume`)}
            >
              <Icon name="resume" />
              <span class="clip">
                {resumeVerb(terminal)}: {terminal.name}
              </span>{" "}
              <span class="hint clip push">{describePlace(placeOf(terminal))}</span>
            </button>
          ))}
          {PAGES.map(([href, icon, label], index) => (
            <a id={`option-page-${index}`} href={href} {...OPTION}>
              <Icon name={icon} />
              {label}
            </a>
          ))}
          <TaskActions terminals={terminals} projects={projects} />
        </>
      )}
    </>
  );
}
