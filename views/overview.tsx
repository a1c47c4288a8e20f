import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Task } from "../src/protocol/backlog.ts";
import type { Page } from "../src/protocol/common.ts";
import type { Project } from "../src/protocol/project.ts";
import type { Host, Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { LOCAL_HOST } from "../src/protocol/words.ts";
import { defaultHost, HostNotice, HostProblem, isUsable, opensShell } from "./availability.tsx";
import { BacklogList } from "./backlog.tsx";
import { Card, WaitingCard, type WaitingContent } from "./card.tsx";
import { Icon } from "./icon.tsx";
import { newTaskAddress } from "./launcher.tsx";
import { Empty, ErrorSlot, IconButton, Item, opensDialog, opensTerminal, PageHead, Time } from "./parts.tsx";
import { canRead, describePlace, fullNameOf, type PlaceGroup, placeOf, withQuery } from "./places.ts";
import { Interrupted } from "./resume.tsx";
import { PlaceName } from "./sidebar.tsx";
import { Badge, lookOf } from "./status.tsx";
import { taskAddressOf } from "./tasks/task.ts";
import { Tags } from "./terminal-parts.tsx";

/** The first of some terminals, with the number left out. */
export interface CardList {
  shown: Terminal[];
  more: number;
}

export interface OverviewProps {
  admin: boolean;
  hosts: Host[];
  projects: Project[];
  waiting: { cards: { terminal: Terminal; content: WaitingContent }[]; more: number };
  places: (PlaceGroup & CardList)[];
  ended: CardList;
  interrupted: { terminals: Terminal[]; more: boolean };
  previews: Record<string, string>;
  shares: Share[];
  query: string | undefined;
  tasks: Page<Task>;
  results: Child;
}

export function Overview(props: OverviewProps): JSX.Element {
  const { admin, hosts, projects, waiting, places, ended, interrupted, previews, shares, query, results } = props;
  const host = defaultHost(hosts);
  const empty = places.length === 0 && waiting.cards.length === 0 && props.tasks.items.length === 0;
  const usable = new Set(hosts.filter(isUsable).map(({ id }) => id));
  const troubled = hosts.filter(
    ({ id, state, canOpen, enabled }) => canOpen && (state === "unreachable" || (id === LOCAL_HOST && !enabled)),
  );
  return (
    <div id="overview" class="page wide">
      <PageHead title="Overview">
        {(!empty || ended.shown.length > 0) && <SearchBox query={query} />}
        {host && !empty && <Starters host={host} />}
      </PageHead>
      <div id="results" class="results stack" aria-live="polite" hx-morph-skip>
        {results}
      </div>
      {(host || !empty) && troubled.map((host) => <HostNotice host={host} />)}
      <BacklogList tasks={props.tasks.items} more={props.tasks.next !== null} previews={previews} />
      {waiting.cards.length > 0 && (
        <section id="waiting" class="stack" aria-labelledby="waiting-title">
          <h2 id="waiting-title" class="section-head row">
            Needs you
          </h2>
          <div id="waiting-cards" class="cards large" data-keeps-order>
            {waiting.cards.map((card) => (
              <WaitingCard {...card} task={taskAddressOf(card.terminal, projects)} />
            ))}
          </div>
          <More count={waiting.more} group="waiting" />
        </section>
      )}
      {interrupted.terminals.length > 0 && <Interrupted {...interrupted} />}
      <div id="groups" class="groups">
        <div id="group-list">
          {places.map((place) => (
            <section id={`place-${place.key}`} class="stack" style={`--cards: ${place.shown.length}`}>
              <div class="section-head row">
                <h2 class="row">
                  <Icon name={place.ids.project ? "project" : "folder"} />
                  <PlaceName place={place} />
                </h2>
                {place.shown.some((terminal) => usable.has(terminal.host)) && (
                  <IconButton
                    icon="add"
                    label={`New shell in ${describePlace(place)}`}
                    class="small"
                    {...opensShell(place.ids)}
                  />
                )}
              </div>
              <ErrorSlot />
              <div id={`cards-${place.key}`} class="cards" data-keeps-order>
                {place.shown.map((terminal) => (
                  <Card
                    admin={admin}
                    shares={shares}
                    terminal={terminal}
                    preview={previews[terminal.id]}
                    task={taskAddressOf(terminal, projects)}
                  />
                ))}
              </div>
              <More count={place.more} group={place.key} />
            </section>
          ))}
        </div>
      </div>
      {empty && <NothingRunning hosts={hosts} projects={projects} />}
      {ended.shown.length > 0 && <Ended {...ended} shares={shares} />}
    </div>
  );
}

function SearchBox({ query }: { query: string | undefined }): JSX.Element {
  return (
    <search class="search">
      <Icon name="search" />
      <input
        id="search"
        type="search"
        name="q"
        value={query}
        maxlength={500}
        autocomplete="off"
        aria-label="Search all terminals"
        placeholder="Search all terminals"
        hx-get="search"
        hx-trigger="input delay:200ms, search"
        hx-target="#results"
        hx-sync="replace"
      />
    </search>
  );
}

function Starters({ host }: { host: Host }): JSX.Element {
  return (
    <div id="starters" class="row">
      <button type="button" class="button" {...opensDialog("launch")}>
        <Icon name="launch" />
        Launch…
      </button>
      <button type="button" class="button primary" data-shortcut="newTerminal" {...opensShell({ host: host.id })}>
        <Icon name="add" />
        New shell
      </button>
    </div>
  );
}

function More({ count, group, at = "" }: { count: number; group: string; at?: string }): JSX.Element | null {
  if (count === 0) return null;
  return (
    <p>
      <a href={withQuery("./", { all: group }) + at}>Show {count} more</a>
    </p>
  );
}

function NothingRunning({ hosts, projects: [project] }: Pick<OverviewProps, "hosts" | "projects">): JSX.Element {
  const host = defaultHost(hosts);
  if (host) {
    return (
      <Empty icon="shell" title="No terminals are running">
        <p>A terminal keeps running when you close this page, and is there again on any device.</p>
        <Starters host={host} />
        <ErrorSlot />
        {project ? (
          <button type="button" class="button" {...opensDialog(newTaskAddress(project.id))}>
            <Icon name="agent" />
            New task…
          </button>
        ) : (
          <p class="hint">
            To put agents on their own branches, <a href="projects">add a project</a>.
          </p>
        )}
      </Empty>
    );
  }
  const nearest = hosts.find(({ canOpen }) => canOpen) ?? hosts[0];
  const title = !nearest?.canOpen
    ? "Nothing is shared with you yet"
    : nearest.state === "online"
      ? "Terminals are disabled"
      : "No host is answering";
  return (
    <Empty icon="lock" title={title}>
      {nearest ? <HostProblem host={nearest} /> : <p>Ask an administrator to share a terminal with you.</p>}
    </Empty>
  );
}

function Ended({ shown, more, shares }: CardList & { shares: Share[] }): JSX.Element {
  return (
    <details id="ended" class="ended" open>
      <summary>Recently ended</summary>
      <ul class="records">
        {shown.map((terminal) => (
          <Item
            id={terminal.id}
            icon={terminal.kind}
            title={canRead(terminal) ? <a {...opensTerminal(terminal)}>{fullNameOf(terminal)}</a> : terminal.name}
            detail={
              <>
                {describePlace(placeOf(terminal))} · <Time at={terminal.endedAt ?? terminal.createdAt} />
              </>
            }
          >
            <span class="row hint">
              <Tags terminal={{ ...terminal, keep: false }} shares={shares} />
            </span>
            <Badge {...lookOf(terminal)} />
          </Item>
        ))}
      </ul>
      <More count={more} group="ended" at="#ended" />
    </details>
  );
}
