/**
 * Delivers a message to an agent: as prose, only when it can take one, never into a dialog, and with success only once it
 * has. Keys, and text for any other program, go on to the plain Sender.
 */
import { RETRY_PROMPT } from "../../common/prompts/check.ts";
import type { Choice, Question, Turn } from "../../protocol/agent.ts";
import { PartlyDone, YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import { MAX_SEND_BYTES, SUBMIT_GAP_MS } from "../../protocol/limits.ts";
import type { Send } from "../../protocol/scripting.ts";
import type { Baselines } from "../scripting/baseline.ts";
import { assertLive, assertMayDrive, bracketPaste } from "../scripting/context.ts";
import { encodeKey } from "../scripting/keys.ts";
import type { Answering, Delivered, Messenger, SavedMessenger, Sending } from "../scripting/messenger.ts";
import { checkedText, type Sender } from "../scripting/send.ts";
import { NEVER, pause } from "../terminal/clock.ts";
import type { Write } from "../terminal/input.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { answerQuestion } from "./answer.ts";
import { looksLike } from "./drawn.ts";
import { holds } from "./endings.ts";
import type { Follower } from "./follower.ts";
import { type OpenTurn, STALL_MS } from "./state.ts";
import { announces, says } from "./turns.ts";
import type { Watchers } from "./watchers.ts";

/** How long an agent may take to show a paste, and then to take the message. */
const SHOW_MS = 10_000;
/** A user's own agent that has neither reported nor fallen silent by now is typed at anyway. */
const OWN_START_MS = 5000;
/** How long a key may take to empty the input box, or to close a screen such as the agent's help. */
const KEY_MS = 3000;
/** Claude Code exits at a second C-c within 800 ms. */
const CLEAR_GAP_MS = 1500;
/** How long a message waits for the agent to end the turn in which it was denied something. */
const DENIAL_MS = 2000;
const MAX_WAITING = 64;
const MAX_WAITING_CHARS = 4 * MAX_SEND_BYTES;
const QUOTED_CHARS = 600;
/** At the start of the input box, these run a shell command, open the help or save a note. After a space they are text. */
const HOTKEY = /^[!?#&]/;
/** After a mention such as `@src`, Enter would pick a completion, and after a backslash add a line. A space ends both. */
const HOLDS_ENTER = /(?:(?:^|\s)[@$#:/]\S*|\\)$/;
const YARD: Actor = { id: "", name: "yard", owner: true, canDrive: true };

interface Message extends Sending {
  text: string;
  /** The turn of the first prompt, which waits for whatever is in its way. */
  first?: string;
}

export class AgentMessenger implements Messenger {
  /** Messages that wait for the agent, oldest first. They leave the keyboard free meanwhile. */
  readonly #line: Message[] = [];
  /** When a script last left text in the input box. */
  #draftedAt = NEVER;
  /** When a script last pressed keys, which may have cleared that box. */
  #pressedAt = NEVER;
  /** When a crash cut a message off, whose text may still be in that box. */
  #cutAt = NEVER;
  #clearedAt = NEVER;
  #submitted = false;

  constructor(
    private readonly context: ScriptContext,
    private readonly watchers: Watchers,
    private readonly baselines: Baselines,
    private readonly plain: Sender,
  ) {}

  save(): SavedMessenger {
    return { draftedAt: this.#draftedAt, pressedAt: this.#pressedAt, cutAt: this.#cutAt };
  }

  restore(saved: SavedMessenger): void {
    ({ draftedAt: this.#draftedAt, pressedAt: this.#pressedAt, cutAt: this.#cutAt = NEVER } = saved);
    this.#submitted = this.watchers.firstPrompt === undefined;
  }

  turn(id: string | undefined): Turn | undefined {
    return this.watchers.transcript.find(id);
  }

  async answer(answering: Answering): Promise<Choice> {
    const { watchers } = this;
    const choice = await answerQuestion(this.context, watchers, answering);
    // Agents end their turn at a denial, and would drop a message that they had queued.
    if (answering.request.message !== undefined)
      await watchers.until(() => !watchers.agent || watchers.tracker.state !== "working", DENIAL_MS);
    return choice;
  }

  /** Types the prompt that the agent was started with, if that is still to do. Its turn says how that went. */
  deliverFirst(): void {
    const { watchers } = this;
    const { firstPrompt: text, agent } = watchers;
    if (text === undefined) return;
    const deadline = { signal: new AbortController().signal, beginTyping() {} };
    const request = { text, force: true };
    const first = agent?.state.turns.find(({ sentAt }) => sentAt === null)?.id ?? "";
    this.#deliver({ actor: YARD, request, text, first, deadline, delivery: { begin() {}, written() {} } }).catch(() => {
      if (watchers.firstPrompt !== undefined) watchers.submitted({ message: text, id: first });
    });
  }

  async send(sending: Sending): Promise<Delivered> {
    const { watchers, context } = this;
    const { actor, request } = sending;
    const text = checkedText(request.text ?? "");
    if (!text.trim()) {
      // Blank text, as from a variable that was never set, is little more than Enter, which picks the selected choice.
      const asked =
        request.text !== undefined &&
        (watchers.agent?.look().dialog ?? watchers.posed?.dialog ?? watchers.posed?.question);
      if (asked && !("accepts" in asked && asked.accepts))
        throw awaitingAnswer(watchers.tracker.question ?? asked, "Nothing was typed.");
    }
    if (!text) {
      this.#pressedAt = context.output.clock.now();
      if (request.keys?.some((key) => [...key].length === 1)) this.#draftedAt = this.#pressedAt;
      return this.#typePlainly(sending);
    }
    if (!context.agent && !watchers.agent && !watchers.posed && this.#line.length === 0)
      return this.#typePlainly(sending);

    assertMayDrive(context, actor, request.force);
    const waitingChars = this.#line.reduce((sum, message) => sum + message.text.length, text.length);
    if (this.#line.length >= MAX_WAITING || waitingChars > MAX_WAITING_CHARS) {
      throw new YardError("busy", "Too many messages are waiting for this agent. Send more when it has taken them.");
    }
    return this.#deliver({ ...sending, text });
  }

  async #deliver(message: Message): Promise<Delivered> {
    const { watchers } = this;
    this.#line.push(message);
    try {
      for (;;) {
        await this.#awaitAgent(message);
        // A command is no turn, and a note before it would make it one.
        const note =
          message.request.submit === false || message.text.startsWith("/") ? undefined : await watchers.beforeMessage();
        if (message.request.from === "yard" && message.text === RETRY_PROMPT) message.text = this.#retry();
        if (note) message.text = `${note}\n\n${message.text}`;
        const { agent } = watchers;
        if (!agent) return await this.#typePlainly({ ...message, request: { ...message.request, text: message.text } });
        const delivered = await this.context.input.hold(message.text.length, (write) =>
          this.#paste(agent, write, message),
        );
        if (delivered) return delivered;
      }
    } finally {
      this.#line.splice(this.#line.indexOf(message), 1);
      watchers.wake();
    }
  }

  /** An agent that has dropped the message on which it failed is told that again. */
  #retry(): string {
    const { agent, transcript } = this.watchers;
    const { ending, message } = transcript.items.at(-1) ?? {};
    if (!agent?.provider.dropsFailed || ending !== "failed" || !message) return RETRY_PROMPT;
    return message.startsWith(RETRY_PROMPT) ? message : `${RETRY_PROMPT} The last message was:\n\n${message}`;
  }

  async #typePlainly({ actor, request, delivery, deadline }: Sending): Promise<Delivered> {
    const written = (): void => {
      if (request.text && request.submit !== false)
        this.watchers.submitted({ message: request.text, from: request.from });
      delivery.written();
    };
    return { pasted: await this.plain.send(actor, request, { begin: delivery.begin, written }, deadline) };
  }

  async #awaitAgent(message: Message): Promise<void> {
    const { watchers, context } = this;
    const { text, first, deadline } = message;
    const { signal } = deadline;
    const { clock } = context.output;
    const forced = isForced(message);
    const asks = (): Question | undefined => {
      const { posed } = watchers;
      return first !== undefined || posed?.dialog?.accepts?.test(text) ? undefined : posed?.question;
    };
    if (!watchers.agent && !forced)
      await watchers.until(() => watchers.tracker.state !== "starting", OWN_START_MS, signal);
    await watchers.until(() => asks() !== undefined || !this.#obstacle(message), Number.POSITIVE_INFINITY, signal);
    assertLive(context);
    const question = asks();
    if (question) throw awaitingAnswer(question, "Nothing was typed.");
    const obstacle = this.#obstacle(message);
    if (obstacle && signal.reason instanceof YardError) {
      throw new YardError("busy", `${obstacle}, and the time is up. Nothing was typed. Send it again, with more time.`);
    }
    signal.throwIfAborted();
    if (!watchers.agent || forced) return;
    const view = () => watchers.agent?.state.view;
    if (this.#draftedAt < this.#pressedAt)
      await watchers.until(() => view()?.input !== "draft", this.#pressedAt + KEY_MS - clock.now(), signal);
    if (await watchers.until(() => view()?.input !== null || this.#obstacle(message) !== null, KEY_MS, signal)) return;
    throw new YardError(
      "busy",
      "The agent shows something other than its input box, so nothing was typed. Read its screen, and close that with the key Escape.",
    );
  }

  /** What keeps the agent from taking a message now. */
  #obstacle(message: Message): string | null {
    const { agent, program, posed } = this.watchers;
    const { text, first, request } = message;
    if (this.#line[0] !== message) return "Earlier messages are still waiting for the agent";
    if (posed && first !== undefined) return "The agent is asking";
    // Typed now, the text would wait in the kernel, and could be read as the answer to the agent's next question.
    if (!agent) return program.reportedWorking && !isForced(message) ? "The agent is still working" : null;
    const { view, turns, started, held } = agent.state;
    if (view.dialog || held.length > 0) return "The agent is opening a dialog";
    if (view.starting || !started) return "The agent is still starting";
    if (first !== undefined) return view.input === "empty" && !view.busy ? null : "The agent is not at its input box";
    if (posed || agent.state.phase === "ready") return null;
    // With a wait, the message gets a turn to itself. A report could not tell two messages with the same text apart.
    const running =
      turns.length > 0 && (view.busy || turns.every(({ result, helpers }) => result && helpers.length > 0));
    // Nor could a screen two that are drawn alike, and an agent that does not announce its turns is read by that too.
    const alike = (turn: OpenTurn): boolean => says(turn, text) || (!announces(agent.state) && looksLike(turn, text));
    const queues =
      agent.provider.queueKey && !request.wait && running && !turns.some((turn) => alike(turn) || turn.interrupted);
    return queues ? null : "The agent is still working";
  }

  /** Resolves to null, with nothing typed, if the agent has changed its mind while this waited for the keyboard. */
  async #paste(agent: Follower, write: Write, message: Message): Promise<Delivered | null> {
    const { context, watchers } = this;
    const { output } = context;
    const { clock, screen } = output;
    const { actor, request, text, delivery, deadline } = message;
    deadline.signal.throwIfAborted();
    assertMayDrive(context, actor, request.force);
    await watchers.settledView(agent);
    if (watchers.agent !== agent || this.#obstacle(message)) return null;
    await this.#claimBox(agent, write, message);
    this.#cutAt = NEVER;

    const before = agent.state.view.input;
    const baseline = this.baselines.take();
    baseline.sent = { text, prompt: baseline.prompt, echo: "program" };
    delivery.begin(baseline);
    const submits = request.submit ?? true;
    // A script may build a message in parts. Other text in the box is a message of its own.
    const apart = this.#draftedAt <= context.input.typedAt && screen.modes.bracketedPaste ? "\n\n" : "";
    const lead = before === "draft" ? apart : HOTKEY.test(text) ? " " : "";
    const typed = `${lead}${text}${submits && HOLDS_ENTER.test(text) ? " " : ""}`;
    // In a paste, no letter is a hotkey, whatever has opened by the time that it arrives.
    const pasted = screen.modes.bracketedPaste;
    await write(pasted ? bracketPaste(typed) : typed);
    const shown = (): boolean => output.ring.end > baseline.offset && (!before || agent.state.view.input !== "empty");
    if (text.trim() && !(await this.#awaitShown(agent, shown, deadline.signal))) {
      assertLive(context);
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
    if (agent.provider.guardsPastes && (await watchers.settledView(agent)).input) {
      const offset = output.ring.end;
      await write(" ");
      await output.until(() => output.ring.end > offset, SHOW_MS);
      await pause(clock, SUBMIT_GAP_MS);
    }
    const { input: box, busy } = await watchers.settledView(agent);
    assertLive(context);
    if (!box && before) {
      const fate = "The text is in its input box and was not submitted.";
      await watchers.until(() => watchers.posed !== null || !agent.state.view.dialog, SHOW_MS);
      const { question } = watchers.tracker;
      throw question
        ? new PartlyDone("awaiting_answer", awaitingAnswer(question, fate).message)
        : new PartlyDone("busy", `The agent has opened another screen. ${fate}`);
    }
    baseline.typed = screen.linesFrom(screen.top).map((line) => line.text);
    // What runs before its first message, such as its MCP servers, is no job that it was given.
    if (context.agent && !this.#submitted) context.pty.excuseHelpers();
    this.#submitted = true;
    const entered = write(encodeKey((busy && agent.provider.queueKey) || "Enter", false));
    watchers.submitted({ message: text, from: request.from, id: message.first });
    const turn = message.first || agent.state.turns.at(-1)?.id;
    await entered;
    delivery.written();
    this.plain.last = { ...baseline.sent, echo: "none" };
    await this.#awaitTaken(agent, turn, request);
    return { pasted, turn };
  }

  /** A stalled agent gets more time, for as long as the sender has any. */
  async #awaitShown(agent: Follower, shown: () => boolean, signal: AbortSignal): Promise<boolean> {
    const { clock } = this.context.output;
    const giveUpAt = clock.now() + STALL_MS;
    for (let extra: AbortSignal | undefined; ; extra = signal) {
      const dueAt = clock.now() + SHOW_MS;
      if (await this.watchers.until(shown, SHOW_MS, extra)) return true;
      if (signal.aborted || this.watchers.ended || dueAt >= giveUpAt || !agent.isStalled(dueAt)) return false;
    }
  }

  /** Throws if the input box holds a person's text. A message that was cut off, or that the agent has put back, is cleared away. */
  async #claimBox(agent: Follower, write: Write, message: Message): Promise<void> {
    const { input, output } = this.context;
    const { view, last } = agent.state;
    const { clearKey } = agent.provider;
    if (view.input !== "draft" || this.#draftedAt > input.typedAt) return;
    const stale = this.#cutAt > input.typedAt || (last && last.ending !== "replied" && holds(view.draft, last.message));
    if (clearKey && !view.busy && !input.draft.personal && stale) {
      await pause(output.clock, this.#clearedAt + CLEAR_GAP_MS - output.clock.now());
      this.#clearedAt = output.clock.now();
      await write(encodeKey(clearKey, false));
      if (await this.watchers.until(() => agent.state.view.input === "empty", KEY_MS)) return;
    }
    if (isForced(message)) return;
    throw new YardError(
      "controlled",
      "The agent's input box holds text that has not been sent, so nothing was typed. Let its author finish, " +
        `or clear it with the key C-u${message.actor.owner ? ", or force it" : ""}.`,
    );
  }

  /** Enter is never pressed again: a dialog may have opened by then. */
  async #awaitTaken(agent: Follower, id: string | undefined, { text = "", wait }: Send): Promise<void> {
    const open = () => agent.state.turns.find((turn) => turn.id === id);
    const taken = (): boolean => agent.state.view.input !== "draft" || (open()?.key ?? open()?.behind) !== undefined;
    await this.watchers.until(() => taken() || !open(), SHOW_MS);
    const command = text.startsWith("/");
    // A wait's `ending` says what became of a command.
    if (taken() || this.context.output.ended || (command && wait) || this.turn(id)?.ending === "replied") return;
    if (open() && !agent.state.view.busy) {
      if (wait) return;
      throw new PartlyDone(
        "busy",
        "The agent has not reacted to the message yet, and may still take it. Do not send it again.",
      );
    }
    const cause = command
      ? "It may have no such command"
      : `It may refuse this text, or Enter does not submit there: see ${agent.provider.keySettings ?? "its key settings"}`;
    throw new PartlyDone("busy", `The agent did not take the message, which is still in its input box. ${cause}.`);
  }
}

function isForced({ actor, request }: Sending): boolean {
  return request.force && actor.owner;
}

/** `fate` says what became of the text. */
function awaitingAnswer({ text, choices }: Pick<Question, "text" | "choices">, fate: string): YardError {
  const quoted = text.length > QUOTED_CHARS ? `${text.slice(0, QUOTED_CHARS).toWellFormed()}…` : text;
  const wayOut = choices.length
    ? `Answer it first: ${choices.map(({ id, label }) => `${id} (${label})`).join(", ")}.`
    : "Answer it with keys first.";
  return new YardError("awaiting_answer", `The agent is asking a question. ${fate} ${wayOut}\n\n${quoted}`);
}
