/** Picks a choice of the open question: only while that very dialog is on the screen, and at most once. */

import type { Choice, Question } from "../../protocol/agent.ts";
import { PartlyDone, YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import { MAX_CHOICES, SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import type { Answer } from "../../protocol/scripting.ts";
import type { DialogChoice } from "../agents/provider.ts";
import { pause } from "../terminal/clock.ts";
import type { Write } from "../terminal/input.ts";
import { type AgentWatcher, signOf } from "../terminal/status/agent-watcher.ts";
import type { OpenQuestion } from "../terminal/status/tracker.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { currentView } from "./agent-sender.ts";
import { assertMayDrive, poll } from "./context.ts";
import { encodeKey } from "./keys.ts";
import { halfTyped } from "./send.ts";

/** How long an agent may take to move its selection, and to close its dialog. */
const REACTION_MS = 5000;

export interface Answering {
  actor: Actor;
  request: Answer;
  signal: AbortSignal;
  /** Just before the key that decides, and just after it. */
  deciding(): void;
  decided(): void;
}

export function answerQuestion(context: ScriptContext, answering: Answering): Promise<Choice> {
  const { input, output, watchers } = context;
  const { actor, request, signal } = answering;
  const check = (): OpenQuestion => {
    assertMayDrive(context, actor, request.force);
    watchers.agent?.look();
    return openQuestion(context, request.question);
  };
  const choice = choose(check().question, request);

  const pick = async (write: Write): Promise<Choice> => {
    const { dialog } = check();
    const { agent } = watchers;
    // What a person has typed at the prompt would run into the answer.
    if (!agent && input.draft.personal && !(request.force && actor.owner)) throw halfTyped(actor);
    const press = (key: string): Promise<void> => write(encodeKey(key, output.screen.modes.applicationCursor));
    const drawn = dialog.choices.find(({ id }) => id === choice.id) as DialogChoice;
    if (agent && !drawn.keys) await select(context, agent, drawn, press, check);
    if (agent) await currentView(context, agent);
    check();
    signal.throwIfAborted();

    const reports = agent?.reportCount;
    answering.deciding();
    for (const [index, key] of (drawn.keys ?? ["Enter"]).entries()) {
      if (index > 0 && key === "Enter" && !context.pty.lineMode()?.canonical) await pause(output.clock, SUBMIT_GAP_MS);
      await press(key);
    }
    answering.decided();
    if (!agent) return choice;
    const sign = signOf(dialog);
    const closed = (): boolean => {
      const { dialog: now } = agent.view;
      return !now || signOf(now) !== sign || agent.reportCount !== reports || output.ended;
    };
    if (await poll(output.clock, REACTION_MS, closed)) return choice;
    throw new PartlyDone(
      "busy",
      "The choice was typed once, but the agent shows the same question: it ignored the key, or is asking again. Read its screen.",
    );
  };
  return input.hold(1, pick);
}

function openQuestion({ tracker }: ScriptContext, id: string): OpenQuestion {
  const { open } = tracker;
  if (open?.question.id === id) return open;
  const now = open ? "The agent is asking another question now: read that one first" : "Nothing is being asked now";
  throw new YardError("conflict", `That question is no longer open, so it was not answered. ${now}.`);
}

/** `allow` is never a choice that covers more than this request. */
function choose({ choices }: Question, { choice: wanted, message }: Answer): Choice {
  const byEffect = wanted === "allow" || wanted === "deny";
  const choice = choices.find(({ id, effect }) => (byEffect ? effect === wanted : id === wanted));
  if (choice && (message === undefined || choice.effect === "deny")) return choice;
  if (choice)
    throw new YardError("invalid_request", "A message follows a denial. Deny, or send the message afterwards.");
  const missing = wanted === "allow" ? "allows only this once" : wanted === "deny" ? "denies" : `is called "${wanted}"`;
  const listed = choices.map(({ id, label }) => `${id} (${label})`).join(", ");
  throw new YardError(
    "invalid_request",
    listed
      ? `No choice ${missing}. Pick one of: ${listed}.`
      : "yard cannot read this question's choices. Answer it with keys.",
  );
}

/** One step at a time, each confirmed by the screen: an arrow that the agent ignores does no harm, where Enter would. */
async function select(
  { output }: ScriptContext,
  agent: AgentWatcher,
  { index = 0 }: DialogChoice,
  press: (key: string) => Promise<void>,
  check: () => OpenQuestion,
): Promise<void> {
  for (let steps = 0; ; steps++) {
    const { selected = 0, arrows = ["Up", "Down"] } = agent.view.dialog ?? check().dialog;
    if (selected === index) return;
    await press(selected > index ? arrows[0] : arrows[1]);
    const moved = await poll(output.clock, REACTION_MS, () => agent.view.dialog?.selected !== selected);
    check();
    if (!moved || steps > MAX_CHOICES) {
      throw new YardError(
        "busy",
        "The agent's dialog does not follow the arrow keys, so nothing was picked. Read its screen.",
      );
    }
  }
}
