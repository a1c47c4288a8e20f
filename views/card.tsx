import { raw } from "hono/html";
import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Reply } from "../src/protocol/agent.ts";
import type { Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { Choices, Keys, QuestionText, ReplyBox } from "./answering.tsx";
import { Icon } from "./icon.tsx";
import { ErrorSlot, opensTerminal, posts, TerminalLabel, Time } from "./parts.tsx";
import { canRead, describePlace, fullNameOf, listed, placeOf } from "./places.ts";
import { PortsSlot } from "./ports.tsx";
import { digest } from "./preview.ts";
import { Badge, lookOf } from "./status.tsx";
import { SummarySlot } from "./tasks/summary.tsx";
import { CloseButton, Tags } from "./terminal-parts.tsx";

const CARD_LINES = 7;
const DONE_LINES = 12;
/** A page is redrawn often, so the rest of a longer reply is behind a link. */
export const REPLY_CHARS = 20_000;

/** What a card that needs you shows. */
export interface WaitingContent {
  screen?: string;
  reply?: Reply;
  /** As much of the reply as is shown, if that is Markdown. */
  html?: string;
  /** Stands for the question or prompt on show. */
  shown: string;
  /** A reply is being typed, which must outlast the terminal. */
  drafting: boolean;
}

function Header({ terminal, children }: PropsWithChildren<{ terminal: Terminal }>): JSX.Element {
  return (
    <header class="row">
      <Icon name={terminal.kind} />
      <h3 class="row">
        {canRead(terminal) ? (
          <a class="card-link row" {...opensTerminal(terminal)}>
            <TerminalLabel terminal={terminal} />
          </a>
        ) : (
          <span class="clip">{terminal.name}</span>
        )}
      </h3>
      <span class="push" />
      <Badge {...lookOf(terminal)} />
      {children}
    </header>
  );
}

interface CardProps {
  terminal: Terminal;
  preview: string | undefined;
  admin: boolean;
  shares: Share[];
  /** The address of its worktree, for a reader who may manage that. */
  task: string | undefined;
}

export function Card({ terminal, preview, admin, shares, task }: CardProps): JSX.Element {
  const absent = canRead(terminal) ? (terminal.reachable ? "" : "Waiting for its host…") : "This terminal is private.";
  return (
    <article id={`card-${terminal.id}`} class="card">
      <Header terminal={terminal}>
        {(terminal.access === "owner" || admin) && <CloseButton terminal={terminal} />}
      </Header>
      <pre class="preview">
        <span>{preview === undefined ? absent : digest(preview, CARD_LINES)}</span>
      </pre>
      {task && <SummarySlot at={task} brief />}
      <footer class="row">
        <span class="clip">
          {terminal.provider ?? terminal.shell ?? terminal.kind} · started <Time at={terminal.createdAt} />
        </span>
        <span class="push" />
        <PortsSlot terminal={terminal} />
        <Tags terminal={terminal} shares={shares} />
      </footer>
      <ErrorSlot />
    </article>
  );
}

/** Text that may be longer than its box, which then scrolls. */
function Scrolling({
  text,
  html,
  label,
  from,
}: {
  text: string;
  html?: string;
  label: string;
  from: "start" | "end";
}): JSX.Element {
  return (
    <section class={`reading from-${from}`} tabindex={0} aria-label={label}>
      {html ? (
        <div class="markdown">{raw(html)}</div>
      ) : (
        <pre>
          <span>{text}</span>
        </pre>
      )}
    </section>
  );
}

function ReplyText({ terminal, reply, html }: { terminal: Terminal; reply: Reply; html?: string }): JSX.Element {
  const { text, source, truncated } = reply;
  const caveats = [
    source === "screen" && "Read from the screen, so it may differ from the agent's message.",
    truncated && "Its beginning is cut off.",
  ];
  const long = text.length > REPLY_CHARS;
  return (
    <>
      <Scrolling
        html={html}
        text={text.slice(0, REPLY_CHARS).toWellFormed()}
        label={`Reply of ${fullNameOf(terminal)}`}
        from="start"
      />
      {(long || caveats.some(Boolean)) && (
        <p class="hint caveat">
          {caveats.filter(Boolean).join(" ")}{" "}
          {long && (
            <>
              This is only its start. <a href={`terminals/${terminal.id}/reply`}>Read the whole reply</a>
            </>
          )}
        </p>
      )}
    </>
  );
}

function WaitingText({
  terminal,
  content: { screen, reply, html },
}: {
  terminal: Terminal;
  content: WaitingContent;
}): JSX.Element {
  if (reply) return <ReplyText terminal={terminal} reply={reply} html={html} />;
  const { status, question } = terminal;
  const asked = question?.text ?? "";
  const all = digest(screen ?? "", status === "needs_input" ? Infinity : DONE_LINES);
  const lines = all.endsWith(asked) ? all.slice(0, all.length - asked.length).trimEnd() : all;
  return (
    <>
      {lines && <Scrolling text={lines} label={`Screen of ${fullNameOf(terminal)}`} from="end" />}
      {question && <QuestionText question={question} />}
    </>
  );
}

export function WaitingCard({
  terminal,
  content,
  task,
}: Pick<CardProps, "terminal" | "task"> & { content: WaitingContent }): JSX.Element {
  const { id, status, state, outcome, controlRequests } = terminal;
  const { shown } = content;
  // Under a request for control, a reply box would seem to write to the person who asks.
  const takesReply = isLive(state) && (!controlRequests || status === "needs_input");
  const tone = status === "needs_input" || controlRequests ? " asking" : outcome === "failed" ? " failed" : "";
  return (
    <article
      id={`waiting-${id}`}
      class={`card${tone}`}
      data-urgent={terminal.status === "needs_input" ? "" : undefined}
    >
      <Header terminal={terminal} />
      <div id={`text-${id}`} class="card-text">
        <WaitingText terminal={terminal} content={content} />
      </div>
      {task && <SummarySlot at={task} brief />}
      <div id={`answering-${id}`} class="answering stack">
        {controlRequests && (
          <p id={`requests-${id}`}>
            <bdi>{listed(controlRequests)}</bdi> {controlRequests.length === 1 ? "asks" : "ask"} for control.{" "}
            <a {...opensTerminal(terminal)}>Open the terminal to answer</a>
          </p>
        )}
        <Choices terminal={terminal} />
        {(takesReply || content.drafting) && <ReplyBox terminal={terminal} shown={shown} />}
        <div class="row">
          <span class="hint clip">{describePlace(placeOf(terminal))}</span>
          <PortsSlot terminal={terminal} />
          <Keys terminal={terminal} shown={shown} />
          {status === "done" && (
            <button
              id={`seen-${id}`}
              type="button"
              class="button small push"
              aria-label={`Mark ${fullNameOf(terminal)} as seen`}
              {...posts(`terminals/${id}/seen`)}
            >
              <Icon name="check" />
              Seen
            </button>
          )}
        </div>
        <ErrorSlot />
      </div>
    </article>
  );
}
