/** The ways to answer a terminal without typing into it: a question's choices, a few keys, and a reply box. */
import type { JSX } from "hono/jsx/jsx-runtime";
import { CUT_QUESTION, leadOf } from "../src/common/conversation/wording.ts";
import type { Choice, Field, Question } from "../src/protocol/agent.ts";
import type { Terminal } from "../src/protocol/terminal.ts";
import { Icon } from "./icon.tsx";
import { ErrorSlot, posts } from "./parts.tsx";
import { canDrive, fullNameOf, withQuery } from "./places.ts";

/** Enough for a menu or a yes-or-no question whose choices yard cannot read. */
export const CARD_KEYS = { Up: "↑", Down: "↓", Enter: "Enter", Escape: "Esc", y: "y", n: "n" };

/** Only an agent takes a message after a denial. A shell would run it. */
export function isAgent({ kind, agent }: Terminal): boolean {
  return kind === "agent" || agent !== null;
}

function ChoiceButton({ id, question, choice }: { id: string; question: Question; choice: Choice }): JSX.Element {
  return (
    <button
      id={`choice-${question.id}-${question.choices.indexOf(choice)}`}
      type="button"
      class={`button long ${{ allow: "primary", deny: "danger", allow_always: "", other: "" }[choice.effect]}`}
      {...posts(withQuery(`terminals/${id}/answer`, { question: question.id, choice: choice.id }))}
      hx-sync="closest .answers:drop"
    >
      {choice.label}
    </button>
  );
}

export function QuestionText({ question }: { question: Question }): JSX.Element {
  const text = isForm(question) ? leadOf(question) : question.text;
  return (
    <>
      {text && (
        <pre class="question">
          <span>{text}</span>
        </pre>
      )}
      {question.truncated && <p class="hint caveat cut">{CUT_QUESTION}</p>}
    </>
  );
}

/** Whether it needs more than its choices' buttons. */
function isForm({ fields = [] }: Question): boolean {
  return fields.length > 1 || fields.some(({ free, multiple }) => free || multiple);
}

/** Inputs are named by their field's place, since a field's id may be any text. */
function FormField({ question, field, place }: { question: Question; field: Field; place: number }): JSX.Element {
  const { text, options, multiple, free, optional } = field;
  return (
    <fieldset class="form-field stack">
      <legend>
        {text} {optional && <span class="hint">(optional)</span>}
      </legend>
      {options.map(({ id, label, description }) => (
        <label class="option">
          <input
            type={multiple ? "checkbox" : "radio"}
            name={multiple ? `pick ${place} ${id}` : `pick ${place}`}
            value={id}
            data-keep={`pick ${question.id} ${place}${multiple ? ` ${id}` : ""}`}
          />
          <span>
            {label} {description && <span class="hint">{description}</span>}
          </span>
        </label>
      ))}
      {free && (
        <input
          type="text"
          name={`text ${place}`}
          aria-label={`Your own answer to: ${text}`}
          placeholder={options.length > 0 ? "Or your own answer…" : "Your answer…"}
          data-keep={`field ${question.id} ${place}`}
        />
      )}
    </fieldset>
  );
}

function Form({ id, question }: { id: string; question: Question }): JSX.Element {
  const cancel = question.choices.find(({ effect }) => effect === "deny");
  return (
    // A refresh must not reset what has been ticked.
    <form
      id={`form-${question.id}`}
      class="answers stack"
      hx-morph-skip
      {...posts(withQuery(`terminals/${id}/answer`, { question: question.id }))}
    >
      {question.fields?.map((field, place) => (
        <FormField question={question} field={field} place={place} />
      ))}
      <div class="row wrap">
        <button type="submit" class="button primary">
          Submit
        </button>
        {cancel && <ChoiceButton id={id} question={question} choice={cancel} />}
      </div>
      <ErrorSlot />
    </form>
  );
}

export function Choices({ terminal: { id, question } }: { terminal: Terminal }): JSX.Element | null {
  if (!question?.choices.length) return null;
  if (isForm(question)) return <Form id={id} question={question} />;
  const { once = [], always = [] } = Object.groupBy(question.choices, ({ effect }) =>
    effect === "allow_always" ? "always" : "once",
  );
  const buttons = (choices: Choice[]): JSX.Element[] =>
    choices.map((choice) => <ChoiceButton id={id} question={question} choice={choice} />);
  return (
    <div id={`answers-${question.id}`} class="answers stack">
      <div class="row wrap">{buttons(once)}</div>
      {always.length > 0 && (
        <fieldset class="always">
          <legend>Always: also allows later requests, without asking</legend>
          <div class="row wrap">{buttons(always)}</div>
        </fieldset>
      )}
    </div>
  );
}

