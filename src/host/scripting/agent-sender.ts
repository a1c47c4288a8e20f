/**
 * Delivers a message to an agent: only when it can take one, never into a dialog, and with success only once it has.
 * Keys, and text for any other program, go on to the plain Sender.
 */

import type { Question } from "../../protocol/agent.ts";
import { PartlyDone, YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import { MAX_SEND_BYTES, SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import type { Send } from "../../protocol/scripting.ts";
import type { AgentView } from "../agents/provider.ts";
import { NEVER, pause } from "../terminal/clock.ts";
import type { Write } from "../terminal/input.ts";
import type { AgentWatcher } from "../terminal/status/agent-watcher.ts";
import type { Turn } from "../terminal/status/turn.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import type { Baselines } from "./baseline.ts";
import { assertLive, assertMayDrive, bracketPaste, poll } from "./context.ts";
import type { Deadline } from "./deadline.ts";
import { encodeKey } from "./keys.ts";
import type { SavedScripts } from "./progress.ts";
import { checkedText, type Delivery, type Sender } from "./send.ts";

/** How long an agent may take to show a paste, and then to take the message. Claude Code first runs the user's hooks. */
const SHOW_MS = 10_000;
const TAKE_MS = 15_000;
/** A user's own agent that has neither reported nor fallen silent by now is typed at anyway. */
const OWN_START_MS = 5000;
/** A screen such as the agent's help stays until someone closes it, so it is not waited out. */
const OTHER_SCREEN_MS = 3000;
/** How long the screen may take to show that a key has emptied the input box. */
const CLEAR_MS = 3000;
const REDRAW_MS = 1000;
const MAX_WAITING = 64;
const MAX_WAITING_CHARS = 4 * MAX_SEND_BYTES;
const QUOTED_CHARS = 600;
/** After a mention such as `@src`, Enter would pick a completion, and after a backslash add a line. A space ends both. */
const HOLDS_ENTER = /(?:(?:^|\s)[@$#:/]\S*|\\)$/;

export interface Delivered {
  pasted: boolean;
  /** The turn of a built-in agent that the message began. */
  turn?: Turn;
}

export class AgentSender {
  readonly #context: ScriptContext;
  readonly #baselines: Baselines;
  readonly #plain: Sender;
  /** Messages that wait for the agent, oldest first. They leave the keyboard free meanwhile. */
  readonly #line: { chars: number }[] = [];
  /** When a script last left text in the input box. */
  #draftedAt = NEVER;
  /** When a script last pressed keys, which may have cleared that box. */
  #pressedAt = NEVER;

  constructor(context: ScriptContext, baselines: Baselines, plain: Sender) {
    this.#context = context;
    this.#baselines = baselines;
    this.#plain = plain;
  }

  save(): SavedScripts["agentSender"] {
    return { draftedAt: this.#draftedAt, pressedAt: this.#pressedAt };
  }

  restore(saved: SavedScripts["agentSender"]): void {
    ({ draftedAt: this.#draftedAt, pressedAt: this.#pressedAt } = saved);
  }

  async send(actor: Actor, request: Send, delivery: Delivery, deadline: Deadline): Promise<Delivered> {
    const { watchers, tracker, output, agent } = this.#context;
    const text = checkedText(request.text ?? "");
    const typePlainly = async (plain: Send): Promise<Delivered> => ({
      pasted: await this.#plain.send(actor, plain, delivery, deadline),
    });
    // Blank text, as from a variable that was never set, is little more than Enter, which picks the selected choice.
    const asked = request.text !== undefined && !text.trim() && (watchers.agent?.look().dialog ?? tracker.open?.dialog);
    if (asked && !asked.accepts) throw awaitingAnswer(tracker.question ?? asked, "Nothing was typed.");
    if (!text) {
      this.#pressedAt = output.clock.now();
      if (request.keys?.some((key) => [...key].length === 1)) this.#draftedAt = output.clock.now();
      return typePlainly(request);
    }
    // A hotkey takes no Enter, which would pick the selected choice if the key did nothing, or answer the next dialog.
    if ([...text].length === 1 && watchers.agent?.view.dialog)
      return typePlainly({ ...request, text: undefined, keys: [text] });
    const mayWait = agent && (tracker.state === "starting" || watchers.program.reportsWork);
    if (!mayWait && !watchers.agent && !tracker.open && this.#line.length === 0) return typePlainly(request);

    assertMayDrive(this.#context, actor, request.force);
    const waitingChars = this.#line.reduce((sum, { chars }) => sum + chars, text.length);
    if (this.#line.length >= MAX_WAITING || waitingChars > MAX_WAITING_CHARS) {
      throw new YardError("busy", "Too many messages are waiting for this agent. Send more when it has taken them.");
    }
    const place = { chars: text.length };
    this.#line.push(place);
    try {
      for (;;) {
        await this.#awaitAgent(place, text, request, request.force && actor.owner, deadline);
        const watcher = watchers.agent;
        if (!watcher) return await typePlainly(request);
        const paste = (write: Write): Promise<Delivered | null> =>
          this.#paste(watcher, write, { actor, request, text, delivery, deadline });
        const delivered = await this.#context.input.hold(text.length, paste);
        if (delivered) return delivered;
      }
    } finally {
      this.#line.splice(this.#line.indexOf(place), 1);
    }
  }

  async #awaitAgent(place: object, text: string, request: Send, forced: boolean, deadline: Deadline): Promise<void> {
    const { output, tracker } = this.#context;
    const { clock } = output;
    const began = clock.now();
    let obstacle: string | null = null;
    await poll(clock, Number.POSITIVE_INFINITY, () => {
      assertLive(this.#context);
      const { open } = tracker;
      if (open && [...text].length > 1 && !open.dialog.accepts?.test(text))
        throw awaitingAnswer(open.question, "Nothing was typed.");
      obstacle =
        this.#line[0] === place
          ? this.#obstacle(request, forced, clock.now() - began)
          : "Earlier messages are still waiting for the agent";
      return obstacle === null || deadline.signal.aborted;
    });
    const { reason } = deadline.signal;
    if (obstacle && reason instanceof YardError) {
      throw new YardError("busy", `${obstacle}, and the time is up. Nothing was typed. Send it again, with more time.`);
    }
    deadline.signal.throwIfAborted();
  }

  /** What keeps the agent from taking a message now. */
  #obstacle({ wait }: Send, forced: boolean, waitedMs: number): string | null {
    const { watchers, tracker, output } = this.#context;
    const { agent, program } = watchers;
    if (!agent) {
      if (tracker.state === "starting" && waitedMs < OWN_START_MS && !forced) return "The agent is still starting";
      // Typed now, the text would wait in the kernel, and could be read as the answer to the agent's next question.
      return program.reportedWorking && !forced ? "The agent is still working" : null;
    }
    const { input, dialog, starting } = agent.view;
    if (dialog) return "The agent is opening a dialog";
    if (starting || tracker.state === "starting") return "The agent is still starting";
    // With a wait, the message gets a turn to itself, so that the reply is the one to this message.
    const queues = agent.provider.queueKey !== undefined && !wait && agent.turn?.worked === true;
    if (tracker.state !== "ready" && !queues) return "The agent is still working";
    const clearing = output.clock.now() - this.#pressedAt < CLEAR_MS && this.#draftedAt < this.#pressedAt;
    if (input === "draft" && clearing && !forced) return "The agent's input box holds text";
    if (input || forced) return null;
    const cause = "The agent shows something other than its input box";
    if (waitedMs < OTHER_SCREEN_MS || output.clock.now() - output.lastAt < OTHER_SCREEN_MS) return cause;
    throw new YardError("busy", `${cause}, so nothing was typed. Read its screen, and close that with the key Escape.`);
  }

  /** Resolves to null, with nothing typed, if the agent has changed its mind while this waited for the keyboard. */
  async #paste(
    watcher: AgentWatcher,
    write: Write,
    {
      actor,
      request,
      text,
      delivery,
      deadline,
    }: { actor: Actor; request: Send; text: string; delivery: Delivery; deadline: Deadline },
  ): Promise<Delivered | null> {
    const { output, input, tracker, watchers } = this.#context;
    const { clock, screen } = output;
    const forced = request.force && actor.owner;
    deadline.signal.throwIfAborted();
    assertMayDrive(this.#context, actor, request.force);
    const before = await currentView(this.#context, watcher);
    if (watchers.agent !== watcher || this.#obstacle(request, forced, 0)) return null;
    if (before.input === "draft" && this.#draftedAt <= input.typedAt && !forced) {
      throw new YardError(
        "controlled",
        "The agent's input box holds text that has not been sent, so nothing was typed. Let its author finish, " +
          `or clear it with the key C-u${actor.owner ? ", or force it" : ""}.`,
      );
    }

    const baseline = this.#baselines.take();
    baseline.sent = { text, prompt: baseline.prompt, echo: "program" };
    delivery.begin(baseline);
    const submits = request.submit ?? true;
    const typed = submits && HOLDS_ENTER.test(text) ? `${text} ` : text;
    // In a paste, no letter is a hotkey, whatever has opened by the time that it arrives.
    const pasted = screen.modes.bracketedPaste;
    await write(pasted ? bracketPaste(typed) : typed);
    const shown = (): boolean => output.ring.end > baseline.offset && (!before.input || watcher.view.input !== "empty");
    if (text.trim() && !(await poll(clock, SHOW_MS, () => shown() || output.ended))) {
      throw new PartlyDone(
        "busy",
        "The text was typed, but the agent has not shown it, so it was not submitted. Read its screen.",
      );
    }
    this.#draftedAt = submits ? NEVER : clock.now();
    if (!submits) {
      delivery.written();
      return { pasted };
    }

    await pause(clock, SUBMIT_GAP_MS);
    if (watcher.provider.guardsPastes && (await currentView(this.#context, watcher)).input) {
      const offset = output.ring.end;
      await write(" ");
      await poll(clock, SHOW_MS, () => output.ring.end > offset || output.ended);
      await pause(clock, SUBMIT_GAP_MS);
    }
    const { input: box, busy } = await currentView(this.#context, watcher);
    assertLive(this.#context);
    if (!box && before.input) {
      const fate = "The text is in its input box and was not submitted.";
      await poll(clock, SHOW_MS, () => tracker.open !== null || !watcher.view.dialog);
      const { code, message } = tracker.question
        ? awaitingAnswer(tracker.question, fate)
        : { code: "busy" as const, message: `The agent has opened another screen. ${fate}` };
      throw new PartlyDone(code, message);
    }
    baseline.typed = screen.linesFrom(screen.top).map((line) => line.text);
    const turn = watcher.expect(text);
    await write(encodeKey((busy && watcher.provider.queueKey) || "Enter", false));
    delivery.written();
    this.#plain.last = { ...baseline.sent, echo: "none" };
    // Enter is never pressed again: a dialog may have opened by then.
    if (await poll(clock, TAKE_MS, () => watcher.view.input !== "draft" || output.ended)) return { pasted, turn };
    throw new PartlyDone(
      "busy",
      "The agent did not take the message, which is still in its input box. Read its screen to see why.",
    );
  }
}

/** What the agent shows now. A screen with neither a box nor a dialog may be in the middle of being drawn. */
export async function currentView({ output }: ScriptContext, watcher: AgentWatcher): Promise<AgentView> {
  await poll(output.clock, REDRAW_MS, () => {
    const { input, dialog } = watcher.look();
    return !watcher.drawing && (input !== null || dialog !== null);
  });
  return watcher.view;
}

/** `fate` says what became of the text. */
function awaitingAnswer({ text, choices }: Omit<Question, "id">, fate: string): YardError {
  const quoted = text.length > QUOTED_CHARS ? `…${text.slice(-QUOTED_CHARS).toWellFormed()}` : text;
  const wayOut = choices.length
    ? `Answer it first: ${choices.map(({ id, label }) => `${id} (${label})`).join(", ")}.`
    : "Answer it with keys first.";
  return new YardError("awaiting_answer", `The agent is asking a question. ${fate} ${wayOut}\n\n${quoted}`);
}
