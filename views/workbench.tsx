/** The terminal page: tabs above a stage of panes. */

import type { JSX } from "hono/jsx/jsx-runtime";
import { needsYou } from "../src/common/needs/needs.ts";
import type { Host, Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { isAgent, QuestionPanel } from "./answering.tsx";
import { opensShell } from "./availability.tsx";
import { MenuButton } from "./document.tsx";
import { Icon } from "./icon.tsx";
import { formatBytes, IconButton, opensDialog, opensTerminal, posts, TerminalLabel } from "./parts.tsx";
import { fullNameOf, labelOf, placeOf } from "./places.ts";
import { PortsSlot } from "./ports.tsx";
import { ResumePanel } from "./resume.tsx";
import { PlaceName } from "./sidebar.tsx";
import { lookOf, Mark } from "./status.tsx";
import { SummarySlot } from "./tasks/summary.tsx";
import { CloseButton, sharingOf, Tags } from "./terminal-parts.tsx";

export interface WorkbenchProps {
  terminal: Terminal;
  /** The other half of a split. */
  beside: Terminal | undefined;
  tabs: Terminal[];
  hosts: Host[];
  shares: Share[];
  /** The address of its worktree, for a reader who may manage that. */
  task: string | undefined;
  changesOpen: boolean;
}

/** How long the terminal outlives its viewers, in milliseconds; 0 for ever. */
function idleTimeoutOf(terminal: Terminal, hosts: Host[]): number | undefined {
  if (terminal.keep || terminal.kind === "agent") return 0;
  return hosts.find((host) => host.id === terminal.host)?.idleTimeoutMs ?? undefined;
}

export function Workbench({ terminal, beside, tabs, hosts, shares, task, changesOpen }: WorkbenchProps): JSX.Element {
  const place = placeOf(terminal);
  const owned = terminal.access === "owner";
  const canOpen = hosts.some((host) => host.id === terminal.host && host.canOpen);
  const sharing = sharingOf(terminal, shares);
  const at = `terminals/${terminal.id}`;
  return (
    <>
      <h1 class="sr-only">{labelOf(terminal).main}</h1>
      <div class="tabbar row">
        <MenuButton />
        <nav aria-label="Tabs">
          <ul id="tabs" class="tabs">
            {tabs.map((tab) => (
              <li id={`tab-${tab.id}`} class="tab">
                <a
                  class="row"
                  title={[tab.name, tab.cwd, tab.title].filter(Boolean).join("\n")}
                  aria-current={tab.id === terminal.id ? "page" : undefined}
                  data-shown={tab.id === beside?.id ? "" : undefined}
                  data-label={labelOf(tab).main}
                  data-renamable={tab.access === "owner" ? "" : undefined}
                  data-idle-timeout={idleTimeoutOf(tab, hosts)}
                  {...opensTerminal(tab)}
                >
                  <Mark {...lookOf(tab)} />
                  <TerminalLabel terminal={tab} />
                </a>
                {isLive(tab.state) ? (
                  tab.access === "owner" && <CloseButton terminal={tab} />
                ) : (
                  <IconButton
                    icon="close"
                    label={`Close ${fullNameOf(tab)}`}
                    class="small"
                    {...(needsYou(tab)
                      ? posts(`terminals/${tab.id}/seen?leave=1`)
                      : { "data-action": "leave", value: tab.id })}
                  />
                )}
              </li>
            ))}
          </ul>
        </nav>
        {canOpen && (
          <IconButton id="new" icon="add" label="New shell" data-shortcut="newTerminal" {...opensShell(place.ids)} />
        )}
        <span class="push" />
        {isAgent(terminal) && (
          <a id="to-conversation" class="button quiet" href={`${at}/conversation`}>
            Chat
          </a>
        )}
        {task && (
          <button
            id="changes"
            type="button"
            class="button quiet changes-button"
            aria-label="Changes"
            aria-pressed={String(changesOpen)}
            data-action="changes"
            value={task}
          >
            <Icon name="changes" />
            <span class="wide-only">Changes</span>
          </button>
        )}
        {owned && (
          <IconButton id="rename" icon="rename" label="Rename" class="wide-only" {...opensDialog(`${at}/rename`)} />
        )}
        <IconButton
          id="split"
          icon="split"
          label="Side by side"
          class="wide-only"
          aria-pressed={String(Boolean(beside))}
          data-action="split"
          data-shortcut="split"
        />
        {owned && (isLive(terminal.state) || sharing) && (
          <IconButton
            id="share"
            icon="people"
            label="Share"
            class={sharing && "shared"}
            aria-description={sharing || undefined}
            {...opensDialog(`${at}/share`)}
          />
        )}
        <IconButton id="details" icon="more" label="Details" {...opensDialog(`${at}/details`)} />
      </div>
      <div class="context row">
        <PlaceName place={place} />
        <Icon name="folder" />
        <span class="clip" data-volatile>
          {terminal.cwd}
        </span>
        {task && !changesOpen && <SummarySlot at={task} brief />}
        <PortsSlot terminal={terminal} />
        <span class="push" />
        {terminal.kind === "agent" && (
          <span class="clip">
            {terminal.provider} · {lookOf(terminal).words} · {formatBytes(terminal.outputBytes)} · visible terminal
            output only
          </span>
        )}
        <Tags terminal={terminal} shares={shares} />
      </div>
      <QuestionPanel terminal={terminal} />
      <ResumePanel terminal={terminal} />
    </>
  );
}

/** A guest has one terminal and no way to any other page. */
export function GuestBar({ terminal }: { terminal: Terminal }): JSX.Element {
  return (
    <>
      {" "}
      <div class="tabbar guest row">
        <Mark {...lookOf(terminal)} />
        <h1 class="clip">{terminal.name}</h1>
        <span class="hint clip push">
          Shared by {terminal.ownerName}. You may {terminal.access === "drive" ? "watch and type" : "watch"}.
        </span>
      </div>
      <QuestionPanel terminal={terminal} />
    </>
  );
}

export function Pane({
  terminal,
  hosts,
  role,
  hidden,
}: {
  terminal: Terminal;
  role: string;
  hosts: Host[];
  hidden?: boolean;
}): JSX.Element {
  return (
    <div id={`pane-${terminal.id}`} class="pane" data-pane={terminal.id} hidden={hidden}>
      <yard-terminal
        id={`island-${terminal.id}`}
        terminal={terminal.id}
        label={labelOf(terminal).main}
        idle-timeout={idleTimeoutOf(terminal, hosts)}
        reader={role}
        agent={terminal.kind === "agent" ? "" : undefined}
        shared-by={terminal.access === "owner" ? undefined : terminal.ownerName}
        watch={terminal.access === "watch" ? "" : undefined}
        hx-morph-skip
      />
    </div>
  );
}

export function Stage({ terminals, hosts, role }: { terminals: Terminal[]; hosts: Host[]; role: string }): JSX.Element {
  return (
    <div id="stage" class="stage">
      {terminals.map((terminal) => (
        <Pane terminal={terminal} hosts={hosts} role={role} />
      ))}
    </div>
  );
}
