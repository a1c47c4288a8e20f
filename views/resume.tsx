/** The offers to start ended terminals again. */
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { Icon } from "./icon.tsx";
import { ErrorSlot, IconButton, Item, opensTerminal, posts, Time } from "./parts.tsx";
import { describePlace, placeOf, withQuery } from "./places.ts";

export function canResume({ access, state, resumedAs, hostRemoved }: Terminal): boolean {
  return access === "owner" && !isLive(state) && !resumedAs && !hostRemoved;
}

function hasConversation({ kind, session, sessionEmpty }: Terminal): boolean {
  return kind === "agent" && session !== null && !sessionEmpty;
}

export function resumeVerb(terminal: Terminal): string {
  return terminal.offered || hasConversation(terminal) ? "Resume" : "Start again";
}

/** What resuming it will do. */
function prospect(terminal: Terminal): string {
  if (terminal.kind === "action") return `Runs ${terminal.action} again`;
  if (terminal.kind !== "agent")
    return `Opens ${terminal.service ?? terminal.database ?? terminal.shell ?? "a shell"} again`;
  return `${terminal.provider} ${hasConversation(terminal) ? "continues its" : "starts a new"} conversation`;
}

/** On the overview. `more` is whether there are others than these. */
export function Interrupted({ terminals, more }: { terminals: Terminal[]; more: boolean }): JSX.Element {
  return (
    <section id="interrupted" class="stack" aria-labelledby="interrupted-title">
      <div class="section-head row wrap">
        <h2 id="interrupted-title">Interrupted</h2>
        <button id="dismiss-all" type="button" class="button small push" {...posts("dismiss")}>
          Dismiss all
        </button>
        <button id="resume-all" type="button" class="button small primary" {...posts("resume")}>
          <Icon name="resume" />
          Resume all
        </button>
      </div>
      <p class="hint">These ended when their host stopped, as in a reboot. Nothing starts until you ask.</p>
      <ErrorSlot />
      <ul id="interrupted-list" class="records" data-keeps-order>
        {terminals.map((terminal) => (
          <Item
            id={`offer-${terminal.id}`}
            icon={terminal.kind}
            title={<a {...opensTerminal(terminal)}>{terminal.name}</a>}
            detail={
              <>
                {describePlace(placeOf(terminal))} · {prospect(terminal)} ·{" "}
                <Time at={terminal.endedAt ?? terminal.createdAt} />
              </>
            }
          >
            <button
              type="button"
              class="button small"
              aria-label={`Resume ${terminal.name}`}
              {...posts(`terminals/${terminal.id}/resume?stay=1`)}
            >
              Resume
            </button>
            <IconButton
              icon="close"
              label={`Dismiss ${terminal.name}`}
              class="small"
              {...posts(`terminals/${terminal.id}/dismiss`)}
            />
          </Item>
        ))}
      </ul>
      {more && <p class="hint">Older ones follow once these are resumed or dismissed.</p>}
    </section>
  );
}

/** On an ended terminal's page. With `stay`, the page does not go to the new terminal. */
export function ResumePanel({ terminal, stay }: { terminal: Terminal; stay?: boolean }): JSX.Element | null {
  const { id, access, resumedAs } = terminal;
  const resumes = (fresh?: "1"): object =>
    posts(withQuery(`terminals/${id}/resume`, { fresh, stay: stay ? "1" : undefined }));
  if (resumedAs && access === "owner") {
    return (
      <div id={`resumed-${id}`} class="resume-panel row wrap">
        <span>This terminal has been resumed.</span>
        <a class="button small push" {...opensTerminal({ id: resumedAs })}>
          Go to the new terminal
        </a>
      </div>
    );
  }
  if (terminal.hostRemoved) {
    return (
      <p id={`removed-${id}`} class="resume-panel">
        Its host, {terminal.hostName}, was removed.
        {terminal.state === "interrupted" && " yard cannot tell whether its jobs still run."}
      </p>
    );
  }
  if (!canResume(terminal)) return null;
  return (
    <div id={`resume-${id}`} class="resume-panel row wrap">
      <span>This terminal has ended.</span>
      <span class="row push">
        {hasConversation(terminal) && (
          <button type="button" class="button small" {...resumes("1")}>
            New conversation
          </button>
        )}
        <button type="button" class="button small primary" {...resumes()}>
          <Icon name="resume" />
          {resumeVerb(terminal)}
        </button>
      </span>
      <ErrorSlot />
    </div>
  );
}
