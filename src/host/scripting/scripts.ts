import { finish, slices } from "../../common/slices/slices.ts";
import type { Reply } from "../../protocol/agent.ts";
import { messageOf, PartlyDone, YardError } from "../../protocol/errors.ts";
import type { Actor } from "../../protocol/host.ts";
import type {
  Answer,
  Answered,
  Exec,
  Executed,
  ScreenQuery,
  ScreenText,
  Send,
  Sent,
  Wait,
  Waited,
} from "../../protocol/scripting.ts";
import { outcomeOfEnding, type Status } from "../../protocol/words.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { type Baseline, Baselines } from "./baseline.ts";
import { assertLive, bracketPaste } from "./context.ts";
import { Deadline } from "./deadline.ts";
import { Executor } from "./exec.ts";
import type { SentText } from "./guess/echo.ts";
import type { Messenger } from "./messenger.ts";
import { compilePattern, type Pattern } from "./pattern.ts";
import { Progress, type SavedScripts, type SavedWait } from "./progress.ts";
import { OutputReader } from "./reader.ts";
import { checkedText, type Delivery, Sender } from "./send.ts";
import { OpenWait, type WaitContext, type WaitEnd } from "./wait.ts";

/** The deadline of a send that has no wait, and so no time-out of its own. */
const DELIVERY_MS = 60_000;
/** Each wait reads all the output. The server holds each caller to a small share of this. */
const MAX_WAITS = 4096;

type TurnFacts = Pick<Waited, "outcome" | "ending" | "question" | "reply">;

/** Adds to a wait's end what the program said. `turn` is the one that the call's own message began. */
type Completion = (end: WaitEnd, turn?: string) => Waited;

interface WaitAfterInput extends Delivery {
  result(signal: AbortSignal, leftMs?: number, turn?: string): Promise<Partial<Waited> & { offset: number }>;
}

/** The verbs by which scripts drive one terminal. */
export class Scripts {
  readonly #context: ScriptContext;
  readonly #watched: WaitContext;
  readonly #baselines: Baselines;
  readonly #sender: Sender;
  readonly #messenger: Messenger;
  readonly #executor: Executor;
  /** What the open waits read. */
  readonly #reading = new Set<OutputReader>();
  /** How many sends are under way. */
  sending = 0;

  constructor(context: ScriptContext, messenger: (baselines: Baselines, plain: Sender) => Messenger) {
    const { output, tracker, prompt } = context;
    this.#context = context;
    const orderly = (): boolean =>
      prompt?.phase === "drawing" || prompt?.phase === "ready" || context.watcher.agentName !== null;
    this.#watched = { output, tracker, orderly, capacity: context.scrollback + output.screen.rows };
    this.#baselines = new Baselines(output.screen);
    this.#sender = new Sender(context, this.#baselines);
    this.#messenger = messenger(this.#baselines, this.#sender);
    this.#executor = new Executor(context, (sent) => this.#announce(sent));
  }

