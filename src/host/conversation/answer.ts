/** Answers the open question, at most once: on its own connection, or by keys while that very dialog is on the screen. */
import type { Choice, Question } from "../../protocol/agent.ts";
import { PartlyDone, YardError } from "../../protocol/errors.ts";
import { MAX_CHOICES, SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import type { Answer } from "../../protocol/scripting.ts";
import { checkValues } from "../agents/forms.ts";
import type { Dialog } from "../agents/provider.ts";
import { assertMayDrive, bracketPaste } from "../scripting/context.ts";
import { encodeKey } from "../scripting/keys.ts";
import type { Answering } from "../scripting/messenger.ts";
import { checkedText, halfTyped } from "../scripting/send.ts";
import { pause } from "../terminal/clock.ts";
import type { Write } from "../terminal/input.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import type { Follower } from "./follower.ts";
import type { Posed } from "./state.ts";
import type { Watchers } from "./watchers.ts";

/** How long an agent may take to move its selection, to close its dialog, or to ask again after a renewal. */
const REACTION_MS = 5000;
const SUBMIT: Choice = { id: "submit", label: "Submit", effect: "other" };

export async function answerQuestion(
  context: ScriptContext,
  watchers: Watchers,
  answering: Answering,
): Promise<Choice> {
  const { actor, request, signal } = answering;
  const check = (): Posed => {
    assertMayDrive(context, actor, request.force);
    signal.throwIfAborted();
    watchers.agent?.look();
    const { posed } = watchers;
    if (posed?.question.id === request.question) return posed;
    const now = posed ? "The agent is asking another question now: read that one first" : "Nothing is being asked now";
    throw new YardError("conflict", `That question is no longer open, so it was not answered. ${now}.`);
  };
  const { question, request: id } = check();
  const choice = choose(question, request);
  const [only] = question.fields ?? [];
  const values =
    request.values ??
    (question.kind === "form" && choice.effect !== "deny" ? (only ? { [only.id]: [choice.id] } : {}) : undefined);

  if (id === undefined) {
    const value = only && request.values?.[only.id];
    const picked = typeof value === "string" ? { text: checkedText(value) } : { id: value?.[0] ?? choice.id };
    await context.input.hold(1, (write) => press(context, watchers, write, picked, { ...answering, check }));
    return choice;
  }
  await watchers.until(() => watchers.requests.get(id) !== undefined || watchers.posed?.request !== id, REACTION_MS);
  check();
  const connection = watchers.requests.get(id);
  if (!connection) throw new YardError("busy", "The agent does not listen for the answer. Answer it in its terminal.");
  connection.decide(values ? { values } : { choice: choice.id });
  answering.deciding();
  // First, so that a wait hears of the next question.
  answering.decided();
  watchers.agent?.note({ type: "decided", request: id, denied: choice.effect === "deny" });
  return choice;
}

/** `allow` is never a choice that covers more than this request. */
function choose({ choices, fields }: Question, { choice: wanted, values, message }: Answer): Choice {
  if (values && !fields) throw new YardError("invalid_request", "This question is no form. Give a choice.");
  if (values && fields) checkValues(fields, values);
  const byEffect = wanted === "allow" || wanted === "deny";
  const choice = values ? SUBMIT : choices.find(({ id, effect }) => (byEffect ? effect === wanted : id === wanted));
  if (choice && (message === undefined || choice.effect === "deny")) return choice;
  if (choice)
    throw new YardError("invalid_request", "A message follows a denial. Deny, or send the message afterwards.");
  const missing = wanted === "allow" ? "allows only this once" : wanted === "deny" ? "denies" : `is called "${wanted}"`;
  const listed = choices.map(({ id, label }) => `${id} (${label})`).join(", ");
  const wayOut = `Pick one of: ${listed}${fields?.length ? ", or give values for its fields" : ""}.`;
  throw new YardError(
    "invalid_request",
    listed ? `No choice ${missing}. ${wayOut}` : "yard cannot read this question's choices. Answer it with keys.",
  );
}

async function press(
  context: ScriptContext,
  watchers: Watchers,
  write: Write,
  picked: { id?: string; text?: string },
  { actor, request, check, deciding, decided }: Answering & { check(): Posed },
): Promise<void> {
  const { input, output, pty } = context;
  const { agent } = watchers;
  const dialog = check().dialog as Dialog;
  // What a person has typed at the prompt would run into the answer.
  if (!agent && input.draft.personal && !(request.force && actor.owner)) throw halfTyped(actor);
  const key = (name: string): Promise<void> => write(encodeKey(name, output.screen.modes.applicationCursor));
  const { keys, index } = dialog.choices.find(({ id }) => id === picked.id) ?? {};

  // One step at a time, each confirmed by the screen: an arrow that the agent ignores does no harm, where Enter would.
  const select = async (agent: Follower, wanted: number, steps = 0): Promise<void> => {
    const { selected = 0, arrows = ["Up", "Down"] } = agent.state.view.dialog ?? dialog;
    if (selected === wanted) return;
    await key(selected > wanted ? arrows[0] : arrows[1]);
    const moved = await watchers.until(() => agent.state.view.dialog?.selected !== selected, REACTION_MS);
    check();
    if (moved && steps <= MAX_CHOICES) return select(agent, wanted, steps + 1);
    throw new YardError(
      "busy",
      "The agent's dialog does not follow the arrow keys, so nothing was picked. Read its screen.",
    );
  };
  if (agent && !keys && index !== undefined) {
    // After an earlier key, a stalled agent may be at its next dialog. Only a reaction shows that its screen is current.
    const other = dialog.choices.find((choice) => choice.index !== undefined && choice.index !== index)?.index;
    if (agent.state.keyed && other !== undefined) await select(agent, other);
    await select(agent, index);
  }
  if (agent) await watchers.settledView(agent);
  check();

  const before = agent?.state;
  deciding();
  if (picked.text !== undefined) await write(bracketPaste(picked.text));
  for (const [place, name] of (keys ?? ["Enter"]).entries()) {
    const follows = place > 0 || picked.text !== undefined;
    if (follows && name === "Enter" && !pty.lineMode()?.canonical) await pause(output.clock, SUBMIT_GAP_MS);
    await key(name);
  }
  decided();
  const closed = (): boolean => agent?.state.sign !== before?.sign || agent?.state.heardAt !== before?.heardAt;
  if (!agent || (await watchers.until(closed, REACTION_MS)) || output.ended) return;
  throw new PartlyDone(
    "busy",
    "The choice was typed once, but the agent shows the same question: it is slow, ignored the key, or is asking again. Read its screen.",
  );
}
