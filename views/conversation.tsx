/** An agent's conversation, to read and to go on with. It needs no control, and never resizes the terminal. */
import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import { DROPPED_TURNS, notesOn, UNKNOWN_MESSAGE } from "../src/common/conversation/wording.ts";
import type { Conversation, Reply, Turn } from "../src/protocol/agent.ts";
import type { WorktreeCheck } from "../src/protocol/project.ts";
import type { Checkpoint } from "../src/protocol/task.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { isLive } from "../src/protocol/words.ts";
import { Choices, Keys, QuestionText, ReplyBox } from "./answering.tsx";
import { CHECK_WORDS, TaskRow, type TaskRowProps } from "./backlog.tsx";
import { replyHtml } from "./markdown.ts";
import { ErrorSlot, PageHead, Prose, posts, Time } from "./parts.tsx";
import { canDrive, describePlace, placeOf } from "./places.ts";
import { PortsSlot } from "./ports.tsx";
import { ResumePanel } from "./resume.tsx";
import { Badge, lookOf } from "./status.tsx";
import { SummarySlot } from "./tasks/summary.tsx";

/** A longer message is folded. */
const MESSAGE_CHARS = 1200;

export function ReplyBody({ reply }: { reply: Reply }): JSX.Element {
  const html = replyHtml(reply);
  return html ? <div class="markdown">{raw(html)}</div> : <p class="plain-text">{reply.text}</p>;
}

function Message({ message, from }: Pick<Turn, "message" | "from">): JSX.Element {
  if (message === null) return <p class="message hint">{UNKNOWN_MESSAGE}</p>;
  if (!from && message.length <= MESSAGE_CHARS) return <p class="message plain-text">{message.trim()}</p>;
  return (
    <details class="message">
      <summary>
        {from && <strong>yard: </strong>}
        {message.trim().split("\n", 1)[0]?.slice(0, 200).toWellFormed()}
      </summary>
      <p class="plain-text">{message}</p>
    </details>
  );
}

interface TurnProps {
  turn: Turn;
  checkpoint: Checkpoint | undefined;
  /** The address of its worktree. */
  task: string | undefined;
  undoable: boolean;
}

function TurnItem({ turn, checkpoint, task, undoable }: TurnProps): JSX.Element {
  return (
    <li id={`turn-${turn.id}`} class="turn stack">
      <Message {...turn} />
      {turn.reply?.text && <ReplyBody reply={turn.reply} />}
      {notesOn(turn).length > 0 && (
        <p class={turn.ending === "replied" && !turn.reply?.truncated ? "hint" : "caveat cut"}>
          {notesOn(turn).join(" ")}
        </p>
      )}
      <p class="row wrap hint">
        <Time at={turn.at} />
        {checkpoint && task && (
          <a href={`${task}/turns/${checkpoint.number}`}>
            {checkpoint.changed === 1 ? "1 file" : `${checkpoint.changed} files`}, +{checkpoint.added} −
            {checkpoint.removed}
          </a>
        )}
        {undoable && task && (
          <button type="button" class="button small quiet" {...posts(`${task}/undo?last=${checkpoint?.number}`)}>
            Undo this turn
          </button>
        )}
        {turn.reply?.text && (
          <button
            type="button"
            class="button small quiet push"
            aria-label="Copy the reply"
            data-action="copy"
            value={turn.reply.text}
          >
            <span>Copy</span>
          </button>
        )}
      </p>
      <ErrorSlot />
    </li>
  );
}

export interface ConversationProps {
  terminal: Terminal;
  /** Or why it cannot be had. */
  conversation: Conversation | string;
  /** How many earlier turns the host has than are shown. */
  earlier: number;
  checkpoints: Checkpoint[];
  check: WorktreeCheck | undefined;
  task: string | undefined;
  /** Its task, while that cannot start. */
  unstarted: TaskRowProps | undefined;
  shown: string;
  /** Beside its terminal, whose page has the heading and the question already. */
  beside: boolean;
}

export function ConversationPage({
  terminal,
  conversation,
  earlier,
  checkpoints,
  check,
  task,
  unstarted,
  shown,
  beside,
}: ConversationProps): JSX.Element {
  const { id, question, state, status, parked } = terminal;
  const { items = [], truncated } = typeof conversation === "string" ? {} : conversation;
  const last = checkpoints.at(-1);
  const writes = canDrive(terminal) && (isLive(state) || parked);
  return (
    <div id="conversation" class="page conversation" data-terminal={id}>
      {!beside && (
        <>
          <PageHead title={terminal.name}>
            <Badge {...lookOf(terminal)} />
            <a class="button" href={`terminals/${id}`}>
              Terminal
            </a>
          </PageHead>
          <div class="row wrap hint">
            <span class="clip">{describePlace(placeOf(terminal))}</span>
            {task && <SummarySlot at={task} brief />}
            <PortsSlot terminal={terminal} />
          </div>
        </>
      )}
      {earlier > 0 ? (
        <a href={`terminals/${id}/conversation?all=1`}>Show {earlier} earlier turns</a>
      ) : (
        truncated && <p class="hint">{DROPPED_TURNS}</p>
      )}
      {unstarted ? (
        <div id="unstarted" class="stack">
          <ul class="tasks">
            <TaskRow {...unstarted} />
          </ul>
          {unstarted.task.prompt && <Message message={unstarted.task.prompt} />}
        </div>
      ) : terminal.state === "failed" ? (
        <p>
          <Prose text={terminal.failure ?? "It did not start."} />
        </p>
      ) : typeof conversation === "string" ? (
        <p class="hint">{conversation}</p>
      ) : (
        items.length === 0 && !truncated && <p class="hint">Nothing has been said yet.</p>
      )}
      <ol id="turns" class="turns">
        {items.map((turn) => {
          const checkpoint = checkpoints.find((each) => each.turn === turn.id);
          return (
            <TurnItem
              turn={turn}
              checkpoint={checkpoint}
              task={task}
              undoable={checkpoint !== undefined && checkpoint === last && status !== "working"}
            />
          );
        })}
      </ol>
      <div id="latest" class="stack">
        {last?.kind === "undo" && task && (
          <p class="row wrap hint">
            The last change to its files was an undo.
            <button type="button" class="button small quiet" {...posts(`${task}/undo?last=${last.number}`)}>
              Take that back
            </button>
          </p>
        )}
        {check?.terminal && (
          <p class={`check ${check.state}`}>
            <a href={`terminals/${check.terminal}`}>{CHECK_WORDS[check.state]}</a>
          </p>
        )}
        {status === "working" && isLive(state) && (
          <p class="row hint" role="status">
            Working…
            {canDrive(terminal) && (
              <button type="button" class="button small quiet" {...posts(`terminals/${id}/keys/Escape`)}>
                Interrupt
              </button>
            )}
          </p>
        )}
        {question && !beside && (
          <section id={`asks-${question.id}`} class="asks stack" aria-label="Question">
            <QuestionText question={question} />
            {canDrive(terminal) && <Choices terminal={terminal} />}
            {canDrive(terminal) && <Keys terminal={terminal} shown={shown} />}
          </section>
        )}
        <ErrorSlot />
      </div>
      {!beside && !parked && !unstarted && <ResumePanel terminal={terminal} stay />}
      {writes && !(beside && question) && (
        <div id="composer" class="composer">
          <ReplyBox terminal={terminal} shown={shown} attaches />
        </div>
      )}
    </div>
  );
}
