/**
 * What the agent is asking. A request that it has sent is shown whole, and answered on its own connection. Any key that may
 * answer a dialog lets every such connection go, so a question never outlives its dialog: what is still asked after that
 * is the screen's own text, answered by keys. The two are never mixed.
 */
import type { Question } from "../../protocol/agent.ts";
import { MAX_CHOICES, MAX_FORM_FIELDS, MAX_QUESTION_CHARS } from "../../protocol/limits.ts";
import { CANCEL } from "../agents/forms.ts";
import type { Dialog } from "../agents/provider.ts";
import type { Stroke } from "../terminal/input.ts";
import { type Evidence, type Held, lasted, newId, type Posed, type Step, squeeze } from "./state.ts";
import { announces, end } from "./turns.ts";

/** A dialog counts once it has been up this long: agents draw in several steps. */
const DIALOG_MS = 150;
/** How far apart a request and its dialog may be. A screen that yard cannot read is given as long. */
const REQUEST_MS = 1500;
/** A dialog that is still there this long after a key has been read was not answered by it, or is the next one. */
const SAME_DIALOG_MS = 3000;
/** Codex rests while it connects, and then works. After this long, someone should look. */
const STALL_MS = 60_000;
const STALLED =
  "The agent has shown neither work nor a reply to its last message. Look at its terminal, or send another.";

/** The same for as long as it is the same dialog, however it is wrapped and whichever choice is selected. */
export function signOf({ text, choices }: Dialog): string {
  return `dialog ${squeeze([text, ...choices.map(({ label }) => label)].join(""))}`;
}

export function noteKey(step: Step, stroke: Stroke): void {
  const { state, now } = step;
  release(step, ({ ask }) => stroke !== "navigation" || ask.undrawn === true);
  if (stroke === "navigation") return;
  if (state.posed?.dialog?.text === STALLED)
    for (const turn of state.turns) end(step, turn, { ending: "unknown", reply: null });
  if (state.view.dialog || state.posed)
    Object.assign(state, { since: now, keyed: state.view.dialog !== null, posed: null });
}

export function noteRequest({ state, now }: Step, evidence: Extract<Evidence, { request: string }>): void {
  const known = state.held.find(({ request }) => request === evidence.request);
  if (evidence.type === "asked") {
    if (!known) state.held = [...state.held, { request: evidence.request, ask: evidence.ask, at: now }];
    return;
  }
  state.held = state.held.filter((held) => held !== known);
  if (evidence.type !== "decided" || !known) return;
  if (state.view.dialog && !known.ask.undrawn) Object.assign(state, { keyed: true, since: now });
  if (evidence.denied && known.ask.denialEnds) for (const turn of state.turns) turn.interrupted = true;
}

function release({ state, effects }: Step, test: (held: Held) => boolean): void {
  const gone = state.held.filter(test);
  for (const { request } of gone) effects.push({ type: "release", request });
  state.held = state.held.filter((held) => !gone.includes(held));
}

export function pose(step: Step): void {
  const { state } = step;
  const { view, traits } = state;
  // Nothing says when another hook has answered. Only a dialog shows that a request is still open.
  release(step, ({ ask, at }) =>
    ask.undrawn ? traits.contested : view.input !== null && lasted(step, Math.max(at, state.since), REQUEST_MS),
  );
  const guardMs = traits.dialogGuardMs ?? DIALOG_MS;
  const held = !traits.contested || (view.dialog && lasted(step, state.since, guardMs)) ? state.held : [];
  if (state.posed?.request && !held.some(({ request }) => request === state.posed?.request)) state.posed = null;
  // Without a dialog, the screen's question stands only for an open turn.
  if (state.posed?.dialog && !view.dialog && state.turns.length === 0) state.posed = null;
  state.posed ??= held[0] ? fromRequest(step, held[0]) : state.held.length > 0 ? null : fromScreen(step, guardMs);
  if (!state.posed) return;
  state.reason = state.posed.request
    ? "It has sent a question."
    : view.dialog
      ? "A dialog is on its screen."
      : "Its turn is not over, and its screen shows no work.";
}

function fromRequest({ state }: Step, { request, ask: { kind, text, choices, fields } }: Held): Posed {
  return { request, question: bounded({ id: newId(state, "q"), kind, text, choices, fields }) };
}

function fromScreen(step: Step, guardMs: number): Posed | null {
  const { state } = step;
  const { view, since, keyed } = state;
  const sent = state.turns.findLast(({ sentAt, result }) => sentAt !== null && !result)?.sentAt ?? null;
  let dialog: Dialog | false = false;
  if (view.dialog) {
    const requested = announces(state) && state.turns.some(({ key }) => key !== undefined);
    const readAt = keyed ? Math.max(since, state.unreadAt ?? since) : since;
    dialog = lasted(step, readAt, keyed ? SAME_DIALOG_MS : requested ? REQUEST_MS : guardMs) && view.dialog;
  } else if (sent !== null && !view.busy && !view.starting) {
    const stalled = view.input !== null;
    const unread = stalled
      ? { text: STALLED, choices: [], accepts: /./s }
      : { text: state.tail, choices: [], cut: true };
    dialog = lasted(step, Math.max(since, sent), stalled ? STALL_MS : SAME_DIALOG_MS) && unread;
  }
  return dialog ? { dialog, question: questionOf(newId(state, "q"), dialog) } : null;
}

export function questionOf(id: string, { text, choices: drawn, form, typed, cut }: Dialog): Question {
  const choices = drawn.map(({ id, label, effect }) => ({ id, label, effect }));
  const options = choices.filter(({ id }) => /^\d+$/.test(id)).map(({ id, label }) => ({ id, label, description: "" }));
  const field = { id: "q1", text: text.split("\n").at(-1) ?? "", multiple: false, free: typed === true, options };
  const permits = choices.some(({ effect }) => effect.startsWith("allow"));
  const fields = form && choices.every(({ id }) => /^\d+$/.test(id) || id === CANCEL.id) ? [field] : undefined;
  return bounded({ id, kind: permits ? "permission" : "form", text, truncated: cut, choices, fields });
}

/** Within the API's limits. A question that has lost anything says so. */
function bounded(question: Question): Question {
  let truncated = question.truncated === true;
  const list = <T>(items: T[], most: number): T[] => {
    truncated ||= items.length > most;
    return items.slice(0, most);
  };
  // The middle is cut, since a question's subject comes first and what it asks comes last.
  const text = (whole: string): string => {
    if (whole.length <= MAX_QUESTION_CHARS) return whole.toWellFormed();
    truncated = true;
    const kept = MAX_QUESTION_CHARS / 2 - 50;
    return `${whole.slice(0, kept)}\n[… ${whole.length - 2 * kept} characters left out …]\n${whole.slice(-kept)}`.toWellFormed();
  };
  const fields = list(question.fields ?? [], MAX_FORM_FIELDS).map((field) => ({
    ...field,
    text: text(field.text),
    options: list(field.options, MAX_CHOICES).map(({ id, label, description }) => ({
      id,
      label: text(label),
      description: text(description),
    })),
  }));
  const choices = list(question.choices, MAX_CHOICES).map((choice) => ({
    ...choice,
    label: text(choice.label) || "…",
  }));
  return { ...question, text: text(question.text), choices, fields: question.fields && fields, truncated };
}
