import type { PropsWithChildren } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Share } from "../src/protocol/team.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Icon } from "./icon.tsx";
import { ErrorSlot, IconButton, opensTerminal, posts, TerminalLabel, Time } from "./parts.tsx";
import { canRead, describePlace, fullNameOf, placeOf } from "./places.ts";
import { digest } from "./preview.ts";
import { Badge, lookOf } from "./status.tsx";
import { CloseButton, Tags } from "./terminal-parts.tsx";

const CARD_LINES = 7;
const WAITING_LINES = 12;

interface CardProps {
  terminal: Terminal;
  preview: string | undefined;
}

/** Enough to answer a menu or a yes-or-no question without opening the terminal. */
const REPLY_KEYS = [
  ["Up", "↑"],
  ["Down", "↓"],
  ["Enter", "Enter"],
  ["Escape", "Esc"],
  ["y", "y"],
  ["n", "n"],
] as const;

function Top({ terminal, preview, lines, children }: PropsWithChildren<CardProps & { lines: number }>): JSX.Element {
  const absent = canRead(terminal) ? (terminal.reachable ? "" : "Waiting for its host…") : "This terminal is private.";
  return (
    <>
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
      <pre class="preview">
        <span>{preview === undefined ? absent : digest(preview, lines)}</span>
      </pre>
    </>
  );
}

export function Card({
  terminal,
  preview,
  admin,
  shares,
}: CardProps & { admin: boolean; shares: Share[] }): JSX.Element {
  return (
    <article id={`card-${terminal.id}`} class="card">
      <Top terminal={terminal} preview={preview} lines={CARD_LINES}>
        {(terminal.access === "owner" || admin) && <CloseButton terminal={terminal} />}
      </Top>
      <footer class="row">
        <span class="clip">
          {terminal.provider ?? terminal.shell ?? terminal.kind} · started <Time at={terminal.createdAt} />
        </span>
        <span class="push" />
        <Tags terminal={terminal} shares={shares} />
      </footer>
      <ErrorSlot />
    </article>
  );
}

export function WaitingCard({ terminal, preview }: CardProps): JSX.Element {
  const { id, status } = terminal;
  const main = fullNameOf(terminal);
  return (
    <article id={`waiting-${id}`} class={status === "needs_input" ? "card asking" : "card"}>
      <Top terminal={terminal} preview={preview} lines={WAITING_LINES}>
        {status === "done" && (
          <IconButton icon="check" label={`Mark ${main} as seen`} class="small" {...posts(`terminals/${id}/seen`)} />
        )}
      </Top>
      <form id={`reply-${id}`} class="reply stack" data-reset {...posts(`terminals/${id}/reply`)}>
        <div class="row">
          <textarea
            id={`draft-${id}`}
            name="text"
            rows={1}
            required
            autocapitalize="off"
            enterkeyhint="send"
            aria-label={`Reply to ${main}`}
            placeholder="Reply…"
            data-draft={id}
          />
          <button type="submit" class="button">
            Send
          </button>
        </div>
        <ErrorSlot />
        {terminal.access === "owner" && (
          <button type="submit" class="button force" name="force" value="on">
            Send anyway
          </button>
        )}
        <div class="row keys">
          <span class="hint clip">{describePlace(placeOf(terminal))}</span>
          <span class="push" />
          {status === "needs_input" &&
            REPLY_KEYS.map(([key, cap]) => (
              <button
                type="button"
                class="button small"
                title={`Press ${key}`}
                data-repeats={key === "Up" || key === "Down" ? "" : undefined}
                {...posts(`terminals/${id}/keys/${key}`)}
                hx-sync="closest .keys:queue all"
              >
                {cap}
              </button>
            ))}
        </div>
      </form>
      <ErrorSlot />
    </article>
  );
}
