/** The dialogs about one terminal, apart from sharing. */

import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { Icon } from "./icon.tsx";
import { Choice, Copyable, ErrorSlot, formatBytes, opensDialog, posts, Sheet, Time } from "./parts.tsx";
import { describePlace, fullNameOf, placeOf } from "./places.ts";
import { type PortsProps, PortTags } from "./ports.tsx";
import { digest } from "./preview.ts";
import { lookOf } from "./status.tsx";

function factsOf(terminal: Terminal): [name: string, value: Child][] {
  const { project, projectLabel, endedAt } = terminal;
  return [
    ["Status", lookOf(terminal).words],
    ["Name", terminal.name],
    ["Title", terminal.title],
    ["Provider", terminal.provider],
    ["Service", terminal.service],
    ["Database", terminal.database],
    ["Action", terminal.action],
    ["Shell", terminal.shell],
    ["Project", project && <a href={`projects/${project}`}>{projectLabel}</a>],
    ["Worktree", terminal.worktree && (terminal.branch ?? "detached HEAD")],
    ["Sandbox", terminal.sandboxed && "It can change only its worktree"],
    ["Directory", <code data-volatile>{terminal.cwd}</code>],
    ["Host", terminal.hostName],
    ["Owner", terminal.ownerName],
    ["Process", terminal.pid && <span data-volatile>{terminal.pid}</span>],
    ["Output", <span data-volatile>{formatBytes(terminal.outputBytes)}</span>],
    ["Started", <Time at={terminal.createdAt} exact />],
    ["Ended", endedAt && <Time at={endedAt} exact />],
    [
      "Capture",
      terminal.capture && "User-visible terminal output only. yard has no access to the agent's hidden reasoning.",
    ],
  ];
}

function Listening(props: PortsProps): JSX.Element | null {
  const { terminal, ports } = props;
  if (!ports[0]) return null;
  return (
    <div class="divided stack">
      <h3>Listening ports</h3>
      <p class="row wrap">
        <PortTags {...props} room={Infinity} />
      </p>
      <Copyable text={`yard forward ${terminal} ${ports[0].port}`} what="the forward command" />
    </div>
  );
}

export interface DetailsProps {
  terminal: Terminal;
  attachCommand: string;
  /** Whether the browser is on the server's machine, where a desktop window would be seen. */
  nearby: boolean;
  ports: PortsProps | undefined;
}

export function Details({ terminal, attachCommand, nearby, ports }: DetailsProps): JSX.Element {
  const at = `terminals/${terminal.id}`;
  const live = isLive(terminal.state);
  const owned = terminal.access === "owner";
  return (
    <Sheet title={fullNameOf(terminal)}>
      <dl class="facts">
        {factsOf(terminal).map(
          ([name, value]) =>
            value && (
              <>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </>
            ),
        )}
      </dl>
      {ports && <Listening {...ports} />}
      {live && owned && terminal.kind !== "agent" && (
        <form class="divided stack" hx-trigger="change" data-revert {...posts(`${at}/keep`)} hx-sync="queue last">
          <Choice name="keep" checked={terminal.keep} label="Keep" hint="Never close this terminal for being idle." />
          <ErrorSlot />
        </form>
      )}
      {live && (
        <div class="divided stack">
          <h3>Continue in your own terminal program</h3>
          <Copyable text={attachCommand} what="the attach command" />
          {!nearby && (
            <p class="hint">
              It also needs <a href="settings/tokens">a token</a> in <code>YARD_TOKEN</code>.
            </p>
          )}
          {nearby && owned && (
            <div class="row wrap">
              <button type="button" class="button" {...posts(`${at}/handoff`)} hx-target="#handed-off">
                <Icon name="external" />
                Open on this desktop
              </button>
              <span id="handed-off" class="hint" role="status" />
            </div>
          )}
          <ErrorSlot />
        </div>
      )}
      {owned && (
        <footer class="divided row wrap">
          <a class="button" href={`settings/audit?terminal=${terminal.id}`}>
            Audit trail
          </a>
          <button type="button" class="button" {...opensDialog(`${at}/rename`)}>
            Rename
          </button>
          {live && (
            <button type="button" class="button danger push" {...posts(`${at}/close`)}>
              Close terminal
            </button>
          )}
        </footer>
      )}
    </Sheet>
  );
}

export function HandedOff({ program }: { program: string }): JSX.Element {
  return <span>Opened in {program}.</span>;
}

/** Enough of a screen to recognise the job by. */
const CLOSING_LINES = 5;

export function ConfirmClose({ terminal, screen }: { terminal: Terminal; screen: string | undefined }): JSX.Element {
  const { access, ownerName, kind, provider } = terminal;
  const running = kind === "agent" ? `The agent ${provider} is still running in it.` : "A job is still running in it.";
  return (
    <Sheet title={`Close ${fullNameOf(terminal)}?`}>
      <p>
        {access === "owner" ? running : `It belongs to ${ownerName}.`} Closing this terminal, in{" "}
        {describePlace(placeOf(terminal))}, ends every process that it started.
      </p>
      {screen && (
        <pre class="excerpt">
          <span>{digest(screen, CLOSING_LINES)}</span>
        </pre>
      )}
      <footer class="row">
        <button type="button" class="button" data-action="dismiss" autofocus>
          Leave it running
        </button>
        <button type="button" class="button danger" {...posts(`terminals/${terminal.id}/close?confirmed=1`)}>
          Close terminal
        </button>
      </footer>
    </Sheet>
  );
}
