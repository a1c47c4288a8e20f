import { YardError } from "../protocol/errors.ts";
import type { Actor } from "../protocol/host.ts";
import type { Exec, Executed, ScreenQuery, ScreenText, Send, Sent, Wait, Waited } from "../protocol/scripting.ts";
import type { ScriptContext } from "../terminal/terminal.ts";
import { type Baseline, Baselines } from "./baseline.ts";
import { assertLive, bracketPaste } from "./context.ts";
import { Deadline } from "./deadline.ts";
import { Executor } from "./exec.ts";
import type { SentText } from "./guess/echo.ts";
import { compilePattern, type Pattern } from "./pattern.ts";
import { OutputReader } from "./reader.ts";
import { Sender } from "./send.ts";
import { OpenWait, type WaitContext } from "./wait.ts";

/** The deadline of a send that has no wait, and so no time-out of its own. */
const DELIVERY_MS = 60_000;
/** Each wait reads all the output, so their number bounds what a flood costs. */
const MAX_WAITS = 128;

/** The verbs by which scripts drive one terminal. */
export class Scripts {
  readonly #context: ScriptContext;
  readonly #watched: WaitContext;
  readonly #baselines: Baselines;
  readonly #sender: Sender;
  readonly #executor: Executor;
  /** What the open waits read. */
  readonly #reading = new Set<OutputReader>();

  constructor(context: ScriptContext) {
    const { output, tracker, prompt } = context;
    this.#context = context;
    const orderly = (): boolean => prompt?.phase === "drawing" || prompt?.phase === "ready";
    this.#watched = { output, tracker, orderly, capacity: context.scrollback + output.screen.rows };
    this.#baselines = new Baselines(output.screen);
    this.#sender = new Sender(context, this.#baselines);
    this.#executor = new Executor(context, (sent) => this.#announce(sent));
  }

  async send(actor: Actor, request: Send, signal: AbortSignal): Promise<Sent> {
    const { output } = this.#context;
    const { wait } = request;
    const pattern = wait ? await this.#admit(wait) : null;
    using held = new DisposableStack();
    const sent: { offset: number; waiting?: OpenWait } = { offset: output.ring.end };
    const begin = (baseline: Baseline): void => {
      sent.offset = baseline.offset;
      if (baseline.sent?.text) this.#announce(baseline.sent);
      if (!wait) return;
      const { since = baseline.offset } = wait;
      const reader = this.#follow(
        new OutputReader(this.#context, since, this.#baselines.find(since), baseline.sent),
        held,
      );
      sent.waiting = held.use(new OpenWait(this.#watched, wait, pattern, reader));
    };
    const written = (): void => sent.waiting?.watchStatus(true);
    const deadline = held.use(new Deadline(output.clock, wait?.timeoutMs ?? DELIVERY_MS, signal));
    const pasted = await this.#sender.send(actor, request, { begin, written }, deadline);
    if (!sent.waiting) return { offset: sent.offset, pasted };
    return { ...this.#remember(await sent.waiting.start(signal, deadline.leftMs)), pasted };
  }

  async wait(request: Wait, signal: AbortSignal): Promise<Waited> {
    const { output } = this.#context;
    const { since = output.ring.end } = request;
    const baseline = this.#baselines.find(since) ?? (since === output.ring.end ? this.#baselines.take() : null);
    using held = new DisposableStack();
    const reader = this.#follow(new OutputReader(this.#context, since, baseline, this.#sender.last), held);
    const waiting = held.use(new OpenWait(this.#watched, request, await this.#admit(request), reader));
    waiting.watchStatus(false);
    return this.#remember(await waiting.start(signal));
  }

  exec(actor: Actor, request: Exec, signal: AbortSignal): Promise<Executed> {
    return this.#executor.run(actor, request, signal);
  }

  read(query: ScreenQuery): Promise<ScreenText> {
    const { output } = this.#context;
    return output.betweenUpdates(() => this.#remember(output.screen.read(query)));
  }

  /** Types text for the controller, as a paste where the program knows them. */
  async insert(text: string): Promise<void> {
    const { input, output } = this.#context;
    assertLive(this.#context);
    await input.turn(text.length, async (write) => {
      void write(output.screen.modes.bracketedPaste ? bracketPaste(text) : text);
    });
  }

  #announce(sent: SentText): void {
    for (const reader of this.#reading) reader.expect(sent);
  }

  /** Tells `reader` what scripts type, until `held` is disposed of. */
  #follow(reader: OutputReader, held: DisposableStack): OutputReader {
    this.#reading.add(reader);
    return held.adopt(reader, () => this.#reading.delete(reader));
  }

  async #admit({ match, since = 0 }: Wait): Promise<Pattern | null> {
    const { ring, brakes } = this.#context.output;
    if (since > ring.end) {
      throw new YardError("invalid_request", `since: this terminal's output has only reached offset ${ring.end}.`);
    }
    const pattern = match === undefined ? null : await compilePattern(match);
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