  save(): SavedScripts {
    return { baselines: this.#baselines.save(), sender: this.#sender.save(), agentSender: this.#messenger.save() };
  }

  restore({ baselines, sender, agentSender }: SavedScripts): void {
    this.#baselines.restore(baselines);
    this.#sender.restore(sender);
    this.#messenger.restore(agentSender);
  }

  async send(actor: Actor, request: Send, signal: AbortSignal, progress = new Progress()): Promise<Sent> {
    using held = new DisposableStack();
    const { wait } = request;
    const { earlier } = progress;
    if (wait && earlier.wait) {
      return { ...(await this.#waitOn(wait, earlier.wait, signal, progress)), pasted: earlier.pasted ?? false };
    }
    this.sending++;
    held.defer(() => void this.sending--);
    const after = await this.#waitAfterInput(wait, held, progress);
    const deadline = held.use(new Deadline(this.#context.output.clock, wait?.timeoutMs ?? DELIVERY_MS, signal));
    const { pasted, turn } = await this.#messenger.send({ actor, request, delivery: after, deadline });
    progress.note(() => ({ pasted }));
    return { ...(await after.result(signal, deadline.leftMs, turn)), pasted };
  }

  async answer(actor: Actor, request: Answer, signal: AbortSignal, progress = new Progress()): Promise<Answered> {
    using held = new DisposableStack();
    const { message, wait, force } = request;
    const { earlier } = progress;
    if (wait && earlier.wait && earlier.choice) {
      return { ...(await this.#waitOn(wait, earlier.wait, signal, progress)), choice: earlier.choice };
    }
    if (message !== undefined) checkedText(message);
    const after = await this.#waitAfterInput(message === undefined ? wait : undefined, held, progress);
    const deciding = (): void => after.begin(this.#baselines.take());
    const answering = { actor, request, signal, deciding, decided: after.written };
    const choice = earlier.choice ?? (await this.#messenger.answer(answering));
    progress.note(() => ({ choice }));
    if (message === undefined) return { ...(await after.result(signal)), choice };
    try {
      const { pasted: _, ...sent } = await this.send(actor, { text: message, force, wait }, signal, progress);
      return { ...sent, choice };
    } catch (error) {
      if (!(error instanceof YardError)) throw error;
      throw new PartlyDone(
        error.code,
        `The request was denied, but the message was not delivered. ${messageOf(error)}`,
      );
    }
  }

  async wait(request: Wait, signal: AbortSignal, progress = new Progress()): Promise<Waited> {
    if (progress.earlier.wait) return this.#waitOn(request, progress.earlier.wait, signal, progress);
    const { output } = this.#context;
    const { since = output.ring.end } = request;
    const baseline = this.#baselines.find(since) ?? (since === output.ring.end ? this.#baselines.take() : null);
    using held = new DisposableStack();
    const reader = this.#follow(new OutputReader(this.#context, since, baseline, this.#sender.last), held);
    const waiting = held.use(new OpenWait(this.#watched, request, await this.#admit(request), reader));
    const complete = this.#noteResults(held);
    waiting.watchStatus(false);
    this.#noteWait(progress, waiting);
    return complete(await waiting.start(signal));
  }

  reply(): Reply {
    const { last, atRest } = this.#context.tracker;
    if (last.reply) return last.reply;
    if (atRest && last.ending)
      throw new YardError("conflict", `The last turn has no reply: its ending is ${last.ending}.`);
    const cause = atRest ? "No agent has ended a turn in this terminal" : "The agent has not ended its turn yet";
    throw new YardError("conflict", `${cause}, so there is no reply. Wait for one, or read the screen.`);
  }

  exec(actor: Actor, request: Exec, signal: AbortSignal, progress = new Progress()): Promise<Executed> {
    return this.#executor.run(actor, request, signal, progress);
  }

  async read(query: ScreenQuery): Promise<ScreenText> {
    const { output } = this.#context;
    const { screen } = output;
    const steps = await output.betweenUpdates(() => {
      this.#remember(screen);
      return screen.reading(query);
    });
    return query.lines <= screen.rows || screen.quickToPaint ? finish(steps) : slices.steps("long reads", steps);
  }

  /** Types text for the controller, as a paste where the program knows them. */
  async insert(text: string): Promise<void> {
    const { input, output } = this.#context;
    assertLive(this.#context);
    await input.hold(text.length, async (write) => {
      void write(output.screen.modes.bracketedPaste ? bracketPaste(text) : text);
    });
  }

  /** Sets up the wait, if there is one, that begins where a call's input does. */
  async #waitAfterInput(wait: Wait | undefined, held: DisposableStack, progress: Progress): Promise<WaitAfterInput> {
    const pattern = wait ? await this.#admit(wait) : null;
    let offset = this.#context.output.ring.end;
    let waiting: OpenWait | undefined;
    let complete: Completion | undefined;
    return {
      begin: (baseline: Baseline) => {
        offset = baseline.offset;
        if (baseline.sent?.text) this.#announce(baseline.sent);
        if (!wait) return;
        const { since = offset } = wait;
        const reader = new OutputReader(this.#context, since, this.#baselines.find(since), baseline.sent);
        waiting = held.use(new OpenWait(this.#watched, wait, pattern, this.#follow(reader, held)));
      },
      written: () => {
        waiting?.watchStatus(true);
        complete = waiting && this.#noteResults(held);
      },
      result: async (signal, leftMs, turn) => {
        if (!waiting || !complete) return { offset };
        this.#noteWait(progress, waiting, turn);
        return complete(await waiting.start(signal, leftMs), turn);
      },
    };
  }

  #noteWait(progress: Progress, waiting: OpenWait, turnId?: string): void {
    progress.ending = () => waiting.ending;
    progress.note(() => ({ wait: { ...waiting.save(), turnId } }));
  }

  /** Goes on with a wait that the host's last program began. */
  async #waitOn(request: Wait, saved: SavedWait, signal: AbortSignal, progress: Progress): Promise<Waited> {
    using held = new DisposableStack();
    const { since, baseline, sent, later } = saved.reader;
    const reader = this.#follow(new OutputReader(this.#context, since, baseline, sent), held);
    for (const text of later) reader.expect(text);
    const waiting = held.use(new OpenWait(this.#watched, request, await this.#admit(request, true), reader));
    const complete = this.#noteResults(held);
    const turn = saved.turnId;
    waiting.watchStatus(saved.afterSend);
    this.#noteWait(progress, waiting, turn);
    return complete(await waiting.start(signal, saved.endsAt - saved.startedAt, saved.startedAt), turn);
  }

  /** A wait ends a little after the status that it wanted, when the next message may already have begun another turn. */
  #noteResults(held: DisposableStack): Completion {
    const { tracker } = this.#context;
    const now = (): TurnFacts => {
      const { outcome, ending, question, atRest, last } = tracker;
      return { outcome, ending, question, ...(atRest && last.reply && { reply: last.reply }) };
    };
    const first = new Map<Status, TurnFacts>();
    const listener = (status: Status): void => void first.getOrInsertComputed(status, now);
    tracker.listeners.add(listener);
    held.defer(() => tracker.listeners.delete(listener));
    return (end, turn) => {
      const current = end.reason !== "status" || end.status === tracker.status;
      const facts = (current ? null : first.get(end.status)) ?? now();
      const { ending, reply } = this.#messenger.turn(turn) ?? {};
      const own = ending &&
        end.reason !== "exit" && { outcome: outcomeOfEnding(ending), ending, reply: reply ?? undefined };
      return { ...this.#remember(end), ...facts, ...own };
    };
  }

  #announce(sent: SentText): void {
    for (const reader of this.#reading) reader.expect(sent);
  }

  /** Tells `reader` what scripts type, until `held` is disposed of. */
  #follow(reader: OutputReader, held: DisposableStack): OutputReader {
    this.#reading.add(reader);
    return held.adopt(reader, () => this.#reading.delete(reader));
  }

  async #admit({ match, since = 0 }: Wait, atOnce = false): Promise<Pattern | null> {
    const { ring, brakes } = this.#context.output;
    if (since > ring.end) {
      throw new YardError("invalid_request", `since: this terminal's output has only reached offset ${ring.end}.`);
    }
    const pattern = match === undefined ? null : await compilePattern(match, atOnce);
    if (brakes.length <= MAX_WAITS) return pattern;
    throw new YardError("limit_reached", `${MAX_WAITS} waits are open on this terminal. Let one end first.`);
  }

  /** An offset that a caller is given may come back as `since`. */
  #remember<T extends { offset: number }>(result: T): T {
    const { ring, screen } = this.#context.output;
    const now = result.offset === ring.end && screen.offset === ring.end;
    if (now && !this.#baselines.find(result.offset)) this.#baselines.take();
    return result;
  }
}
