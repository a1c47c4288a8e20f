import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { needOf, needsYou } from "../src/common/needs/needs.ts";
import type { Project } from "../src/protocol/project.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Icon, type IconName } from "./icon.tsx";
import { IconButton, opensDialog, opensTerminal, TerminalLabel } from "./parts.tsx";
import { canRead, describePlace, groupByPlace, type PlaceGroup, placeOf, withQuery } from "./places.ts";
import { lookOf, Mark } from "./status.tsx";

/** Beyond this many in one place, the switcher finds a terminal sooner than scrolling does. */
const ROWS_PER_PLACE = 20;

interface SidebarProps {
  context: { terminals: Terminal[]; projects: Project[]; path: string };
}

export function Brand(): JSX.Element {
  return (
    <a class="brand row" href="./">
      <img src="static/icon.svg" alt="" />
      yard
    </a>
  );
}

export function Sidebar({ context: { terminals, projects, path } }: SidebarProps): JSX.Element {
  const waiting = terminals.filter(needsYou).length;
  const failed = terminals.some((terminal) => needOf(terminal) === "failed");
  const [section, id] = path.split("/");
  const viewed = terminals.find((terminal) => section === "terminals" && terminal.id === id);
  const ids = viewed ? placeOf(viewed).ids : { project: section === "projects" ? id : null };
  return (
    <>
      <button type="button" class="skip button" data-action="skip">
        Skip to content
      </button>
      <header class="row">
        <Brand />
        <IconButton icon="launch" label="Launch…" class="push" {...opensDialog(withQuery("launch", ids))} />
      </header>
      <ul>
        <Section href="./" icon="overview" current={section === ""}>
          Overview
          {waiting > 0 && (
            <span class={failed ? "count failed push" : "count push"}>
              {waiting}
              <span class="sr-only"> waiting for you</span>
            </span>
          )}
        </Section>
        <Section href="projects" icon="project" current={section === "projects"}>
          Projects
        </Section>
        <li>
          <button type="button" class="nav-item" data-shortcut="switcher" data-action="switcher" aria-haspopup="dialog">
            <Icon name="search" />
            Go to…
            <kbd class="push wide-only">
              <yard-keys name="switcher" />
            </kbd>
          </button>
        </li>
      </ul>
      <div id="places" class="places">
        {groupByPlace(terminals.filter(canRead), projects).map((place) => (
          <PlaceList place={place} viewed={viewed} />
        ))}
      </div>
      <ul>
        <Section href="settings" icon="settings" current={section === "settings"}>
          Settings
        </Section>
      </ul>
    </>
  );
}

function Section(props: PropsWithChildren<{ href: string; icon: IconName; current: boolean }>): JSX.Element {
  return (
    <li>
      <a class="nav-item" href={props.href} aria-current={props.current ? "page" : undefined}>
        <Icon name={props.icon} />
        {props.children}
      </a>
    </li>
  );
}

export function PlaceName({ place }: { place: PlaceGroup }): JSX.Element {
  const { ids, name, branch, hostName } = place;
  return (
    <>
      {ids.project ? (
        <a class={branch ? "clip before-branch" : "clip"} href={`projects/${ids.project}`}>
          {name}
        </a>
      ) : (
        <span class="clip">{name}</span>
      )}
      {branch && <Icon name="branch" />}
      {branch && <span class="clip">{branch}</span>}
      {hostName && <Icon name="host" />}
      {hostName && <span class="clip">{hostName}</span>}
    </>
  );
}

function PlaceList({ place, viewed }: { place: PlaceGroup; viewed?: Terminal }): JSX.Element {
  const shown = place.terminals.filter((terminal, index) => index < ROWS_PER_PLACE || terminal === viewed);
  const more = place.terminals.length - shown.length;
  return (
    <div id={`side-place-${place.key}`}>
      <h2 class="row" title={describePlace(place)}>
        <PlaceName place={place} />
      </h2>
      <ul>
        {shown.map((terminal) => (
          <li id={`side-${terminal.id}`}>
            <a class="nav-item" aria-current={terminal === viewed ? "page" : undefined} {...opensTerminal(terminal)}>
              <Mark {...lookOf(terminal)} />
              <TerminalLabel terminal={terminal} />
            </a>
          </li>
        ))}
        {more > 0 && (
          <li>
            <button type="button" class="nav-item muted" data-action="switcher" aria-haspopup="dialog">
              <Icon name="more" />
              {more} more
            </button>
          </li>
        )}
        {shown.length === 0 && (
          <li>
            <button
              type="button"
              class="nav-item muted"
              aria-label={`Launch in ${place.name}`}
              {...opensDialog(withQuery("launch", place.ids))}
            >
              <Icon name="add" />
              Launch…
            </button>
          </li>
        )}
      </ul>
    </div>
  );
}