/** Follows the refusal of an answer because someone else has control. */
export function AnswerAnyway({ id, question, choice }: { id: string; question: string; choice?: string }): JSX.Element {
  return (
    <button
      type="button"
      class="button small"
      {...posts(withQuery(`terminals/${id}/answer`, { question, choice, force: "on" }))}
    >
      Answer anyway
    </button>
  );
}

interface AnsweringProps {
  terminal: Terminal;
  /** Stands for the question or prompt on show. What is sent with it is refused once the terminal has moved on. */
  shown: string;
}

export function Keys({ terminal: { id, status, question, agent }, shown }: AnsweringProps): JSX.Element | null {
  const hasChoices = Boolean(question?.choices.length);
  if (status !== "needs_input" || (hasChoices && agent)) return null;
  // In a built-in agent's dialog, letters are hotkeys with other meanings.
  const keys = Object.entries(CARD_KEYS).filter(([key]) => key.length > 1 || !(hasChoices || agent));
  return (
    <div id={`keys-${id}`} class="row keys push">
      {keys.map(([key, cap]) => (
        <button
          id={`key-${id}-${key}`}
          type="button"
          class="button small"
          title={`Press ${key}`}
          data-repeats={key === "Up" || key === "Down" ? "" : undefined}
          {...posts(withQuery(`terminals/${id}/keys/${key}`, { shown }))}
          hx-sync="closest .keys:queue all"
        >
          {cap}
        </button>
      ))}
    </div>
  );
}

export function takesReason(terminal: Terminal): boolean {
  return isAgent(terminal) && Boolean(terminal.question?.choices.some(({ effect }) => effect === "deny"));
}

export function ReplyBox({ terminal, shown, attaches }: AnsweringProps & { attaches?: boolean }): JSX.Element {
  const { id } = terminal;
  const denies = takesReason(terminal);
  return (
    <form
      id={`reply-${id}`}
      class="reply stack"
      data-reset
      hx-vals={JSON.stringify({ shown })}
      {...posts(`terminals/${id}/reply`)}
    >
      <div class="row">
        {attaches && !terminal.parked && (
          <label class="button attach" title="Add a picture or a file">
            <Icon name="add" />
            <input type="file" class="sr-only" multiple aria-label="Add a picture or a file" />
          </label>
        )}
        <textarea
          id={`draft-${id}`}
          name="text"
          rows={1}
          required
          autocapitalize="off"
          enterkeyhint={denies ? "done" : "send"}
          aria-label={`Reply to ${fullNameOf(terminal)}`}
          placeholder={denies ? "What to do instead…" : "Reply…"}
          data-draft={id}
          data-keep={`message ${id}`}
          data-kept-as={terminal.resumedFrom ? `message ${terminal.resumedFrom}` : undefined}
        />
        <button type="submit" class="button" name={denies ? "deny" : undefined} value="on">
          {denies ? "Deny and say why" : "Send"}
        </button>
      </div>
      <ErrorSlot />
      {terminal.access === "owner" && (
        <button type="submit" class="button force" name="force" value={denies ? "deny" : "on"}>
          {denies ? "Deny anyway" : "Send anyway"}
        </button>
      )}
    </form>
  );
}

/** On a phone, where a terminal's own dialog is small and needs control. It lies over the terminal, so as not to resize it. */
export function QuestionPanel({ terminal }: { terminal: Terminal }): JSX.Element | null {
  const { id, question } = terminal;
  if (!question?.choices.length || !canDrive(terminal) || !terminal.reachable) return null;
  return (
    <article id={`question-${id}`} class="question-panel">
      <details id={`details-${question.id}`} open>
        <summary>{fullNameOf(terminal)} asks</summary>
        <div class="stack">
          <QuestionText question={question} />
          <Choices terminal={terminal} />
          {takesReason(terminal) && <ReplyBox terminal={terminal} shown={question.id} />}
          <ErrorSlot />
        </div>
      </details>
    </article>
  );
}
