import { YardError } from "../protocol/errors.ts";
import type { Actor } from "../protocol/host.ts";
import type { PtyExit } from "../protocol/pty.ts";
import type { Exec, Executed, ScreenQuery, ScreenText, Send, Sent, Wait, Waited } from "../protocol/scripting.ts";
import type { Sending } from "./echo.ts";
import { Executor } from "./exec.ts";
import { News, type Origin, Origins } from "./news.ts";
import { assertLive, framePaste, type Parts } from "./parts.ts";
import { compilePattern, type Pattern } from "./pattern.ts";
import { type Reader, Sender } from "./send.ts";
import { Waiting, type Watched } from "./wait.ts";

/** How long a caller is kept waiting for a program that does not read its input. */
const DELIVERY_MS = 60_000;
/** Each wait reads all the output, so their number bounds what a flood costs. */
const MAX_WAITS = 128;

/** The verbs by which scripts drive one terminal. */
export class Scripts {
  readonly #parts: Parts;
  readonly #watched: Watched;
  readonly #origins: Origins;
  readonly #sender: Sender;
  readonly #executor: Executor;
  /** What the open waits read. */
  readonly #reading = new Set<News>();

  constructor(parts: Parts, options: { reader: Reader; scrollback: number; exit(): PtyExit }) {
    const { output, attention, prompt } = parts;
    this.#parts = parts;
    const orderly = (): boolean => prompt !== null && prompt.phase !== "running";
    this.#watched = { output, attention, orderly, capacity: options.scrollback + output.screen.rows };
    this.#origins = new Origins(output.screen);
    this.#sender = new Sender(parts, this.#origins, options.reader);
    this.#executor = new Executor(parts, options.exit, (sending) => this.#announce(sending));
  }

  async send(actor: Actor, request: Send, signal: AbortSignal): Promise<Sent> {
    const { output } = this.#parts;
    const { wait } = request;
    const pattern = wait ? await this.#admit(wait) : null;
    using held = new DisposableStack();
    const sent: { offset: number; waiting?: Waiting } = { offset: output.ring.end };
    const begin = (origin: Origin): void => {
      sent.offset = origin.offset;
      if (origin.sending?.text) this.#announce(origin.sending);
      if (!wait || held.disposed) return;
      const { since = origin.offset } = wait;
      const news = this.#follow(new News(output, since, this.#origins.find(since), origin.sending), held);
      sent.waiting = held.use(new Waiting(this.#watched, wait, pattern, news));
    };
    const written = (): void => sent.waiting?.heedStatus(true);
    const pasted = await this.#inTime(this.#sender.send(actor, request, { begin, written }, signal), signal);
    if (!sent.waiting) return { offset: sent.offset, pasted };
    return { ...this.#remember(await sent.waiting.start(signal)), pasted };
  }

  async wait(request: Wait, signal: AbortSignal): Promise<Waited> {
    const { output } = this.#parts;
    const { since = output.ring.end } = request;
    const origin = this.#origins.find(since) ?? (since === output.ring.end ? this.#origins.take() : null);
    using held = new DisposableStack();
    const news = this.#follow(new News(output, since, origin, this.#sender.last), held);
    const waiting = held.use(new Waiting(this.#watched, request, await this.#admit(request), news));
    waiting.heedStatus(false);
    return this.#remember(await waiting.start(signal));
  }

  exec(actor: Actor, request: Exec, signal: AbortSignal): Promise<Executed> {
    return this.#executor.run(actor, request, signal);
  }

  read(query: ScreenQuery): Promise<ScreenText> {
    const { output } = this.#parts;
    return output.whole(() => this.#remember(output.screen.read(query)));
  }

  /** Types text for the controller, as a paste where the program knows them. */
  async insert(text: string): Promise<void> {
    const { input, output } = this.#parts;
    assertLive(this.#parts);
    await input.turn(text.length, async (write) => {
      void write(output.screen.modes.bracketedPaste ? framePaste(text) : text);
    });
  }

  #announce(sending: Sending): void {
    for (const news of this.#reading) news.expect(sending);
  }

  /** Tells `news` what scripts type, until `held` is disposed of. */
  #follow(news: News, held: DisposableStack): News {
    this.#reading.add(news);
    return held.adopt(news, () => this.#reading.delete(news));
  }

  async #admit({ match, since = 0 }: Wait): Promise<Pattern | null> {
    const { ring, brakes } = this.#parts.output;
    if (since > ring.end) {
      throw new YardError("invalid_request", `since: this terminal's output has only reached offset ${ring.end}.`);
    }
    const pattern = match === undefined ? null : await compilePattern(match);
    if (brakes.length <= MAX_WAITS) return pattern;
    throw new YardError("limit_reached", `${MAX_WAITS} waits are open on this terminal. Let one end first.`);
  }

  /** An offset that a caller is given may come back as `since`. */
  #remember<T extends { offset: number }>(result: T): T {
    const { ring, screen } = this.#parts.output;
    const now = result.offset === ring.end && screen.offset === ring.end;
    if (now && !this.#origins.find(result.offset)) this.#origins.take();
    return result;
  }

  #inTime<T>(delivery: Promise<T>, signal: AbortSignal): Promise<T> {
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    const cause = `The program has not read its input for ${DELIVERY_MS / 1000} s`;
    const cancel = this.#parts.output.clock.after(DELIVERY_MS, () =>
      reject(new YardError("busy", `${cause}. This send stays queued: do not repeat it.`)),
    );
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    delivery.then(resolve, reject);
    return promise.finally(() => {
      cancel();
      signal.removeEventListener("abort", abort);
    });
  }
}
